#include "check/tally.h"

#include "base/sql.h"
#include "base/timestamp.h"
#include "rows/multiset.h"
#include "schema/object.h"

#include <stdlib.h>

static void add_nothing(MvTally *tally, const MvValue *row) {
  (void)tally, (void)row;
}

static void add_not_null(MvTally *tally, const MvValue *row) {
  tally->measure->failures += row[tally->columns[0]].type == SQLITE_NULL;
}

static void add_freshness(MvTally *tally, const MvValue *row) {
  MvMeasure *measure = tally->measure;
  int64_t instant = 0;
  if (!mv_ok(tally->ctx) || !mv_timestamp_require(tally->ctx, row[tally->columns[0]], &instant))
    return;
  measure->has_future |= instant > tally->horizon;
  if (instant > tally->horizon) return;
  if (!measure->has_newest || instant > measure->newest) measure->newest = instant;
  measure->has_newest = true;
}

static void add_unique(MvTally *tally, const MvValue *row) {
  for (int i = 0; i < tally->width; i++) {
    tally->values[i] = row[tally->columns[i]];
    if (tally->values[i].type == SQLITE_NULL) return;
  }
  mv_keys_add(tally->keys, tally->values, tally->collations, tally->width);
}

static void finish_unique(MvTally *tally) {
  tally->measure->failures = mv_keys_repeated(tally->keys);
  mv_spool_clear(tally->keys->spool);
}

static bool start_unique(MvTally *tally, MvWorkspace *workspace) {
  tally->values = mv_alloc(tally->ctx, sizeof(MvValue) * (size_t)tally->width);
  tally->keys = mv_keys_new(workspace);
  tally->add = add_unique;
  tally->finish = finish_unique;
  return tally->keys != NULL;
}

/* Any total order serves, as long as values that SQL finds equal compare equal. */
static inline int compare_values(const MvValue *a, const MvValue *b, bool ignore_case) {
  if (a->type != b->type) return a->type - b->type;
  if (a->type == SQLITE_INTEGER) return (a->integer > b->integer) - (a->integer < b->integer);
  if (a->type == SQLITE_FLOAT) return (a->real > b->real) - (a->real < b->real);
  if (a->size != b->size) return a->size - b->size;
  return ignore_case ? sqlite3_strnicmp(a->bytes, b->bytes, a->size)
                     : memcmp(a->bytes, b->bytes, (size_t)a->size);
}

static int compare_exactly(const void *a, const void *b) {
  return compare_values(a, b, false);
}

static int compare_ignoring_case(const void *a, const void *b) {
  return compare_values(a, b, true);
}

