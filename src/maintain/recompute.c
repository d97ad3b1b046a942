#include "maintain/recompute.h"

#include "aggregate/execute.h"
#include "base/sql.h"
#include "maintain/key.h"
#include "maintain/pushdown.h"

static MvCtx *ctx_of(const MvRecompute *job) {
  return job->trace.binder.ctx;
}

static MvRows *rows_of(const MvRecompute *job, const MvSpool *spool, unsigned skip) {
  return mv_ok(ctx_of(job)) ? mv_spool_rows(ctx_of(job), spool, job->shape->count, skip) : NULL;
}

static void require_traceable(const MvRecompute *job, MvTableSet opaque) {
  for (int i = 0; i < job->trace.tree->table_count; i++)
    if ((opaque & job->trace.changed) >> i & 1)
      mv_fail(ctx_of(job), "this change to '%s' could affect any row",
              job->trace.tree->tables[i].object.name);
}

static MvFilter key_filter(const MvRecompute *job, const MvValueSet *keys) {
  const MvKey *key = &job->strategy->key;
  return (MvFilter){keys, key->terms[0]->type.collation, keys->has_null, key->mixed};
}

static MvValueSet *new_key_set(MvRecompute *job) {
  const MvKey *key = &job->strategy->key;
  return mv_value_set(&job->trace, key->mixed ? MV_AFFINITY_NONE : key->terms[0]->type.affinity);
}

/* NULL on error. */
static const MvValueSet *affected_keys(MvRecompute *job, const MvBlock *blocks, int count) {
  MvValueSet *keys = new_key_set(job);
  mv_trace_key(&job->trace, blocks, count, &job->strategy->key, keys);
  require_traceable(job, job->trace.opaque);
  return mv_ok(ctx_of(job)) ? keys : NULL;
}

/* A condition on a column that holds the key's values as they are. */
static const char *stored_key_sql(MvRecompute *job, const char *column, const char *collation,
                                  const MvValueSet *keys) {
  MvValueSet untyped = {keys->values, MV_AFFINITY_NONE};
  MvFilter filter = key_filter(job, keys);
  filter.set = &untyped;
  filter.exact = false;
  const char *indexable = mv_filter_sql(&job->trace, column, collation, &filter);
  filter.exact = true;
  return job->strategy->key.mixed
             ? mv_format(ctx_of(job), "%s AND %s", indexable,
                         mv_filter_sql(&job->trace, column, collation, &filter))
             : indexable;
}

/* Reading a large share of a table through an index costs more than scanning all of it. */
static void require_few_source_rows(MvRecompute *job, const MvValueSet *keys) {
  MvCtx *ctx = ctx_of(job);
  const MvKey *key = &job->strategy->key;
  const MvTerm *term = key->lookup.term;
  if (job->whatever_it_costs || key->lookup.cost == MV_BY_SCAN || !term ||
      !job->trace.tree->root->merges)
    return;
  MvFilter filter = key_filter(job, keys);
  const char *sql = mv_format(ctx, "SELECT count(*) FROM (SELECT 1 FROM %s WHERE %s LIMIT %lld)",
                              mv_part_sql(ctx, job->trace.tree, term->part, NULL),
                              mv_filter_sql(&job->trace, term->sql, term->type.collation, &filter),
                              (sqlite3_int64)job->trace.binder.most_rows + 1);
  sqlite3_stmt *stmt = NULL;
  MvRows *count = mv_bound_rows(&job->trace.binder, sql, 1, &stmt);
  if (mv_next(count) && count->row[0].integer > job->trace.binder.most_rows)
    mv_fail_too_costly(ctx);
  mv_release(ctx, stmt);
}

static void require_few_groups(const MvRecompute *job, const MvSpool *affected) {
  if (affected && !job->whatever_it_costs && job->trace.tree->root->merges &&
      affected->count > job->view_rows / 4)
    mv_fail_too_costly(ctx_of(job));
}

/* The query for some values of the key, or for all if `keys` is NULL; with the key if it is hidden.
 */
static const char *keyed_query(MvRecompute *job, const MvValueSet *keys) {
  MvCtx *ctx = ctx_of(job);
  const MvRelation *root = job->trace.tree->root;
  const char **blocks = mv_alloc(ctx, sizeof *blocks * (size_t)root->block_count);
  for (int i = 0; blocks && i < root->block_count; i++) {
    const MvTerm *term = job->strategy->key.terms[i];
    MvFilter filter = keys ? key_filter(job, keys) : (MvFilter){0};
    MvRewrite rewrite =
        keys ? mv_narrow_block(&job->trace, &root->blocks[i], term, &filter) : (MvRewrite){0};
    if (job->strategy->method == MV_BY_HIDDEN_KEY)
      rewrite.column = mv_format(ctx, "%s AS _mv_key", term->sql);
    blocks[i] = mv_block_sql(ctx, &root->blocks[i], rewrite);
  }
  return mv_relation_sql(ctx, root, blocks);
}

