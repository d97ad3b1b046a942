#include "schedule/attention.h"

#include "base/cause.h"
#include "base/json.h"
#include "base/memo.h"
#include "base/sql.h"
#include "catalog/agenda.h"
#include "catalog/catalog.h"
#include "catalog/claim.h"
#include "catalog/format.h"
#include "catalog/quoted_names.h"
#include "catalog/streak.h"
#include "catalog/transaction.h"
#include "check/form.h"
#include "schema/breakage.h"
#include "schema/object.h"
#include "sql/schedule.h"
#include "trust/normalize.h"

typedef struct Survey {
  MvCtx *ctx;
  bool has_attached;
  bool checks_have_quoted_names; /* of the subject in hand */
  MvStrings findings;            /* as JSON, for the query attention_table */
} Survey;

static void add_finding(Survey *survey, const char *problem, int64_t id, const char *name,
                        const char *detail) {
  MvCtx *ctx = survey->ctx;
  MV_APPEND(ctx, survey->findings.items, survey->findings.count,
            mv_json_object(ctx, NULL,
                           MV_FIELDS({"problem", mv_text(problem)}, {"id", mv_int(id)},
                                     {"name", mv_text(name)}, {"detail", mv_text(detail)})));
}

/* Compiling can go by an outdated schema until something reads the database. Returns whether any
 * database is attached. */
static bool reload_attached_schemas(MvCtx *ctx) {
  bool has_attached = false;
  sqlite3_stmt *row = mv_prepare(ctx, "PRAGMA database_list", NULL);
  while (mv_step(ctx, row)) {
    if (sqlite3_column_int(row, 0) < 2) continue;
    has_attached = true;
    /* One that is locked or unreadable is no reason to hide the other problems. */
    MvCtx trial = mv_child(ctx);
    mv_exec(&trial,
            mv_format(&trial, "SELECT 1 FROM \"%w\".sqlite_master WHERE 0",
                      mv_column_word(&trial, row, 1)),
            NULL);
    if (trial.rc == SQLITE_NOMEM) mv_fail_memory(ctx);
    mv_close(&trial);
  }
  mv_release(ctx, row);
  return has_attached;
}

/* Not mv_vet(), which may have to write. The SQL is never run. */
static const void *compile_stored_query(MvCtx *ctx, const char *sql, const void *survey) {
  if (((const Survey *)survey)->has_attached) mv_memo_skip(ctx);
  MvCtx scratch = mv_child(ctx);
  mv_compile(&scratch, mv_sql_derived_query(&scratch, sql));
  mv_join(ctx, &scratch);
  return sql;
}

/* The error from compiling `sql`, if the schema is to blame for one; else NULL. */
static const char *schema_error(MvCtx *ctx, const Survey *survey, const char *sql) {
  if (!mv_ok(ctx)) return NULL;
  MvCtx trial = mv_child(ctx);
  mv_memo(&trial, compile_stored_query, sql, survey);
  if (mv_tried(ctx, &trial) || !mv_ok(ctx)) return NULL;
  /* A run sees past temporary tables, and comes after those of the views that it reads. */
  const char *as_run = mv_as_defined(&trial, mv_bind_past_temporary(&trial, sql, "main"));
  mv_compile(&trial, mv_sql_derived_query(&trial, as_run));
  const char *error = NULL;
  if (mv_breakage(&trial, sql) == MV_BREAKAGE_SCHEMA) error = mv_copy(ctx, mv_error(&trial));
  mv_tried(ctx, &trial);
  return error;
}

/* The same for a column whose loss SQLite hides; see catalog/quoted_names.h. */
static const char *quoted_name_error(MvCtx *ctx, const char *table, int64_t id, const char *sql) {
  MvCtx trial = mv_child(ctx);
  const char *error = NULL;
  mv_quoted_names_require(&trial, table, id, sql);
  if (mv_cause(&trial) == MV_CAUSE_NO_COLUMN) error = mv_copy(ctx, mv_error(&trial));
  mv_tried(ctx, &trial);
  return error;
}

/* `row` is of views_to_survey. */
static void survey_view(MvCtx *ctx, Survey *survey, sqlite3_stmt *row) {
  int64_t id = sqlite3_column_int64(row, 0);
  const char *name = mv_column_word(ctx, row, 1);
  const char *query = mv_column_word(ctx, row, 2);
  int64_t running_id = sqlite3_column_int64(row, 3);
  bool is_known_broken = sqlite3_column_int(row, 4);
  bool has_lost_table = sqlite3_column_int(row, 5);
  bool has_quoted_names = sqlite3_column_int(row, 6);
  if (running_id && mv_claim_is_dead(ctx, id, running_id))
    add_finding(survey, "interrupted", id, name, MV_DEAD_RUN "; the next tick runs it again");
  if (is_known_broken) return;
  const char *error = schema_error(ctx, survey, query);
  if (error) error = mv_format(ctx, "%s; restore it, or change the view's query", error);
  if (!error && has_quoted_names) error = quoted_name_error(ctx, "_mv_views", id, query);
  if (error)
    add_finding(survey, "broken", id, name, error);
  else if (has_lost_table)
    add_finding(survey, "broken", id, name, "its table was dropped or renamed; refresh it");
}

