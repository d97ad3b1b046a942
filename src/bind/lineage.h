/* Where each column of a query comes from: its names resolved through the subqueries, CTEs and
 * plain views in its FROM clauses. Subqueries in expressions are not followed. */
#ifndef MV_BIND_LINEAGE_H
#define MV_BIND_LINEAGE_H

#include "schema/scope.h"
#include "syntax/expr.h"

typedef struct MvLineage MvLineage;

/* One text: the query, or a plain view's with its tables qualified, so that it can be moved. */
typedef struct MvStatementText {
  const MvParsed *parsed;
  MvNames aggregates;
  MvNames overridden;   /* functions that the host defines */
  MvLineage **resolved; /* by MvSelect.index */
} MvStatementText;

/* An expression, or a column of a FROM item, or an expression that is such a column. */
typedef struct MvOrigin {
  const MvExpr *expr;     /* NULL for a column that a star stands for */
  const MvFromItem *item; /* or NULL */
  int column;             /* of `item`; -1 for its rowid */
} MvOrigin;

typedef struct MvBranch {
  const MvStatementText *text;
  const MvCore *core;
  MvScope scope;
  MvOrigin *outputs; /* none for VALUES */
  int output_count;
  MvNames names;
  bool has_aggregate;
  bool has_unknown_columns; /* so `outputs` and origins are only a best guess */
  bool merges_columns;      /* a RIGHT or FULL join can make one column of two */
} MvBranch;

struct MvLineage {
  const MvStatementText *text;
  const MvSelect *select;
  const char *place; /* such as "the view 'v'" */
  MvNames names;
  MvBranch *branches; /* one for each core */
  int index;          /* in MvLineages */
  bool complete;
};

typedef struct MvLineages {
  MvLineage **items; /* the query, then each select that a FROM clause leads to, once */
  int count;
} MvLineages;

/* The columns that a name in main is to be taken to have, as a table; none to look it up. */
typedef MvNames MvAssumedColumns(MvCtx *ctx, const char *name);

/* For a query that compiles. `assumed` may be NULL. Empty on error. */
MV_PRIVATE MvLineages mv_lineages(MvCtx *ctx, const char *sql, MvAssumedColumns *assumed);

MV_PRIVATE MvOrigin mv_origin(const MvBranch *branch, const MvExpr *expr);

/* Whether two expressions of the branch are known to be the same. */
MV_PRIVATE bool mv_same_expression(const MvBranch *branch, const MvExpr *a, const MvExpr *b);

/* Whether result column `output` is GROUP BY term `term`, or any of them. */
MV_PRIVATE bool mv_is_group_term(const MvBranch *branch, int output, int term);
MV_PRIVATE bool mv_is_grouped_by(const MvBranch *branch, int output);

static inline bool mv_branch_aggregates(const MvBranch *branch) {
  return branch->has_aggregate || branch->core->group.count > 0;
}

#endif