static const char *select_stored(const MvRecompute *job) {
  return mv_format(ctx_of(job), "SELECT *, %s FROM main.\"%w\" AS t", mv_shape_rowid(job->shape),
                   job->view);
}

static void recompute_by_key(MvRecompute *job) {
  MvCtx *ctx = ctx_of(job);
  MvBinder *binder = &job->trace.binder;
  const MvRelation *root = job->trace.tree->root;
  const MvValueSet *keys = affected_keys(job, root->blocks, root->block_count);
  if (!keys) return;
  const MvColumn *column = &job->shape->columns[job->strategy->key.column];
  const char *condition =
      stored_key_sql(job, mv_format(ctx, "t.\"%w\"", column->name), column->collation, keys);
  const MvSpool *stored = mv_filled(
      binder, mv_format(ctx, "%s WHERE %s", select_stored(job), condition), job->shape->count);
  require_few_groups(job, stored);
  require_few_source_rows(job, keys);
  job->wanted = rows_of(job, mv_filled(binder, keyed_query(job, keys), job->shape->count), 0);
  job->stored = rows_of(job, stored, 0);
}

static void take_identical_rows(MvRecompute *job, sqlite3_stmt *lookup, MvRows *candidates,
                                const MvRows *lost, MvSpool *stored) {
  MvCtx *ctx = ctx_of(job);
  int width = job->shape->count;
  int64_t missing = lost->id;
  sqlite3_reset(lookup);
  for (int i = 0; i < width && i < MV_LOOKUP_COLUMNS; i++)
    mv_check_rc(ctx, mv_value_bind(lookup, i + 1, &lost->row[i]));
  while (missing > 0 && mv_next(candidates)) {
    if (!mv_rows_identical(candidates->row, lost->row, width)) continue;
    mv_spool_add_row(stored, candidates->row, width, candidates->id);
    missing--;
  }
  sqlite3_reset(lookup);
  if (missing > 0) mv_fail(ctx, "a row that the changes remove was not in the table");
}

/* Finds a stored row for each of the lost ones, whose first columns are those of the view. */
static MvRows *find_by_value(MvRecompute *job, const MvSpool *lost, unsigned skip) {
  MvCtx *ctx = ctx_of(job);
  if (!mv_ok(ctx)) return NULL;
  MvShape numbered = mv_shape_numbered(ctx, job->shape->count);
  MvShape leading = {job->shape->columns,
                     job->shape->count < MV_LOOKUP_COLUMNS ? job->shape->count : MV_LOOKUP_COLUMNS};
  const char *sql =
      mv_format(ctx, "SELECT *, count(*) FROM %s GROUP BY %s, %s",
                mv_bound(&job->trace.binder, lost, &numbered, skip),
                mv_shape_list(ctx, &numbered, "%s"), mv_shape_list(ctx, &numbered, "typeof(%s)"));
  sqlite3_stmt *distinct = NULL;
  MvRows *counted = mv_bound_rows(&job->trace.binder, sql, numbered.count, &distinct);
  sqlite3_str *where = sqlite3_str_new(NULL);
  for (int i = 0; i < leading.count; i++)
    sqlite3_str_appendf(where, "%s t.\"%w\" COLLATE BINARY IS ?%d", i ? " AND" : " WHERE",
                        leading.columns[i].name, i + 1);
  sqlite3_stmt *lookup =
      mv_prepare(ctx, mv_format(ctx, "%s%s", select_stored(job), mv_finish(ctx, where)), NULL);
  MvRows *candidates = mv_statement_rows(ctx, lookup, numbered.count);
  MvSpool *stored = mv_spool_new(job->trace.binder.workspace, true);
  while (stored && mv_next(counted)) take_identical_rows(job, lookup, candidates, counted, stored);
  mv_release(ctx, lookup);
  mv_release(ctx, distinct);
  return rows_of(job, stored, 0);
}

static void recompute_by_delta(MvRecompute *job) {
  MvDelta delta = mv_query_delta(&job->trace, job->shape->count);
  job->wanted = rows_of(job, delta.gained, MV_CANCELLED);
  job->stored = find_by_value(job, delta.lost, MV_CANCELLED);
}

