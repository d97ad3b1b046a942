#include "trust/masking.h"

#include "base/cause.h"
#include "base/memo.h"
#include "base/sql.h"
#include "schema/inputs.h"
#include "syntax/token.h"
#include "trust/vet.h"

#define MASKING_ADVICE "; use a connection that allows it"

/* The columns that a query may use: those that it mentions, or all. */
typedef struct ColumnDemand {
  MvNames mentioned;
  bool all;
} ColumnDemand;

static void note_demand(MvCtx *ctx, const char *sql, ColumnDemand *demand) {
  MvTokens tokens = mv_tokenize(ctx, sql);
  for (int i = 1; i < tokens.count; i++) {
    const MvToken *token = &tokens.items[i];
    bool starts_column = mv_token_is(token - 1, "SELECT") || mv_token_is(token - 1, "DISTINCT") ||
                         mv_token_is(token - 1, "ALL") || mv_token_is(token - 1, ",") ||
                         mv_token_is(token - 1, ".");
    demand->all |= mv_token_is(token, "NATURAL") || (starts_column && mv_token_is(token, "*")) ||
                   (mv_token_is(token, "IN") && !mv_token_is(token + 1, "("));
    if (token->kind == MV_TOKEN_WORD || token->kind == MV_TOKEN_QUOTED)
      MV_APPEND(ctx, demand->mentioned.items, demand->mentioned.count, mv_token_name(ctx, token));
  }
}

/* An aggregate belongs to the query whose column it takes, so the outer one gives a row only if the
 * column is still a column. */
static bool is_masked_column(MvCtx *ctx, const MvObject *table, const char *column) {
  MvCtx trial = mv_child(ctx);
  const char *sql = mv_format(&trial, "SELECT (SELECT count(t.\"%w\")) FROM %s AS t WHERE 0",
                              column, mv_object_sql(&trial, table));
  bool has_row = mv_step(&trial, mv_compile(&trial, sql));
  return mv_tried(ctx, &trial) && !has_row;
}

/* A result that is still a column bears its name, so one statement clears most tables. */
static bool keep_their_names(MvCtx *ctx, const MvObject *table, const MvNames *columns) {
  MvCtx trial = mv_child(ctx);
  sqlite3_stmt *stmt =
      mv_compile(&trial, mv_format(&trial, "SELECT %s FROM %s AS t",
                                   mv_names_join(&trial, columns, "t.\"%w\"", ", "),
                                   mv_object_sql(&trial, table)));
  bool kept = true;
  for (int i = 0; stmt && i < columns->count; i++)
    kept &= mv_same_text(sqlite3_column_name(stmt, i), columns->items[i]);
  return mv_tried(ctx, &trial) && kept;
}

static void refuse_masked_columns(MvCtx *ctx, const MvObject *table, const ColumnDemand *demand) {
  MvNames columns = mv_column_names(ctx, table);
  MvNames used = {0};
  for (int i = 0; i < columns.count; i++)
    if (demand->all || mv_names_search(&demand->mentioned, columns.items[i]))
      MV_APPEND(ctx, used.items, used.count, columns.items[i]);
  if (used.count == 0 || keep_their_names(ctx, table, &used)) return;
  for (int i = 0; i < used.count && mv_ok(ctx); i++)
    if (is_masked_column(ctx, table, used.items[i]))
      mv_fail_code(ctx, SQLITE_AUTH, MV_AUTHORIZER_HIDES " the column %s.%s" MASKING_ADVICE,
                   mv_object_label(ctx, table), used.items[i]);
}

/* SQLite does not look at the arguments of a call that it ignores, so a bad one compiles. */
static void refuse_masked_functions(MvCtx *ctx, const char *sql) {
  MvFunctions functions = mv_functions_called(ctx, sql);
  for (int i = 0; i < functions.count && mv_ok(ctx); i++) {
    const MvFunction *function = &functions.items[i];
    if (function->arguments == 0) continue;
    sqlite3_str *call = sqlite3_str_new(NULL);
    sqlite3_str_appendf(call, "SELECT \"%w\"(_mv_missing", function->name);
    for (int j = 1; j < function->arguments; j++) sqlite3_str_appendall(call, ", 1.0");
    sqlite3_str_appendall(call, ")");
    MvCtx trial = mv_child(ctx);
    mv_compile(&trial, mv_finish(&trial, call));
    if (mv_tried(ctx, &trial))
      mv_fail_code(ctx, SQLITE_AUTH, MV_AUTHORIZER_HIDES " the function %s()" MASKING_ADVICE,
                   function->name);
  }
}

