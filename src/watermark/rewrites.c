#include "watermark/rewrites.h"

#include "base/hash.h"
#include "base/sql.h"
#include "catalog/format.h"
#include "schema/inputs.h"
#include "watermark/input_purge.h"

static bool is_published_incrementally(const MvView *view) {
  return view->published.query && view->published.mode == MV_MODE_INCREMENTAL;
}

static void add_followed_input(MvCtx *ctx, MvFollowedInputs *inputs, const MvDating *dating,
                               const MvObject *table, const MvView *view) {
  const MvDatedSource *other = NULL;
  int count_before = inputs->count;
  for (int i = 0; i < dating->source_count; i++) {
    const MvDatedSource *source = &dating->sources[i];
    if (source->column && mv_source_reads(source, table))
      MV_APPEND(ctx, inputs->items, inputs->count,
                (MvFollowedInput){.view = view, .column = source->column, .source = source});
    else if (source->column && !other)
      other = source;
  }
  /* Rollups are commonly joined by their time, and only one of them then dates the result. */
  const char *column = view->published.incremental_column;
  if (inputs->count == count_before && is_published_incrementally(view) && column)
    MV_APPEND(
        ctx, inputs->items, inputs->count,
        (MvFollowedInput){.view = view, .column = column, .source = other, .is_joined = true});
}

static void load_rewrites(MvCtx *ctx, const MvView *reader, MvFollowedInput *input) {
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      "SELECT since, purged_through FROM main._mv_rewrites WHERE input_id = ?1 AND reader_id = ?2 AND column_name = ?3",
      MV_BIND(mv_int(input->view->id), mv_int(reader->id), mv_text(input->column)));
  input->was_followed = mv_step(ctx, stmt);
  if (input->was_followed) {
    input->since = mv_value_copy(ctx, mv_column_value(ctx, stmt, 0));
    input->purged_through = mv_value_copy(ctx, mv_column_value(ctx, stmt, 1));
  }
  mv_release(ctx, stmt);
}

MvFollowedInputs mv_followed_inputs(MvCtx *ctx, const MvView *reader, const char *query,
                                    const MvDating *dating) {
  MvFollowedInputs inputs = {0};
  MvObjects tables = mv_all_inputs(ctx, query);
  for (int i = 0; i < tables.count; i++) {
    const MvObject *table = &tables.items[i];
    if (table->kind != MV_OBJECT_TABLE || !mv_same_name(table->schema, "main")) continue;
    const MvView *view = mv_view_find(ctx, table->name);
    if (view) add_followed_input(ctx, &inputs, dating, table, view);
  }
  for (int i = 0; i < inputs.count && !mv_catalog_is_old(ctx); i++)
    load_rewrites(ctx, reader, &inputs.items[i]);
  return inputs;
}

/* The reader's bucket for a value of the input's column; blank if it has none. */
static MvPoint bucket_of_value(MvCtx *ctx, const MvFollowedInput *input, MvValue value) {
  const MvDatedSource *source = input->source;
  MvPoint point = mv_point(ctx, value);
  MvPoint bucket = {.form = MV_TIME_BLANK};
  /* A number of another column could be anything, such as an id. */
  if (input->is_joined && point.is_number &&
      !(source && mv_same_name(source->column, input->column)))
    return bucket;
  return source ? mv_bucket_of_value(ctx, source, value) : point;
}

static MvRunWindow window_with_input(MvCtx *ctx, const MvFollowedInput *input,
                                     const MvDating *dating, MvRunWindow window) {
  /* Catalog format 1 kept no such rows. If an incremental input is the only source, one run
   * reads all of it to catch up. */
  if (!input->was_followed && is_published_incrementally(input->view) && !input->is_joined &&
      dating->source_count == 1 && !dating->has_unknown_source)
    return (MvRunWindow){0};
  if (!input->was_followed || input->since.type == SQLITE_NULL) return window;
  MvPoint bucket = bucket_of_value(ctx, input, input->since);
  bool is_of_same_kind = !input->is_joined || bucket.is_number == window.start.is_number;
  if (mv_window_holds(&window, &bucket) || !is_of_same_kind) return window;
  return mv_window_from(&window, &bucket);
}

MvRunWindow mv_window_with_rewrites(MvCtx *ctx, const MvFollowedInputs *inputs,
                                    const MvDating *dating, MvRunWindow window) {
  for (int i = 0; i < inputs->count && !mv_catalog_is_old(ctx); i++)
    window = window_with_input(ctx, &inputs->items[i], dating, window);
  return window;
}

MvPoint mv_inputs_purged_through(MvCtx *ctx, const MvFollowedInputs *inputs) {
  MvPoint last = {.form = MV_TIME_BLANK};
  for (int i = 0; i < inputs->count; i++) {
    const MvFollowedInput *input = &inputs->items[i];
    if (!input->was_followed || input->purged_through.type == SQLITE_NULL) continue;
    MvPoint bucket = bucket_of_value(ctx, input, input->purged_through);
    if (mv_point_rank(&bucket) > mv_point_rank(&last)) last = bucket;
  }
  return last;
}

