/* A stage is a part of a graph while it is being built: an open node, to which inputs and
 * conditions can still be added, and the values that have been computed over it so far.
 *
 * Closing a stage makes a column of each value, and opens a Join over the result. A value keeps its
 * position through that, and through every node that is stacked on the stage. So everything is
 * handed all the way up, and pruning removes what nobody took.
 *
 * After an error, what these functions return is not NULL, but means nothing. */
#ifndef MV_LOWER_STAGE_H
#define MV_LOWER_STAGE_H

#include "lower/graph.h"

typedef struct MvStageValue {
  MvScalar scalar;
  const MvPart *part; /* it is this item's `column`, or NULL */
  int column;
  bool is_merged;     /* and what the bare name means after a RIGHT or FULL join with USING */
  const MvExpr *expr; /* it stands for this expression and any like it, or NULL */
  bool is_cut;        /* it has passed through a column, and so is no longer marked as JSON */
} MvStageValue;

typedef struct MvStage {
  MvCtx *ctx;
  MvNode *node;
  MvStageValue *values;
  int count;
  MvSortKeys order;  /* in which SQLite would give the rows; `column` is a value's position */
  int written_order; /* how many of those keys come from an ORDER BY */
  bool is_single;    /* it has at most one row */
  bool is_short;     /* a LIMIT bounds its rows */
  bool needs_state;  /* an expression of the open node depends on the order of a probe's rows */
  bool is_fixed;     /* the open node is not the stage's to close */
} MvStage;

MV_PRIVATE void mv_unsupported(MvCtx *ctx, const char *format, ...);

/* NULL on error. */
MV_PRIVATE MvNode *mv_new_node(MvCtx *ctx, MvNodeKind kind);
/* Each returns the position of what it added. */
MV_PRIVATE int mv_add_input(MvCtx *ctx, MvNode *node, MvInput input);
MV_PRIVATE int mv_add_column(MvCtx *ctx, MvNode *node, MvNodeColumn column);
MV_PRIVATE int mv_add_value(MvStage *stage, MvStageValue value);

/* A stage without values over the node; over one row without columns if that is NULL. */
MV_PRIVATE MvStage mv_open_stage(MvCtx *ctx, MvNode *input);

/* Returns the node that now has all the values as columns; NULL on error. */
MV_PRIVATE MvNode *mv_close_stage(MvStage *stage);

/* Readies the open node for probes, which need it to have one other input. */
MV_PRIVATE void mv_allow_probes(MvStage *stage);

MV_PRIVATE MvScalar mv_stage_scalar(const MvStage *stage, int value);
/* For a stage that has just been closed. */
MV_PRIVATE int mv_stage_column(const MvStage *stage, int value);
MV_PRIVATE MvColumnList mv_stage_columns(const MvStage *stage, const MvColumnList *values);
MV_PRIVATE MvSortKeys mv_stage_order(const MvStage *stage, const MvSortKeys *of_values);

/* Closes the stage, and puts a node on it that begins with the same columns. NULL on error. */
MV_PRIVATE MvNode *mv_stack_node(MvStage *stage, MvNodeKind kind);

/* Closes `other`, and makes it an input of the stage, with its values after the stage's own. */
MV_PRIVATE int mv_absorb_stage(MvStage *stage, MvStage *other, MvInput input);

/* A closed stage with only these values and its order, to be used any number of times. */
MV_PRIVATE MvStage mv_stage_of_values(MvStage *stage, const MvColumnList *values);
MV_PRIVATE MvStage mv_copy_stage(const MvStage *closed);

MV_PRIVATE void mv_add_condition(MvStage *stage, MvScalar condition);

/* The positions from 0 up to `count`. */
MV_PRIVATE MvColumnList mv_first_columns(MvCtx *ctx, int count);

/* The value as a key to sort by, upwards. Fails if its collation is not certain. */
MV_PRIVATE MvSortKey mv_sort_key(const MvStage *stage, int value);

/* Whether mvmod can tell by itself which values of the type are equal. */
MV_PRIVATE bool mv_is_hashable(MvType type);

#endif
