#include "refresh/compile.h"

#include "base/cause.h"
#include "base/memo.h"
#include "bind/relation.h"
#include "refresh/steady_shape.h"
#include "schema/breakage.h"
#include "schema/inputs.h"
#include "syntax/parse.h"
#include "trust/masking.h"
#include "trust/pin.h"
#include "trust/vet.h"

/* Room for the columns that a run carries beside those of the query. */
enum { WORKING_COLUMNS = 10 };

MvOutcome mv_error_outcome(const MvCtx *failed) {
  bool is_this_connections =
      (failed->rc & 0xff) == SQLITE_AUTH || mv_cause(failed) == MV_CAUSE_NO_EXTENSION;
  if (is_this_connections || mv_is_transient(failed->rc)) return MV_OUTCOME_INTERRUPTED;
  return MV_OUTCOME_FAILED;
}

MvOutcome mv_compile_outcome(const MvCtx *failed, const MvView *view) {
  MvBreakage breakage = mv_breakage(failed, view->settled_query);
  if (breakage == MV_BREAKAGE_OTHER) return mv_error_outcome(failed);
  return breakage == MV_BREAKAGE_SCHEMA ? MV_OUTCOME_INPUT_MISSING : MV_OUTCOME_INTERRUPTED;
}

static const void *find_order_by(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvCtx scratch = mv_child(ctx);
  const MvParsed *parsed = mv_parse(&scratch, sql);
  bool ordered = parsed && mv_is_ordered(parsed->select);
  mv_join(ctx, &scratch);
  return ordered ? sql : NULL;
}

static void suggest_fix(MvCtx *ctx) {
  MvCtx scratch = mv_child(ctx);
  const char *table = mv_missing_name(ctx);
  if (mv_has_prefix(table, "main.")) table += strlen("main.");
  const MvView *unbuilt = mv_cause(ctx) == MV_CAUSE_NO_TABLE ? mv_view_find(&scratch, table) : NULL;
  if (unbuilt)
    mv_reword(ctx, "%s; that view is not built yet, so run mv_refresh(%Q) first", mv_error(ctx),
              unbuilt->name);
  else if (mv_is_about_missing(ctx))
    mv_reword(ctx, "%s; restore it, or change the view's query", mv_error(ctx));
  mv_close(&scratch);
}

static const char *vetted_query(MvCtx *ctx, MvView *view, MvOutcome *outcome) {
  const char *query = mv_vet(ctx, view->settled_query);
  if (!mv_ok(ctx)) {
    *outcome = mv_compile_outcome(ctx, view);
    if (*outcome != MV_OUTCOME_INTERRUPTED) suggest_fix(ctx);
    return query;
  }
  if (mv_reads(ctx, query, view->name))
    mv_fail(ctx, "its query reads the view itself, through a plain view; break the cycle");
  mv_refuse_masking(ctx, query);
  mv_view_read_inputs(ctx, view);
  return query;
}

/* The query's columns, without an affinity where one has been seen to change a value. */
static MvShape table_shape(MvCtx *ctx, MvView *view, const char *query) {
  MvShape typed = mv_steady_shape(ctx, view, query);
  const char *untyped = view->untyped;
  int most_columns = sqlite3_limit(ctx->db, SQLITE_LIMIT_COLUMN, -1) - WORKING_COLUMNS;
  if (typed.count > most_columns)
    mv_fail(ctx, "the query has %d columns, and the limit is %d; split it into two views",
            typed.count, most_columns);
  if (!mv_shape_rowid(&typed))
    mv_fail(ctx, "the query has columns named rowid, _rowid_ and oid; rename one with AS");
  for (int i = 0; i < typed.count; i++)
    if (mv_has_prefix(typed.columns[i].name, "_mv_"))
      mv_fail(ctx, "the column name '%s' starts with _mv_, which is reserved; rename it with AS",
              typed.columns[i].name);
  if (!untyped || (int)strlen(untyped) != typed.count) return typed;
  MvShape shape = {0};
  for (int i = 0; i < typed.count; i++) {
    MvColumn column = typed.columns[i];
    if (untyped[i] == '1') column = (MvColumn){column.name, "", MV_AFFINITY_NONE, column.collation};
    MV_APPEND(ctx, shape.columns, shape.count, column);
  }
  return shape;
}

static bool ends_with(const char *text, const char *end) {
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Declared types may differ where their affinities agree: SQLite versions report them differently.
 */
static bool has_shape(MvCtx *ctx, const MvTarget *target, const MvShape *shape) {
  if (!target->rowid || target->shape.count != shape->count) return false;
  for (int i = 0; i < shape->count; i++) {
    const MvColumn *have = &target->shape.columns[i];
    const MvColumn *want = &shape->columns[i];
    if (strcmp(have->name, want->name) != 0 || have->affinity != want->affinity ||
        !mv_same_name(have->collation, want->collation))
      return false;
  }
  return ends_with(target->object.sql,
                   mv_format(ctx, "(%s)", mv_shape_definition(ctx, &target->shape)));
}

/* Fails if what has the view's name is not mvmod's to write or replace. */
static const MvTarget *own_target(MvCtx *ctx, const MvView *view) {
  const MvTarget *target = mv_target(ctx, view->name);
  const MvObject *object = &target->object;
  bool is_ours = object->kind == MV_OBJECT_TABLE && view->published.query;
  bool is_replaced =
      object->kind == MV_OBJECT_VIEW && mv_same_text(object->sql, view->replaces_view);
  if (object->kind != MV_OBJECT_NONE && !is_ours && !is_replaced)
    mv_fail(
        ctx,
        "its name is taken by a table, view or index that mvmod did not make; rename or drop that, or use mv_rename");
  if (is_replaced && target->has_user_triggers)
    mv_fail(ctx,
            "the SQL view has INSTEAD OF triggers, which a table cannot keep; drop them first");
  if (is_ours) mv_refuse_ignored_writes(ctx, object);
  return target;
}

/* The view's unique_key, or else a unique index of the user's, or else none. */
static MvUniqueKey choose_key(MvCtx *ctx, const MvView *view, const MvCompiledView *compiled) {
  const MvShape *shape = &compiled->shape;
  MvUniqueKey key = {.columns = mv_view_key(ctx, view->unique_key)};
  if (key.columns.count == 0 && compiled->target->key_count > 0) return compiled->target->keys[0];
  for (int i = 0; i < key.columns.count; i++) {
    int column = mv_shape_find(shape, key.columns.items[i]);
    if (column < 0 || column >= shape->count) {
      mv_fail(ctx, "unique_key names '%s', which is not a column of the query; change unique_key",
              key.columns.items[i]);
      break;
    }
    MV_APPEND(ctx, key.terms.items, key.terms.count,
              mv_format(ctx, "\"%w\"", shape->columns[column].name));
    MV_APPEND(ctx, key.collations.items, key.collations.count, shape->columns[column].collation);
  }
  return key;
}

MvCompiledView mv_compile_view(MvCtx *ctx, MvView *view, MvOutcome *outcome) {
  MvCompiledView compiled = {.query = vetted_query(ctx, view, outcome)};
  compiled.pinned = mv_pinned(ctx, compiled.query);
  compiled.ordered = mv_memo(ctx, find_order_by, compiled.query, NULL) != NULL;
  compiled.shape = table_shape(ctx, view, compiled.query);
  compiled.target = own_target(ctx, view);
  compiled.reshapes = !has_shape(ctx, compiled.target, &compiled.shape);
  if (mv_ok(ctx)) compiled.key = choose_key(ctx, view, &compiled);
  return compiled;
}
