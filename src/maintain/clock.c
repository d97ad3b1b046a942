/* Each argument of a date function is written out as SQL over one row of one table. Where its value
 * can come from several places, as from the arms of a UNION or the NULLs of an outer join, it is
 * written once for each combination of them. */
#include "maintain/clock.h"

#include "base/sql.h"
#include "bind/term.h"
#include "syntax/expr.h"
#include "trust/vet.h"
#include "trust/volatility.h"

/* Each level of subqueries can multiply the ways to one value, and a || b || ... has no bound. */
enum { MOST_CLOCK_STEPS = 20000, MOST_CLOCK_DEPTH = 100, MOST_FORKS = 64 };

/* A place at which a value can come one of `count` ways. */
typedef struct Fork {
  const void *place;
  int count;
  int taken;
} Fork;

/* One combination of ways. */
typedef struct Route {
  const MvPart *part;  /* whose row is `t`, or NULL while the value is a constant */
  int pick;            /* aggregates and subqueries each pick a row of their own */
  MvStrings functions; /* the json_each() and the like that it reads, as items of FROM */
  int recursions;
} Route;

typedef struct ClockSearch {
  MvCtx *ctx;
  const MvTree *tree;
  MvStrings *tests; /* for each table */
  const char *doubt;
  bool lost; /* the present argument cannot be followed */
  Fork forks[MOST_FORKS];
  int fork_count;
  Route route;
  int pick;
  int steps;
  int depth;
} ClockSearch;

/* Where a value stands. If it is the `whole` argument, only whether it is a word matters. */
typedef struct Site {
  const MvBlock *block;
  bool whole;
} Site;

static const char *value_sql(ClockSearch *search, Site site, const MvExpr *expr);

static const char *lose_value(ClockSearch *search) {
  search->lost = true;
  return "NULL";
}

static int take_fork(ClockSearch *search, const void *place, int count) {
  for (int i = 0; i < search->fork_count; i++)
    if (search->forks[i].place == place) return search->forks[i].taken;
  search->lost |= search->fork_count == MOST_FORKS;
  if (count > 1 && !search->lost) search->forks[search->fork_count++] = (Fork){place, count};
  return 0;
}

static bool next_route(ClockSearch *search) {
  for (; search->fork_count > 0; search->fork_count--) {
    Fork *last = &search->forks[search->fork_count - 1];
    if (++last->taken < last->count) return true;
  }
  return false;
}

/* NULL is no word, but an expression around it could make one of it. */
static bool takes_null(ClockSearch *search, Site site, const void *place) {
  return !site.whole && take_fork(search, place, 2) == 1;
}

static bool calls_builtin(const ClockSearch *search, const MvExpr *expr) {
  return expr->kind == MV_EXPR_CALL && mv_names_find(&search->tree->overridden, expr->name) < 0;
}

static const char *literal_text(ClockSearch *search, Site site, const MvExpr *expr) {
  return mv_expr_string(search->ctx, site.block->relation->tokens, expr);
}

static bool starts_no_word(const char *text) {
  return *text && *text < 'A' && *text > 0;
}

/* Whether it is a format whose first field or character is not a letter. */
static bool formats_no_word(const char *format) {
  return *format == '%' ? format[1 + strspn(format + 1, "0123456789+-.")] == 'd'
                        : starts_no_word(format);
}

static bool is_never_a_word(ClockSearch *search, Site site, const MvExpr *expr) {
  static const char *const numeric[] = {"abs",   "avg", "count", "instr", "length",
                                        "round", "sum", "total", "floor", "ceil"};
  static const char *const textual[] = {"||", "->", "->>"};
  if (expr->kind == MV_EXPR_BINARY) return !MV_IS_ONE_OF(expr->name, textual);
  if (expr->kind == MV_EXPR_UNARY) return *expr->name != '+';
  if (expr->kind == MV_EXPR_CAST) return mv_affinity_of(expr->name) > MV_AFFINITY_TEXT;
  if (!calls_builtin(search, expr)) return starts_no_word(literal_text(search, site, expr));
  const char *format =
      expr->operands.count ? literal_text(search, site, expr->operands.items[0]) : "";
  if (mv_same_name(expr->name, "printf") || mv_same_name(expr->name, "format"))
    return formats_no_word(format);
  if (mv_same_name(expr->name, "strftime")) return strchr(format, '%') != NULL;
  return mv_is_date_function(expr->name) || MV_IS_ONE_OF(expr->name, numeric);
}

