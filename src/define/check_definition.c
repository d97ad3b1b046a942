#include "define/check_definition.h"

#include "base/cause.h"
#include "base/json.h"
#include "base/sql.h"
#include "catalog/history.h"
#include "check/blind.h"
#include "check/form.h"
#include "check/save.h"
#include "define/check_names.h"
#include "define/definition.h"
#include "schema/columns.h"
#include "schema/object.h"
#include "syntax/lookalike.h"
#include "syntax/parse.h"
#include "trust/normalize.h"
#include "trust/quoted.h"
#include "trust/vet.h"

/* A part of a check that is being settled: the check, and the field that the text goes in. */
typedef struct CheckPart {
  MvCheck *check;
  const char **field;
} CheckPart;

static const char *resolve_subject(MvCtx *ctx, const char *name) {
  if (!name) {
    mv_fail(ctx, "subject is missing; name a materialized view, a table or a plain view");
    return "";
  }
  const MvView *view = mv_view_find(ctx, name);
  if (view) return view->name;
  MvObject object = mv_object_named(ctx, name);
  if (object.kind == MV_OBJECT_NONE || object.kind == MV_OBJECT_INDEX)
    mv_fail(ctx, "no such table or view in main: '%s'; create the subject first", name);
  else if (!mv_same_name(object.schema, "main"))
    mv_fail(
        ctx,
        "'%s' is not in main, where a check's subject must be; check a table or view in main that takes its rows",
        mv_object_label(ctx, &object));
  return object.name;
}

static void read_check_columns(MvCtx *ctx, MvCheck *check, const MvOptions *columns) {
  static const char *const severities[] = {"error", "warning", NULL};
  const MvOption *severity = mv_option(columns, "severity");
  if (severity) check->is_warning = mv_choose(ctx, "severity", severity->text, severities) == 1;
  check->enabled = mv_option_flag(ctx, columns, "enabled", check->enabled);
  mv_option_read_filled(ctx, columns, "name", &check->name);
  mv_option_read_filled(ctx, columns, "type", &check->type);
  mv_option_read_filled(ctx, columns, "column_name", &check->column_name);
  mv_option_read_filled(ctx, columns, "options", &check->options);
  mv_option_read_filled(ctx, columns, "query", &check->query);
  mv_option_read(columns, "description", &check->description);
  mv_option_read(columns, "tags", &check->tags);
}

static const char *embed_check_part(MvCtx *ctx, const char *text, const void *data) {
  const CheckPart *part = data;
  const char *before = *part->field;
  *part->field = text;
  MvCheckForm form = mv_check_form(ctx, part->check);
  const char *sql = mv_ok(ctx) ? mv_embed_query(ctx, mv_failing_sql(&form), NULL) : "";
  *part->field = before;
  return sql;
}

/* A column that the check's earlier self named must not become a string because it is gone. */
static void refuse_lost_columns(MvCtx *ctx, const MvCheck *check, const char *typed,
                                const char *settled) {
  MvChecks saved = strchr(typed, '"') ? mv_checks_of(ctx, check->subject) : (MvChecks){0};
  for (int i = 0; i < saved.count; i++) {
    const MvCheck *earlier = &saved.items[i];
    if (!mv_may_be_earlier_self(ctx, earlier, check)) continue;
    mv_refuse_lost_names(ctx, typed, settled, earlier->settled_query);
    mv_refuse_lost_names(ctx, typed, settled, earlier->settled_where);
  }
}

static void normalize_part(MvCtx *ctx, MvCheck *check, const char **field, bool is_query) {
  const char *typed = *field;
  if (!typed || !mv_ok(ctx)) return;
  const char *settled = mv_normalize_quotes(ctx, typed, embed_check_part,
                                            &(CheckPart){check, field}, &(MvStrings){0});
  const char *form = is_query ? "%s" : "SELECT NOT (%s)";
  mv_refuse_strings_like_names(ctx, mv_format(ctx, form, typed), mv_format(ctx, form, settled));
  refuse_lost_columns(ctx, check, typed, settled);
  mv_point_out_lookalike(ctx, typed);
  *field = settled;
}

static const char *all_rows_sql(MvCtx *ctx, const MvObject *table) {
  return mv_as_defined(ctx, mv_format(ctx, "SELECT * FROM %s", mv_object_sql(ctx, table)));
}

/* NUMERIC affinity is no sign of numbers: DATE and TIME columns have it too. */
static void refuse_text_bounds_on_numbers(MvCtx *ctx, const MvCheckForm *form) {
  if (!mv_ok(ctx) || !mv_has_text_bounds(form)) return;
  MvObject subject = mv_object(ctx, "main", form->check->subject);
  MvShape shape = mv_query_shape(ctx, all_rows_sql(ctx, &subject));
  int column = mv_shape_find(&shape, form->check->column_name);
  if (column >= 0 && shape.columns[column].affinity >= MV_AFFINITY_INTEGER)
    mv_fail(
        ctx,
        "the column '%s' holds numbers, but a bound is text; write it like 1000 or \"2024-01-31\"",
        form->check->column_name);
}