static const char *select_side(const MvRecompute *job) {
  return mv_format(ctx_of(job), "SELECT *, rowid FROM main.\"%w\" AS t", job->side_table);
}

static const char *side_key_sql(MvRecompute *job, const MvValueSet *keys) {
  const MvColumn *column = &job->strategy->side.columns[job->strategy->key.column];
  return stored_key_sql(job, mv_format(ctx_of(job), "t.%s", column->name), column->collation, keys);
}

static MvSpool *side_rows_with(MvRecompute *job, const MvValueSet *keys) {
  return mv_filled(&job->trace.binder,
                   mv_format(ctx_of(job), "%s WHERE %s", select_side(job), side_key_sql(job, keys)),
                   job->strategy->side.count);
}

static void recompute_by_hidden_key(MvRecompute *job) {
  const MvRelation *root = job->trace.tree->root;
  const MvValueSet *keys = affected_keys(job, root->blocks, root->block_count);
  if (!keys) return;
  job->side.removed = side_rows_with(job, keys);
  require_few_groups(job, job->side.removed);
  require_few_source_rows(job, keys);
  job->side.added =
      mv_filled(&job->trace.binder, keyed_query(job, keys), job->strategy->side.count);
  job->wanted = rows_of(job, job->side.added, 0);
  job->stored = find_by_value(job, job->side.removed, 0);
}

/* The relation's result, in which the grouping reads `groups`. */
static const char *result_from_groups(MvCtx *ctx, const MvRelation *relation,
                                      const MvGrouping *grouping, const char *groups) {
  const MvBlock *block = &relation->blocks[0];
  if (block == grouping->block) return mv_grouping_result_sql(ctx, grouping, groups);
  const char *inner = result_from_groups(ctx, block->from.items[0]->relation, grouping, groups);
  const char *sql = mv_block_sql(ctx, block, (MvRewrite){&inner});
  return mv_relation_sql(ctx, relation, &sql);
}

static const MvSpool *project_groups(MvRecompute *job, const MvSpool *states) {
  const MvGroupState *state = job->strategy->groups;
  const char *groups = mv_bound(&job->trace.binder, states, &state->typed_shape, 0);
  return mv_filled(&job->trace.binder,
                   result_from_groups(ctx_of(job), job->trace.tree->root, state->grouping, groups),
                   job->shape->count);
}

/* Replaces what `side` says of the groups with these keys by their state as computed from their
 * rows. */
static void recompute_groups(MvRecompute *job, const MvValueSet *keys) {
  MvCtx *ctx = ctx_of(job);
  MvBinder *binder = &job->trace.binder;
  const MvGroupState *state = job->strategy->groups;
  int width = state->shape.count;
  require_few_source_rows(job, keys);
  MvFilter filter = key_filter(job, keys);
  MvRewrite rewrite =
      mv_narrow_block(&job->trace, state->grouping->block, job->strategy->key.terms[0], &filter);
  MvSpool *sides[] = {side_rows_with(job, keys),
                      mv_filled(binder, mv_group_state_sql(ctx, state, rewrite), width)};
  const MvSpool *others[] = {job->side.removed, job->side.added};
  for (int i = 0; i < MV_COUNT(sides) && others[i]; i++)
    mv_fill(binder, sides[i],
            mv_format(ctx, "SELECT *, _mv_id FROM %s AS t WHERE (%s) IS NOT 1",
                      mv_bound(binder, others[i], &state->shape, 0), side_key_sql(job, keys)),
            width);
  job->side = (MvSideChange){sides[0], sides[1]};
}

static const char *same_group_sql(MvCtx *ctx, const MvGroupState *state) {
  const char *sql = "1";
  for (int i = 0; i < state->grouping->keys.count; i++)
    sql = mv_format(ctx, "%s AND s.k%d IS p.k%d", sql, i, i);
  return sql;
}

static void adjust_groups(MvRecompute *job) {
  MvCtx *ctx = ctx_of(job);
  MvBinder *binder = &job->trace.binder;
  const MvGroupState *state = job->strategy->groups;
  int width = state->shape.count;
  MvDelta delta = mv_grouping_delta(&job->trace, state->grouping);
  MvSpool *states = mv_spool_new(binder->workspace, true);
  mv_add_partial_states(&job->trace, state, &delta, states);
  const char *affected = mv_format(
      ctx, "SELECT s.rowid FROM %s AS p CROSS JOIN main.\"%w\" AS s ON %s",
      mv_bound(binder, states, &state->shape, 0), job->side_table, same_group_sql(ctx, state));
  job->side.removed = mv_filled(
      binder, mv_format(ctx, "%s WHERE rowid IN (%s)", select_side(job), affected), width);
  MvRows *stored = mv_ok(ctx) ? mv_spool_rows(ctx, job->side.removed, width, 0) : NULL;
  while (mv_next(stored)) mv_spool_add_row(states, stored->row, width, MV_STATE_STORED);
  job->side.added = mv_merge_states(binder, state, states);
}

