/* Subqueries in expressions. Each stays a subquery in its node's text, but reads a probe:
 *
 *   uncorrelated                   the probe is all of it
 *   correlated aggregate, by =     the probe is the aggregate, grouped by its side of the
 * equalities correlated, otherwise          the probe is its FROM clause, with the conditions that
 * are its own
 *
 * In the last form the text can still pick or add up rows, and the node then needs state. */
#include "bind/term.h"
#include "lower/access.h"
#include "lower/inspect.h"
#include "lower/lowering.h"
#include "syntax/expr.h"

MvScalar mv_add_probe(MvStage *stage, MvStage *inner) {
  MvStage probing = {.ctx = stage->ctx, .node = stage->node, .is_fixed = true};
  int position = mv_absorb_stage(&probing, inner, (MvInput){.is_probe = true});
  *inner = probing;
  return mv_column_scalar(stage->ctx, position, MV_INPUT_ITSELF, mv_computed_type());
}

void mv_link_probe(MvStage *stage, MvScalar probe, const MvLinks *links) {
  if (!mv_ok(stage->ctx)) return;
  int position = probe.pieces[0].input;
  MvLinks *own = &stage->node->inputs[position].links;
  for (int i = 0; i < links->count; i++) {
    MvLink link = mv_link_towards(links->items[i], position);
    if (link.far.count > 0) MV_APPEND(stage->ctx, own->items, own->count, link);
  }
}

/* A subquery has the affinity of its column, and a computed value must not gain one. */
static MvScalar as_selected(MvCtx *ctx, MvScalar value) {
  return value.type.is_computed ? MV_COMPOSE(ctx, "+$", value) : value;
}

static MvScalar select_values(MvStage *probing, int count, MvScalar probe) {
  MvCtx *ctx = probing->ctx;
  MvScalars columns = {0};
  for (int i = 0; i < count; i++)
    MV_APPEND(ctx, columns.items, columns.count, as_selected(ctx, mv_stage_scalar(probing, i)));
  MvScalar select =
      MV_COMPOSE(ctx, "(SELECT $ FROM $)", mv_scalars_join(ctx, &columns, ", ", ""), probe);
  select.type = mv_stage_scalar(probing, 0).type;
  select.type.claim = MV_CLAIMS_NONE;
  if (select.type.collation) select.type.collation = "BINARY";
  return select;
}

MvScalar mv_lower_clock(MvBlockScope *scope, const MvExpr *expr) {
  MvCtx *ctx = scope->stage.ctx;
  MvStage clock = mv_open_stage(ctx, mv_clock_node(scope->lowering, scope->block, expr));
  mv_add_value(&clock, (MvStageValue){mv_column_scalar(ctx, 0, 0, mv_type_in_scope(scope, expr))});
  MvScalar probe = mv_add_probe(&scope->stage, &clock);
  return select_values(&clock, 1, probe);
}

/* Whether there are any rows. The probe has one row or none, so it seldom changes. */
static MvScalar any_row(MvStage *stage, MvStage rows) {
  rows.written_order = 0;
  MvNode *any = mv_lower_distinct(&rows, &(MvColumnList){0});
  if (any) any->has_any_spelling = true;
  return MV_COMPOSE(stage->ctx, "EXISTS (SELECT 1 FROM $)", mv_add_probe(stage, &rows));
}

/* Whether values that the link tells apart stay apart when the far side is grouped. Under the same
 * collation the reverse holds too, so that a near value meets at most one group. */
static bool survives_grouping(MvLink link, bool must_meet_one) {
  const char *own = link.far.type.collation;
  bool is_finer = !must_meet_one && mv_same_name(own, "BINARY");
  if (!link.comparison.collation || !(is_finer || mv_same_name(own, link.comparison.collation)))
    return false;
  return mv_is_unconverted(link.far.type, link.comparison.affinity) ||
         (!must_meet_one && link.comparison.affinity == MV_AFFINITY_NUMERIC);
}

