/* State tables. Each holds its node's rows, in columns without affinity so that values stay as they
 * are; an Aggregate's has its encoded accumulators last. With no primary key, sessions leave them
 * out of their changesets. */
#ifndef MV_MAINTAIN_STATE_TABLE_H
#define MV_MAINTAIN_STATE_TABLE_H

#include "maintain/step.h"

static inline int mv_state_width(const MvNode *node) {
  return node->shape.count + (node->kind == MV_NODE_AGGREGATE);
}

/* The stored rows, with rowids as ids: all of them if `rest` is NULL, and otherwise those that have
 * the keys given to mv_seek_keys(). `rest` follows that condition, and its parameters the keys. */
MV_PRIVATE sqlite3_stmt *mv_select_stored(MvStep *step, const MvNode *node, const char *rest);
MV_PRIVATE void mv_seek_keys(MvStep *step, const MvNode *node, sqlite3_stmt *stmt,
                             const MvValue *keys);

/* Adds them to the spool. Returns how many there were. */
MV_PRIVATE int64_t mv_spool_stored(MvStep *step, const MvNode *node, MvRows *stored, MvSpool *spool,
                                   int64_t most);

/* An empty table for the values of the node's keys, and those values in a row of `from`, which is
 * the node or its first input. */
MV_PRIVATE MvHashTable mv_node_key_table(MvStep *step, const MvNode *node, size_t state_size);
MV_PRIVATE void mv_node_keys(const MvNode *node, const MvNode *from, const MvValue *row,
                             MvValue *keys);

/* The delta of input 0 in the columns that the node passes on. NULL on error. */
MV_PRIVATE MvDelta *mv_passed_changes(MvStep *step, const MvNode *node);

/* A spool with ids, that nothing will look up. NULL on error. */
MV_PRIVATE MvSpool *mv_step_spool(MvStep *step);

/* Gives the node the delta and the state change by which `now` takes the place of these stored
 * rows.
 */
MV_PRIVATE void mv_replace_rows(MvStep *step, const MvNode *node, MvRows *stored,
                                const MvSpool *now);

/* The terms of its indexes, as one text. */
MV_PRIVATE const char *mv_state_indexes(MvCtx *ctx, const MvNode *node);

/* Whether the node has a state table, and whether each of the graph's is as mvmod made it. */
MV_PRIVATE bool mv_needs_state_table(const MvGraph *graph, const MvNode *node);
MV_PRIVATE bool mv_state_is_intact(MvCtx *ctx, const MvGraph *graph, const char *state);

/* A name that nothing starts with. An old table cannot always be dropped at once. */
MV_PRIVATE const char *mv_new_state_name(MvCtx *ctx, int64_t view_id);

/* Needs the write lock. */
MV_PRIVATE void mv_write_state(MvCtx *ctx, const MvGraph *graph, const MvNodeResult *results,
                               const char *state, bool is_new);

#endif