/* Adds the subject's columns to an error about a missing one. */
static void suggest_columns(MvCtx *ctx, const MvCheck *check) {
  if (mv_cause(ctx) != MV_CAUSE_NO_COLUMN) return;
  MvCtx scratch = mv_child(ctx);
  const char *to = mv_check_form(&scratch, check).options->to;
  bool in_target = to && mv_has_prefix(mv_missing_name(ctx), mv_format(&scratch, "%s.", to));
  MvObject table = mv_object_named(&scratch, in_target ? to : check->subject);
  MvNames columns = mv_query_names(&scratch, all_rows_sql(&scratch, &table));
  if (mv_ok(&scratch))
    mv_reword(ctx, "%s; the columns of '%s' are: %s", mv_error(ctx), table.name,
              mv_names_join(&scratch, &columns, "%s", ", "));
  mv_close(&scratch);
}

/* Fills in the type's proper name and the settled SQL, and makes sure that the check compiles. */
static void compile_check(MvCtx *ctx, MvCheck *check) {
  if (!check->type) check->type = "";
  check->settled_query = check->query;
  MvCheckForm form = mv_check_form(ctx, check);
  if (!mv_ok(ctx)) return;
  check->type = mv_check_kind_name(form.kind);
  bool is_query = form.kind == MV_CUSTOM_SQL;
  const char *typed =
      !check->query ? NULL
                    : mv_quote_placeholders(ctx, is_query ? mv_sql_query(ctx, check->query)
                                                          : mv_sql_fragment(ctx, check->query));
  const MvToken *first = mv_tokenize(ctx, typed ? typed : "").items;
  if (!is_query && (mv_token_is(first, "SELECT") || mv_token_is(first, "WITH")))
    mv_fail(
        ctx,
        "an expression check takes a condition on one row, such as 'amount > 0'; for a query, use the type custom_sql");
  check->settled_query = typed;
  check->settled_where = form.options->where
                             ? mv_quote_placeholders(ctx, mv_sql_fragment(ctx, form.options->where))
                             : NULL;
  normalize_part(ctx, check, &check->settled_where, false);
  normalize_part(ctx, check, &check->settled_query, is_query);
  if (is_query && mv_ok(ctx))
    check->settled_query = mv_normalize_query(ctx, typed, check->settled_query);
  const char *sql = mv_ok(ctx) ? mv_embed_query(ctx, mv_failing_sql(&form), NULL) : "";
  mv_release(ctx, mv_compile(ctx, sql));
  /* As it will run, one level deeper. */
  mv_vet(ctx, mv_format(ctx, "SELECT count(*) FROM (%s)", sql));
  suggest_columns(ctx, check);
  mv_refuse_unread_bounds(&form);
  refuse_text_bounds_on_numbers(ctx, &form);
}

/* `enabled` counts only where the insert gives it, so that a definition script can be run again
 * after a check was switched off. */
static bool is_identical(MvCtx *ctx, const MvCheck *saved, const MvCheck *check,
                         const MvOptions *columns) {
  return mv_same_test(ctx, saved, check) && saved->is_warning == check->is_warning &&
         mv_same_text(saved->description, check->description) &&
         mv_same_text(saved->tags, check->tags) &&
         (saved->enabled == check->enabled || !mv_option(columns, "enabled"));
}

static void name_the_check(MvCtx *ctx, const MvCheck *check) {
  if (check->name)
    mv_reword(ctx, "cannot save the check '%s': %s", check->name, mv_error(ctx));
  else
    mv_reword(ctx, "cannot save a check%s: %s",
              *check->subject ? mv_format(ctx, " on '%s'", check->subject) : "", mv_error(ctx));
}

int64_t mv_check_insert(MvCtx *ctx, const MvOptions *columns, const MvInsert *insert) {
  bool replace = insert->replaces;
  MvCheck check = {.enabled = true};
  mv_option_read(columns, "subject", &check.subject);
  check.subject = resolve_subject(ctx, check.subject);
  read_check_columns(ctx, &check, columns);
  compile_check(ctx, &check);
  if (!check.name && mv_ok(ctx)) check.name = mv_default_check_name(ctx, &check, insert);
  const MvCheck *saved = mv_check_named(ctx, check.name);
  if (saved && is_identical(ctx, saved, &check, columns) &&
      (!replace || saved->enabled == check.enabled))
    return saved->id;
  if (saved && replace && mv_has_inserted(insert, saved->id))
    mv_fail(ctx, "this statement gives that name to two different checks; give each its own");
  else if (saved && !replace)
    mv_fail_code(
        ctx, SQLITE_CONSTRAINT,
        "a different check already has that name; give this one another name, or use INSERT OR REPLACE");
  else if (saved && !mv_same_name(saved->subject, check.subject))
    mv_fail(
        ctx,
        "that name belongs to a check on '%s', and a check's subject is set once; choose another name",
        saved->subject);
  check.id = saved ? saved->id : 0;
  mv_check_save(ctx, &check);
  name_the_check(ctx, &check);
  return check.id;
}

