/* Each argument of a date function is followed back, through whatever hands a value on as it is, to
 * the places where it is made. Each of those must be never a word by its form, or be worked out
 * from one row of one table, for which there is then a test. So
 *   SELECT date(coalesce(max(day), 0)) FROM (SELECT trim(ts) AS day FROM e)
 * gives the table e a test of trim(t."ts"). Anything else is a doubt. */
#include "maintain/clock.h"

#include "base/sql.h"
#include "bind/term.h"
#include "syntax/expr.h"
#include "trust/vet.h"
#include "trust/volatility.h"

enum { MOST_CLOCK_DEPTH = 200 };

/* A column of an item of FROM. */
typedef struct PartColumn {
  const MvBlock *block;
  const MvPart *part; /* NULL if there is none */
  int column;
} PartColumn;

typedef struct ClockSearch {
  MvCtx *ctx;
  const MvTree *tree;
  MvStrings *tests; /* for each table */
  const char *doubt;
  const MvTerm **followed; /* result columns: once is enough, which also ends a recursion */
  int followed_count;
  int depth;
} ClockSearch;

/* This and the other follow_ functions return false for a doubt. */
static bool follow_value(ClockSearch *search, const MvBlock *block, const MvExpr *expr);

static bool calls_builtin(const ClockSearch *search, const MvExpr *expr) {
  return expr->kind == MV_EXPR_CALL && mv_names_find(&search->tree->overridden, expr->name) < 0;
}

static const char *literal_text(ClockSearch *search, const MvBlock *block, const MvExpr *expr) {
  return mv_expr_string(search->ctx, block->relation->tokens, expr);
}

static bool starts_no_word(const char *text) {
  return *text && *text < 'A' && *text > 0;
}

/* Whether it is a format whose first field or character is not a letter. */
static bool formats_no_word(const char *format) {
  return *format == '%' ? format[1 + strspn(format + 1, "0123456789+-.")] == 'd'
                        : starts_no_word(format);
}

static bool is_never_a_word(ClockSearch *search, const MvBlock *block, const MvExpr *expr) {
  static const char *const wordless[] = {"abs", "avg",   "count", "instr", "length", "round",
                                         "sum", "total", "floor", "ceil",  "_mv_now"};
  static const char *const textual[] = {"||", "->", "->>"};
  const char *text = literal_text(search, block, expr);
  MvTokenKind token = block->relation->tokens->items[expr->first].kind;
  if (expr->kind == MV_EXPR_LITERAL)
    return token != MV_TOKEN_BLOB && mv_names_find(mv_clock_words(), text) < 0;
  if (expr->kind == MV_EXPR_BINARY) return !MV_IS_ONE_OF(expr->name, textual);
  if (expr->kind == MV_EXPR_UNARY) return *expr->name != '+';
  if (expr->kind == MV_EXPR_CAST) return mv_affinity_of(expr->name) > MV_AFFINITY_TEXT;
  if (!calls_builtin(search, expr)) return false;
  const char *format =
      expr->operands.count ? literal_text(search, block, expr->operands.items[0]) : "";
  if (mv_same_name(expr->name, "printf") || mv_same_name(expr->name, "format"))
    return formats_no_word(format);
  if (mv_same_name(expr->name, "strftime")) return strchr(format, '%') != NULL;
  return mv_is_date_function(expr->name) || MV_IS_ONE_OF(expr->name, wordless);
}

/* The part of a || '-' || b that decides whether it is a word. A NUL in that part can end it. */
static const MvExpr *deciding_prefix(ClockSearch *search, const MvBlock *block,
                                     const MvExpr *expr) {
  const MvExpr *prefix = expr;
  for (; mv_expr_is_binary(expr, "||"); expr = expr->operands.items[0])
    if (starts_no_word(literal_text(search, block, expr->operands.items[1])))
      prefix = expr->operands.items[0];
  return starts_no_word(literal_text(search, block, expr)) ? expr : prefix;
}

/* The operands of which the expression gives one as it is, unless it gives NULL. */
static MvExprs passed_operands(ClockSearch *search, const MvExpr *expr) {
  static const char *const picking[] = {"nullif", "min",       "max",         "lag",
                                        "lead",   "nth_value", "first_value", "last_value"};
  if (expr->kind == MV_EXPR_COLLATE || expr->kind == MV_EXPR_UNARY) return expr->operands;
  if (expr->call && !calls_builtin(search, expr)) return (MvExprs){0};
  if (expr->call && MV_IS_ONE_OF(expr->name, picking))
    return (MvExprs){expr->operands.items, expr->call->argument_count};
  return mv_expr_choices(search->ctx, expr);
}

/* Dates and numbers sort before 'A', so they cost one comparison, or nothing with an index. Like a
 * date function, substr() stops at a NUL. */
