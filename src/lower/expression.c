/* An expression keeps its text, but for the names in it and for what other nodes compute:
 *
 *   sum(amount) > 2 * (SELECT avg(amount) FROM orders)
 *   (<0.c5> > 2 * (SELECT +<1.c3> FROM <1>))
 *
 * A value that reaches it through a column must still compare as it did in the query. */
#include "aggregate/exact_functions.h"
#include "bind/subtype.h"
#include "bind/term.h"
#include "lower/inspect.h"
#include "lower/lowering.h"
#include "syntax/expr.h"

int mv_find_value(const MvStage *stage, const MvPart *part, int column, bool is_bare) {
  for (int i = stage->count - 1; i >= 0; i--) {
    const MvStageValue *value = &stage->values[i];
    if (value->part == part && value->column == column && (is_bare || !value->is_merged)) return i;
  }
  return -1;
}

static int find_computed(const MvBlockScope *scope, const MvExpr *expr) {
  for (int i = scope->stage.count - 1; i >= 0 && expr->kind != MV_EXPR_LITERAL; i--) {
    const MvExpr *computed = scope->stage.values[i].expr;
    if (computed && mv_same_expr(scope->block, computed, expr)) return i;
  }
  return -1;
}

/* What a name means: a value, or an aliased expression, in the scope that has it; or neither. */
typedef struct Meaning {
  MvBlockScope *scope;
  const MvStageValue *value;
  const MvExpr *aliased;
} Meaning;

/* In ORDER BY an alias can hide a name that a virtual table might have. */
static Meaning find_meaning(MvBlockScope *scope, const MvExpr *name) {
  MvCtx *ctx = scope->stage.ctx;
  for (const MvBlock *block = scope->block; block; block = block->outer) {
    int column = -1;
    const MvPart *part = mv_resolve_column(block, name, &column);
    int value = part && scope ? mv_find_value(&scope->stage, part, column, !name->qualifier) : -1;
    if (value >= 0) return (Meaning){scope, .value = &scope->stage.values[value]};
    const MvExpr *aliased = part || !scope ? NULL : mv_aliased_expr(block, name);
    /* In the select list, an alias is not yet visible. */
    bool in_list =
        name->first >= block->core->column_list.first && name->first < block->core->column_list.end;
    if (aliased && !in_list) return (Meaning){scope, .aliased = aliased};
    if (!aliased && (part || mv_may_be_own(block, name)))
      mv_unsupported(ctx, "it uses the name %s in a way that cannot be followed", name->name);
    if (scope) scope = scope->outer;
  }
  return (Meaning){0};
}

static MvType subquery_type(MvBlockScope *scope, const MvExpr *expr) {
  const MvPart *part = mv_subquery_part(scope->block, expr);
  if (!part || part->relation->columns.count == 0) return (MvType){0};
  MvType type = part->relation->columns.items[0].type;
  if (type.collation) type.collation = "BINARY";
  type.claim = MV_CLAIMS_NONE;
  return type;
}

static MvType leaf_type_in_scope(void *data, const MvExpr *leaf) {
  if (leaf->kind == MV_EXPR_SUBQUERY) return subquery_type(data, leaf);
  Meaning meaning = find_meaning(data, leaf);
  if (meaning.value) return meaning.value->scalar.type;
  return meaning.aliased ? mv_type_in_scope(meaning.scope, meaning.aliased) : mv_computed_type();
}

MvType mv_type_in_scope(MvBlockScope *scope, const MvExpr *expr) {
  return mv_expr_type(scope->stage.ctx, scope->block->relation->tokens, expr, leaf_type_in_scope,
                      scope);
}

static bool is_surely_number(const MvBlockScope *scope, const MvExpr *expr) {
  static const char *const arithmetic[] = {"+", "-", "*", "/", "%"};
  if (expr->kind == MV_EXPR_LITERAL)
    return !strchr("'xX", *scope->block->relation->tokens->items[expr->first].text);
  if (expr->kind == MV_EXPR_UNARY) return *expr->name == '-';
  return expr->kind == MV_EXPR_BINARY && MV_IS_ONE_OF(expr->name, arithmetic);
}

