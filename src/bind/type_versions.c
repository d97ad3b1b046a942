#include "bind/type_versions.h"

#include "base/memo.h"
#include "bind/term.h"

enum { MOST_TYPING_STEPS = 2000, EVERY_AFFINITY = (1U << (MV_AFFINITY_REAL + 1)) - 1 };

/* What the arms behind a column have. */
typedef struct ArmTypes {
  MvCtx *ctx;
  unsigned affinities; /* a bit for each */
  MvNames collations;
  bool has_numeric_cast;
  bool is_compound;
  bool is_unknown; /* an arm could have any type */
  int steps;
} ArmTypes;

/* A CAST or a COLLATE around a column overrides that part of its type. */
typedef struct TypeParts {
  bool affinity;
  bool collation;
} TypeParts;

static void add_arm_type(ArmTypes *arms, TypeParts parts, MvAffinity affinity,
                         const char *collation) {
  if (parts.affinity) arms->affinities |= 1U << affinity;
  if (parts.collation) mv_names_add(arms->ctx, &arms->collations, collation);
}

static void add_select_types(ArmTypes *arms, TypeParts parts, const MvRelation *relation,
                             int column);

static void add_part_types(ArmTypes *arms, TypeParts parts, const MvBlock *block, MvTerm origin) {
  const MvBaseTable *table = mv_part_table(block, origin.part);
  if (origin.column == MV_ROWID) {
    add_arm_type(arms, parts, MV_AFFINITY_INTEGER, "BINARY");
  } else if (origin.part->relation) {
    add_select_types(arms, parts, origin.part->relation, origin.column);
  } else if (table) {
    const MvColumn *column = &table->shape.columns[origin.column];
    add_arm_type(arms, parts, column->affinity, column->collation);
  } else {
    arms->is_unknown = true;
  }
}

static bool passes_type_on(const MvExpr *expr) {
  return expr->kind == MV_EXPR_CAST || expr->kind == MV_EXPR_COLLATE ||
         (expr->kind == MV_EXPR_UNARY && mv_same_text(expr->name, "+"));
}

static void add_output_types(ArmTypes *arms, TypeParts parts, const MvBlock *block, MvTerm origin) {
  while (!origin.plain && passes_type_on(origin.expr)) {
    const MvExpr *expr = origin.expr;
    if (expr->kind == MV_EXPR_COLLATE) {
      add_arm_type(arms, (TypeParts){.collation = parts.collation}, MV_AFFINITY_NONE, expr->name);
      parts.collation = false;
    } else {
      MvAffinity affinity =
          expr->kind == MV_EXPR_CAST ? mv_affinity_of(expr->name) : MV_AFFINITY_NONE;
      arms->has_numeric_cast |= parts.affinity && affinity >= MV_AFFINITY_NUMERIC;
      add_arm_type(arms, (TypeParts){.affinity = parts.affinity}, affinity, NULL);
      parts.affinity = false;
    }
    origin = mv_bare_term(block, expr->operands.items[0]);
  }
  if (origin.plain)
    add_part_types(arms, parts, block, origin);
  else if (origin.expr->kind == MV_EXPR_SUBQUERY || origin.expr->kind == MV_EXPR_COLUMN)
    arms->is_unknown = true;
  else
    add_arm_type(arms, parts, MV_AFFINITY_NONE, "BINARY");
}

static void add_select_types(ArmTypes *arms, TypeParts parts, const MvRelation *relation,
                             int column) {
  arms->is_compound |= relation->block_count > 1;
  for (int i = 0; i < relation->block_count; i++) {
    const MvBlock *block = &relation->blocks[i];
    arms->is_compound |= block->core->rows.count > 1;
    if (block->core->rows.count == 0 && column < block->outputs.count &&
        arms->steps++ < MOST_TYPING_STEPS)
      add_output_types(arms, parts, block, block->outputs.items[column]);
    else
      arms->is_unknown = true;
  }
}

static unsigned possible_affinities(const ArmTypes *arms) {
  if (arms->is_unknown) return EVERY_AFFINITY;
  unsigned possible = arms->affinities;
  bool arms_differ = (possible & (possible - 1)) != 0;
  if (arms_differ) possible |= 1U << MV_AFFINITY_NONE;
  if (arms->has_numeric_cast) possible |= 1U << MV_AFFINITY_NUMERIC;
  return possible;
}

static const void *find_query_relation(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  const MvTree *tree = mv_outline(ctx, sql, NULL);
  return tree ? tree->root : NULL;
}

bool mv_type_may_differ_by_version(MvCtx *ctx, const char *sql, int column, const MvColumn *probed,
                                   const MvColumn *stored) {
  MvCtx trial = mv_child(ctx);
  const MvRelation *query = mv_memo(&trial, find_query_relation, sql, NULL);
  ArmTypes arms = {.ctx = &trial};
  if (query) add_select_types(&arms, (TypeParts){true, true}, query, column);
  bool affinity_fits =
      stored->affinity == probed->affinity || (possible_affinities(&arms) >> stored->affinity & 1);
  bool collation_fits = mv_same_name(stored->collation, probed->collation) || arms.is_unknown ||
                        mv_names_find(&arms.collations, stored->collation) >= 0;
  return mv_tried(ctx, &trial) && arms.is_compound && affinity_fits && collation_fits;
}
