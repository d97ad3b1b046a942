#include "watermark/census.h"

#include "base/sql.h"
#include "watermark/slice.h"

/* `edge` is min or max. 0 for a table without rows or rowids. */
static int64_t find_edge_rowid(MvCtx *ctx, const MvObject *table, const char *edge) {
  const char *rowid = mv_rowid_name(ctx, table);
  if (!rowid) return 0;
  return mv_select_int(
      ctx, mv_format(ctx, "SELECT %s(%s) FROM %s", edge, rowid, mv_object_sql(ctx, table)), NULL);
}

MvCensus mv_census_blank(MvRun *run, const MvDating *dating) {
  MvCensus census = {.dating = dating};
  for (int i = 0; i < dating->source_count; i++)
    MV_APPEND(run->ctx, census.sources, census.count,
              (MvCensusSource){.source = &dating->sources[i]});
  for (int i = 0; dating->is_group && i < dating->joined.count; i++) {
    const MvObject *table = &dating->joined.items[i];
    MV_APPEND(run->ctx, census.joined, census.joined_count,
              (MvJoinedTable){.id = mv_object_sql(run->ctx, table),
                              .first_rowid = find_edge_rowid(run->ctx, table, "min")});
  }
  return census;
}

MvCensus mv_census_take(MvRun *run, const MvDating *dating, MvRunWindow window) {
  MvCensus census = mv_census_blank(run, dating);
  census.window = window;
  for (int i = 0; i < census.count; i++) {
    MvCensusSource *entry = &census.sources[i];
    entry->recorded = mv_source_record_load(run->ctx, run->view, entry->source->id);
    if (entry->source->grouped && entry->recorded.tallies.is_complete)
      entry->present = mv_tally_source(run->ctx, entry->source, &window, entry->recorded.rowid);
  }
  for (int i = 0; i < census.joined_count; i++) {
    MvJoinedTable *table = &census.joined[i];
    MvSourceRecord record = mv_source_record_load(run->ctx, run->view, table->id);
    table->lost_first_row = record.exists && record.rowid != table->first_rowid;
  }
  return census;
}

int64_t mv_count_source_rows(MvCtx *ctx, const MvDatedSource *source) {
  /* SQLite counts all rows by their pages, and finds the NULLs in an index. */
  const char *table = mv_object_sql(ctx, &source->table);
  return mv_select_int(
      ctx,
      mv_format(ctx, "SELECT (SELECT count(*) FROM %s) - count(*) FROM %s WHERE %s IS NULL", table,
                table, source->position),
      NULL);
}

/* Other rowids prove nothing, since VACUUM can close their gaps. */
bool mv_table_looks_whole(MvCtx *ctx, const MvObject *table) {
  return find_edge_rowid(ctx, table, "min") == 1 && mv_base_table(ctx, table).rowid_column >= 0 &&
         find_edge_rowid(ctx, table, "max") == mv_table_rows(ctx, table);
}

bool mv_joined_tables_look_whole(MvCtx *ctx, const MvDating *dating) {
  for (int i = 0; i < dating->joined.count; i++)
    if (!mv_table_looks_whole(ctx, &dating->joined.items[i])) return false;
  return true;
}

/* The latest buckets before a window, the latest first. */
typedef struct LastBuckets {
  MvPoint items[MV_BUCKETS_BEFORE_WINDOW];
  int count;
} LastBuckets;

static void note_last_buckets(MvCtx *ctx, LastBuckets *last, MvRows *rows, int column,
                              const MvRunWindow *window) {
  while (mv_next(rows)) {
    MvPoint point = mv_point(ctx, rows->row[column]);
    if (mv_window_holds(window, &point)) continue;
    int64_t rank = mv_point_rank(&point);
    int at = 0;
    while (at < last->count && mv_point_rank(&last->items[at]) > rank) at++;
    if (at == MV_BUCKETS_BEFORE_WINDOW) continue;
    if (at < last->count && mv_point_rank(&last->items[at]) == rank) continue;
    if (last->count < MV_BUCKETS_BEFORE_WINDOW) last->count++;
    for (int i = last->count - 1; i > at; i--) last->items[i] = last->items[i - 1];
    last->items[at] = point;
  }
}

/* The next window and the last buckets before it, as far as the table and the new rows show. */
static MvRunWindow recorded_span(MvRun *run, const MvRunWindow *next) {
  MvCtx *ctx = run->reading;
  const char *name = run->view->incremental_column;
  LastBuckets last = {0};
  note_last_buckets(ctx, &last,
                    mv_spool_rows(ctx, run->changes.fresh, run->compiled.shape.count, 0),
                    mv_shape_find(&run->compiled.shape, name), next);
  if (mv_shape_find(&run->compiled.target->shape, name) >= 0 && run->changes.matched > 0)
    note_last_buckets(ctx, &last, mv_stored_dates(run, name), 0, next);
  return last.count > 0 ? mv_window_from(next, &last.items[last.count - 1]) : *next;
}