/* Without an index, rows are counted by key, which gives a state table that has one. */
static void index_by_counting(MvStage *rows, const MvColumnList *values, const MvLinks *links) {
  MvCtx *ctx = rows->ctx;
  const MvNode *node = mv_close_stage(rows);
  MvLinks closed = {0};
  for (int i = 0; i < links->count && node; i++) {
    MvLink link = links->items[i];
    if (!survives_grouping(link, false)) return;
    link.far = mv_stage_scalar(rows, values->items[i]);
    MV_APPEND(ctx, closed.items, closed.count, link);
  }
  if (!node || mv_lookup_cost(ctx, node, &closed) != MV_BY_SCAN) return;
  rows->written_order = 0;
  MvNode *counts = mv_lower_distinct(rows, values);
  if (counts) counts->has_any_spelling = true;
}

static bool is_filter(const MvBlock *block, const MvExpr *expr) {
  while (expr->parent && expr->parent->kind == MV_EXPR_AND) expr = expr->parent;
  return expr == block->core->where || expr == block->core->having;
}

static MvScalars lower_tested(MvBlockScope *scope, const MvExpr *in) {
  const MvExpr *left = in->operands.items[0];
  MvScalars tested = {0};
  for (int i = 0; i < (left->kind == MV_EXPR_ROW ? left->operands.count : 1); i++) {
    MvScalar field =
        mv_lower_expr(scope, left->kind == MV_EXPR_ROW ? left->operands.items[i] : left);
    MV_APPEND(scope->stage.ctx, tested.items, tested.count, field);
  }
  return tested;
}

/* x IN (SELECT y ...) is true if some y equals x. Otherwise it is false if there is no y at all,
 * NULL if x or some y is NULL, and false if none is. */
static MvScalar lower_membership(MvBlockScope *scope, const MvExpr *in, MvStage rows, int width) {
  MvStage *stage = &scope->stage;
  MvCtx *ctx = stage->ctx;
  MvScalars tested = lower_tested(scope, in);
  bool null_is_false = !in->negated && is_filter(scope->block, in);
  if (tested.count == 0 || tested.count != width || (width > 1 && !null_is_false)) {
    mv_unsupported(ctx, "it tests a row value with NOT IN, or with IN outside a plain condition");
    return (MvScalar){0};
  }
  MvStage matches = mv_copy_stage(&rows);
  MvLinks links = {0};
  for (int i = 0; i < width && mv_ok(ctx); i++)
    MV_APPEND(ctx, links.items, links.count,
              mv_link(tested.items[i], mv_stage_scalar(&rows, i), false));
  MvColumnList values = mv_first_columns(ctx, width);
  index_by_counting(&matches, &values, &links);
  MvScalar probe = mv_add_probe(stage, &matches);
  MvScalars equalities = {0};
  MvLinks followed = {0};
  for (int i = 0; i < links.count && mv_ok(ctx); i++) {
    MvLink link = links.items[i];
    link.far = mv_stage_scalar(&matches, i);
    const char *collation = mv_comparison_collation(link.near.type, link.far.type);
    if (collation && scope->lowering->has_collations)
      link.near = mv_collated(ctx, link.near, collation);
    MV_APPEND(ctx, equalities.items, equalities.count, mv_equality(ctx, link, &followed));
  }
  mv_link_probe(stage, probe, &followed);
  MvScalar found = MV_COMPOSE(ctx, "EXISTS (SELECT 1 FROM $ WHERE $)", probe,
                              mv_scalars_join(ctx, &equalities, " AND ", "1"));
  if (null_is_false || !mv_ok(ctx)) return found;
  MvStage nulls = mv_copy_stage(&rows);
  mv_add_condition(&nulls, MV_COMPOSE(ctx, "($ IS NULL)", mv_stage_scalar(&rows, 0)));
  MvScalar has_null = any_row(stage, nulls);
  MvScalar has_any = any_row(stage, rows);
  MvScalar result =
      MV_COMPOSE(ctx, "CASE WHEN $ THEN 1 WHEN $ OR $ IS NULL AND $ THEN NULL ELSE 0 END", found,
                 has_null, tested.items[0], has_any);
  return in->negated ? MV_COMPOSE(ctx, "(NOT $)", result) : result;
}

static MvScalar lower_uncorrelated(MvBlockScope *scope, const MvExpr *expr,
                                   const MvRelation *relation) {
  MvStage rows = mv_lower_relation(scope->lowering, relation);
  int width = relation->columns.count;
  if (expr->kind == MV_EXPR_EXISTS) return any_row(&scope->stage, rows);
  if (expr->kind == MV_EXPR_IN) return lower_membership(scope, expr, rows, width);
  if (width > 1) mv_unsupported(rows.ctx, "it compares a subquery of several columns");
  if (!rows.is_single) mv_lower_limit(&rows, 1, 0);
  MvScalar probe = mv_add_probe(&scope->stage, &rows);
  return select_values(&rows, 1, probe);
}

