/* The equalities along which a change to one part of a block reaches another, and how cheaply each
 * can be followed. */
#ifndef MV_MAINTAIN_JOIN_GRAPH_H
#define MV_MAINTAIN_JOIN_GRAPH_H

#include "bind/relation.h"

typedef enum MvAccessCost { MV_BY_SCAN, MV_BY_INDEX, MV_BY_UNIQUE_INDEX } MvAccessCost;

/* How rows are found by a term's value, and the term on a table that it comes down to. */
typedef struct MvLookup {
  MvAccessCost cost;
  const MvTerm *term; /* NULL if no index on a table could serve it */
} MvLookup;

typedef enum MvLinkKind {
  MV_LINK_JOIN,       /* `far` is on an item of FROM */
  MV_LINK_CORRELATED, /* `far` is in the one block of a subquery that tests far = near */
  MV_LINK_IN,    /* near IN (subquery), or (near, ...) IN, as a condition that each row must meet */
  MV_LINK_ANY_IN /* the same in any other place, where false and NULL can differ */
} MvLinkKind;

/* Each row of `child` that bears on a joined row has `far` equal to that row's `near`. */
typedef struct MvLink {
  MvLinkKind kind;
  MvTerm near;
  MvTerm far;
  const MvPart *child;
  const char *collation; /* under which that is so, and no finer than either side's own */
  bool null_safe;        /* the equality is IS, under which NULL equals NULL */
} MvLink;

/* A tree that grows from one item of FROM, each link after the one that reaches its near side. */
typedef struct MvLinks {
  MvLink *items;
  int count;
  MvTableSet unreached; /* the tables of the parts that it does not reach */
} MvLinks;

MV_PRIVATE MvLinks mv_links(MvCtx *ctx, const MvBlock *block, const MvPart *root);

/* Whether each result row of the block comes from joined rows that agree on the term, so that the
 * block can be computed for some of its values alone. */
MV_PRIVATE bool mv_is_separable(const MvBlock *block, const MvTerm *term);

/* The same for a column of a relation. */
MV_PRIVATE bool mv_column_is_separable(const MvRelation *relation, int column);

MV_PRIVATE MvLookup mv_lookup(MvCtx *ctx, const MvBlock *block, const MvTerm *term,
                              const char *collation);

/* The term as it would stand in CREATE INDEX. */
MV_PRIVATE const char *mv_unqualified_sql(MvCtx *ctx, const MvTerm *term);

#endif
