/* Conditions, and the equalities in them along which a change can be followed. */
#include "bind/term.h"
#include "lower/inspect.h"
#include "lower/lowering.h"
#include "syntax/expr.h"

/* Whether a value compares alike with its ambiguous affinity and with none. It is one that the
 * affinity leaves as it is; see lower/compound.c. */
static bool is_safely_compared(MvType ambiguous, MvType other, bool other_is_number) {
  if (other.affinity >= MV_AFFINITY_NUMERIC && !other.is_ambiguous) return true;
  if (ambiguous.never_number) return other.never_number;
  if (ambiguous.affinity == MV_AFFINITY_NONE) return other.affinity != MV_AFFINITY_TEXT;
  return other_is_number || (other.is_ambiguous && other.affinity >= MV_AFFINITY_NUMERIC);
}

MvScalar mv_comparable(MvCtx *ctx, MvScalar operand, MvType other, bool other_is_number) {
  MvType type = operand.type;
  if (type.is_ambiguous && !is_safely_compared(type, other, other_is_number))
    mv_unsupported(ctx, "it compares a value whose type SQLite chooses by its plan; use CAST");
  /* A computed number is converted to meet text, but not once it is in a column. + undoes that. */
  bool may_meet_text = other.affinity == MV_AFFINITY_TEXT || !other.collation;
  if (!type.is_computed || type.never_number || !may_meet_text) return operand;
  return mv_retyped(ctx, "(+", operand, ")");
}

MvLink mv_link(MvScalar near, MvScalar far, bool null_safe) {
  MvLink link = {
      near, far, {.affinity = mv_comparison_affinity(near.type, far.type), .null_safe = null_safe}};
  const char *collation = mv_comparison_collation(near.type, far.type);
  if (near.type.collation && far.type.collation && mv_is_hashable((MvType){.collation = collation}))
    link.comparison.collation = collation;
  return link;
}

MvScalar mv_equality(MvCtx *ctx, MvLink link, MvLinks *links) {
  if (!link.near.type.collation || !link.far.type.collation)
    mv_unsupported(ctx, "it compares a value whose type SQLite chooses by its plan; use CAST");
  if (link.comparison.collation) MV_APPEND(ctx, links->items, links->count, link);
  return MV_COMPOSE(ctx, link.comparison.null_safe ? "($ IS $)" : "($ = $)",
                    mv_comparable(ctx, link.near, link.far.type, false),
                    mv_comparable(ctx, link.far, link.near.type, false));
}

static bool is_local_operand(const MvBlockScope *scope, const MvExpr *operand) {
  for (const MvExpr *at = operand; at; at = mv_expr_next(operand, at))
    if (at->kind == MV_EXPR_ROW) return false;
  return !mv_needs_probes(scope, operand);
}

static void note_link(MvBlockScope *scope, const MvExpr *condition, MvLinks *links) {
  MvCtx *ctx = scope->stage.ctx;
  bool null_safe = mv_expr_is_binary(condition, "IS");
  if (!null_safe && !mv_expr_is_binary(condition, "=")) return;
  MvExpr **operands = condition->operands.items;
  if (!is_local_operand(scope, operands[0]) || !is_local_operand(scope, operands[1])) return;
  MvLink link =
      mv_link(mv_lower_expr(scope, operands[0]), mv_lower_expr(scope, operands[1]), null_safe);
  if (link.comparison.collation && mv_inputs_of(link.near) && mv_inputs_of(link.far))
    MV_APPEND(ctx, links->items, links->count, link);
}

/* Whether each of the terms that OR joins has this conjunct. */
static bool is_in_every_branch(MvBlockScope *scope, const MvExpr *any, const MvExpr *conjunct) {
  for (const MvExpr *at = any; at;) {
    if (at->kind == MV_EXPR_OR) {
      at = mv_expr_next(any, at);
      continue;
    }
    MvExprs branch = mv_expr_conjuncts(scope->stage.ctx, at);
    bool found = false;
    for (int i = 0; i < branch.count && !found; i++)
      found = mv_same_expr(scope->block, branch.items[i], conjunct);
    if (!found) return false;
    at = mv_expr_skip(any, at);
  }
  return true;
}

void mv_lower_conjunct(MvBlockScope *scope, const MvExpr *conjunct, MvScalars *conditions,
                       MvLinks *links) {
  MvCtx *ctx = scope->stage.ctx;
  MvScalar condition = mv_lower_expr(scope, conjunct);
  MV_APPEND(ctx, conditions->items, conditions->count, condition);
  note_link(scope, conjunct, links);
  if (conjunct->kind != MV_EXPR_OR) return;
  /* (a = b AND p) OR (a = b AND q) implies a = b. */
  MvExprs shared = mv_expr_conjuncts(ctx, conjunct->operands.items[1]);
  for (int i = 0; i < shared.count; i++)
    if (mv_expr_is_binary(shared.items[i], "=") && !mv_needs_probes(scope, shared.items[i]) &&
        is_in_every_branch(scope, conjunct, shared.items[i]))
      mv_lower_conjunct(scope, shared.items[i], conditions, links);
}

/* The most that the first operand can be, as in `place <= 3`; -1 if the condition is of another
 * form. */
static int64_t ceiling_of(const MvTokens *tokens, const MvExpr *condition) {
  bool is_list = condition->kind == MV_EXPR_IN && !condition->select && !condition->table;
  bool is_bounded = is_list || condition->kind == MV_EXPR_BETWEEN ||
                    mv_expr_is_binary(condition, "=") || mv_expr_is_binary(condition, "<=") ||
                    mv_expr_is_binary(condition, "<");
  int64_t most = -1;
  for (int i = 1; is_bounded && !condition->negated && i < condition->operands.count; i++) {
    int64_t bound = mv_literal_count(tokens, condition->operands.items[i]);
    if (bound < 0) return -1;
    if (bound > most) most = bound;
  }
  return most;
}

static void note_ceiling(MvBlockScope *scope, const MvExpr *condition) {
  int64_t most = ceiling_of(scope->block->relation->tokens, condition);
  const MvExpr *name = most > 0 ? condition->operands.items[0] : NULL;
  if (!name || name->kind != MV_EXPR_COLUMN || mv_needs_probes(scope, name)) return;
  MvScalar value = mv_bare_value(mv_lower_expr(scope, name));
  MvNode *node = scope->stage.node;
  if (mv_plain_column(value) >= 0 && mv_ok(scope->stage.ctx))
    MV_APPEND(scope->stage.ctx, node->ceilings, node->ceiling_count,
              (MvCeiling){value.pieces[0].input, mv_plain_column(value), most});
}

/* Those without probes come first, so that the probes see fewer rows. */
void mv_lower_conditions(MvBlockScope *scope, MvExprs conjuncts) {
  for (int with_probes = 0; with_probes <= 1; with_probes++) {
    for (int i = 0; i < conjuncts.count; i++) {
      if (mv_needs_probes(scope, conjuncts.items[i]) != with_probes) continue;
      mv_ready_for(scope, conjuncts.items[i]);
      if (!mv_ok(scope->stage.ctx)) return;
      MvNode *node = scope->stage.node;
      mv_lower_conjunct(scope, conjuncts.items[i], &node->conditions, &node->equalities);
      note_ceiling(scope, conjuncts.items[i]);
    }
  }
}