/* Makes the scalar, which stands for `expr`, fit each operand that it is compared with. */
static MvScalar fit_to_comparison(MvBlockScope *scope, const MvExpr *expr, MvScalar scalar) {
  MvCtx *ctx = scope->stage.ctx;
  if (!scalar.type.is_ambiguous && (!scalar.type.is_computed || scalar.type.never_number))
    return scalar;
  while (expr->parent && expr->parent->kind == MV_EXPR_COLLATE) expr = expr->parent;
  const MvExpr *user = expr->parent;
  if (!user) return scalar;
  if (user->kind == MV_EXPR_ROW)
    return mv_comparable(ctx, scalar, mv_column_type(MV_AFFINITY_TEXT, "BINARY"), false);
  bool compares = mv_is_comparison(user) || user->kind == MV_EXPR_BETWEEN ||
                  (user->kind == MV_EXPR_IN && !user->select && !user->table) || user->has_base;
  for (int i = 0; compares && i < user->operands.count; i++) {
    bool is_result = user->has_base && ((i > 0 && i % 2 == 0) || i == user->operands.count - 1);
    const MvExpr *other = user->operands.items[i];
    if (other == expr && is_result) break;
    if (other == expr || is_result || (i > 0 && expr->position > 0)) continue;
    scalar =
        mv_comparable(ctx, scalar, mv_type_in_scope(scope, other), is_surely_number(scope, other));
  }
  return scalar;
}

/* A column always brings a collation to a comparison, and never as strongly as COLLATE does. */
static MvScalar restore_collation(MvCtx *ctx, MvScalar column) {
  if (column.type.claim == MV_CLAIMS_BY_COLLATE)
    return mv_collated(ctx, column, column.type.collation);
  if (column.type.claim == MV_CLAIMS_AS_COLUMN) return column;
  MvScalar hidden = mv_retyped(ctx, "ifnull(", column, ", NULL)");
  if (column.type.affinity == MV_AFFINITY_NONE) return hidden;
  return mv_retyped(ctx, "CAST(", hidden,
                    mv_format(ctx, " AS %s)", mv_affinity_type(column.type.affinity)));
}

static bool always_gives_json(const MvBlock *block, const MvExpr *expr) {
  static const char *const makers[] = {"json", "json_array", "json_object", "json_group_array",
                                       "json_group_object"};
  const MvPart *part = expr->kind == MV_EXPR_SUBQUERY ? mv_subquery_part(block, expr) : NULL;
  const MvRelation *inner = part ? part->relation : NULL;
  if (inner && inner->block_count == 1 && inner->select->order_count == 0 &&
      inner->blocks[0].outputs.count > 0)
    expr = inner->blocks[0].outputs.items[0].expr;
  return expr && expr->kind == MV_EXPR_CALL && !expr->call->over &&
         MV_IS_ONE_OF(expr->name, makers);
}

static MvScalar restore_json_mark(MvBlockScope *scope, const MvExpr *expr, MvScalar stored) {
  MvCtx *ctx = scope->stage.ctx;
  bool is_shown = !expr->parent && !scope->outer;
  if (!scope->lowering->has_json || is_shown || !mv_needs_json_mark(ctx, scope->block, expr))
    return stored;
  if (!always_gives_json(scope->block, expr))
    mv_unsupported(ctx, "it hands on a value that may be JSON; wrap it in json() or quote it");
  return MV_COMPOSE(ctx, "json($)", stored);
}

static MvScalar refer_to_value(MvBlockScope *scope, const MvExpr *expr, const MvStageValue *value) {
  MvCtx *ctx = scope->stage.ctx;
  MvScalar scalar = value->scalar;
  if (expr->parent && !scalar.type.collation)
    mv_unsupported(ctx, "it computes on a value whose type SQLite chooses by its plan");
  if (mv_plain_column(scalar) < 0 || !mv_ok(ctx)) return scalar;
  if (value->is_cut) scalar = restore_json_mark(scope, expr, scalar);
  if (expr->parent && scope->lowering->has_collations) scalar = restore_collation(ctx, scalar);
  return scalar;
}

static MvScalar lower_name(MvBlockScope *scope, const MvExpr *name) {
  MvCtx *ctx = scope->stage.ctx;
  Meaning meaning = find_meaning(scope, name);
  if (meaning.value) return refer_to_value(scope, name, meaning.value);
  if (meaning.aliased) {
    int computed = find_computed(meaning.scope, meaning.aliased);
    if (scope->lowering->has_json && mv_needs_json_mark(ctx, meaning.scope->block, meaning.aliased))
      mv_unsupported(ctx, "it computes on the alias of a value that may be JSON");
    if (computed >= 0) return refer_to_value(scope, name, &meaning.scope->stage.values[computed]);
    MvScalar aliased = mv_lower_expr(meaning.scope, meaning.aliased);
    return refer_to_value(scope, name, &(MvStageValue){.scalar = aliased});
  }
  /* What names nothing is TRUE, FALSE or a string in double quotes. */
  MvScalar constant = {.type = mv_computed_type()};
  bool is_string = *scope->block->relation->tokens->items[name->first].text == '"';
  mv_add_text(ctx, &constant, mv_format(ctx, is_string ? "%Q" : "%s", name->name));
  return constant;
}