void mv_confirm_inputs(MvRun *run, const MvFollowedInputs *inputs) {
  for (int i = 0; i < inputs->count; i++) {
    const MvView *input = inputs->items[i].view;
    int64_t generation = mv_view_generation(run->ctx, input->id);
    if (mv_ok(run->ctx) && generation != input->generation) run->must_retry = true;
  }
}

void mv_follow_inputs(MvRun *run, const MvFollowedInputs *inputs) {
  MvValue reader = mv_int(run->view->id);
  for (int i = 0; i < inputs->count; i++)
    mv_exec(
        run->ctx,
        "INSERT INTO main._mv_rewrites VALUES (?1, ?2, ?3, NULL, NULL) ON CONFLICT DO UPDATE SET since = NULL, purged_through = iif(?4, NULL, purged_through)",
        MV_BIND(mv_int(inputs->items[i].view->id), reader, mv_text(inputs->items[i].column),
                mv_int(inputs->purges_are_taken_in)));
}

typedef struct OldestValue {
  MvPoint point;
  MvValue value; /* NULL until there is one */
} OldestValue;

static void keep_oldest(MvCtx *ctx, OldestValue *oldest, MvValue value) {
  MvPoint point = mv_point(ctx, value);
  if (!mv_point_is_dated(&point)) return;
  if (oldest->value.type == SQLITE_NULL || mv_point_before(&point, &oldest->point))
    *oldest = (OldestValue){.point = point, .value = mv_value_copy(ctx, value)};
}

/* Two keys with one hash only make a window wider than it need be. */
static int64_t hash_of_key(const MvRun *run, const MvValue *row) {
  const MvNames *key = &run->compiled.key.columns;
  uint64_t hash = 0;
  for (int i = 0; i < key->count; i++) {
    int column = mv_shape_find(&run->compiled.shape, key->items[i]);
    if (column < 0) continue;
    MvValue value = mv_key_value(row[column], MV_COLLATE_BINARY);
    if (value.type == SQLITE_TEXT || value.type == SQLITE_BLOB)
      hash = mv_hash_mix(hash, mv_hash(value.bytes, (size_t)value.size));
    else if (value.type != SQLITE_NULL)
      hash = mv_hash_mix(hash, (uint64_t)value.integer);
  }
  return (int64_t)hash;
}

/* Outside incremental mode, rows leave with the source's purges, which a reader is there to
 * outlive. But a row whose key comes back has only changed, and may have left an older bucket. */
static MvValue oldest_rewritten(MvRun *run, int column) {
  MvCtx *ctx = run->ctx;
  bool counts_all = run->view->mode == MV_MODE_INCREMENTAL;
  bool goes_by_key =
      !counts_all && run->compiled.key.columns.count > 0 && mv_changes_removed(&run->changes) > 0;
  OldestValue oldest = {.value = mv_null()};
  MvRanks keys = {0};
  MvRows *rows = mv_changed_rows(ctx, &run->changes, run->changes.fresh);
  while (mv_next(rows)) {
    keep_oldest(ctx, &oldest, rows->row[column]);
    if (goes_by_key) mv_ranks_add(ctx, &keys, hash_of_key(run, rows->row));
  }
  mv_ranks_sort(&keys);
  rows = counts_all || goes_by_key ? mv_changed_rows(ctx, &run->changes, run->changes.stale) : NULL;
  while (mv_next(rows))
    if (counts_all || mv_ranks_have(&keys, hash_of_key(run, rows->row)))
      keep_oldest(ctx, &oldest, rows->row[column]);
  return oldest.value;
}

typedef struct Follower {
  int64_t reader_id;
  const char *column;
  MvValue since;
  MvValue purged_through;
} Follower;

void mv_note_rewrites(MvRun *run) {
  MvCtx *ctx = run->ctx;
  if (!mv_ok(ctx) || mv_changes_writes(&run->changes) == 0) return;
  MvValue input = mv_int(run->view->id);
  Follower *followers = NULL;
  int count = 0;
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      "SELECT reader_id, column_name, since, purged_through FROM main._mv_rewrites WHERE input_id = ?1",
      MV_BIND(input));
  while (mv_step(ctx, stmt))
    MV_APPEND(ctx, followers, count,
              (Follower){.reader_id = sqlite3_column_int64(stmt, 0),
                         .column = mv_column_word(ctx, stmt, 1),
                         .since = mv_value_copy(ctx, mv_column_value(ctx, stmt, 2)),
                         .purged_through = mv_value_copy(ctx, mv_column_value(ctx, stmt, 3))});
  mv_release(ctx, stmt);
  for (int i = 0; i < count && mv_ok(ctx); i++) {
    const Follower *follower = &followers[i];
    int column = mv_shape_find(&run->compiled.shape, follower->column);
    if (column < 0) continue;
    OldestValue oldest = {.value = mv_null()};
    keep_oldest(ctx, &oldest, follower->since);
    keep_oldest(ctx, &oldest, oldest_rewritten(run, column));
    mv_exec(ctx, "REPLACE INTO main._mv_rewrites VALUES (?1, ?2, ?3, ?4, ?5)",
            MV_BIND(input, mv_int(follower->reader_id), mv_text(follower->column), oldest.value,
                    mv_purged_through(run, column, follower->purged_through)));
  }
}
