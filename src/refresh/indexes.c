#include "refresh/indexes.h"

#include "base/sql.h"
#include "capture/source.h"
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

bool mv_has_index(const MvRun *run, const MvShape *columns) {
  return coverage_of(run, columns).exists;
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
