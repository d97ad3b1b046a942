/* What the files that lower a query share. They call each other as SQL's grammar does: a query has
 * a FROM clause and expressions, and both of those can hold queries.
 *
 * What cannot be lowered fails with MV_UNSUPPORTED. The nearest query around it that can run on its
 * own then becomes a Whole node. */
#ifndef MV_LOWER_LOWERING_H
#define MV_LOWER_LOWERING_H

#include "lower/stage.h"

typedef struct MvLowered {
  const MvRelation *relation;
  MvStage stage;
} MvLowered;

typedef struct MvLowering {
  MvCtx *ctx;
  const MvTree *tree;
  MvNode **tables; /* by position in the tree */
  MvLowered *done; /* so that a query that is used twice is one node */
  int done_count;
  MvNode **clocks;
  int clock_count;
  MvNames volatile_functions;
  bool has_collations; /* other than BINARY, anywhere */
  bool has_json;
  bool is_utf8;
} MvLowering;

/* A subquery or an expression of the clock, and the probe that it has become. */
typedef struct MvProbed {
  const MvExpr *expr;
  MvScalar scalar;
  int input;
} MvProbed;

/* Where the names of one SELECT are looked up. */
typedef struct MvBlockScope {
  MvLowering *lowering;
  const MvBlock *block;
  MvStage stage;
  /* For a correlated subquery. Its FROM clause is then a probe of the outer scope's open node, and
   * the rest of it is text in one of that node's expressions. */
  struct MvBlockScope *outer;
  MvProbed *probed; /* in the expression that is being lowered */
  int probed_count;
} MvBlockScope;

/* query.c. A closed stage whose first values are the relation's columns. */
MV_PRIVATE MvStage mv_lower_relation(MvLowering *lowering, const MvRelation *relation);
/* The scalar of a result column, and the expression that an ORDER BY term stands for, or else in
 * `output` the position of the result column that it names. */
MV_PRIVATE MvScalar mv_lower_output(MvBlockScope *scope, int output);
MV_PRIVATE int mv_ordered_output(const MvBlock *block, const MvExpr *term);
MV_PRIVATE void mv_lower_limit(MvStage *stage, int64_t limit, int64_t offset);

/* compound.c. The same for a relation of several blocks, whose results are `arms`. */
MV_PRIVATE MvStage mv_lower_compound(MvLowering *lowering, const MvRelation *relation,
                                     MvStage *arms);

/* whole.c */
MV_PRIVATE MvStage mv_whole_relation(MvLowering *lowering, const MvRelation *relation,
                                     const char *why);
MV_PRIVATE MvStage mv_whole_virtual_table(MvBlockScope *scope, const MvPart *part);
MV_PRIVATE MvNode *mv_clock_node(MvLowering *lowering, const MvBlock *block, const MvExpr *expr);

/* from.c. Fills the scope's stage with the rows of its FROM clause that meet the conditions. */
MV_PRIVATE void mv_lower_from(MvBlockScope *scope, MvExprs conditions);

/* expression.c. The first leaves the open node as it is, so ready it with the second. */
MV_PRIVATE MvScalar mv_lower_expr(MvBlockScope *scope, const MvExpr *expr);
MV_PRIVATE void mv_ready_for(MvBlockScope *scope, const MvExpr *expr);
MV_PRIVATE bool mv_needs_probes(const MvBlockScope *scope, const MvExpr *expr);
/* Within mv_lower_expr(), for a part of its expression. That has its probes already. */
MV_PRIVATE MvScalar mv_lower_text(MvBlockScope *scope, const MvExpr *expr);
/* Readies the node and lowers a value that stands for the expression from then on. Returns its
 * position. */
MV_PRIVATE int mv_lower_value(MvBlockScope *scope, const MvExpr *expr);
/* The value of a column of an item of FROM, or -1 if the stage lacks it. */
MV_PRIVATE int mv_find_value(const MvStage *stage, const MvPart *part, int column, bool is_bare);
MV_PRIVATE MvType mv_type_in_scope(MvBlockScope *scope, const MvExpr *expr);
/* A call of an aggregate or a window function, up to its OVER. */
MV_PRIVATE MvScalar mv_lower_call(MvBlockScope *scope, const MvExpr *call, const char *name);
MV_PRIVATE MvSortKey mv_directed(MvSortKey key, const MvOrderTerm *term);

/* condition.c. Adds a condition to `conditions`, and the equalities that it implies to `links`. */
MV_PRIVATE void mv_lower_conjunct(MvBlockScope *scope, const MvExpr *conjunct,
                                  MvScalars *conditions, MvLinks *links);
/* The same for the stage's open node. */
MV_PRIVATE void mv_lower_conditions(MvBlockScope *scope, MvExprs conjuncts);
/* A condition that the two are equal, which it also adds to `links` if it can be followed. */
MV_PRIVATE MvScalar mv_equality(MvCtx *ctx, MvLink link, MvLinks *links);
/* How SQLite compares two operands; no collation if mvmod cannot do likewise. */
MV_PRIVATE MvLink mv_link(MvScalar near, MvScalar far, bool null_safe);
/* `operand` as it has to be written to be compared with a value of that type. */
MV_PRIVATE MvScalar mv_comparable(MvCtx *ctx, MvScalar operand, MvType other, bool other_is_number);

/* threshold.c. For a probe in the expression `root`, whose probes start at input `first_probe`. */
MV_PRIVATE void mv_note_thresholds(MvBlockScope *scope, const MvExpr *root, MvProbed probed,
                                   int first_probe);

/* group.c. Groups the scope's stage by these values, and gives it a value for each aggregate. */
MV_PRIVATE void mv_lower_grouping(MvBlockScope *scope, MvColumnList keys, bool has_row_always);
MV_PRIVATE MvColumnList mv_lower_group_keys(MvBlockScope *scope);
MV_PRIVATE bool mv_has_plain_aggregates(MvBlockScope *scope);
/* Returns the new node, or NULL on error. */
MV_PRIVATE MvNode *mv_lower_distinct(MvStage *stage, const MvColumnList *values);

/* window.c. Gives the stage a value for each call with OVER. */
MV_PRIVATE void mv_lower_windows(MvBlockScope *scope);

/* subquery.c. For an expression that has a `select` or a `table`, or is one of the clock. */
MV_PRIVATE MvScalar mv_lower_subquery(MvBlockScope *scope, const MvExpr *expr);
MV_PRIVATE MvScalar mv_lower_clock(MvBlockScope *scope, const MvExpr *expr);
/* Makes `inner` a probe of the stage, and gives it values that refer to the probe. Returns the
 * probe as an item of FROM. */
MV_PRIVATE MvScalar mv_add_probe(MvStage *stage, MvStage *inner);
/* Gives the probe those of the links that have one side on it alone. */
MV_PRIVATE void mv_link_probe(MvStage *stage, MvScalar probe, const MvLinks *links);

#endif
