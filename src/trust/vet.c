#include "trust/vet.h"

#include "base/cause.h"
#include "base/connection.h"
#include "base/memo.h"
#include "base/sql.h"
#include "schema/inputs.h"
#include "syntax/parse.h"
#include "trust/normalize.h"

/* PRAGMA function_list is slow to compile. A host can add a function unnoticed, so its rows are
 * kept only for the present call from SQLite. */
typedef struct FunctionList {
  MvCtx memory;
  uint64_t call;
  MvFunctions overloads;
} FunctionList;

/* Read from the text, not the compiled program, from which the optimizer may have dropped a call
 * that SQL derived from this text would make. */
static MvNames called_names(MvCtx *ctx, const char *sql) {
  static const char *const operators[] = {"like",         "glob",         "regexp",
                                          "match",        "->",           "->>",
                                          "current_time", "current_date", "current_timestamp"};
  MvNames names = {0};
  MvTokens tokens = mv_tokenize(ctx, sql);
  for (int i = 0; i < tokens.count; i++) {
    const MvToken *token = &tokens.items[i];
    bool is_name = token->kind == MV_TOKEN_QUOTED || token->kind == MV_TOKEN_WORD;
    if (is_name && mv_token_is(token + 1, "("))
      mv_names_add(ctx, &names, mv_token_name(ctx, token));
    for (int j = 0; j < MV_COUNT(operators); j++)
      if (mv_token_is(token, operators[j])) mv_names_add(ctx, &names, operators[j]);
  }
  return names;
}

static MvFunction read_overload(MvCtx *ctx, sqlite3_stmt *row) {
  const char *kind = (const char *)sqlite3_column_text(row, 2);
  if (!kind) mv_fail_memory(ctx);
  bool scalar = mv_same_text(kind, "s");
  int arguments = sqlite3_column_int(row, 4);
  int flags = sqlite3_column_int(row, 5);
  const char *name = mv_column_word(ctx, row, 0);
  bool builtin = sqlite3_column_int(row, 1) || mv_same_name(name, "_mv_now");
  return (MvFunction){.name = name,
                      .arguments = arguments < 0 ? 2 : arguments,
                      .builtin = builtin,
                      .aggregate = !scalar,
                      .deterministic = (builtin && !scalar) || (flags & SQLITE_DETERMINISTIC),
                      .direct_only = flags & SQLITE_DIRECTONLY,
                      .innocuous = flags & SQLITE_INNOCUOUS};
}

static void forget_function_list(void *list) {
  mv_close(&((FunctionList *)list)->memory);
}

static MvFunctions listed_overloads(MvCtx *ctx) {
  static const char key = 0;
  FunctionList *list = mv_attachment(ctx, &key, sizeof *list, forget_function_list);
  if (!mv_ok(ctx)) return (MvFunctions){0};
  if (list->overloads.count > 0 && list->call == ctx->connection->calls) return list->overloads;
  MvCtx *memory = &list->memory;
  mv_close(memory);
  *list = (FunctionList){mv_child(ctx), ctx->connection->calls};
  /* The pragma itself, since a table in the file could be named pragma_function_list. */
  sqlite3_stmt *stmt = mv_compile(memory, "PRAGMA function_list");
  while (mv_step(memory, stmt))
    MV_APPEND(memory, list->overloads.items, list->overloads.count, read_overload(memory, stmt));
  mv_release(memory, stmt);
  if (list->overloads.count == 0)
    mv_fail_code(
        memory, SQLITE_AUTH,
        "cannot vet stored SQL, because PRAGMA function_list returns nothing; allow that pragma");
  if (mv_ok(memory)) return list->overloads;
  list->overloads = (MvFunctions){0};
  mv_join(ctx, memory);
  return list->overloads;
}

static void add_overload(MvCtx *ctx, MvFunctions *functions, const char *name,
                         const MvFunction *overload) {
  int at = 0;
  while (at < functions->count && functions->items[at].name != name) at++;
  if (at == functions->count)
    MV_APPEND(
        ctx, functions->items, functions->count,
        (MvFunction){.name = name, .builtin = true, .deterministic = true, .innocuous = true});
  if (at == functions->count) return;
  MvFunction *function = &functions->items[at];
  if (overload->arguments != 0) function->arguments = overload->arguments;
  function->builtin &= overload->builtin;
  function->aggregate |= overload->aggregate;
  function->deterministic &= overload->deterministic;
  function->direct_only |= overload->direct_only;
  function->innocuous &= overload->innocuous;
}