/* A correlated subquery on its way to becoming a probe. */
typedef struct Correlated {
  MvBlockScope *outer;
  MvBlockScope inner;
  MvExprs conjuncts; /* those of WHERE that name outer columns */
  MvScalar probe;
  MvScalar where;
} Correlated;

static bool has_only_outer_columns(const MvBlock *block, const MvExpr *expr) {
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at))
    if (at->select || at->table || (at->kind == MV_EXPR_COLUMN && mv_may_be_own(block, at)))
      return false;
  return true;
}

/* The operand of an equality that has the subquery's own columns, if the other has only outer ones.
 */
static const MvExpr *own_operand(const MvBlockScope *inner, const MvExpr *conjunct) {
  if (!mv_expr_is_binary(conjunct, "=") && !mv_expr_is_binary(conjunct, "IS")) return NULL;
  for (int i = 0; i < 2; i++) {
    const MvExpr *own = conjunct->operands.items[i];
    const MvExpr *other = conjunct->operands.items[!i];
    if (own->kind != MV_EXPR_ROW && !mv_reaches_outside(inner->block, own) &&
        !mv_is_constant(inner->block, own) && has_only_outer_columns(inner->block, other) &&
        !mv_needs_probes(inner, conjunct))
      return own;
  }
  return NULL;
}

/* If all the correlation is by equalities, gives how each compares, with only the types of its
 * sides, and the subquery's own operands. */
static bool read_equalities(Correlated *query, MvLinks *links, MvExprs *operands) {
  MvCtx *ctx = query->inner.stage.ctx;
  MvBlockScope both = query->inner;
  both.outer = query->outer;
  for (int i = 0; i < query->conjuncts.count; i++) {
    const MvExpr *conjunct = query->conjuncts.items[i];
    const MvExpr *own = own_operand(&query->inner, conjunct);
    if (!own) return false;
    MvScalar sides[2] = {{.type = mv_type_in_scope(&both, conjunct->operands.items[0])},
                         {.type = mv_type_in_scope(&both, conjunct->operands.items[1])}};
    MvLink link = mv_link(sides[0], sides[1], mv_expr_is_binary(conjunct, "IS"));
    link.far = sides[own->position];
    MV_APPEND(ctx, links->items, links->count, link);
    MV_APPEND(ctx, operands->items, operands->count, (MvExpr *)own);
  }
  return links->count > 0 && mv_ok(ctx);
}

static MvColumnList lower_values(MvBlockScope *scope, const MvExprs *exprs) {
  MvColumnList values = {0};
  for (int i = 0; i < exprs->count; i++)
    MV_APPEND(scope->stage.ctx, values.items, values.count, mv_lower_value(scope, exprs->items[i]));
  return values;
}

static void attach_probe(Correlated *query) {
  MvStage *stage = &query->outer->stage;
  query->probe = mv_add_probe(stage, &query->inner.stage);
  query->inner.outer = query->outer;
  MvScalars conditions = {0};
  MvLinks links = {0};
  for (int i = 0; i < query->conjuncts.count; i++)
    mv_lower_conjunct(&query->inner, query->conjuncts.items[i], &conditions, &links);
  mv_link_probe(stage, query->probe, &links);
  query->where = mv_scalars_join(stage->ctx, &conditions, " AND ", "1");
}

static bool can_group_by_equalities(Correlated *query, const MvLinks *links) {
  const MvBlock *block = query->inner.block;
  if (!block->aggregates || block->groups.count > 0 || block->core->having || block->has_windows ||
      block->relation->select->limit || block->outputs.count != 1 ||
      !mv_has_plain_aggregates(&query->inner))
    return false;
  for (int i = 0; i < links->count; i++)
    if (!survives_grouping(links->items[i], true)) return false;
  for (int i = 0; i < block->core->calls.count; i++) {
    const MvExpr *call = block->core->calls.items[i];
    if (mv_expr_is_aggregate(call, &block->relation->tree->aggregates) &&
        mv_reaches_outside(block, call))
      return false;
  }
  return true;
}

