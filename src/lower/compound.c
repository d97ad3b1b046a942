/* UNION ALL is a Union, and UNION is DISTINCT over that. INTERSECT and EXCEPT keep the distinct
 * rows of the left side that a probe of the right side does or does not find.
 *
 * If the arms of a subquery differ in affinity, SQLite may convert a column's values to the
 * affinity of any of them, or not, depending on its version and its plan. Such a column is
 * ambiguous. It is followed only while no value would be changed by that, which _mv_unconverted()
 * makes sure of. */
#include "lower/lowering.h"

/* What the arms have in one column. */
typedef struct CompoundColumn {
  MvType type;
  unsigned affinities; /* a bit for each */
  bool is_mixed;
} CompoundColumn;

static CompoundColumn compound_column(const MvStage *arms, int count, int column) {
  CompoundColumn result = {.type = mv_stage_scalar(&arms[count - 1], column).type};
  MvType *type = &result.type;
  MvType last = *type;
  for (int i = 0; i < count; i++) {
    MvType arm = mv_stage_scalar(&arms[i], column).type;
    result.is_mixed |=
        arm.is_ambiguous || arm.affinity != last.affinity || arm.is_computed != last.is_computed;
    result.affinities |= 1U << arm.affinity;
    if (arm.affinity > type->affinity) type->affinity = arm.affinity;
    if (!mv_same_name(arm.collation, last.collation)) type->collation = NULL;
    type->never_number &= arm.never_number;
  }
  result.affinities &= ~(1U << MV_AFFINITY_NONE);
  if (!result.is_mixed) return result;
  type->is_ambiguous = true;
  type->is_computed = false;
  type->never_number |= result.affinities >> MV_AFFINITY_TEXT & 1;
  return result;
}

/* Gives the arm's value the type of the whole column. */
static void conform_value(MvStage *arm, int value, CompoundColumn column, bool is_guarded) {
  MvCtx *ctx = arm->ctx;
  if (!mv_ok(ctx)) return;
  MvScalar *scalar = &arm->values[value].scalar;
  if (column.is_mixed && is_guarded && column.affinities) {
    *scalar =
        mv_retyped(ctx, "_mv_unconverted(", *scalar, mv_format(ctx, ", %u)", column.affinities));
    if (column.type.collation && !mv_same_name(column.type.collation, "BINARY"))
      *scalar = mv_collated(ctx, *scalar, column.type.collation);
  } else if (column.is_mixed) {
    *scalar = MV_COMPOSE(ctx, "(+$)", *scalar);
  }
  scalar->type = column.type;
  if (column.is_mixed && !is_guarded)
    scalar->type = (MvType){
        .collation = column.type.collation, .claim = column.type.claim, .is_computed = true};
}

static MvStage union_of(MvStage *arms, int count, int width) {
  MvCtx *ctx = arms->ctx;
  if (count == 1) return arms[0];
  MvNode *node = mv_new_node(ctx, MV_NODE_UNION);
  MvColumnList values = mv_first_columns(ctx, width);
  for (int i = 0; i < count; i++) {
    MvNode *arm = mv_close_stage(&arms[i]);
    mv_add_input(ctx, node, (MvInput){.node = arm, .arm = mv_stage_columns(&arms[i], &values)});
  }
  MvStage stage = mv_open_stage(ctx, node);
  for (int i = 0; i < width; i++) {
    MvType type = mv_stage_scalar(&arms[0], i).type;
    int column = mv_add_column(ctx, node, (MvNodeColumn){.type = type});
    mv_add_value(&stage, (MvStageValue){mv_column_scalar(ctx, 0, column, type)});
  }
  return stage;
}

static void make_distinct(MvStage *stage, int width, bool has_any_spelling) {
  stage->written_order = 0;
  MvColumnList values = mv_first_columns(stage->ctx, width);
  MvNode *node = mv_lower_distinct(stage, &values);
  if (!node) return;
  if (node->kind != MV_NODE_AGGREGATE)
    mv_unsupported(stage->ctx, "it merges rows under a collation of the host's");
  node->has_any_spelling = has_any_spelling;
  node->has_one_spelling = !has_any_spelling;
}

/* Set operations compare values as they are. */
static void keep_if_found(MvStage *left, MvStage *right, int width, bool must_be_found) {
  MvCtx *ctx = left->ctx;
  make_distinct(right, width, true);
  mv_allow_probes(left);
  MvScalar probe = mv_add_probe(left, right);
  MvScalars equalities = {0};
  MvLinks links = {0};
  for (int i = 0; i < width && mv_ok(ctx); i++) {
    MvLink link = {mv_stage_scalar(left, i), mv_stage_scalar(right, i), {.null_safe = true}};
    link.comparison.collation = link.near.type.collation;
    MV_APPEND(ctx, links.items, links.count, link);
    MV_APPEND(ctx, equalities.items, equalities.count,
              MV_COMPOSE(ctx, "+$ IS +$", link.near, link.far));
  }
  mv_link_probe(left, probe, &links);
  mv_add_condition(left, MV_COMPOSE(ctx,
                                    must_be_found ? "EXISTS (SELECT 1 FROM $ WHERE $)"
                                                  : "NOT EXISTS (SELECT 1 FROM $ WHERE $)",
                                    probe, mv_scalars_join(ctx, &equalities, " AND ", "1")));
}

MvStage mv_lower_compound(MvLowering *lowering, const MvRelation *relation, MvStage *arms) {
  int width = relation->columns.count;
  for (int i = 0; i < width; i++) {
    CompoundColumn column = compound_column(arms, relation->block_count, i);
    for (int j = 0; j < relation->block_count; j++)
      conform_value(&arms[j], i, column, relation != lowering->tree->root);
  }
  /* arms[0] to arms[pending] are yet to be put together. */
  int pending = 1;
  for (int i = 1; i < relation->block_count; i++) {
    MvCompound compound = relation->blocks[i].core->compound;
    MvCompound next =
        i + 1 < relation->block_count ? relation->blocks[i + 1].core->compound : MV_COMPOUND_NONE;
    if (compound == MV_COMPOUND_UNION || compound == MV_COMPOUND_UNION_ALL)
      arms[pending++] = arms[i];
    if (compound == MV_COMPOUND_UNION_ALL || (compound == MV_COMPOUND_UNION && next == compound))
      continue;
    arms[0] = union_of(arms, pending, width);
    pending = 1;
    make_distinct(&arms[0], width, false);
    if (compound != MV_COMPOUND_UNION)
      keep_if_found(&arms[0], &arms[i], width, compound == MV_COMPOUND_INTERSECT);
  }
  return union_of(arms, pending, width);
}
