/* Whole nodes: the parts of a query that SQLite runs as they were written. Beside the part's
 * columns each has the row's position, for whatever depends on the order of its rows. */
#include "lower/inspect.h"
#include "lower/lowering.h"
#include "schema/columns.h"
#include "trust/volatility.h"

static MvNode *whole_node(MvCtx *ctx, const char *sql, const char *why) {
  MvNode *node = mv_new_node(ctx, MV_NODE_WHOLE);
  if (!node) return NULL;
  node->sql = sql;
  node->why = why;
  return node;
}

MvNode *mv_clock_node(MvLowering *lowering, const MvBlock *block, const MvExpr *expr) {
  MvCtx *ctx = lowering->ctx;
  const MvTokens *tokens = block->relation->tokens;
  const char *sql =
      mv_format(ctx, "SELECT %s", mv_tokens_text(ctx, tokens, expr->first, expr->end));
  for (int i = 0; i < lowering->clock_count; i++)
    if (mv_same_text(lowering->clocks[i]->sql, sql)) return lowering->clocks[i];
  MvNode *node = whole_node(ctx, sql, "it reads the clock");
  if (!node) return NULL;
  node->is_clock = node->is_volatile = true;
  mv_add_column(ctx, node, (MvNodeColumn){.type = mv_expr_type(ctx, tokens, expr, NULL, NULL)});
  mv_add_column(ctx, node, (MvNodeColumn){.type = mv_computed_type()});
  if (mv_ok(ctx)) MV_APPEND(ctx, lowering->clocks, lowering->clock_count, node);
  return mv_ok(ctx) ? node : NULL;
}

/* A compound that is not recursive can be merged into the query that reads it, and its columns then
 * have other types than when it runs on its own. */
static bool has_mergeable_compound(const MvRelation *relation) {
  if (relation->recursion) return false;
  bool has = relation->block_count > 1;
  for (int i = 0; i < relation->parts.count && !has; i++)
    has = relation->parts.items[i]->relation &&
          has_mergeable_compound(relation->parts.items[i]->relation);
  return has;
}

/* SQLite knows each column's affinity and collation, and `relation`, which may be NULL, the rest.
 */
static MvStage stage_over_whole(MvCtx *ctx, MvNode *node, const MvRelation *relation) {
  MvCtx trial = mv_child(ctx);
  MvShape shape = node ? mv_query_shape(&trial, node->sql) : (MvShape){0};
  MvStage stage = mv_open_stage(ctx, node);
  for (int i = 0; i < shape.count; i++) {
    MvType type =
        mv_column_type(shape.columns[i].affinity, mv_copy(ctx, shape.columns[i].collation));
    if (relation && i < relation->columns.count) {
      MvType written = relation->columns.items[i].type;
      type.is_computed =
          type.affinity == MV_AFFINITY_NONE && (written.is_computed || !written.claim);
      type.never_number |= written.never_number;
      type.claim = written.claim;
      if (!written.collation && has_mergeable_compound(relation)) type.collation = NULL;
    }
    mv_add_value(&stage,
                 (MvStageValue){mv_column_scalar(
                     ctx, 0, mv_add_column(ctx, node, (MvNodeColumn){.type = type}), type)});
  }
  if (!mv_tried(ctx, &trial)) mv_unsupported(ctx, "a part of it cannot run on its own");
  MvType type = mv_computed_type();
  int position = mv_add_column(ctx, node, (MvNodeColumn){.type = type});
  int value = mv_add_value(&stage, (MvStageValue){mv_column_scalar(ctx, 0, position, type)});
  MV_APPEND(ctx, stage.order.items, stage.order.count, mv_sort_key(&stage, value));
  return stage;
}

MvStage mv_whole_virtual_table(MvBlockScope *scope, const MvPart *part) {
  MvCtx *ctx = scope->lowering->ctx;
  const MvTableRef *name = part->name;
  MvStrings arguments = {0};
  for (int i = 0; i < name->arguments.count; i++) {
    const MvExpr *argument = name->arguments.items[i];
    if (!mv_is_constant(scope->block, argument))
      mv_unsupported(ctx, "it hands a column to the virtual table '%s'", name->name);
    MV_APPEND(ctx, arguments.items, arguments.count,
              mv_tokens_text(ctx, scope->block->relation->tokens, argument->first, argument->end));
  }
  const char *sql = mv_format(
      ctx, arguments.count ? "SELECT * FROM main.\"%w\"(%s)" : "SELECT * FROM main.\"%w\"",
      name->name, mv_strings_join(ctx, &arguments, "%s", ", "));
  MvNode *node = whole_node(
      ctx, sql, mv_format(ctx, "the virtual table '%s' cannot have triggers", name->name));
  if (node) node->is_volatile = true;
  return stage_over_whole(ctx, node, NULL);
}

typedef struct ClockWatch {
  MvLowering *lowering;
  MvNode *node;
} ClockWatch;

/* The part is run again only when an expression of the clock in it has another value. */
static bool watch_clock(void *data, const MvBlock *block, const MvExpr *expr) {
  const ClockWatch *watch = data;
  MvCtx *ctx = watch->lowering->ctx;
  if (!mv_is_clock_expr(block, expr)) {
    watch->node->is_volatile |= mv_reads_clock(block, expr);
    return true;
  }
  MvNode *clock = mv_clock_node(watch->lowering, block, expr);
  if (watch->node->input_count < MV_MOST_INPUTS)
    mv_add_input(ctx, watch->node, (MvInput){.node = clock});
  else
    watch->node->is_volatile = true;
  return false;
}

static const MvPart *find_virtual_table(const MvRelation *relation) {
  const MvPart *found = NULL;
  for (int i = 0; i < relation->parts.count && !found; i++) {
    const MvPart *part = relation->parts.items[i];
    if (part->is_virtual) return part;
    if (part->relation) found = find_virtual_table(part->relation);
  }
  return found;
}

MvStage mv_whole_relation(MvLowering *lowering, const MvRelation *relation, const char *why) {
  MvCtx *ctx = lowering->ctx;
  const MvPart *virtual = find_virtual_table(relation);
  const char *unsteady = mv_volatile_part(ctx, relation->sql);
  if (unsteady) why = mv_format(ctx, "it uses %s, so its result can change by itself", unsteady);
  if (virtual)
    why = mv_format(ctx, "the virtual table '%s' cannot have triggers", virtual->name->name);
  MvNode *node = whole_node(ctx, relation->sql, why);
  if (node) {
    node->tables = relation->tables;
    node->is_volatile = virtual || unsteady;
    mv_visit_relation(relation, watch_clock, &(ClockWatch){lowering, node});
  }
  MvStage stage = stage_over_whole(ctx, node, relation);
  stage.written_order = relation->recursion || mv_is_ordered(relation->select);
  return stage;
}
