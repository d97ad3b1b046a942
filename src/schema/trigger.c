#include "schema/trigger.h"

#include "base/memo.h"
#include "base/privacy.h"
#include "base/sql.h"

static const void *read_user_triggers(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvTriggers *triggers = mv_alloc(ctx, sizeof *triggers);
  sqlite3_stmt *row = mv_prepare(ctx, sql, NULL);
  while (triggers && mv_step(ctx, row))
    MV_APPEND(ctx, triggers->items, triggers->count,
              (MvTrigger){.name = mv_column_word(ctx, row, 0),
                          .table = mv_column_word(ctx, row, 1),
                          .tokens = mv_tokenize(ctx, mv_column_word(ctx, row, 2))});
  mv_release(ctx, row);
  return triggers;
}

MvTriggers mv_user_triggers(MvCtx *ctx) {
  const MvTriggers *triggers = mv_memo(
      ctx, read_user_triggers,
      "SELECT name, tbl_name, sql FROM (SELECT * FROM main.sqlite_master UNION ALL SELECT * FROM temp.sqlite_master) WHERE type = 'trigger' AND name NOT GLOB '_mv_*'",
      NULL);
  return triggers ? *triggers : (MvTriggers){0};
}

static bool is_any_keyword(const MvToken *token, const char *const *keywords) {
  while (*keywords && !mv_token_is(token, *keywords)) keywords++;
  return *keywords != NULL;
}

/* Whether the comma or parenthesis at `at` stands in a FROM clause, and not inside an expression.
 * Looking back past whatever is in parentheses, the first keyword of a clause tells. */
static bool is_in_from_clause(const MvTokens *tokens, int at) {
  static const char *const other_clauses[] = {"SELECT", "WHERE", "BY",     "HAVING", "LIMIT",
                                              "SET",    "INTO",  "VALUES", "WINDOW", NULL};
  static const char *const before_table[] = {"FROM", "JOIN", ",", "(", NULL};
  for (int depth = 0; at > 0; at--) {
    const MvToken *token = &tokens->items[at];
    if (depth == 0 && mv_token_is(token, "(")) {
      if (!is_any_keyword(token - 1, before_table)) return false;
      continue;
    }
    depth += mv_token_is(token, ")") - mv_token_is(token, "(");
    if (depth > 0) continue;
    if (mv_token_is(token, "FROM") && !mv_token_is(token - 1, "DISTINCT")) return true;
    if (is_any_keyword(token, other_clauses)) return false;
  }
  return false;
}

static bool is_table_position(const MvTokens *tokens, int at) {
  if (at > 2 && mv_token_is(&tokens->items[at - 1], ".") &&
      mv_token_names(&tokens->items[at - 2], "main"))
    at -= 2;
  const MvToken *before = &tokens->items[at - 1];
  if (mv_token_is(before, "JOIN") || mv_token_is(before, "IN")) return true;
  if (mv_token_is(before, "FROM")) return !mv_token_is(before - 1, "DISTINCT");
  return (mv_token_is(before, ",") || mv_token_is(before, "(")) &&
         is_in_from_clause(tokens, at - 1);
}

bool mv_trigger_reads(MvCtx *ctx, const MvTrigger *trigger, const MvNames *tables) {
  const MvTokens *tokens = &trigger->tokens;
  for (int i = 2; i < tokens->count; i++)
    if (mv_names_find(tables, mv_token_name(ctx, &tokens->items[i])) >= 0 &&
        is_table_position(tokens, i))
      return true;
  return false;
}

bool mv_trigger_writes(MvCtx *ctx, const MvTrigger *trigger, const char *table) {
  static const char *const verbs[] = {"INTO",  "UPDATE", "REPLACE",  "IGNORE",
                                      "ABORT", "FAIL",   "ROLLBACK", NULL};
  for (int i = 2; i < trigger->tokens.count; i++) {
    const MvToken *token = &trigger->tokens.items[i];
    bool is_target = is_any_keyword(token - 1, verbs) ||
                     (mv_token_is(token - 2, "DELETE") && mv_token_is(token - 1, "FROM"));
    if (is_target && mv_same_name(mv_token_name(ctx, token), table)) return true;
  }
  return false;
}

static const void *find_trigger_writing(MvCtx *ctx, const char *table, const void *unused) {
  (void)unused;
  MvTriggers triggers = mv_user_triggers(ctx);
  for (int i = 0; i < triggers.count; i++)
    if (mv_trigger_writes(ctx, &triggers.items[i], table)) return table;
  return NULL;
}

bool mv_any_trigger_writes(MvCtx *ctx, const char *table) {
  return mv_memo(ctx, find_trigger_writing, table, NULL) != NULL;
}

/* table_info leaves out generated columns, which cannot be assigned. */
static const char *assign_every_column(MvCtx *ctx, const MvObject *table) {
  MvNames columns = {0};
  sqlite3_stmt *row =
      mv_compile(ctx, mv_format(ctx, "PRAGMA \"%w\".table_info(%Q)", table->schema, table->name));
  while (mv_step(ctx, row)) mv_names_add(ctx, &columns, mv_column_word(ctx, row, 1));
  mv_release(ctx, row);
  return mv_names_join(ctx, &columns, "\"%w\" = NULL", ", ");
}

void mv_compile_firing_write(MvCtx *ctx, const MvTokens *trigger, const MvObject *table) {
  static const char *const events[] = {"INSERT", "UPDATE", "DELETE", NULL};
  const MvToken *event = trigger->items;
  while (event->kind != MV_TOKEN_END && !is_any_keyword(event, events)) event++;
  const char *name = mv_object_sql(ctx, table);
  const char *sql = mv_format(ctx, "DELETE FROM %s", name);
  if (mv_token_is(event, "INSERT")) sql = mv_format(ctx, "INSERT INTO %s DEFAULT VALUES", name);
  if (mv_token_is(event, "UPDATE"))
    sql = mv_format(ctx, "UPDATE %s SET %s", name, assign_every_column(ctx, table));
  mv_release(ctx, mv_compile(ctx, sql));
}

void mv_trigger_compile(MvCtx *ctx, const MvTrigger *trigger) {
  MvObject table = mv_object_unqualified(ctx, trigger->table);
  mv_compile_firing_write(ctx, &trigger->tokens, &table);
}

void mv_mark_raised_message(MvCtx *ctx) {
  if (ctx->rc != SQLITE_CONSTRAINT_TRIGGER) return;
  MvCtx scratch = mv_child(ctx);
  MvTriggers triggers = mv_user_triggers(&scratch);
  bool is_literal = false;
  for (int i = 0; i < triggers.count; i++) {
    const MvTokens *tokens = &triggers.items[i].tokens;
    for (int at = 0; at < tokens->count; at++)
      is_literal |= mv_same_text(mv_token_name(&scratch, &tokens->items[at]), mv_error(ctx));
  }
  mv_close(&scratch);
  if (!is_literal) mv_reword(ctx, "a trigger raised: %s", mv_private(ctx, mv_error(ctx)));
}