static const char *clock_word_test(MvCtx *ctx, const char *value) {
  return mv_format(
      ctx, "%s COLLATE BINARY >= 'A' AND substr(CAST(%s AS TEXT), 1, 10) COLLATE NOCASE IN (%s)",
      value, value, mv_names_join(ctx, mv_clock_words(), "%Q", ", "));
}

static const char *tested_column_sql(MvCtx *ctx, PartColumn at) {
  return mv_format(ctx, "t.\"%w\"", mv_column_term(ctx, at.block, at.part, at.column).name);
}

static void add_clock_test(ClockSearch *search, const MvPart *part, const char *value) {
  mv_strings_add(search->ctx, &search->tests[part->table], clock_word_test(search->ctx, value));
}

/* What a COLUMN expression names. Without a part, `block` is where the name may mean something
 * else, such as an alias; or NULL if it is TRUE, FALSE or a double-quoted string. */
static PartColumn locate_column(const MvBlock *block, const MvExpr *expr) {
  PartColumn at = {.block = block};
  for (; at.block; at.block = at.block->outer) {
    at.part = mv_resolve_column(at.block, expr, &at.column);
    if (at.part || mv_may_be_own(at.block, expr)) break;
  }
  return at;
}

static bool follow_column(ClockSearch *search, PartColumn at);

static bool follow_output(ClockSearch *search, const MvRelation *relation, int column) {
  if (column >= relation->columns.count) return false;
  const MvTerm *output = &relation->columns.items[column];
  for (int i = 0; i < search->followed_count; i++)
    if (search->followed[i] == output) return true;
  MV_APPEND(search->ctx, search->followed, search->followed_count, output);
  bool known = mv_ok(search->ctx);
  for (int i = 0; i < relation->block_count && known; i++) {
    const MvBlock *block = &relation->blocks[i];
    const MvExprs *rows = &block->core->rows;
    for (int j = 0; j < rows->count && known; j++)
      known = follow_value(search, block, rows->items[j]->operands.items[column]);
    if (rows->count > 0) continue;
    if (column >= block->outputs.count) return false;
    const MvTerm *term = &block->outputs.items[column];
    known = term->expr ? follow_value(search, block, term->expr)
                       : follow_column(search, (PartColumn){block, term->part, term->column});
  }
  return known;
}

static bool follow_into_part(ClockSearch *search, PartColumn at) {
  const MvPart *part = at.part;
  if (part->relation) return follow_output(search, part->relation, at.column);
  if (part->name->cte) return follow_output(search, at.block->relation, at.column);
  if (part->table < 0)
    return !part->is_virtual && mv_same_name(part->name->name, "generate_series");
  add_clock_test(search, part, tested_column_sql(search->ctx, at));
  return true;
}

/* After a RIGHT or FULL join, a name can stand for the column of any item that has it. */
static bool follow_column(ClockSearch *search, PartColumn at) {
  bool known = follow_into_part(search, at);
  for (int i = 0; at.block->merges_columns && at.column >= 0 && i < at.block->from.count; i++) {
    const MvPart *other = at.block->from.items[i];
    int column = mv_names_find(&other->columns, at.part->columns.items[at.column]);
    known = known && other->columns.count > 0 &&
            (column < 0 || follow_into_part(search, (PartColumn){at.block, other, column}));
  }
  return known;
}

/* Only without an outer query is a name that is no column of the block sure to be its alias. */
static bool follow_name(ClockSearch *search, const MvBlock *block, const MvExpr *expr) {
  PartColumn at = locate_column(block, expr);
  if (at.part) return follow_column(search, at);
  if (!at.block) return mv_names_find(mv_clock_words(), expr->name) < 0;
  const MvExpr *aliased = mv_aliased_expr(at.block, expr);
  return aliased && at.block->has_known_names && !at.block->outer &&
         follow_value(search, at.block, aliased);
}

/* The column of a table that `at` is, under whatever name subqueries have given it. Sets `padded`
 * if an outer join, or an aggregate over no rows, may put NULLs in place of the table's row. */
static PartColumn underlying_column(PartColumn at, bool *padded) {
  while (at.block && at.part && !at.block->merges_columns) {
    *padded |= at.part->nullable || !at.block->understood ||
               (at.block->aggregates && at.block->groups.count == 0);
    if (at.part->table >= 0) return at;
    const MvRelation *relation = at.part->relation;
    if (!relation || relation->block_count > 1) break;
    const MvTerm *term = &relation->blocks[0].outputs.items[at.column];
    at = (PartColumn){relation->blocks, term->plain ? term->part : NULL, term->column};
  }
  return (PartColumn){0};
}

static bool may_be_clock_word(MvCtx *ctx, const char *constant) {
  MvCtx trial = mv_child(ctx);
  const char *sql = mv_format(&trial, "SELECT 1 WHERE %s", clock_word_test(&trial, constant));
  mv_vet_calls(&trial, sql);
  bool holds = mv_step(&trial, mv_compile(&trial, sql));
  return !mv_tried(ctx, &trial) || holds;
}