static MvScalar lower_probed(MvBlockScope *scope, const MvExpr *expr) {
  MvCtx *ctx = scope->stage.ctx;
  for (int i = 0; i < scope->probed_count; i++)
    if (scope->probed[i].expr == expr) return scope->probed[i].scalar;
  if (scope->stage.node->kind != MV_NODE_SUBQUERY && scope->stage.node->kind != MV_NODE_PARTITION)
    mv_unsupported(ctx, "an outer join's condition has a subquery or the time, and both sides");
  if (!mv_ok(ctx)) return (MvScalar){0};
  MvProbed probed = {.expr = expr, .input = scope->stage.node->input_count};
  bool is_query = expr->select || expr->table;
  probed.scalar = is_query ? mv_lower_subquery(scope, expr) : mv_lower_clock(scope, expr);
  if (expr->kind == MV_EXPR_SUBQUERY && (mv_inputs_of(probed.scalar) & mv_input_bit(0)) == 0)
    probed.scalar = restore_json_mark(scope, expr, probed.scalar);
  MV_APPEND(ctx, scope->probed, scope->probed_count, probed);
  return probed.scalar;
}

static void refuse_unsteady(const MvBlockScope *scope, const MvExpr *expr) {
  MvCtx *ctx = scope->stage.ctx;
  const MvTree *tree = scope->lowering->tree;
  if (expr->kind == MV_EXPR_LIKE && mv_same_name(expr->name, "MATCH"))
    mv_unsupported(ctx, "it uses MATCH");
  if (expr->kind != MV_EXPR_CALL && expr->kind != MV_EXPR_LIKE) return;
  if (mv_names_find(&scope->lowering->volatile_functions, expr->name) >= 0)
    mv_unsupported(ctx, "it calls %s(), which is not deterministic", expr->name);
  if (mv_reads_clock(scope->block, expr))
    mv_unsupported(ctx, "it hands %s() a word such as 'localtime'", expr->name);
  bool needs_rows = mv_expr_is_window_call(expr) || mv_expr_is_aggregate(expr, &tree->aggregates);
  if (needs_rows && (!scope->outer || (expr->call->over && expr->call->over->base)))
    mv_unsupported(ctx, "it calls %s() where that cannot be followed", expr->name);
}

/* What takes the place of the expression, with no pieces if its text stays. */
static MvScalar replacement(MvBlockScope *scope, const MvExpr *expr) {
  int computed = find_computed(scope, expr);
  if (computed >= 0) return refer_to_value(scope, expr, &scope->stage.values[computed]);
  if (expr->kind == MV_EXPR_COLUMN) return lower_name(scope, expr);
  if (expr->select || expr->table || mv_is_clock_expr(scope->block, expr))
    return lower_probed(scope, expr);
  refuse_unsteady(scope, expr);
  return (MvScalar){0};
}

static const char *exact_name(const MvBlockScope *scope, const MvExpr *expr) {
  bool is_builtin = expr->kind == MV_EXPR_CALL &&
                    mv_names_find(&scope->lowering->tree->overridden, expr->name) < 0;
  return is_builtin ? mv_exact_function(expr->name) : NULL;
}

MvScalar mv_lower_text(MvBlockScope *scope, const MvExpr *expr) {
  MvCtx *ctx = scope->stage.ctx;
  const MvTokens *tokens = scope->block->relation->tokens;
  if (expr->kind == MV_EXPR_COLLATE && expr->operands.items[0]->kind == MV_EXPR_COLUMN &&
      find_computed(scope, expr) < 0)
    return mv_collated(ctx, mv_lower_text(scope, expr->operands.items[0]), expr->name);
  MvScalar scalar = {0};
  int copied = expr->first;
  mv_add_text(ctx, &scalar, "(");
  for (const MvExpr *at = expr; at && mv_ok(ctx);) {
    MvScalar replaced = replacement(scope, at);
    if (replaced.count > 0) replaced = fit_to_comparison(scope, at, replaced);
    if (replaced.count > 0 && at == expr) return replaced;
    const char *renamed = replaced.count > 0 ? NULL : exact_name(scope, at);
    if (replaced.count > 0 || renamed) {
      mv_add_text(
          ctx, &scalar,
          mv_format(ctx, " %s %s", mv_tokens_text(ctx, tokens, copied, at->first), renamed));
      mv_add_scalar(ctx, &scalar, replaced);
      copied = renamed ? at->first + 1 : at->end;
    }
    at = replaced.count > 0 ? mv_expr_skip(expr, at) : mv_expr_next(expr, at);
  }
  mv_add_text(ctx, &scalar, mv_format(ctx, " %s)", mv_tokens_text(ctx, tokens, copied, expr->end)));
  scalar.type = mv_type_in_scope(scope, expr);
  return scalar;
}