MvFunctions mv_functions_called(MvCtx *ctx, const char *sql) {
  MvFunctions functions = {0};
  MvNames names = called_names(ctx, sql);
  MvFunctions overloads = names.count > 0 ? listed_overloads(ctx) : functions;
  for (int i = 0; i < overloads.count; i++) {
    int at = mv_names_find(&names, overloads.items[i].name);
    if (at >= 0) add_overload(ctx, &functions, names.items[at], &overloads.items[i]);
  }
  return functions;
}

void mv_note_functions(MvCtx *ctx, const char *sql, MvNames *aggregates, MvNames *overridden) {
  MvFunctions functions = mv_functions_called(ctx, sql);
  for (int i = 0; i < functions.count; i++) {
    if (functions.items[i].aggregate) mv_names_add(ctx, aggregates, functions.items[i].name);
    if (!functions.items[i].builtin) mv_names_add(ctx, overridden, functions.items[i].name);
  }
}

static int schema_is_trusted(const MvCtx *ctx) {
  int trusted = 0;
  sqlite3_db_config(ctx->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, -1, &trusted);
  return trusted;
}

static void vet_functions(MvCtx *ctx, const char *sql) {
  MvFunctions functions = mv_functions_called(ctx, sql);
  for (int i = 0; i < functions.count; i++) {
    const MvFunction *function = &functions.items[i];
    if (function->direct_only)
      mv_fail(ctx,
              "unsafe use of %s(): it is direct-only, so neither a view nor stored SQL may call it",
              function->name);
    else if (!schema_is_trusted(ctx) && !function->innocuous)
      mv_fail_code(
          ctx, SQLITE_AUTH,
          "unsafe use of %s(): trusted_schema is off, and the function is not marked innocuous",
          function->name);
  }
}

static const void *vet_calls(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  vet_functions(ctx, sql);
  return sql;
}

void mv_vet_calls(MvCtx *ctx, const char *sql) {
  mv_memo(ctx, vet_calls, sql, NULL);
}

/* SQLite's own modules that any view may read. Knowing them saves the test below, which writes. */
static bool is_harmless_module(MvCtx *ctx, const MvObject *table) {
  static const char *const harmless[] = {"json_each",       "json_tree", "jsonb_each", "jsonb_tree",
                                         "generate_series", "fts3",      "fts4",       "fts5",
                                         "rtree",           "rtree_i32", "geopoly"};
  const char *module = table->name;
  /* SQLite also takes a schema row whose name is a blob, which a lookup by name misses. */
  if (table->kind == MV_OBJECT_MODULE &&
      mv_select_int(ctx,
                    "SELECT 1 FROM main.sqlite_master WHERE printf('%s', name) = ?1 COLLATE NOCASE",
                    MV_BIND(mv_text(module))))
    return false;
  if (table->kind != MV_OBJECT_MODULE && table->kind != MV_OBJECT_VIRTUAL) return false;
  MvTokens tokens = mv_tokenize(ctx, table->sql);
  for (int i = tokens.count - 2; i >= 0; i--)
    if (mv_token_is(&tokens.items[i], "USING")) module = mv_token_name(ctx, &tokens.items[i + 1]);
  return MV_IS_ONE_OF(module, harmless);
}

/* No call tells whether a virtual table is direct-only, so a real view has to try it. */
static void try_in_view(MvCtx *ctx, const MvObject *table) {
  mv_script(ctx, mv_format(ctx, "CREATE VIEW \"%w\"._mv_vetting AS SELECT 1 FROM \"%w\"",
                           table->schema, table->name));
  if (!mv_ok(ctx)) {
    mv_reword(ctx, "cannot test whether a view may read the virtual table '%s': %s", table->name,
              mv_error(ctx));
    return;
  }
  MvCtx trial = mv_child(ctx);
  mv_release(&trial,
             mv_compile(&trial, mv_format(ctx, "SELECT 1 FROM \"%w\"._mv_vetting", table->schema)));
  MvCtx cleanup = mv_child(ctx);
  mv_script(&cleanup, mv_format(ctx, "DROP VIEW \"%w\"._mv_vetting", table->schema));
  if (mv_cause(&trial) == MV_CAUSE_UNSAFE)
    mv_fail_code(ctx, schema_is_trusted(ctx) ? SQLITE_ERROR : SQLITE_AUTH,
                 "unsafe use of virtual table \"%s\": neither a view nor stored SQL may read it%s",
                 table->name, schema_is_trusted(ctx) ? "" : " while trusted_schema is off");
  mv_tried(ctx, &trial);
  mv_join(ctx, &cleanup);
}