/* No test of a table would see a constant, or NULLs in place of a row, so those are tried now. */
static bool follow_formula(ClockSearch *search, const MvBlock *block, const MvExpr *expr) {
  MvCtx *ctx = search->ctx;
  const MvTokens *tokens = block->relation->tokens;
  const MvPart *part = NULL;
  int first = expr->first;
  int end = expr->end;
  bool padded = false;
  MvEdits on_row = {0};
  MvEdits on_nulls = {0};
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at)) {
    if (at->select || at->table || mv_expr_is_window_call(at) ||
        mv_expr_is_aggregate(at, &search->tree->aggregates))
      return false;
    if (at->kind != MV_EXPR_COLUMN) continue;
    PartColumn named = locate_column(block, at);
    if (!named.block && tokens->items[at->first].kind == MV_TOKEN_WORD) continue;
    PartColumn column = underlying_column(named, &padded);
    if (!column.part || (part && part != column.part)) return false;
    part = column.part;
    mv_edit(ctx, &on_row, at->first, at->end, tested_column_sql(ctx, column));
    mv_edit(ctx, &on_nulls, at->first, at->end, "NULL");
  }
  const char *value = mv_tokens_edited(ctx, tokens, first, end, &on_row);
  const char *constant = mv_tokens_edited(ctx, tokens, first, end, &on_nulls);
  if (part) add_clock_test(search, part, mv_format(ctx, "(%s)", value));
  return (part && !padded) || !may_be_clock_word(ctx, mv_format(ctx, "(%s)", constant));
}

static bool follow_origins(ClockSearch *search, const MvBlock *block, const MvExpr *expr) {
  if (is_never_a_word(search, block, expr)) return true;
  if (expr->kind == MV_EXPR_COLUMN) return follow_name(search, block, expr);
  const MvParts *parts = &block->relation->parts;
  for (int i = 0; expr->kind == MV_EXPR_SUBQUERY && i < parts->count; i++)
    if (parts->items[i]->expr == expr) return follow_output(search, parts->items[i]->relation, 0);
  MvExprs passed = passed_operands(search, expr);
  for (int i = 0; i < passed.count; i++)
    if (!follow_value(search, block, passed.items[i])) return false;
  return passed.count > 0 || follow_formula(search, block, expr);
}

static bool follow_value(ClockSearch *search, const MvBlock *block, const MvExpr *expr) {
  if (search->depth == MOST_CLOCK_DEPTH || !mv_ok(search->ctx)) return false;
  search->depth++;
  bool known = follow_origins(search, block, deciding_prefix(search, block, expr));
  search->depth--;
  return known;
}

/* A word that is written in the call itself is for mv_volatile_part() to report. */
static void search_date_calls(ClockSearch *search, const MvBlock *block, MvExprs calls) {
  MvCtx *ctx = search->ctx;
  for (int i = 0; i < calls.count; i++) {
    const MvExpr *call = calls.items[i];
    if (!mv_is_date_function(call->name)) continue;
    for (int j = mv_same_name(call->name, "strftime"); j < call->call->argument_count; j++) {
      const MvExpr *argument = call->operands.items[j];
      if (!search->doubt && !*literal_text(search, block, argument) &&
          !follow_value(search, block, argument))
        search->doubt =
            mv_format(ctx, "a date function is handed %s, which could be a word such as 'now'",
                      mv_tokens_text(ctx, block->relation->tokens, argument->first, argument->end));
    }
  }
}

static void search_dates(ClockSearch *search, const MvRelation *relation) {
  const MvBlock *blocks = relation->blocks;
  const MvExpr *limits[] = {relation->select->limit, relation->select->offset};
  for (int i = 0; i < relation->block_count; i++)
    search_date_calls(search, &blocks[i], blocks[i].core->calls);
  for (int i = 0; i < MV_COUNT(limits); i++)
    search_date_calls(search, blocks, mv_expr_collect(search->ctx, limits[i], MV_EXPR_CALL));
  for (int i = 0; i < relation->parts.count; i++)
    if (relation->parts.items[i]->relation)
      search_dates(search, relation->parts.items[i]->relation);
}

MvClockUse mv_clock_use(MvCtx *ctx, const MvTree *tree) {
  size_t count = (size_t)tree->table_count;
  const char **tests = mv_alloc(ctx, sizeof *tests * count);
  ClockSearch search = {
      .ctx = ctx, .tree = tree, .tests = mv_alloc(ctx, sizeof(MvStrings) * count)};
  if (mv_ok(ctx)) search_dates(&search, tree->root);
  for (size_t i = 0; i < count && mv_ok(ctx); i++)
    if (search.tests[i].count > 0) tests[i] = mv_strings_join(ctx, &search.tests[i], "%s", " OR ");
  return (MvClockUse){search.doubt, mv_ok(ctx) ? tests : NULL};
}
