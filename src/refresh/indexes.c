#include "refresh/indexes.h"

#include "base/sql.h"
#include "capture/source.h"
#include "rows/feed.h"
#include "trust/environment.h"

bool mv_index_starts_with(const MvIndex *index, const MvShape *columns) {
  if (index->where || index->columns.count < columns->count) return false;
  for (int i = 0; i < columns->count; i++) {
    int position = index->columns.items[i] ? mv_shape_find(columns, index->columns.items[i]) : -1;
    if (position < 0 ||
        !mv_same_name(index->collations.items[i], columns->columns[position].collation))
      return false;
  }
  return true;
}

static const char *index_terms(MvCtx *ctx, const MvShape *columns) {
  MvStrings terms = {0};
  for (int i = 0; i < columns->count; i++)
    mv_strings_add(ctx, &terms,
                   mv_format(ctx, "\"%w\" COLLATE \"%w\"", columns->columns[i].name,
                             columns->columns[i].collation));
  return mv_strings_join(ctx, &terms, "%s", ", ");
}

static bool is_the_key(const MvRun *run, const MvShape *columns) {
  const MvUniqueKey *key = &run->compiled.key;
  return !key->index &&
         mv_index_starts_with(&(MvIndex){.columns = key->columns, .collations = key->collations},
                              columns);
}

/* What the table has that starts with some columns. */
typedef struct Coverage {
  bool exists;
  bool is_served; /* by an index that stays whether or not it is wanted for this */
} Coverage;

static Coverage coverage_of(const MvRun *run, const MvShape *columns) {
  const MvTrackedTable *table =
      run->compiled.reshapes ? NULL : mv_tracked_table(run->ctx, run->view->name);
  Coverage coverage = {false, is_the_key(run, columns)};
  for (int i = 0; table && i < table->index_count; i++) {
    if (!mv_index_starts_with(&table->indexes[i].parts, columns)) continue;
    coverage.exists = true;
    coverage.is_served |= !mv_has_prefix(table->indexes[i].name, "_mv_");
  }
  const char *terms = index_terms(run->ctx, columns);
  for (int i = 0; i < run->indexes.count; i++)
    coverage.is_served |= mv_has_prefix(run->indexes.items[i].terms, terms);
  return coverage;
}

bool mv_want_index(MvRun *run, const char *role, const MvShape *columns) {
  Coverage coverage = coverage_of(run, columns);
  if (!coverage.is_served)
    MV_APPEND(run->ctx, run->indexes.items, run->indexes.count,
              (MvOwnIndex){role, false, index_terms(run->ctx, columns)});
  return coverage.exists;
}

const char *mv_abridged_sql(MvCtx *ctx, const char *text) {
  return mv_format(ctx, "substr(%s, 1, 3) || substr(%s, -3)", text, text);
}

/* Whether the column holds long texts that their ends tell apart, judging by its first rows. */
static bool abridging_pays(const MvRun *run, const MvColumn *column) {
  enum { SAMPLE = 2000, MOST_COLLISIONS = 8, SHORTEST = 16 };
  bool from_changes = run->changes.fresh->count >= SAMPLE;
  if (!from_changes && run->view->row_count < SAMPLE) return false;
  MvCtx trial = mv_child(run->ctx);
  const char *rows = from_changes
                         ? mv_format(&trial, "%s(?1)", mv_feed(&trial, &run->compiled.shape))
                         : mv_object_sql(&trial, &run->compiled.target->object);
  sqlite3_stmt *stmt = mv_prepare(
      &trial,
      mv_format(
          &trial,
          "SELECT count(DISTINCT %s) >= %d AND min(length(v)) >= %d FROM (SELECT t.\"%w\" AS v FROM %s AS t LIMIT %d)",
          mv_abridged_sql(&trial, "v"), SAMPLE - MOST_COLLISIONS, SHORTEST, column->name, rows,
          SAMPLE),
      NULL);
  if (from_changes)
    mv_feed_bind(&trial, stmt, 1,
                 mv_spool_rows(&trial, run->changes.fresh, run->compiled.shape.count, 0));
  bool pays = mv_step(&trial, stmt) && sqlite3_column_int(stmt, 0);
  return mv_tried(run->ctx, &trial) && pays;
}

static bool has_own_index_on(const MvRun *run, const char *terms) {
  for (int i = 0; i < run->compiled.target->index_count && !run->compiled.reshapes; i++)
    if (run->compiled.target->indexes[i].ours &&
        strstr(run->compiled.target->indexes[i].sql, terms))
      return true;
  return false;
}

MvValueIndex mv_want_value_index(MvRun *run, const char *role, const MvShape *columns) {
  MvCtx *ctx = run->ctx;
  const MvColumn *column = &columns->columns[0];
  if (columns->count == 1 && column->affinity == MV_AFFINITY_TEXT &&
      mv_same_name(column->collation, "BINARY")) {
    Coverage coverage = coverage_of(run, columns);
    const char *terms = mv_abridged_sql(ctx, mv_format(ctx, "\"%w\"", column->name));
    bool exists = has_own_index_on(run, terms);
    if (!coverage.exists && !coverage.is_served && (exists || abridging_pays(run, column))) {
      MV_APPEND(ctx, run->indexes.items, run->indexes.count,
                (MvOwnIndex){mv_format(ctx, "%s_ends", role), false, terms});
      return exists ? MV_INDEXED_ABRIDGED : MV_NOT_INDEXED;
    }
  }
  return mv_want_index(run, role, columns) ? MV_INDEXED : MV_NOT_INDEXED;
}

void mv_rebuild_collated_indexes(MvRun *run) {
  MvCtx *ctx = run->ctx;
  const MvTarget *target = run->compiled.target;
  for (int i = 0; i < target->index_count && !run->compiled.reshapes; i++) {
    const MvAttached *index = &target->indexes[i];
    /* The stored rows need not be unique under the new definition. */
    bool is_lookup = index->ours && !mv_has_prefix(index->sql, "CREATE UNIQUE");
    if (is_lookup && (mv_needs_host(ctx, index->sql) || !mv_has_usual_collations(ctx)))
      mv_script(ctx, mv_format(ctx, "REINDEX main.\"%w\"", index->name));
  }
}

void mv_shed_indexes_if_heavy(MvRun *run) {
  enum { FEWEST_WRITES = 5000, ROWS_FOR_EACH_WRITE = 50 };
  int64_t writes = mv_changes_writes(&run->changes);
  if (!run->slice.whole || run->rebuild_reason || writes < FEWEST_WRITES ||
      writes < run->record.rows.total / ROWS_FOR_EACH_WRITE)
    return;
  int kept = 0;
  for (int i = 0; i < run->indexes.count; i++)
    if (run->indexes.items[i].unique) run->indexes.items[kept++] = run->indexes.items[i];
  run->indexes.count = kept;
}