static const void *look_for_masking(MvCtx *parent, const char *sql, const void *unused) {
  (void)unused;
  MvCtx ctx = mv_child(parent);
  MvObjects inputs = mv_all_inputs(&ctx, sql);
  MvStrings queries = {0};
  mv_strings_add(&ctx, &queries, sql);
  for (int i = 0; i < inputs.count; i++)
    if (inputs.items[i].kind == MV_OBJECT_VIEW)
      MV_APPEND(&ctx, queries.items, queries.count, mv_view_query(&ctx, &inputs.items[i]));
  const char *text = mv_strings_join(&ctx, &queries, "%s", "; ");
  ColumnDemand demand = {0};
  note_demand(&ctx, text, &demand);
  mv_names_sort(&demand.mentioned);
  refuse_masked_functions(&ctx, text);
  for (int i = 0; i < inputs.count; i++)
    if (inputs.items[i].kind != MV_OBJECT_MODULE && inputs.items[i].kind != MV_OBJECT_NONE)
      refuse_masked_columns(&ctx, &inputs.items[i], &demand);
  mv_join(parent, &ctx);
  return sql;
}

void mv_refuse_masking(MvCtx *ctx, const char *sql) {
  mv_memo(ctx, look_for_masking, sql, NULL);
}

/* Fails if the statement compiles, but its program lacks one of these opcodes or text operands. */
static void refuse_if_lacking(MvCtx *ctx, const char *what, const char *sql, const MvNames *steps) {
  if (!mv_ok(ctx)) return;
  MvCtx trial = mv_child(ctx);
  sqlite3_stmt *stmt = mv_compile(&trial, mv_format(&trial, "EXPLAIN %s", sql));
  MvNames program = {0};
  while (mv_step(&trial, stmt)) {
    MV_APPEND(&trial, program.items, program.count, mv_column_word(&trial, stmt, 1));
    MV_APPEND(&trial, program.items, program.count, mv_column_word(&trial, stmt, 5));
  }
  mv_names_sort(&program);
  bool lacks = false;
  for (int i = 0; i < steps->count; i++) lacks |= !mv_names_search(&program, steps->items[i]);
  if (mv_tried(ctx, &trial) && lacks)
    mv_fail_code(ctx, SQLITE_AUTH, "the authorizer ignores %s" MASKING_ADVICE, what);
}

static void refuse_if_ignored(MvCtx *ctx, const char *what, const char *sql, const char *step) {
  refuse_if_lacking(ctx, what, sql, &(MvNames){&step, 1});
}

static const void *look_for_ignored_writes(MvCtx *parent, const char *name, const void *object) {
  MvCtx ctx = mv_child(parent);
  refuse_if_ignored(&ctx, "BEGIN", "BEGIN", "AutoCommit");
  refuse_if_ignored(&ctx, "SAVEPOINT", "SAVEPOINT _mv_action", "Savepoint");
  refuse_if_ignored(&ctx, "INSERT", mv_format(&ctx, "INSERT INTO %s DEFAULT VALUES", name),
                    "OpenWrite");
  MvNames columns = mv_column_names(&ctx, object);
  MvNames markers = {0};
  MvStrings assignments = {0};
  for (int i = 0; i < columns.count; i++) {
    const char *marker = mv_format(&ctx, "_mv_new%d", i);
    MV_APPEND(&ctx, markers.items, markers.count, marker);
    MV_APPEND(&ctx, assignments.items, assignments.count,
              mv_format(&ctx, "\"%w\" = %Q", columns.items[i], marker));
  }
  const char *list = mv_strings_join(&ctx, &assignments, "%s", ", ");
  refuse_if_lacking(&ctx, "UPDATE", mv_format(&ctx, "UPDATE %s SET %s", name, list), &markers);
  mv_join(parent, &ctx);
  return name;
}

void mv_refuse_ignored_writes(MvCtx *ctx, const MvObject *table) {
  const char *name = mv_object_sql(ctx, table);
  mv_refuse_masking(ctx, mv_format(ctx, "SELECT * FROM %s", name));
  mv_memo(ctx, look_for_ignored_writes, name, table);
}

static const void *look_for_ignored_triggers(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvObjects inputs = mv_all_inputs(ctx, sql);
  for (int i = 0; i < inputs.count; i++)
    refuse_if_ignored(ctx, "CREATE TRIGGER",
                      mv_format(ctx,
                                "CREATE TRIGGER main._mv_trial DELETE ON %s BEGIN SELECT 1; END",
                                mv_object_sql(ctx, &inputs.items[i])),
                      "ParseSchema");
  return sql;
}

void mv_refuse_ignored_triggers(MvCtx *ctx, const char *sql) {
  mv_memo(ctx, look_for_ignored_triggers, sql, NULL);
}