/* The part of a || '-' || b that decides whether it is a word. A NUL in that part can end it. */
static const MvExpr *deciding_prefix(ClockSearch *search, Site site, const MvExpr *expr) {
  const MvExpr *prefix = expr;
  for (; mv_expr_is_binary(expr, "||"); expr = expr->operands.items[0])
    if (starts_no_word(literal_text(search, site, expr->operands.items[1])))
      prefix = expr->operands.items[0];
  return starts_no_word(literal_text(search, site, expr)) ? expr : prefix;
}

/* The operands of which the expression gives one as it is, unless it gives NULL. */
static MvExprs passed_operands(ClockSearch *search, const MvExpr *expr) {
  static const char *const any[] = {"coalesce",  "ifnull",      "nullif",    "iif",
                                    "min",       "max",         "lag",       "lead",
                                    "nth_value", "first_value", "last_value"};
  MvExprs passed = {0};
  bool passes = calls_builtin(search, expr) && MV_IS_ONE_OF(expr->name, any);
  int count = expr->operands.count;
  for (int i = 0; i < count; i++) {
    bool is_result = expr->kind == MV_EXPR_CASE && ((i > 0 && (i - expr->has_base) % 2 == 1) ||
                                                    (expr->has_else && i == count - 1));
    if (is_result ||
        (passes && i < expr->call->argument_count && (i > 0 || !mv_same_name(expr->name, "iif"))))
      MV_APPEND(search->ctx, passed.items, passed.count, expr->operands.items[i]);
  }
  return passed;
}

static const char *part_column_sql(ClockSearch *search, Site site, const MvPart *part, int column);

static const char *output_sql(ClockSearch *search, Site site, const MvPart *part, int column) {
  const MvRelation *relation = part->relation ? part->relation : site.block->relation;
  site.block = &relation->blocks[take_fork(search, &part->relation, relation->block_count)];
  const MvCore *core = site.block->core;
  if (core->rows.count > 0)
    return value_sql(
        search, site,
        core->rows.items[take_fork(search, core, core->rows.count)]->operands.items[column]);
  if (column >= site.block->outputs.count) return lose_value(search);
  const MvTerm *output = &site.block->outputs.items[column];
  return output->expr ? value_sql(search, site, output->expr)
                      : part_column_sql(search, site, output->part, output->column);
}

static const char *function_column_sql(ClockSearch *search, Site site, const MvPart *part,
                                       int column) {
  MvCtx *ctx = search->ctx;
  if (site.whole && !mv_has_prefix(part->name->name, "json")) return "NULL";
  MvStrings arguments = {0};
  for (int i = 0; i < part->name->arguments.count; i++) {
    const char *sql = value_sql(search, (Site){site.block}, part->name->arguments.items[i]);
    MV_APPEND(ctx, arguments.items, arguments.count, sql);
  }
  search->lost |= arguments.count == 0;
  /* An item for each use gives every combination of their rows. */
  MvStrings *functions = &search->route.functions;
  const char *alias = mv_format(ctx, "_mv_each%d", functions->count);
  mv_strings_add(ctx, functions,
                 mv_format(ctx, "main.\"%w\"(%s) AS %s", part->name->name,
                           mv_strings_join(ctx, &arguments, "%s", ", "), alias));
  return mv_format(ctx, "%s.\"%w\"", alias, part->columns.items[column]);
}