MvScalar mv_lower_expr(MvBlockScope *scope, const MvExpr *expr) {
  if (!mv_ok(scope->stage.ctx)) return (MvScalar){.type = mv_computed_type()};
  /* A probe has one use. So an alias, which comes through here again, gets probes of its own. */
  MvProbed *around = scope->probed;
  int around_count = scope->probed_count;
  int first_probe = scope->stage.node->input_count;
  scope->probed = NULL;
  scope->probed_count = 0;
  MvScalar scalar = mv_lower_text(scope, expr);
  for (int i = 0; i < scope->probed_count && mv_ok(scope->stage.ctx); i++)
    if (scope->probed[i].expr->kind != MV_EXPR_IN)
      mv_note_thresholds(scope, expr, scope->probed[i], first_probe);
  scope->probed = around;
  scope->probed_count = around_count;
  return scalar;
}

bool mv_needs_probes(const MvBlockScope *scope, const MvExpr *expr) {
  const MvBlock *block = scope->block;
  for (const MvExpr *at = expr; at;) {
    bool is_computed = find_computed(scope, at) >= 0;
    if (!is_computed && (at->select || at->table || mv_reads_clock(block, at))) return true;
    const MvExpr *aliased = mv_aliased_expr(block, at);
    if (aliased && at->first >= block->core->column_list.end && mv_needs_probes(scope, aliased))
      return true;
    at = is_computed ? mv_expr_skip(expr, at) : mv_expr_next(expr, at);
  }
  return false;
}

void mv_ready_for(MvBlockScope *scope, const MvExpr *expr) {
  if (mv_needs_probes(scope, expr)) mv_allow_probes(&scope->stage);
}

int mv_lower_value(MvBlockScope *scope, const MvExpr *expr) {
  MvCtx *ctx = scope->stage.ctx;
  int computed = find_computed(scope, expr);
  if (computed >= 0) return computed;
  mv_ready_for(scope, expr);
  /* As the whole of a value, it is compared with nothing yet. */
  MvExpr alone = *expr;
  alone.parent = NULL;
  bool is_name = expr->kind == MV_EXPR_COLUMN;
  MvScalar scalar = is_name && mv_ok(ctx) ? lower_name(scope, &alone) : mv_lower_expr(scope, expr);
  bool is_column = is_name && !mv_aliased_expr(scope->block, expr);
  return mv_add_value(&scope->stage,
                      (MvStageValue){.scalar = scalar, .expr = is_column ? NULL : expr});
}

MvSortKey mv_directed(MvSortKey key, const MvOrderTerm *term) {
  key.descending = term->descending;
  key.nulls_first =
      term->nulls == MV_NULLS_DEFAULT ? !term->descending : term->nulls == MV_NULLS_FIRST;
  return key;
}

MvScalar mv_lower_call(MvBlockScope *scope, const MvExpr *call, const char *name) {
  MvCtx *ctx = scope->stage.ctx;
  const MvFunctionCall *parts = call->call;
  const MvTokens *tokens = scope->block->relation->tokens;
  for (int i = parts->modifiers.first; i < parts->modifiers.end; i++)
    if (mv_token_is(&tokens->items[i], "WITHIN")) mv_unsupported(ctx, "it uses WITHIN GROUP");
  if (!name) name = exact_name(scope, call);
  MvScalar scalar = {.type = mv_type_in_scope(scope, call)};
  mv_add_text(
      ctx, &scalar,
      mv_format(ctx, "\"%w\"(%s", name ? name : call->name, parts->distinct ? "DISTINCT " : ""));
  for (int i = 0; i < parts->argument_count; i++) {
    if (i > 0) mv_add_text(ctx, &scalar, ", ");
    mv_add_scalar(ctx, &scalar, mv_lower_expr(scope, call->operands.items[i]));
  }
  for (int i = 0; i < parts->order_count; i++) {
    mv_add_text(ctx, &scalar, i > 0 ? ", " : " ORDER BY ");
    mv_add_scalar(ctx, &scalar, mv_lower_expr(scope, parts->order[i].expr));
    mv_add_text(ctx, &scalar, mv_direction_sql(mv_directed((MvSortKey){0}, &parts->order[i])));
  }
  mv_add_text(ctx, &scalar, ")");
  if (parts->filter)
    mv_add_scalar(ctx, &scalar,
                  MV_COMPOSE(ctx, " FILTER (WHERE $)", mv_lower_expr(scope, parts->filter)));
  return scalar;
}
