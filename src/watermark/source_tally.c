#include "watermark/source_tally.h"

#include "base/sql.h"
#include "rows/row.h"

int mv_tallies_seek(const MvTallies *tallies, int64_t rank) {
  int low = 0;
  int high = tallies->count;
  while (low < high) {
    int middle = low + (high - low) / 2;
    if (tallies->items[middle].rank < rank)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

const MvBucketTally *mv_tallies_find(const MvTallies *tallies, int64_t rank) {
  int at = mv_tallies_seek(tallies, rank);
  return at < tallies->count && tallies->items[at].rank == rank ? &tallies->items[at] : NULL;
}

int64_t mv_head_rows(const MvBucketTally *tally, int64_t position) {
  for (int i = 0; tally && i < tally->head_count; i++)
    if (tally->head[i].position == position) return tally->head[i].rows;
  return 0;
}

typedef struct Counter {
  MvCtx *ctx;
  const MvDatedSource *source;
  const MvRunWindow *window;
  int64_t last_rowid;
  MvTallies tallies;
} Counter;

/* Adds one if there is none. NULL for a bucket outside the window, on error, or if there would be
 * too many. */
static MvBucketTally *tally_for(Counter *counter, const MvPoint *bucket) {
  MvCtx *ctx = counter->ctx;
  MvTallies *tallies = &counter->tallies;
  if (!mv_point_is_dated(bucket) || !mv_window_holds(counter->window, bucket)) return NULL;
  int64_t rank = mv_point_rank(bucket);
  int at = mv_tallies_seek(tallies, rank);
  if (mv_tallies_find(tallies, rank)) return &tallies->items[at];
  if (tallies->count == MV_MOST_TALLIES) tallies->is_complete = false;
  if (!tallies->is_complete) return NULL;
  MV_APPEND(ctx, tallies->items, tallies->count, (MvBucketTally){0});
  if (!mv_ok(ctx) || !tallies->items) return NULL;
  MvBucketTally *tally = &tallies->items[at];
  memmove(tally + 1, tally, sizeof *tally * (size_t)(tallies->count - 1 - at));
  *tally = (MvBucketTally){.rank = rank, .bucket = *bucket};
  MV_ASSERT(at == 0 || tally[-1].rank < rank);
  MV_ASSERT(at == tallies->count - 1 || rank < tally[1].rank);
  return tally;
}

/* Returns false if the row comes too late for the head. */
static bool add_to_head(MvCtx *ctx, MvBucketTally *tally, MvValue value, int64_t rowid) {
  MvPoint point = mv_point(ctx, value);
  int64_t position = mv_point_is_dated(&point) ? mv_point_rank(&point) : tally->rank;
  int at = tally->head_count;
  while (at > 0 && tally->head[at - 1].position >= position) at--;
  if (at == MV_HEAD_SIZE) return false;
  if (at < tally->head_count && tally->head[at].position == position) {
    tally->head[at].rows++;
    if (at == 0 && rowid < tally->first_rowid) tally->first_rowid = rowid;
    return true;
  }
  if (tally->head_count < MV_HEAD_SIZE) tally->head_count++;
  memmove(&tally->head[at + 1], &tally->head[at],
          sizeof *tally->head * (size_t)(tally->head_count - 1 - at));
  tally->head[at] = (MvHeadRows){.position = position, .rows = 1};
  if (at == 0) tally->first_rowid = rowid;
  return true;
}

static void count_each_row(Counter *counter) {
  MvCtx *ctx = counter->ctx;
  sqlite3_stmt *stmt = mv_window_query_prepare(ctx, &counter->source->rows, counter->window);
  while (counter->tallies.is_complete && mv_step(ctx, stmt)) {
    MvPoint bucket = mv_column_point(ctx, stmt, 0);
    MvBucketTally *tally = tally_for(counter, &bucket);
    if (!tally) continue;
    tally->rows++;
    tally->appended += sqlite3_column_int64(stmt, 2) > counter->last_rowid;
    add_to_head(ctx, tally, mv_column_value(ctx, stmt, 1), sqlite3_column_int64(stmt, 2));
  }
  mv_release(ctx, stmt);
}

/* Working out each row's bucket would cost nearly as much as the view's query. But the usual
 * buckets rise with their operand. So in a stretch of rising values, such as an index gives, all
 * that lie between two of one bucket belong to it too. */
enum { LONGEST_STRETCH = 256, LONGEST_TIME_TEXT = 40 };

typedef struct StretchRow {
  MvValue value;
  int64_t rowid;
  char text[LONGEST_TIME_TEXT];
} StretchRow;

typedef struct Stretch {
  sqlite3_stmt *bucket_of;
  StretchRow rows[LONGEST_STRETCH];
  int count;
} Stretch;

static MvPoint stretch_bucket(MvCtx *ctx, const Stretch *stretch, int at) {
  mv_rebind(ctx, stretch->bucket_of, MV_BIND(stretch->rows[at].value));
  if (!mv_step(ctx, stretch->bucket_of)) return (MvPoint){.form = MV_TIME_BLANK};
  return mv_column_point(ctx, stretch->bucket_of, 0);
}

/* Counts the rows from `first`, whose bucket is given, to `last`. */
static void count_part(Counter *counter, const Stretch *stretch, int first, int last,
                       const MvPoint *bucket) {
  MV_ASSERT(first <= last && last < stretch->count);
  MvCtx *ctx = counter->ctx;
  MvPoint end = first == last ? *bucket : stretch_bucket(ctx, stretch, last);
  if (first < last &&
      (!mv_point_is_dated(bucket) || mv_point_rank(bucket) != mv_point_rank(&end))) {
    int middle = (first + last + 1) / 2;
    count_part(counter, stretch, first, middle - 1, bucket);
    MvPoint next = middle == last ? end : stretch_bucket(ctx, stretch, middle);
    count_part(counter, stretch, middle, last, &next);
    return;
  }
  MvBucketTally *tally = tally_for(counter, bucket);
  if (!tally) return;
  tally->rows += last - first + 1;
  for (int i = first; i <= last; i++)
    tally->appended += stretch->rows[i].rowid > counter->last_rowid;
  for (int i = first; i <= last; i++)
    if (!add_to_head(ctx, tally, stretch->rows[i].value, stretch->rows[i].rowid)) break;
}

static void count_stretch(Counter *counter, Stretch *stretch) {
  if (stretch->count == 0) return;
  MvPoint bucket = stretch_bucket(counter->ctx, stretch, 0);
  count_part(counter, stretch, 0, stretch->count - 1, &bucket);
  stretch->count = 0;
}

/* Text sorts as its time does only within one spelling: the same length, separator and zone. */
static bool text_continues(const MvValue *previous, const MvValue *next) {
  enum { DATE_SIZE = 10, ZONE_SIZE = 6 };
  int size = next->size;
  if (previous->size != size || memcmp(previous->bytes, next->bytes, (size_t)size) > 0)
    return false;
  if (size <= DATE_SIZE) return true;
  if (previous->bytes[DATE_SIZE] != next->bytes[DATE_SIZE]) return false;
  bool has_zone = false;
  for (int i = size - ZONE_SIZE; i < size; i++)
    has_zone |= i > DATE_SIZE && (next->bytes[i] == '+' || next->bytes[i] == '-');
  return !has_zone ||
         memcmp(previous->bytes + size - ZONE_SIZE, next->bytes + size - ZONE_SIZE, ZONE_SIZE) == 0;
}

static bool continues_stretch(const Stretch *stretch, const MvValue *next) {
  if (stretch->count == 0 || stretch->count == LONGEST_STRETCH) return false;
  const MvValue *previous = &stretch->rows[stretch->count - 1].value;
  if (previous->type != next->type) return false;
  if (next->type == SQLITE_INTEGER) return previous->integer <= next->integer;
  if (next->type == SQLITE_FLOAT) return previous->real <= next->real;
  return next->type == SQLITE_TEXT && text_continues(previous, next);
}

static void count_in_stretches(Counter *counter, const MvSourceRange *range) {
  MvCtx *ctx = counter->ctx;
  const MvDatedSource *source = counter->source;
  Stretch *stretch = mv_alloc(ctx, sizeof *stretch);
  sqlite3_stmt *stmt =
      mv_prepare(ctx,
                 mv_format(ctx, "SELECT %s, %s FROM %s WHERE %s", source->position,
                           source->rowid ? source->rowid : "NULL",
                           mv_object_sql(ctx, &source->table), mv_range_sql(ctx, range, 0)),
                 NULL);
  if (!stretch || !stmt) return;
  mv_range_bind(ctx, stmt, range, 0, counter->window);
  stretch->bucket_of = mv_prepare(ctx, mv_bucket_of_value_sql(ctx, source), NULL);
  while (counter->tallies.is_complete && mv_step(ctx, stmt)) {
    MvValue value = mv_column_value(ctx, stmt, 0);
    bool has_bytes = value.type == SQLITE_TEXT || value.type == SQLITE_BLOB;
    if (!continues_stretch(stretch, &value)) count_stretch(counter, stretch);
    StretchRow *row = &stretch->rows[stretch->count++];
    row->value = value;
    row->rowid = sqlite3_column_int64(stmt, 1);
    if (has_bytes && value.size > LONGEST_TIME_TEXT)
      count_stretch(counter, stretch);
    else if (has_bytes)
      row->value.bytes = memcpy(row->text, value.bytes, (size_t)value.size);
  }
  count_stretch(counter, stretch);
  mv_release(ctx, stretch->bucket_of);
  mv_release(ctx, stmt);
}

MvTallies mv_tally_source(MvCtx *ctx, const MvDatedSource *source, const MvRunWindow *window,
                          int64_t last_rowid) {
  Counter counter = {.ctx = ctx,
                     .source = source,
                     .window = window,
                     .last_rowid = last_rowid,
                     .tallies.is_complete = true};
  /* A range reaches the column itself only through buckets that rise with it. */
  const MvSourceRange *range = source->rows.range_count == 1 ? source->rows.ranges : NULL;
  if (range && source->column && mv_same_text(range->table_term, source->position) &&
      mv_window_has_start(window))
    count_in_stretches(&counter, range);
  else
    count_each_row(&counter);
  return counter.tallies.is_complete ? counter.tallies : (MvTallies){0};
}