static void survey_views(Survey *survey) {
  sqlite3_stmt *row = mv_catalog_prepare(survey->ctx, MV_SQL_VIEWS_TO_SURVEY, NULL);
  while (mv_step(survey->ctx, row)) {
    MvCtx ctx = mv_child(survey->ctx);
    survey_view(&ctx, survey, row);
    mv_join(survey->ctx, &ctx);
  }
  mv_release(survey->ctx, row);
}

static const char *check_schema_error(MvCtx *ctx, const Survey *survey, const MvCheck *check) {
  MvCtx trial = mv_child(ctx);
  MvCheckForm form = mv_check_form(&trial, check);
  const char *sql = mv_ok(&trial) ? mv_copy(ctx, mv_failing_sql(&form)) : NULL;
  if (!mv_tried(ctx, &trial) || !mv_ok(ctx)) return NULL;
  const char *error = schema_error(ctx, survey, sql);
  if (error || !survey->checks_have_quoted_names) return error;
  return quoted_name_error(ctx, "_mv_checks", check->id, sql);
}

static void survey_checks_of(MvCtx *ctx, Survey *survey, const char *subject) {
  MvChecks checks = mv_checks_of(ctx, subject);
  MvStrings errors = {0};
  for (int i = 0; i < checks.count; i++) {
    const MvCheck *check = &checks.items[i];
    const char *error =
        check->enabled && !check->is_warning ? check_schema_error(ctx, survey, check) : NULL;
    if (error)
      mv_strings_add(ctx, &errors, mv_format(ctx, "check %Q cannot run: %s", check->name, error));
  }
  if (errors.count > 0)
    add_finding(survey, "check_errored", checks.items[0].id, subject,
                mv_strings_join(ctx, &errors, "%s", "; "));
}

static void survey_checks(Survey *survey) {
  sqlite3_stmt *row = mv_catalog_prepare(survey->ctx, MV_SQL_SUBJECTS_TO_SURVEY, NULL);
  while (mv_step(survey->ctx, row)) {
    MvCtx ctx = mv_child(survey->ctx);
    const char *subject = mv_column_word(&ctx, row, 0);
    bool may_be_gone = sqlite3_column_int(row, 2);
    survey->checks_have_quoted_names = sqlite3_column_int(row, 3);
    if (may_be_gone && mv_object(&ctx, "main", subject).kind == MV_OBJECT_NONE)
      add_finding(survey, "check_errored", sqlite3_column_int64(row, 1), subject,
                  mv_subject_gone_text(&ctx, subject));
    else
      survey_checks_of(&ctx, survey, subject);
    mv_join(survey->ctx, &ctx);
  }
  mv_release(survey->ctx, row);
}

static MvRows *surveyed_attention(Survey *survey) {
  enum { ATTENTION_COLUMNS = 4 };
  MvCtx *ctx = survey->ctx;
  mv_snapshot(ctx);
  if (!mv_catalog_exists(ctx)) return NULL;
  survey->has_attached = reload_attached_schemas(ctx);
  survey_views(survey);
  survey_checks(survey);
  sqlite3_stmt *stmt = mv_catalog_prepare(ctx, MV_SQL_ATTENTION_TABLE,
                                          MV_BIND(mv_text(mv_json_array(ctx, &survey->findings))));
  return stmt ? mv_statement_rows(ctx, stmt, ATTENTION_COLUMNS) : NULL;
}

MvRows *mv_attention(MvCtx *ctx) {
  return surveyed_attention(&(Survey){ctx});
}

static const char *problem_summary(MvCtx *ctx, const MvValue *row) {
  return mv_select_text(ctx, "SELECT printf('%s (%s)', ?1, ?2)", MV_BIND(row[0], row[1]));
}

void mv_raise_attention(MvCtx *ctx) {
  enum { MOST_NAMED = 10 };
  MvCtx reading = mv_child(ctx);
  if (!mv_ok(ctx)) return;
  mv_snapshot(&reading);
  MvAgenda *agenda = mv_agenda(&reading);
  Survey survey = {&reading};
  MvRows *rows = agenda && !agenda->is_calm ? surveyed_attention(&survey) : NULL;
  MvStrings named = {0};
  int count = 0;
  while (mv_next(rows))
    if (++count <= MOST_NAMED)
      mv_strings_add(&reading, &named, problem_summary(&reading, rows->row));
  if (count > MOST_NAMED)
    mv_strings_add(&reading, &named, mv_format(&reading, "and %d more", count - MOST_NAMED));
  if (count > 0)
    mv_fail(&reading, "attention is needed: %s; see SELECT * FROM mv_attention",
            mv_strings_join(&reading, &named, "%s", ", "));
  /* The agenda cannot tell when the schema of an attached database changes. */
  agenda = rows && mv_ok(&reading) && !survey.has_attached ? mv_agenda(&reading) : NULL;
  if (agenda) agenda->is_calm = true;
  mv_join(ctx, &reading);
}