/* An aggregate without GROUP BY has one group, and computing that again is a full run in all but
 * name. */
static void recompute_only_group(MvRecompute *job) {
  if (!job->whatever_it_costs)
    mv_fail(ctx_of(job), "a REAL sum or a lost extreme needs all the rows of its one group");
  job->side.added = mv_filled(
      &job->trace.binder, mv_group_state_sql(ctx_of(job), job->strategy->groups, (MvRewrite){0}),
      job->strategy->side.count);
}

static void settle_doubts(MvRecompute *job) {
  const MvKey *key = &job->strategy->key;
  MvValueSet *doubtful = NULL;
  MvRows *merged = mv_ok(ctx_of(job))
                       ? mv_spool_rows(ctx_of(job), job->side.added, job->strategy->side.count, 0)
                       : NULL;
  while (mv_next(merged)) {
    if (!merged->id) continue;
    if (!key->terms) {
      recompute_only_group(job);
      return;
    }
    if (!doubtful) doubtful = new_key_set(job);
    if (doubtful) mv_value_set_add(doubtful, &merged->row[key->column]);
  }
  if (doubtful) recompute_groups(job, doubtful);
}

static const MvSpool *all_groups(MvRecompute *job) {
  MvCtx *ctx = ctx_of(job);
  MvBinder *binder = &job->trace.binder;
  const MvGroupState *state = job->strategy->groups;
  const char *added =
      mv_format(ctx, "SELECT *, 0 FROM %s", mv_bound(binder, job->side.added, &state->shape, 0));
  if (job->side.removed)
    added = mv_format(ctx, "%s UNION ALL %s WHERE rowid NOT IN (SELECT _mv_id FROM %s)", added,
                      select_side(job), mv_bound(binder, job->side.removed, &state->shape, 0));
  binder->most_rows = INT64_MAX;
  return mv_filled(binder, mv_format(ctx, "%s%s", added, state->key_order), state->shape.count);
}

static void recompute_by_groups(MvRecompute *job) {
  const MvStrategy *strategy = job->strategy;
  if (job->trace.changed & strategy->nonlinear) {
    const MvValueSet *keys = affected_keys(job, strategy->groups->grouping->block, 1);
    if (keys) recompute_groups(job, keys);
  } else {
    adjust_groups(job);
    settle_doubts(job);
  }
  if (!mv_ok(ctx_of(job))) return;
  job->wanted = rows_of(
      job, project_groups(job, strategy->from_all_groups ? all_groups(job) : job->side.added), 0);
  if (!strategy->from_all_groups)
    job->stored = find_by_value(job, project_groups(job, job->side.removed), 0);
}

void mv_recompute_changes(MvRecompute *job) {
  static void (*const methods[])(MvRecompute *) = {recompute_by_key, recompute_by_hidden_key,
                                                   recompute_by_delta, recompute_by_groups};
  require_traceable(job, job->strategy->opaque);
  if (mv_ok(ctx_of(job))) methods[job->strategy->method](job);
}

void mv_recompute_all(MvRecompute *job) {
  MvCtx *ctx = ctx_of(job);
  const MvStrategy *strategy = job->strategy;
  MvWorkspace *workspace = job->trace.binder.workspace;
  const char *sql = strategy->groups ? mv_group_state_sql(ctx, strategy->groups, (MvRewrite){0})
                                     : keyed_query(job, NULL);
  MvSpool *side = mv_spool_new(workspace, true);
  MvCtx reading = mv_child(ctx);
  MvRows *rows = mv_ok(ctx) ? mv_query_rows(&reading, sql, strategy->side.count, workspace) : NULL;
  while (mv_ok(ctx) && mv_next(rows)) mv_spool_add_row(side, rows->row, rows->width, 0);
  mv_join(ctx, &reading);
  job->side.added = side;
  job->trace.binder.most_rows = INT64_MAX;
  if (mv_ok(ctx))
    job->wanted = rows_of(
        job,
        !strategy->groups ? side
                          : project_groups(job, strategy->from_all_groups ? all_groups(job) : side),
        0);
}
