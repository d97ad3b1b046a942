/* Finds the comparisons in which a probe, such as the clock, is only a bound for a value of the
 * row:
 *
 *   ts > datetime('now', '-30 days')           ts is compared with the bound
 *   julianday('now') - julianday(ts) <= 30     julianday(ts) is, with the clock and an offset of
 * -30
 *
 * The second form is an age. It may be scaled by a number, and then be cast to an integer. */
#include "base/sql.h"
#include "lower/inspect.h"
#include "lower/lowering.h"
#include "syntax/expr.h"

static bool compares(const MvExpr *expr) {
  return expr && (mv_is_comparison(expr) || expr->kind == MV_EXPR_BETWEEN);
}

typedef struct Search {
  MvBlockScope *scope;
  MvProbed probed;
  int first_probe;
} Search;

static bool can_be_threshold(const Search *search, MvLink link) {
  return mv_ok(search->scope->stage.ctx) && link.comparison.collation &&
         mv_inputs_of(link.near) == mv_input_bit(0) &&
         !(mv_inputs_of(link.far) & (mv_input_bit(search->first_probe) - 1)) &&
         mv_is_unconverted(link.near.type, link.comparison.affinity);
}

static void add_threshold(const Search *search, MvThreshold threshold) {
  MvStage *stage = &search->scope->stage;
  MvInput *probe = &stage->node->inputs[search->probed.input];
  MV_APPEND(stage->ctx, probe->thresholds, probe->threshold_count, threshold);
}

static void note_bound(const Search *search, const MvExpr *bound) {
  MvBlockScope *scope = search->scope;
  const MvExpr *tested = bound->parent->operands.items[bound->position == 0];
  if (mv_needs_probes(scope, tested)) return;
  MvScalar near = mv_lower_text(scope, tested);
  MvScalar far = mv_lower_text(scope, bound);
  MvLink written = bound->position == 0 ? mv_link(far, near, false) : mv_link(near, far, false);
  MvLink link = {near, far, written.comparison};
  if (can_be_threshold(search, link)) add_threshold(search, (MvThreshold){.link = link});
}

/* `date('now') BETWEEN starts AND ends` is two comparisons, and both or neither must be noted. */
static void note_tested_bound(const Search *search, const MvExpr *bound) {
  MvBlockScope *scope = search->scope;
  MvLink links[2];
  for (int i = 0; i < 2; i++) {
    const MvExpr *limit = bound->parent->operands.items[i + 1];
    if (mv_needs_probes(scope, limit)) return;
    MvScalar near = mv_lower_text(scope, limit);
    MvScalar far = mv_lower_text(scope, bound);
    links[i] = (MvLink){near, far, mv_link(far, near, false).comparison};
    if (!can_be_threshold(search, links[i])) return;
  }
  for (int i = 0; i < 2; i++) add_threshold(search, (MvThreshold){.link = links[i]});
}

/* The values of a number at which a comparison further out can change its result. */
typedef struct Turns {
  double *items;
  int count;
} Turns;

static void add_turn(MvCtx *ctx, Turns *turns, double value) {
  for (int i = 0; i < turns->count; i++)
    if (turns->items[i] == value) return;
  MV_APPEND(ctx, turns->items, turns->count, value);
}

/* NULL unless it is a number of a size that leaves room to compute with it. It has no sign. */
static MvValue modest_literal(const MvBlockScope *scope, const MvExpr *expr) {
  const double largest = 1e12;
  MvCtx *ctx = scope->stage.ctx;
  if (expr->kind != MV_EXPR_LITERAL) return mv_null();
  const char *text = mv_tokens_text(ctx, scope->block->relation->tokens, expr->first, expr->end);
  MvValue number = mv_value_numeric(ctx, mv_text(text));
  bool is_modest = number.type == SQLITE_INTEGER
                       ? (double)number.integer <= largest
                       : number.type == SQLITE_FLOAT && number.real <= largest;
  return is_modest ? number : mv_null();
}

static double literal_as_real(MvValue number) {
  return number.type == SQLITE_INTEGER ? (double)number.integer : number.real;
}