/* (SELECT count(*) FROM t WHERE t.k = x) becomes
 * (SELECT ifnull(<n>, 0) FROM (SELECT 1) LEFT JOIN <t grouped by k> ON <k> = x) */
static MvScalar lower_by_grouping(Correlated *query, const MvExprs *operands) {
  MvStage *stage = &query->inner.stage;
  MvCtx *ctx = stage->ctx;
  MvColumnList keys = lower_values(&query->inner, operands);
  int first_result = stage->count;
  mv_lower_grouping(&query->inner, keys, false);
  attach_probe(query);
  for (int i = first_result; i < stage->count && mv_ok(ctx); i++) {
    MvStageValue *value = &stage->values[i];
    if (value->expr && mv_same_name(value->expr->name, "count"))
      value->scalar = MV_COMPOSE(ctx, "ifnull($, 0)", value->scalar);
    if (value->expr && mv_same_name(value->expr->name, "total"))
      value->scalar = MV_COMPOSE(ctx, "ifnull($, 0.0)", value->scalar);
  }
  return MV_COMPOSE(ctx, "(SELECT $ FROM (SELECT 1) LEFT JOIN $ ON $)",
                    as_selected(ctx, mv_lower_output(&query->inner, 0)), query->probe,
                    query->where);
}

/* A position stays one. */
static void add_term(MvBlockScope *scope, MvScalar *text, const char *lead, const MvExpr *term,
                     int output) {
  MvCtx *ctx = scope->stage.ctx;
  mv_add_text(ctx, text, lead);
  if (output >= 0) mv_add_text(ctx, text, mv_format(ctx, "%d", output + 1));
  if (output >= 0 && term->kind == MV_EXPR_COLLATE)
    mv_add_text(ctx, text, mv_format(ctx, " COLLATE \"%w\"", term->name));
  if (output < 0) mv_add_scalar(ctx, text, mv_lower_expr(scope, term));
}

static MvScalar clauses_after_where(MvBlockScope *scope) {
  MvCtx *ctx = scope->stage.ctx;
  const MvCore *core = scope->block->core;
  const MvSelect *select = core->select;
  MvScalar text = {0};
  for (int i = 0; i < core->group.count; i++)
    add_term(scope, &text, i > 0 ? ", " : " GROUP BY ", core->group.items[i], -1);
  if (core->having) add_term(scope, &text, " HAVING ", core->having, -1);
  for (int i = 0; i < select->order_count; i++) {
    const MvOrderTerm *term = &select->order[i];
    add_term(scope, &text, i > 0 ? ", " : " ORDER BY ", term->expr,
             mv_ordered_output(scope->block, term->expr));
    mv_add_text(ctx, &text, mv_direction_sql(mv_directed((MvSortKey){0}, term)));
  }
  if (select->limit) add_term(scope, &text, " LIMIT ", select->limit, -1);
  if (select->offset) add_term(scope, &text, " OFFSET ", select->offset, -1);
  return text;
}

static MvScalar select_in_place(Correlated *query) {
  MvBlockScope *inner = &query->inner;
  MvCtx *ctx = inner->stage.ctx;
  MvScalars outputs = {0};
  for (int i = 0; i < inner->block->outputs.count; i++) {
    MvScalar output = mv_lower_output(inner, i);
    MV_APPEND(ctx, outputs.items, outputs.count,
              mv_plain_column(output) < 0 ? output : as_selected(ctx, output));
  }
  return MV_COMPOSE(ctx,
                    inner->block->core->distinct ? "(SELECT DISTINCT $ FROM $ WHERE $$)"
                                                 : "(SELECT $ FROM $ WHERE $$)",
                    mv_scalars_join(ctx, &outputs, ", ", "1"), query->probe, query->where,
                    clauses_after_where(inner));
}

static bool finds_one_row_at_most(const Correlated *query) {
  MvCtx *ctx = query->inner.stage.ctx;
  if (!mv_ok(ctx)) return false;
  const MvInput *probe = &query->outer->stage.node->inputs[query->probe.pieces[0].input];
  return mv_lookup_cost(ctx, probe->node, &probe->links) == MV_BY_UNIQUE_INDEX;
}