typedef struct TriedTables {
  MvCtx memory;
  MvStrings passed;
} TriedTables;

static void forget_tried_tables(void *tried) {
  mv_close(&((TriedTables *)tried)->memory);
}

/* The trial changes the schema, which empties the memo, so its result is kept apart. */
static void vet_virtual_table(MvCtx *ctx, const MvObject *table) {
  static const char key = 0;
  if (is_harmless_module(ctx, table)) return;
  TriedTables *tried = mv_attachment(ctx, &key, sizeof *tried, forget_tried_tables);
  const char *name =
      mv_format(ctx, "%d %s %s", schema_is_trusted(ctx), mv_object_sql(ctx, table), table->sql);
  if (!mv_ok(ctx) || mv_strings_find(&tried->passed, name) >= 0) return;
  try_in_view(ctx, table);
  name = mv_ok(ctx) ? mv_copy(&tried->memory, name) : NULL;
  if (name) mv_strings_add(&tried->memory, &tried->passed, name);
  mv_clear_error(&tried->memory);
}

static const char *bind_to_main(MvCtx *ctx, const char *sql) {
  const MvParsed *parsed = mv_ok(ctx) ? mv_parse(ctx, sql) : NULL;
  if (!parsed) return sql;
  MvEdits edits = {0};
  for (int i = 0; i < parsed->table_count; i++) {
    const MvTableRef *table = parsed->tables[i];
    if (mv_same_name(table->schema, "temp"))
      mv_fail(ctx, "'%s' is temporary, and stored SQL cannot read it", table->name);
    else if (!table->cte && !table->schema &&
             !mv_same_name(mv_object_unqualified(ctx, table->name).schema, "main"))
      mv_edit(ctx, &edits, table->first, table->first, "main.");
  }
  return mv_tokens_edited(ctx, &parsed->tokens, 0, parsed->tokens.count, &edits);
}

static const void *vet_query(MvCtx *ctx, const char *text, const void *unused) {
  (void)unused;
  const char *sql = bind_to_main(ctx, mv_sql_derived_query(ctx, text));
  vet_functions(ctx, sql);
  mv_release(ctx, mv_compile(ctx, sql));
  MvObjects inputs = mv_direct_inputs(ctx, sql, "main");
  for (int i = 0; i < inputs.count; i++) {
    /* The query compiled, so a name that is no table or view is a virtual table or a module, even
     * if an index has that name too. One that is missing stands where SQLite never looks. */
    MvObjectKind kind = inputs.items[i].kind;
    if (kind != MV_OBJECT_TABLE && kind != MV_OBJECT_VIEW &&
        (kind != MV_OBJECT_NONE || mv_column_names(ctx, &inputs.items[i]).count > 0))
      vet_virtual_table(ctx, &inputs.items[i]);
  }
  return sql;
}

const char *mv_vet(MvCtx *ctx, const char *sql) {
  const char *vetted = mv_memo(ctx, vet_query, sql, NULL);
  return vetted ? vetted : "";
}

static const void *vet_row_expression(MvCtx *ctx, const char *expression, const void *unused) {
  static const char *const beyond_row[] = {"rowid", "_rowid_", "oid", "main"};
  (void)unused;
  MvTokens tokens = mv_tokenize(ctx, expression);
  if (strcmp(mv_sql_fragment(ctx, expression), expression) != 0) return NULL;
  for (int i = 0; i < tokens.count; i++) {
    const MvToken *token = &tokens.items[i];
    if (mv_token_is(token, "SELECT") || mv_token_is(token, "VALUES") ||
        (mv_token_is(token, "IN") && !mv_token_is(token + 1, "(")))
      return NULL;
    if (token->kind != MV_TOKEN_STRING &&
        mv_names_find(&(MvNames){(const char **)beyond_row, MV_COUNT(beyond_row)},
                      mv_token_name(ctx, token)) >= 0)
      return NULL;
  }
  vet_functions(ctx, expression);
  return expression;
}

bool mv_vet_row_expression(MvCtx *ctx, const char *expression) {
  return mv_memo(ctx, vet_row_expression, expression, NULL) != NULL;
}
