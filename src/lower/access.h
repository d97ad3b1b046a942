/* How the rows of a node that have given values are found. The condition is pushed down through the
 * nodes without state, to an index of a table or of a state table. Failing that, one scan serves
 * all the values that are asked for.
 *
 * An access may find more rows than match, so whoever asks tests them again. */
#ifndef MV_LOWER_ACCESS_H
#define MV_LOWER_ACCESS_H

#include "lower/graph.h"

typedef enum MvAccessCost { MV_BY_SCAN, MV_BY_INDEX, MV_BY_UNIQUE_INDEX } MvAccessCost;

typedef struct MvLookupKey {
  MvScalar value; /* over the node, as input 0 */
  MvComparison comparison;
  int position; /* among the values that are asked for */
} MvLookupKey;

typedef struct MvLookupKeys {
  MvLookupKey *items;
  int count;
} MvLookupKeys;

struct MvAccess {
  MvNode *node;
  MvLookupKeys keys;
  bool is_range; /* there is one key, and it lies between two values */
  MvAccessCost cost;

  /* Pushed down: for each input, the access to its rows, or NULL. */
  const MvAccess **through;
  bool pads; /* an outer join can also make the keys NULL, and those rows need a scan */

  /* Not pushed down: the keys that an index serves. */
  MvLookupKeys indexed;
  /* The first of those is compared as a number, so its index serves only if it holds no text. */
  bool must_hold_no_text;
};

/* A state table can be given an index for the access only if `may_add_index`. NULL on error. */
MV_PRIVATE const MvAccess *mv_access(MvCtx *ctx, MvNode *node, MvLookupKeys keys, bool is_range,
                                     bool may_add_index);

/* The far sides of the links as keys, as many as a feed takes. */
MV_PRIVATE MvLookupKeys mv_far_keys(MvCtx *ctx, const MvLinks *links);

/* MV_BY_UNIQUE_INDEX is a promise that at most one row matches. */
MV_PRIVATE MvAccessCost mv_lookup_cost(MvCtx *ctx, const MvNode *node, const MvLinks *links);

/* The link with its far side on that input alone, and its near side elsewhere; or all zeros. */
MV_PRIVATE MvLink mv_link_towards(MvLink link, int input);

/* A key of a table as it would stand in CREATE INDEX. */
MV_PRIVATE const char *mv_unqualified_sql(MvCtx *ctx, const MvNode *node, MvScalar key);

#endif