void mv_check_update(MvCtx *ctx, int64_t id, const MvOptions *columns) {
  MvCheck *check = mv_check_with_id(ctx, id);
  if (!check) return;
  MvCheck before = *check;
  const MvOption *subject = mv_option(columns, "subject");
  if (subject && !mv_same_name(subject->text, check->subject))
    mv_fail(ctx, "a check's subject is set once; insert a new check instead");
  read_check_columns(ctx, check, columns);
  /* A check that no longer compiles can still be switched off, renamed or described. */
  if (!mv_same_text(check->type, before.type) ||
      !mv_same_text(check->column_name, before.column_name) ||
      !mv_same_text(check->options, before.options) || !mv_same_text(check->query, before.query))
    compile_check(ctx, check);
  if (!check->name && mv_ok(ctx)) check->name = mv_default_check_name(ctx, check, &(MvInsert){0});
  const MvCheck *namesake = mv_check_named(ctx, check->name);
  if (namesake && namesake->id != id)
    mv_fail(ctx, "another check is named '%s'; choose another name", check->name);
  mv_check_save(ctx, check);
  name_the_check(ctx, &before);
}

void mv_checks_remove(MvCtx *ctx, const char *subject) {
  MvChecks checks = mv_checks_of(ctx, subject);
  for (int i = 0; i < checks.count; i++) mv_check_delete(ctx, checks.items[i].id);
  mv_exec(ctx, "DELETE FROM main._mv_check_runs WHERE subject = ?1", MV_BIND(mv_text(subject)));
}

/* The SQL with {subject} wherever it names the table or qualifies a column by it. */
static const char *with_placeholder(MvCtx *ctx, const char *sql, const char *name, bool is_query) {
  if (!sql) return NULL;
  const char *quoted = mv_quote_placeholders(ctx, mv_sql_fragment(ctx, sql));
  const MvParsed *parsed = mv_parse(ctx, is_query ? quoted : mv_format(ctx, "SELECT %s", quoted));
  if (!parsed) return sql;
  const MvTokens *tokens = &parsed->tokens;
  MvEdits edits = {0};
  for (int i = 0; i < parsed->table_count; i++) {
    const MvTableRef *table = parsed->tables[i];
    if (table->cte && mv_same_name(table->name, name)) return sql;
    if (mv_same_name(table->name, name) && (!table->schema || mv_same_name(table->schema, "main")))
      mv_edit(ctx, &edits, table->end - 1, table->end, "`{subject}`");
  }
  for (int i = 0; i < tokens->count; i++)
    if (mv_token_is(&tokens->items[i + 1], ".") &&
        mv_same_name(mv_token_name(ctx, &tokens->items[i]), name))
      mv_edit(ctx, &edits, i, i + 1, "`{subject}`");
  return edits.count ? mv_tokens_edited(ctx, tokens, !is_query, tokens->count, &edits) : sql;
}

void mv_checks_rename(MvCtx *ctx, const char *old_name, const char *new_name) {
  MvChecks checks = mv_checks_of(ctx, old_name);
  for (int i = 0; i < checks.count && mv_ok(ctx); i++) {
    MvCheck *check = &checks.items[i];
    MvCheckForm form = mv_check_form(ctx, check);
    bool is_query = form.kind == MV_CUSTOM_SQL;
    const char *where = with_placeholder(ctx, form.options->where, old_name, false);
    if (where != form.options->where)
      check->options = mv_json_object(ctx, check->options, MV_FIELDS({"where", mv_text(where)}));
    if (mv_same_name(form.options->to, old_name))
      check->options = mv_json_object(ctx, check->options, MV_FIELDS({"to", mv_text(new_name)}));
    check->query = with_placeholder(ctx, check->query, old_name, is_query);
    check->settled_query = with_placeholder(ctx, check->settled_query, old_name, is_query);
    check->settled_where = with_placeholder(ctx, check->settled_where, old_name, false);
    check->subject = new_name;
    mv_check_save(ctx, check);
  }
  mv_exec(ctx, "UPDATE main._mv_check_runs SET subject = ?2 WHERE subject = ?1",
          MV_BIND(mv_text(old_name), mv_text(new_name)));
}