static const char *part_column_sql(ClockSearch *search, Site site, const MvPart *part, int column) {
  const MvBlock *block = site.block;
  bool may_lack_row = part->nullable || (block->aggregates && block->groups.count == 0);
  if (may_lack_row && takes_null(search, site, part)) return "NULL";
  if (part->relation) return output_sql(search, site, part, column);
  Route *route = &search->route;
  if (part->name->cte) /* its own last row */
    return route->recursions++ ? lose_value(search) : output_sql(search, site, part, column);
  if (part->table < 0) return function_column_sql(search, site, part, column);
  search->lost |= route->part && (route->part != part || route->pick != search->pick);
  route->part = part;
  route->pick = search->pick;
  return mv_format(search->ctx, "t.\"%w\"", mv_column_term(search->ctx, block, part, column).name);
}

/* The position of a column of VALUES, whose names the tree does not keep; or -1. */
static int values_column(MvCtx *ctx, const MvPart *part, const MvExpr *expr) {
  const MvRelation *relation = part->relation;
  const MvExprs *rows = relation ? &relation->blocks[0].core->rows : NULL;
  if (!rows || rows->count == 0 || (expr->qualifier && !mv_same_name(expr->qualifier, part->alias)))
    return -1;
  if (relation->renames.count > 0) return mv_names_find(&relation->renames, expr->name);
  for (int i = 0; i < rows->items[0]->operands.count; i++)
    if (mv_same_name(expr->name, mv_format(ctx, "column%d", i + 1))) return i;
  return -1;
}

static const char *named_value_sql(ClockSearch *search, Site site, const MvExpr *expr) {
  const MvTokens *tokens = site.block->relation->tokens;
  for (; site.block; site.block = site.block->outer) {
    const MvBlock *block = site.block;
    int column = -1;
    const MvPart *part = mv_resolve_column(block, expr, &column);
    for (int i = 0; !part && block->understood && i < block->from.count; i++)
      if ((column = values_column(search->ctx, block->from.items[i], expr)) >= 0)
        part = block->from.items[i];
    if (part) return part_column_sql(search, site, part, column);
    const MvExpr *aliased = mv_aliased_expr(block, expr);
    if (aliased && block->understood) return value_sql(search, site, aliased);
    if (mv_may_be_own(block, expr)) return lose_value(search);
  }
  const MvToken *token = &tokens->items[expr->first];
  return mv_format(search->ctx, *token->text == '"' ? "%Q" : "%s", expr->name);
}

static const char *subquery_value_sql(ClockSearch *search, Site site, const MvExpr *expr) {
  const MvParts *parts = &site.block->relation->parts;
  for (int i = 0; i < parts->count; i++)
    if (parts->items[i]->expr == expr) return output_sql(search, site, parts->items[i], 0);
  return lose_value(search);
}

static const char *computed_value_sql(ClockSearch *search, Site site, const MvExpr *expr) {
  MvCtx *ctx = search->ctx;
  MvEdits edits = {0};
  for (int i = 0; i < expr->operands.count; i++) {
    const MvExpr *operand = expr->operands.items[i];
    mv_edit(ctx, &edits, operand->first, operand->end,
            value_sql(search, (Site){site.block}, operand));
  }
  return mv_format(
      ctx, "(%s)",
      mv_tokens_edited(ctx, site.block->relation->tokens, expr->first, expr->end, &edits));
}

static const char *traced_value_sql(ClockSearch *search, Site site, const MvExpr *expr) {
  if (site.whole) expr = deciding_prefix(search, site, expr);
  if (site.whole && is_never_a_word(search, site, expr)) return "NULL";
  if (expr->kind == MV_EXPR_COLUMN) return named_value_sql(search, site, expr);
  bool picks_row = expr->select || expr->table || mv_expr_is_window_call(expr) ||
                   mv_expr_is_aggregate(expr, &site.block->relation->tree->aggregates);
  MvExprs passed = site.whole || picks_row ? passed_operands(search, expr) : (MvExprs){0};
  if (picks_row && takes_null(search, site, expr)) return "NULL";
  if (picks_row) search->pick = search->steps;
  if (passed.count > 0)
    return value_sql(search, site, passed.items[take_fork(search, &expr->operands, passed.count)]);
  if (expr->kind == MV_EXPR_SUBQUERY) return subquery_value_sql(search, site, expr);
  return picks_row ? lose_value(search) : computed_value_sql(search, site, expr);
}

