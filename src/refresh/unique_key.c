#include "refresh/unique_key.h"

#include "base/sql.h"
#include "refresh/mode.h"

struct MvKeyWatch {
  MvRun *run;
  int width;
  int *columns;
  MvCollation *collations;
  MvValue *key;
  MvKeys *keys;
};

MvKeyWatch *mv_key_watch(MvRun *run) {
  MvCtx *ctx = run->ctx;
  const MvUniqueKey *key = &run->compiled.key;
  size_t width = (size_t)key->terms.count;
  MvKeyWatch *watch = width > 0 && !key->index && run->slice.kind != MV_RUN_UNCHANGED
                          ? mv_alloc(ctx, sizeof *watch)
                          : NULL;
  if (!watch) return NULL;
  *watch = (MvKeyWatch){run,
                        (int)width,
                        mv_alloc(ctx, sizeof(int) * width),
                        mv_alloc(ctx, sizeof(MvCollation) * width),
                        mv_alloc(ctx, sizeof(MvValue) * width),
                        mv_keys_new(run->workspace)};
  for (int i = 0; i < watch->width && mv_ok(ctx); i++) {
    watch->columns[i] = mv_shape_find(&run->compiled.shape, key->columns.items[i]);
    /* Under a custom collation only exact repeats are found here. The index finds the rest. */
    watch->collations[i] = mv_collation_of(key->collations.items[i]);
  }
  return mv_ok(ctx) ? watch : NULL;
}

static const char *describe_values(MvCtx *ctx, const MvValue *values, int count) {
  MvStrings described = {0};
  for (int i = 0; i < count; i++)
    MV_APPEND(ctx, described.items, described.count, mv_value_describe(ctx, &values[i]));
  return mv_strings_join(ctx, &described, "%s", ", ");
}

void mv_key_watch_row(MvKeyWatch *watch, const MvValue *row) {
  MvRun *run = watch->run;
  int null_at = -1;
  for (int i = 0; i < watch->width; i++) {
    watch->key[i] = row[watch->columns[i]];
    if (watch->key[i].type == SQLITE_NULL) null_at = i;
  }
  if (null_at < 0)
    mv_keys_add(watch->keys, watch->key, watch->collations, watch->width);
  else if (run->mode->upserts)
    mv_fail(
        run->ctx,
        "the unique_key column '%s' is NULL in the row (%s); filter such rows out, or use coalesce()",
        run->compiled.key.columns.items[null_at],
        describe_values(run->ctx, row, run->compiled.shape.count));
}

void mv_key_watch_end(MvKeyWatch *watch) {
  if (!watch || mv_keys_repeated(watch->keys) == 0) return;
  MvRun *run = watch->run;
  /* A block is the better answer: it keeps every check's result, and lists the rows. */
  if (!run->mode->upserts && mv_audit_blocks(&run->audit, run->publication->settings.gate)) return;
  MvCtx *ctx = run->reading;
  const MvUniqueKey *key = &run->compiled.key;
  const char *terms = mv_strings_join(ctx, &key->terms, "%s", ", ");
  const char *sql = mv_format(
      ctx,
      "WITH _mv_rows(%s) AS (%s) SELECT %s FROM _mv_rows WHERE %s GROUP BY %s HAVING count(*) > 1",
      mv_shape_list(ctx, &run->compiled.shape, "\"%w\""), run->compiled.query, terms,
      mv_strings_join(ctx, &key->terms, "%s NOT NULL", " AND "), terms);
  MvRows *repeated = mv_statement_rows(ctx, mv_compile(ctx, sql), watch->width);
  const char *values =
      mv_next(repeated) ? describe_values(ctx, repeated->row, watch->width) : "a value";
  mv_fail(
      ctx,
      "the unique_key (%s) is repeated: more than one row has %s; add columns to the key, or remove the duplicates",
      mv_names_join(ctx, &key->columns, "%s", ", "), values);
}