/* Truncation goes towards 0, so `CAST(x AS INT) <= 30` turns at 31, and `= 0` at -1 and 1. */
static void add_truncated_turns(MvCtx *ctx, Turns *turns) {
  for (int i = 0, count = turns->count; i < count; i++) {
    double turn = turns->items[i];
    if (turn >= 0) add_turn(ctx, turns, (double)((int64_t)turn + 1));
    if (turn <= 0) add_turn(ctx, turns, (double)((int64_t)turn - 1));
  }
}

/* Goes from the turns of `*expr` to those of its operand, if it is a product or a quotient. */
static void undo_scaling(const MvBlockScope *scope, const MvExpr **expr, Turns *turns) {
  bool divides = mv_expr_is_binary(*expr, "/");
  if (!divides && !mv_expr_is_binary(*expr, "*")) return;
  int side = divides || (*expr)->operands.items[1]->kind == MV_EXPR_LITERAL;
  MvValue literal = modest_literal(scope, (*expr)->operands.items[side]);
  if (literal.type == SQLITE_NULL || literal_as_real(literal) == 0) return;
  if (divides && literal.type == SQLITE_INTEGER) add_truncated_turns(scope->stage.ctx, turns);
  for (int i = 0; i < turns->count; i++)
    turns->items[i] = divides ? turns->items[i] * literal_as_real(literal)
                              : turns->items[i] / literal_as_real(literal);
  *expr = (*expr)->operands.items[!side];
}

/* Subtraction reads any text as a number. An index on julianday() should still be found. */
static MvScalar as_subtracted(MvBlockScope *scope, const MvExpr *expr) {
  static const char *const numeric[] = {"julianday", "unixepoch"};
  MvScalar scalar = mv_lower_text(scope, expr);
  bool is_number = expr->kind == MV_EXPR_CALL && MV_IS_ONE_OF(expr->name, numeric) &&
                   mv_names_find(&scope->lowering->tree->overridden, expr->name) < 0;
  return is_number ? scalar : MV_COMPOSE(scope->stage.ctx, "($ + 0)", scalar);
}

static void note_age(const Search *search, const MvExpr *compared) {
  MvBlockScope *scope = search->scope;
  MvCtx *ctx = scope->stage.ctx;
  const MvExpr *clock = search->probed.expr;
  const MvExprs *operands = &compared->parent->operands;
  Turns turns = {0};
  for (int i = 0; i < operands->count; i++) {
    if (i == compared->position) continue;
    MvValue literal = modest_literal(scope, operands->items[i]);
    if (literal.type == SQLITE_NULL) return;
    add_turn(ctx, &turns, literal_as_real(literal));
  }
  const MvExpr *age = compared;
  if (age->kind == MV_EXPR_CAST && mv_affinity_of(age->name) == MV_AFFINITY_INTEGER) {
    add_truncated_turns(ctx, &turns);
    age = age->operands.items[0];
  }
  undo_scaling(scope, &age, &turns);
  if (clock->select || clock->parent != age || !mv_expr_is_binary(age, "-")) return;
  const MvExpr *time = age->operands.items[!clock->position];
  if (mv_needs_probes(scope, time)) return;
  MvLink link = {as_subtracted(scope, time), as_subtracted(scope, clock), {.collation = "BINARY"}};
  for (int i = 0; i < turns.count && can_be_threshold(search, link); i++)
    add_threshold(search,
                  (MvThreshold){.link = link,
                                .is_solved = true,
                                .offset = clock->position == 0 ? -turns.items[i] : turns.items[i]});
}

void mv_note_thresholds(MvBlockScope *scope, const MvExpr *root, MvProbed probed, int first_probe) {
  Search search = {scope, probed, first_probe};
  const MvExpr *operand = probed.expr;
  while (operand != root && !compares(operand->parent)) operand = operand->parent;
  if (operand == root) return;
  if (mv_expr_collect(scope->stage.ctx, operand, MV_EXPR_COLUMN).count > 0)
    note_age(&search, operand);
  else if (operand->parent->kind == MV_EXPR_BETWEEN && operand->position == 0)
    note_tested_bound(&search, operand);
  else
    note_bound(&search, operand);
}