static const char *value_sql(ClockSearch *search, Site site, const MvExpr *expr) {
  if (search->lost || ++search->steps > MOST_CLOCK_STEPS || search->depth == MOST_CLOCK_DEPTH)
    return lose_value(search);
  int pick = search->pick;
  search->depth++;
  const char *sql = traced_value_sql(search, site, expr);
  search->depth--;
  search->pick = pick;
  return sql;
}

/* Dates and numbers sort before 'A', so they cost one comparison, or nothing with an index. Like a
 * date function, substr() stops at a NUL. */
static const char *clock_word_test(MvCtx *ctx, const Route *route, const char *value) {
  const char *test = mv_format(
      ctx, "%s COLLATE BINARY >= 'A' AND substr(CAST(%s AS TEXT), 1, 10) COLLATE NOCASE IN (%s)",
      value, value, mv_names_join(ctx, mv_clock_words(), "%Q", ", "));
  if (route->functions.count == 0) return test;
  return mv_format(ctx, "EXISTS (SELECT 1 FROM %s WHERE %s)",
                   mv_strings_join(ctx, &route->functions, "%s", ", "), test);
}

static bool may_hold(MvCtx *ctx, const char *condition) {
  MvCtx trial = mv_child(ctx);
  mv_vet_calls(&trial, condition);
  bool holds =
      mv_step(&trial, mv_compile(&trial, mv_format(&trial, "SELECT 1 WHERE %s", condition)));
  return !mv_tried(ctx, &trial) || holds;
}

static void follow_argument(ClockSearch *search, const MvBlock *block, const MvExpr *argument) {
  MvCtx *ctx = search->ctx;
  do {
    search->route = (Route){0};
    const char *value = value_sql(search, (Site){block, true}, argument);
    if (search->lost || !mv_ok(ctx) || mv_same_text(value, "NULL")) continue;
    const char *test = clock_word_test(ctx, &search->route, value);
    if (search->route.part)
      mv_strings_add(ctx, &search->tests[search->route.part->table], test);
    else
      search->lost = may_hold(ctx, test);
  } while (!search->lost && mv_ok(ctx) && next_route(search));
  if (search->lost && !search->doubt)
    search->doubt =
        mv_format(ctx, "a date function is handed %s, which could be a word such as 'now'",
                  mv_tokens_text(ctx, block->relation->tokens, argument->first, argument->end));
}

static void follow_date_calls(ClockSearch *search, const MvBlock *block, MvExprs calls) {
  for (int i = 0; i < calls.count; i++) {
    const MvExpr *call = calls.items[i];
    for (int j = mv_same_name(call->name, "strftime");
         mv_is_date_function(call->name) && j < call->call->argument_count; j++)
      follow_argument(search, block, call->operands.items[j]);
  }
}

static void follow_dates(ClockSearch *search, const MvRelation *relation) {
  const MvBlock *blocks = relation->blocks;
  const MvExpr *limits[] = {relation->select->limit, relation->select->offset};
  for (int i = 0; i < relation->block_count; i++)
    follow_date_calls(search, &blocks[i], blocks[i].core->calls);
  for (int i = 0; i < MV_COUNT(limits); i++)
    follow_date_calls(search, blocks, mv_expr_collect(search->ctx, limits[i], MV_EXPR_CALL));
  for (int i = 0; i < relation->parts.count; i++)
    if (relation->parts.items[i]->relation)
      follow_dates(search, relation->parts.items[i]->relation);
}

MvClockUse mv_clock_use(MvCtx *ctx, const MvTree *tree) {
  size_t count = (size_t)tree->table_count;
  const char **tests = mv_alloc(ctx, sizeof *tests * count);
  ClockSearch search = {ctx, tree, mv_alloc(ctx, sizeof(MvNames) * count)};
  if (mv_ok(ctx)) follow_dates(&search, tree->root);
  for (size_t i = 0; i < count && mv_ok(ctx); i++)
    if (search.tests[i].count > 0) tests[i] = mv_strings_join(ctx, &search.tests[i], "%s", " OR ");
  return (MvClockUse){search.doubt, mv_ok(ctx) ? tests : NULL};
}