static void start_record(MvRun *run, MvCensusSource *entry, const MvRunWindow *next) {
  MvCtx *ctx = run->ctx;
  MvSourceRecord *record = &entry->next;
  /* A window with too many buckets comes here in every run, and must not read all of the source. */
  if (entry->recorded.exists && !mv_tally_source(ctx, entry->source, next, 0).is_complete) return;
  MvRunWindow span = recorded_span(run, next);
  record->tallies = mv_tally_source(ctx, entry->source, &span, 0);
  if (!record->tallies.is_complete) return;
  record->older_rows = mv_count_source_rows(ctx, entry->source);
  for (int i = 0; i < record->tallies.count; i++)
    record->older_rows -= record->tallies.items[i].rows;
}

static bool same_tally(const MvBucketTally *a, const MvBucketTally *b) {
  return a->rows == b->rows && a->first_rowid == b->first_rowid && a->head_count == b->head_count &&
         memcmp(a->head, b->head, sizeof *a->head * (size_t)a->head_count) == 0;
}

/* A bucket that has lost its rows, or its start, keeps its old tally: its stored rows still stand
 * for what that tally counted. */
static void update_record(MvCtx *ctx, MvCensusSource *entry, const MvRanks *cut) {
  MV_ASSERT(entry->present.is_complete && entry->recorded.tallies.is_complete);
  const MvTallies *recorded = &entry->recorded.tallies;
  MvSourceRecord *record = &entry->next;
  MvTallies *merged = &record->tallies;
  merged->is_complete = true;
  record->older_rows = entry->recorded.older_rows;
  int old = 0;
  for (int i = 0; i < entry->present.count; i++) {
    const MvBucketTally *now = &entry->present.items[i];
    for (; old < recorded->count && recorded->items[old].rank < now->rank; old++)
      MV_APPEND(ctx, merged->items, merged->count, recorded->items[old]);
    const MvBucketTally *before = mv_tallies_find(recorded, now->rank);
    if (mv_ranks_have(cut, now->rank) || (before && same_tally(before, now))) continue;
    if (before) old++;
    bool was_older = !before && old == 0 && recorded->count > 0;
    if (was_older) record->older_rows -= now->rows;
    MV_APPEND(ctx, merged->items, merged->count, *now);
  }
  for (; old < recorded->count; old++)
    MV_APPEND(ctx, merged->items, merged->count, recorded->items[old]);
}

static void fold_old_tallies(MvSourceRecord *record, const MvRunWindow *next) {
  MvTallies *tallies = &record->tallies;
  int before = 0;
  while (before < tallies->count && !mv_window_holds(next, &tallies->items[before].bucket))
    before++;
  for (; before > MV_BUCKETS_BEFORE_WINDOW; before--) {
    record->older_rows += tallies->items->rows;
    tallies->items++;
    tallies->count--;
  }
  if (record->older_rows < 0) record->older_rows = 0;
}

void mv_census_advance(MvRun *run, MvCensus *census, const MvRanks *cut) {
  MvRunWindow next = mv_own_window(run->ctx, run->view, census->dating);
  for (int i = 0; i < census->count && mv_ok(run->ctx); i++) {
    MvCensusSource *entry = &census->sources[i];
    entry->next = (MvSourceRecord){
        .rowid = find_edge_rowid(run->ctx, &entry->source->table, "max"),
        .since_rebuild = run->slice.kind == MV_RUN_FULL ||
                         (entry->recorded.since_rebuild && entry->present.is_complete)};
    if (!entry->source->grouped) continue;
    if (entry->present.is_complete)
      update_record(run->ctx, entry, cut);
    else
      start_record(run, entry, &next);
    fold_old_tallies(&entry->next, &next);
  }
}

void mv_census_save(MvRun *run, const MvCensus *census) {
  for (int i = 0; i < census->count; i++) {
    const MvCensusSource *entry = &census->sources[i];
    mv_source_record_save(run->ctx, run->view, entry->source->id, &entry->next, &entry->recorded);
  }
  for (int i = 0; i < census->joined_count; i++)
    mv_source_record_save(run->ctx, run->view, census->joined[i].id,
                          &(MvSourceRecord){.rowid = census->joined[i].first_rowid},
                          &(MvSourceRecord){0});
}