static void add_accepted(MvTally *tally, const MvValue *row) {
  MvValue value = mv_key_value(row[tally->columns[0]], tally->collations[0]);
  if (value.type == SQLITE_NULL) return;
  for (int low = 0, high = tally->value_count; low < high;) {
    int middle = (low + high) / 2;
    int order =
        compare_values(&value, &tally->values[middle], tally->collations[0] == MV_COLLATE_NOCASE);
    if (order == 0) return;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  tally->measure->failures++;
}

static bool start_accepted(MvTally *tally, const MvCheckOptions *options, MvAffinity affinity) {
  for (int i = 0; i < options->value_count; i++) {
    const MvAccepted *accepted = &options->values[i];
    MvValue value = accepted->value;
    /* Booleans have several spellings, and a REAL column rounds large integers in its own way. */
    if (accepted->is_boolean || affinity == MV_AFFINITY_REAL) return false;
    if (affinity == MV_AFFINITY_TEXT)
      value = mv_text(accepted->text);
    else if (affinity != MV_AFFINITY_NONE)
      value = mv_value_numeric(tally->ctx, value);
    MV_APPEND(tally->ctx, tally->values, tally->value_count,
              mv_key_value(value, tally->collations[0]));
  }
  if (!tally->values) return false;
  qsort(tally->values, (size_t)tally->value_count, sizeof(MvValue),
        tally->collations[0] == MV_COLLATE_NOCASE ? compare_ignoring_case : compare_exactly);
  tally->add = add_accepted;
  return true;
}

static inline MvValue comparable(const MvTally *tally, MvValue value) {
  return tally->as_numbers && value.type == SQLITE_TEXT ? mv_value_numeric(tally->ctx, value)
                                                        : value;
}

static void add_relationship(MvTally *tally, const MvValue *row) {
  MvValue value = comparable(tally, row[tally->columns[0]]);
  if (value.type != SQLITE_NULL)
    tally->measure->failures +=
        mv_keys_lack(tally->keys, &value, tally->collations[0], tally->deferred);
}

static void finish_relationship(MvTally *tally) {
  if (tally->deferred->count > 0)
    tally->measure->failures += mv_count_absent(tally->deferred, tally->keys->spool);
  mv_spool_clear(tally->deferred);
  mv_spool_clear(tally->keys->spool);
}

static void load_target(MvTally *tally, const MvCheckForm *form) {
  sqlite3_stmt *stmt = mv_prepare(tally->ctx, mv_target_sql(form), NULL);
  while (mv_step(tally->ctx, stmt)) {
    MvValue value = comparable(tally, mv_column_value(tally->ctx, stmt, 0));
    if (value.type != SQLITE_NULL) mv_keys_add(tally->keys, &value, tally->collations, 1);
  }
  mv_release(tally->ctx, stmt);
}

/* The target must be another table: the subject's rows are not stored yet, and the affinity of a
 * view's column is not always knowable. */
static bool start_relationship(MvTally *tally, const MvCheckForm *form, MvAffinity affinity,
                               MvWorkspace *workspace) {
  MvObject target = mv_object_named(tally->ctx, form->options->to);
  if (target.kind != MV_OBJECT_TABLE ||
      mv_same_name(mv_object_label(tally->ctx, &target), form->check->subject))
    return false;
  MvShape shape = mv_table_shape(tally->ctx, &target);
  int column = mv_shape_find(&shape, form->options->to_column);
  if (column < 0) return false;
  tally->as_numbers =
      affinity >= MV_AFFINITY_NUMERIC || shape.columns[column].affinity >= MV_AFFINITY_NUMERIC;
  tally->keys = mv_keys_new(workspace);
  tally->deferred = mv_spool_new(workspace, false);
  if (!tally->keys || !tally->deferred) return false;
  load_target(tally, form);
  tally->add = add_relationship;
  tally->finish = finish_relationship;
  return true;
}

static bool start_tally(MvTally *tally, const MvCheckForm *form, const MvShape *shape,
                        MvWorkspace *workspace) {
  bool custom_collation = false;
  for (int i = 0; i < tally->width; i++) {
    tally->columns[i] = mv_shape_find(shape, form->columns.items[i]);
    if (tally->columns[i] < 0) return false;
    tally->collations[i] = mv_collation_of(shape->columns[tally->columns[i]].collation);
    custom_collation |= tally->collations[i] == MV_COLLATE_CUSTOM;
  }
  MvAffinity affinity =
      tally->width ? shape->columns[tally->columns[0]].affinity : MV_AFFINITY_NONE;
  switch (form->kind) {
  case MV_NOT_NULL:
    tally->add = add_not_null;
    return !form->options->blank;
  case MV_ROW_COUNT:
    tally->add = add_nothing;
    return true;
  case MV_FRESHNESS:
    tally->add = add_freshness;
    tally->horizon = mv_horizon(form);
    return true;
  case MV_UNIQUE:
    return !custom_collation && start_unique(tally, workspace);
  case MV_ACCEPTED_VALUES:
    return !custom_collation && start_accepted(tally, form->options, affinity);
  case MV_RELATIONSHIPS:
    return !custom_collation && start_relationship(tally, form, affinity, workspace);
  default:
    return false;
  }
}

MvTally *mv_tally_new(const MvCheckForm *form, const MvShape *shape, MvWorkspace *workspace,
                      MvMeasure *measure) {
  MvCtx *ctx = form->ctx;
  size_t width = (size_t)form->columns.count;
  MvTally *tally = mv_alloc(ctx, sizeof *tally);
  int *columns = mv_alloc(ctx, sizeof *columns * width);
  MvCollation *collations = mv_alloc(ctx, sizeof *collations * width);
  if (!tally || !columns || !collations) return NULL;
  *tally = (MvTally){.ctx = ctx,
                     .measure = measure,
                     .width = (int)width,
                     .columns = columns,
                     .collations = collations};
  return start_tally(tally, form, shape, workspace) && mv_ok(ctx) ? tally : NULL;
}
