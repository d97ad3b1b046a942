/* The functions and tables of data checks. */
#include "api/registry.h"

#include "base/sql.h"
#include "catalog/catalog.h"
#include "check/subject_audit.h"
#include "define/check_definition.h"
#include "schema/columns.h"
#include "sql/tables.h"
#include "trust/vet.h"

/* The rows of a diagnostic query, each as a JSON object. */
typedef struct JsonRows {
  MvRows rows;
  MvRows *source;
  MvStrings keys; /* as JSON */
  sqlite3_stmt *quote;
  MvCtx row_memory;
} JsonRows;

static MvValue call_audit(MvCtx *ctx, const MvArguments *arguments) {
  const char *only = NULL;
  mv_option_read(&arguments->options, "check", &only);
  bool raises = mv_option_flag(ctx, &arguments->options, "raise", false);
  return mv_text(mv_audit_subject(ctx, arguments->texts[0], only, raises));
}

static const char *value_as_json(MvCtx *ctx, sqlite3_stmt *quote, MvValue value) {
  mv_rebind(ctx, quote, MV_BIND(value));
  const char *json = mv_step(ctx, quote) ? mv_column_word(ctx, quote, 0) : "";
  sqlite3_reset(quote);
  return json;
}

static bool next_json_row(MvRows *rows) {
  JsonRows *json = (JsonRows *)rows;
  MvCtx *memory = &json->row_memory;
  mv_close(memory);
  if (!mv_next(json->source)) return false;
  sqlite3_str *object = sqlite3_str_new(NULL);
  for (int i = 0; i < json->keys.count; i++)
    sqlite3_str_appendf(object, "%c%s:%s", i ? ',' : '{', json->keys.items[i],
                        value_as_json(memory, json->quote, json->source->row[i]));
  sqlite3_str_appendchar(object, 1, '}');
  rows->row[0] = mv_text(mv_finish(memory, object));
  rows->id++;
  if (!mv_ok(memory)) mv_join(rows->ctx, memory);
  return mv_ok(rows->ctx);
}

static void close_json_rows(void *json) {
  mv_close(&((JsonRows *)json)->row_memory);
}

static MvRows *json_rows(MvCtx *ctx, const char *sql) {
  MvNames names = mv_query_names(ctx, sql);
  JsonRows *json = mv_rows_new(ctx, sizeof *json, 1, next_json_row);
  if (!json || !mv_defer(ctx, close_json_rows, json)) return NULL;
  json->row_memory = mv_child(ctx);
  json->source = mv_statement_rows(ctx, mv_compile(ctx, sql), names.count);
  json->quote = mv_prepare(ctx, MV_SQL_VALUE_AS_JSON, NULL);
  for (int i = 0; i < names.count; i++)
    MV_APPEND(ctx, json->keys.items, json->keys.count,
              value_as_json(ctx, json->quote, mv_text(names.items[i])));
  return &json->rows;
}

static MvRows *failing_rows(MvCtx *ctx, MvValue id) {
  if (id.type == SQLITE_NULL) return NULL;
  sqlite3_stmt *stmt =
      mv_catalog_exists(ctx)
          ? mv_prepare(
                ctx,
                "SELECT diagnostic_sql, check_name, error FROM main._mv_check_runs WHERE id = ?1",
                MV_BIND(id))
          : NULL;
  if (!mv_step(ctx, stmt)) {
    mv_fail(ctx, "no such check run: %s; take an id from mv_check_runs",
            mv_value_describe(ctx, &id));
    return NULL;
  }
  const char *sql = mv_column_text(ctx, stmt, 0);
  const char *name = mv_column_word(ctx, stmt, 1);
  if (!sql) mv_fail(ctx, "it did not run: %s", mv_column_word(ctx, stmt, 2));
  mv_release(ctx, stmt);
  MvRows *rows = sql ? json_rows(ctx, mv_vet(ctx, sql)) : NULL;
  mv_reword(ctx, "cannot list the failing rows of '%s': %s", name, mv_error(ctx));
  return rows;
}

static const MvSqlFunction check_functions[] = {
    {"mv_audit",
     MV_ACCESS_WRITE,
     call_audit,
     {"subject"},
     MV_WORDS("check", "raise"),
     "Runs a subject's enabled checks on its present data."},
};

static const MvTable check_tables[] = {
    {"mv_checks", "The data checks, and each one's latest result.",
     MV_COLUMNS({"id", "INTEGER", MV_SEARCHABLE},
                {"subject", "TEXT", MV_WRITABLE | MV_NAME | MV_SEARCHABLE},
                {"name", "TEXT", MV_WRITABLE | MV_NAME | MV_SEARCHABLE},
                {"type", "TEXT", MV_WRITABLE}, {"column_name", "TEXT", MV_WRITABLE | MV_NAME},
                {"options", "TEXT", MV_WRITABLE}, {"query", "TEXT", MV_WRITABLE},
                {"severity", "TEXT", MV_WRITABLE}, {"enabled", "INTEGER", MV_WRITABLE},
                {"description", "TEXT", MV_WRITABLE}, {"tags", "TEXT", MV_WRITABLE},
                {"status", "TEXT"}, {"failures", "INTEGER"}),
     MV_SQL_CHECKS_TABLE, .insert = mv_check_insert, .update = mv_check_update,
     .remove = mv_check_delete},
    {"mv_check_runs", "The history of check results.",
     MV_COLUMNS({"id", "INTEGER", MV_SEARCHABLE}, {"check_id", "INTEGER", MV_SEARCHABLE},
                {"check_name", "TEXT", MV_NAME | MV_SEARCHABLE},
                {"subject", "TEXT", MV_NAME | MV_SEARCHABLE}, {"run_id", "INTEGER", MV_SEARCHABLE},
                {"status", "TEXT", MV_FILTERED}, {"severity", "TEXT", MV_FILTERED},
                {"failures", "INTEGER", MV_FILTERED}, {"observed", "INTEGER"},
                {"diagnostic_sql", "TEXT"}, {"error", "TEXT"}, {"checked_at", "TEXT", MV_FILTERED}),
     MV_SQL_CHECK_RUNS_TABLE, .instead = "the history setting bounds it"},
    {"mv_failing_rows", "Runs a check result's diagnostic query now, and gives each row as JSON.",
     MV_COLUMNS({"row", "TEXT"}, {"check_run_id", "INTEGER", MV_ARGUMENT}), .rows = failing_rows,
     .direct_only = true},
    {"mv_health", "Each subject's health, and its enabled checks by latest result.",
     MV_COLUMNS({"subject", "TEXT", MV_NAME | MV_SEARCHABLE}, {"health", "TEXT"},
                {"checks", "INTEGER"}, {"passed", "INTEGER"}, {"failed", "INTEGER"},
                {"errored", "INTEGER"}, {"skipped", "INTEGER"}),
     MV_SQL_HEALTH_TABLE},
};

MvApiGroup mv_check_api(void) {
  return (MvApiGroup){check_functions, MV_COUNT(check_functions), check_tables,
                      MV_COUNT(check_tables)};
}
