/* How the value of an expression compares with others: SQLite's rules of affinity and collation. */
#ifndef MV_BIND_TYPE_H
#define MV_BIND_TYPE_H

#include "base/value.h"
#include "syntax/parse.h"

/* In a comparison the stronger claim to a collation wins, and of equal ones the left. */
typedef enum MvClaimOfCollation {
  MV_CLAIMS_NONE,
  MV_CLAIMS_AS_COLUMN,
  MV_CLAIMS_BY_COLLATE
} MvClaimOfCollation;

typedef struct MvType {
  const char *collation; /* NULL if that or the affinity is uncertain */
  MvClaimOfCollation claim;
  MvAffinity affinity;
  /* MV_AFFINITY_NONE stands for two things. A table's untyped column resists conversion to text in
   * a comparison, while a computed value, for which this is true, does not. */
  bool is_computed;
  bool never_number;
  /* SQLite gives it this affinity or none, depending on its plan, as after a UNION of a column and
   * an expression. */
  bool is_ambiguous;
} MvType;

/* The type of a COLUMN or SUBQUERY expression; all zeros if it is not known. */
typedef MvType MvLeafType(void *data, const MvExpr *leaf);

MV_PRIVATE MvType mv_expr_type(MvCtx *ctx, const MvTokens *tokens, const MvExpr *expr,
                               MvLeafType *leaf_type, void *data);

static inline MvType mv_column_type(MvAffinity affinity, const char *collation) {
  return (MvType){.collation = collation,
                  .claim = MV_CLAIMS_AS_COLUMN,
                  .affinity = affinity,
                  .never_number = affinity == MV_AFFINITY_TEXT};
}

static inline MvType mv_computed_type(void) {
  return (MvType){.collation = "BINARY", .is_computed = true};
}

/* What SQLite converts both operands of a comparison to: NONE, TEXT or NUMERIC. */
MV_PRIVATE MvAffinity mv_comparison_affinity(MvType left, MvType right);

static inline const char *mv_comparison_collation(MvType left, MvType right) {
  return right.claim > left.claim ? right.collation : left.collation;
}

/* Whether a comparison under that affinity leaves every value of the type as it is. */
MV_PRIVATE bool mv_is_unconverted(MvType type, MvAffinity comparison);

#endif