static Correlated open_correlated(MvBlockScope *scope, const MvRelation *relation) {
  MvCtx *ctx = scope->stage.ctx;
  const MvBlock *block = &relation->blocks[0];
  if (relation->block_count > 1 || relation->recursion || block->outputs.count == 0)
    mv_unsupported(ctx, "it has a correlated subquery of several SELECTs");
  Correlated query = {.outer = scope, .inner = {.lowering = scope->lowering, .block = block}};
  MvExprs all = mv_expr_conjuncts(ctx, block->core->where);
  MvExprs own = {0};
  for (int i = 0; i < all.count; i++) {
    MvExprs *list = mv_reaches_outside(block, all.items[i]) ? &query.conjuncts : &own;
    MV_APPEND(ctx, list->items, list->count, all.items[i]);
  }
  mv_lower_from(&query.inner, own);
  if (query.inner.stage.written_order > 0)
    mv_unsupported(ctx, "a correlated subquery reads a sorted one");
  return query;
}

static MvScalar lower_correlated(MvBlockScope *scope, const MvExpr *expr,
                                 const MvRelation *relation) {
  MvCtx *ctx = scope->stage.ctx;
  Correlated query = open_correlated(scope, relation);
  const MvBlock *block = query.inner.block;
  const MvSelect *select = relation->select;
  MvLinks links = {0};
  MvExprs operands = {0};
  bool by_equalities = mv_ok(ctx) && read_equalities(&query, &links, &operands);
  if (by_equalities && expr->kind == MV_EXPR_SUBQUERY && can_group_by_equalities(&query, &links))
    return lower_by_grouping(&query, &operands);
  bool keeps_rows = !block->aggregates && !block->has_windows && !select->offset;
  if (expr->kind == MV_EXPR_EXISTS && keeps_rows &&
      (!select->limit || mv_literal_count(relation->tokens, select->limit) > 0)) {
    MvColumnList keys = by_equalities ? lower_values(&query.inner, &operands) : (MvColumnList){0};
    if (by_equalities) index_by_counting(&query.inner.stage, &keys, &links);
    attach_probe(&query);
    scope->stage.needs_state |= query.inner.stage.needs_state;
    return MV_COMPOSE(ctx, "EXISTS (SELECT 1 FROM $ WHERE $)", query.probe, query.where);
  }
  attach_probe(&query);
  MvScalar text = select_in_place(&query);
  bool sees_all_rows =
      expr->kind == MV_EXPR_IN && keeps_rows && !select->limit && !block->core->distinct;
  scope->stage.needs_state |=
      query.inner.stage.needs_state || !(sees_all_rows || finds_one_row_at_most(&query));
  if (expr->kind == MV_EXPR_EXISTS) return MV_COMPOSE(ctx, "EXISTS $", text);
  if (expr->kind == MV_EXPR_SUBQUERY) return text;
  MvScalar tested = mv_lower_expr(scope, expr->operands.items[0]);
  MvType column = relation->columns.items[0].type;
  if (!column.collation || (scope->lowering->has_collations && column.claim != MV_CLAIMS_AS_COLUMN))
    mv_unsupported(ctx, "it compares with a subquery of uncertain type");
  return MV_COMPOSE(ctx, expr->negated ? "($ NOT IN $)" : "($ IN $)",
                    mv_comparable(ctx, tested, column, false), text);
}

MvScalar mv_lower_subquery(MvBlockScope *scope, const MvExpr *expr) {
  MvCtx *ctx = scope->stage.ctx;
  const MvPart *part = mv_subquery_part(scope->block, expr);
  if (!part || !part->relation ||
      (part->relation->columns.count == 0 && expr->kind != MV_EXPR_EXISTS)) {
    mv_unsupported(ctx, "it has IN with a table's name, or a subquery whose columns are not known");
    return (MvScalar){0};
  }
  const MvExpr *list = expr->parent;
  if (list && list->kind == MV_EXPR_IN && list->operands.count == 2 && expr->position == 1)
    mv_unsupported(ctx, "it has IN ((SELECT ...)), which versions of SQLite read differently");
  if (!mv_is_correlated(part->relation)) return lower_uncorrelated(scope, expr, part->relation);
  MvScalar scalar = lower_correlated(scope, expr, part->relation);
  scalar.type = mv_type_in_scope(scope, expr);
  if (expr->kind != MV_EXPR_SUBQUERY) scalar.type = mv_computed_type();
  return scalar;
}
