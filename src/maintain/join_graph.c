#include "maintain/join_graph.h"

#include "bind/term.h"
#include "capture/source.h"
#include "syntax/expr.h"

/* An equality between two items of FROM. */
typedef struct Equality {
  MvTerm sides[2];
  const MvPart *left_join; /* whose ON it is in; NULL if every joined row meets it */
  const char *collation;
  bool null_safe;
} Equality;

typedef struct Equalities {
  Equality *items;
  int count;
} Equalities;

/* How far a tree has come, by MvPart.index. */
typedef enum Reach { UNREACHED, MAY_BE_NULL, NEVER_NULL } Reach;

static bool is_in_every_partition(const MvBlock *block, const MvTerm *term) {
  for (int i = 0; i < block->core->calls.count; i++) {
    const MvWindow *window = block->core->calls.items[i]->call->over;
    bool found = !window;
    for (int j = 0; !found && j < window->partition.count; j++)
      found = mv_term_is(block, term, window->partition.items[j]);
    if (!found) return false;
  }
  return true;
}

bool mv_is_separable(const MvBlock *block, const MvTerm *term) {
  return block->understood && term->sql && term->type.collation &&
         (!block->aggregates || mv_terms_find(block, &block->groups, term) >= 0) &&
         is_in_every_partition(block, term);
}

bool mv_column_is_separable(const MvRelation *relation, int column) {
  for (int i = 0; i < relation->block_count; i++) {
    const MvBlock *block = &relation->blocks[i];
    if (column >= block->outputs.count || !mv_is_separable(block, &block->outputs.items[column]))
      return false;
  }
  return !relation->select->limit && relation->columns.items[column].type.collation;
}

const char *mv_unqualified_sql(MvCtx *ctx, const MvTerm *term) {
  MvTokens tokens = mv_tokenize(ctx, term->sql);
  MvEdits edits = {0};
  for (int i = 0; i < tokens.count; i++)
    if (mv_token_is(&tokens.items[i + 1], ".")) mv_edit(ctx, &edits, i, i + 2, "");
  return mv_tokens_edited(ctx, &tokens, !term->plain, tokens.count - !term->plain, &edits);
}

static MvAccessCost table_lookup_cost(MvCtx *ctx, const MvBaseTable *base, const MvTerm *term,
                                      const char *collation) {
  if (term->plain && term->column == base->rowid_column) return MV_BY_UNIQUE_INDEX;
  const MvTrackedTable *table = mv_tracked_table(ctx, base->object.name);
  MvSearchTerm wanted = {.collation = collation};
  if (!term->plain)
    wanted.expression = mv_unqualified_sql(ctx, term);
  else if (term->column >= 0 && term->column < base->shape.count)
    wanted.column = base->shape.columns[term->column].name;
  else
    return MV_BY_SCAN;
  MvAccessCost best = MV_BY_SCAN;
  for (int i = 0; table && i < table->index_count; i++) {
    const MvIndex *index = &table->indexes[i].parts;
    if (!mv_index_serves(ctx, index, wanted)) continue;
    MvAccessCost cost =
        table->indexes[i].unique && index->terms.count == 1 ? MV_BY_UNIQUE_INDEX : MV_BY_INDEX;
    if (cost > best) best = cost;
  }
  return best;
}

static MvLookup relation_lookup(MvCtx *ctx, const MvRelation *relation, int column,
                                const char *collation) {
  if (!mv_column_is_separable(relation, column)) return (MvLookup){MV_BY_SCAN};
  MvLookup worst = {0};
  for (int i = 0; i < relation->block_count; i++) {
    const MvBlock *block = &relation->blocks[i];
    MvLookup lookup = mv_lookup(ctx, block, &block->outputs.items[column], collation);
    if (lookup.cost == MV_BY_INDEX && block->groups.count == 1) lookup.cost = MV_BY_UNIQUE_INDEX;
    if (i == 0 || lookup.cost < worst.cost) worst = lookup;
  }
  return worst;
}

MvLookup mv_lookup(MvCtx *ctx, const MvBlock *block, const MvTerm *term, const char *collation) {
  const MvPart *part = term->part;
  if (part && part->table >= 0)
    return (MvLookup){
        table_lookup_cost(ctx, &block->relation->tree->tables[part->table], term, collation), term};
  if (part && part->relation && term->plain)
    return relation_lookup(ctx, part->relation, term->column, collation);
  return (MvLookup){MV_BY_SCAN};
}

/* A subquery that merges 1 with 1.0 keeps either, and TEXT affinity tells them apart. */
static bool text_could_split(const MvTerm *text, const MvTerm *other, bool other_is_merged) {
  return text->type.affinity == MV_AFFINITY_TEXT && other->type.affinity == MV_AFFINITY_NONE &&
         !other->type.never_number && other_is_merged;
}

static bool is_merged(const MvTerm *term) {
  return term->part && term->part->relation && term->part->relation->merges;
}

/* The coarser of the two collations, one of which the comparison uses. NULL if the equality cannot
 * be followed. */
static const char *link_collation(const MvTerm *a, const MvTerm *b, bool b_is_merged) {
  if (!a->type.collation || !b->type.collation || text_could_split(a, b, b_is_merged) ||
      text_could_split(b, a, is_merged(a)))
    return NULL;
  if (mv_same_name(a->type.collation, "BINARY")) return b->type.collation;
  return mv_same_name(b->type.collation, "BINARY") ||
                 mv_same_name(a->type.collation, b->type.collation)
             ? a->type.collation
             : NULL;
}

static bool is_equality(const MvExpr *expr) {
  return mv_expr_is_binary(expr, "=") || mv_expr_is_binary(expr, "IS");
}

static void add_equality(MvCtx *ctx, Equalities *equalities, MvTerm a, MvTerm b,
                         const MvPart *owner, bool null_safe) {
  const char *collation = mv_stands_alone(a.part) && mv_stands_alone(b.part) && a.part != b.part
                              ? link_collation(&a, &b, is_merged(&b))
                              : NULL;
  if (collation)
    MV_APPEND(ctx, equalities->items, equalities->count,
              (Equality){{a, b}, owner && owner->nullable ? owner : NULL, collation, null_safe});
}

static void add_equalities_in(MvCtx *ctx, Equalities *equalities, const MvBlock *block,
                              const MvExpr *condition, const MvPart *owner) {
  MvExprs conjuncts = mv_expr_conjuncts(ctx, condition);
  for (int i = 0; i < conjuncts.count; i++) {
    const MvExpr *conjunct = conjuncts.items[i];
    if (is_equality(conjunct))
      add_equality(ctx, equalities, mv_term(ctx, block, conjunct->operands.items[0]),
                   mv_term(ctx, block, conjunct->operands.items[1]), owner,
                   mv_expr_is_binary(conjunct, "IS"));
  }
}

static Equalities find_equalities(MvCtx *ctx, const MvBlock *block) {
  Equalities equalities = {0};
  add_equalities_in(ctx, &equalities, block, block->core->where, NULL);
  for (int i = 1; i < block->from.count; i++) {
    const MvPart *part = block->from.items[i];
    add_equalities_in(ctx, &equalities, block, part->source->on, part);
    for (int j = 0; j < part->columns.count; j++) {
      const char *name = part->columns.items[j];
      const MvPart *left = mv_joined_by_name(block, i, name);
      if (left)
        add_equality(ctx, &equalities,
                     mv_column_term(ctx, block, left, mv_names_find(&left->columns, name)),
                     mv_column_term(ctx, block, part, j), part, false);
    }
  }
  return equalities;
}

/* Whether the term equals nothing in a row where a left join has filled its part with NULLs. An
 * expression over NULLs might, and so might anything under IS. */
static bool rejects_padding(const MvTerm *term, bool null_safe) {
  return term->plain && !null_safe;
}

/* What following the equality from one side tells of the other. */
static Reach reach_across(const Equality *equality, int side, const Reach *reached) {
  const MvTerm *near = &equality->sides[side];
  const MvTerm *far = &equality->sides[!side];
  Reach from = reached[near->part->index];
  if (from == UNREACHED || reached[far->part->index] != UNREACHED ||
      (from == MAY_BE_NULL && !rejects_padding(near, equality->null_safe)))
    return UNREACHED;
  if (equality->left_join == far->part) return MAY_BE_NULL;
  if (equality->left_join && (equality->left_join != near->part || from != NEVER_NULL))
    return UNREACHED;
  return !far->part->nullable || rejects_padding(far, equality->null_safe) ? NEVER_NULL : UNREACHED;
}

/* Adds the cheapest link to a part not yet reached. Returns whether there was one. */
static bool add_join_link(MvCtx *ctx, MvLinks *links, const MvBlock *block,
                          const Equalities *equalities, Reach *reached) {
  MvLink best = {0};
  Reach best_reach = UNREACHED;
  int best_score = -1;
  for (int i = 0; i < 2 * equalities->count; i++) {
    const Equality *equality = &equalities->items[i / 2];
    Reach reach = reach_across(equality, i % 2, reached);
    if (reach == UNREACHED) continue;
    MvLink link = {MV_LINK_JOIN,
                   equality->sides[i % 2],
                   equality->sides[!(i % 2)],
                   equality->sides[!(i % 2)].part,
                   equality->collation,
                   equality->null_safe};
    int score = (int)mv_lookup(ctx, block, &link.near, link.collation).cost +
                (int)mv_lookup(ctx, block, &link.far, link.collation).cost;
    if (score <= best_score) continue;
    best = link;
    best_reach = reach;
    best_score = score;
  }
  if (!best.child) return false;
  reached[best.child->index] = best_reach;
  MV_APPEND(ctx, links->items, links->count, best);
  return mv_ok(ctx);
}

static bool can_start_link(const MvLink *link, const Reach *reached) {
  Reach from = mv_stands_alone(link->near.part) ? reached[link->near.part->index] : UNREACHED;
  return from == NEVER_NULL || (from == MAY_BE_NULL && link->kind != MV_LINK_ANY_IN &&
                                rejects_padding(&link->near, link->null_safe));
}

static MvLink correlation_link(MvCtx *ctx, const MvPart *subquery, const Reach *reached) {
  const MvRelation *relation = subquery->relation;
  const MvBlock *inner = &relation->blocks[0];
  bool is_simple = relation->block_count == 1 && inner->understood && inner->outer &&
                   inner->tables == relation->tables &&
                   relation->parts.count == inner->from.count + inner->subqueries.count;
  MvExprs conjuncts = is_simple ? mv_expr_conjuncts(ctx, inner->core->where) : (MvExprs){0};
  for (int i = 0; i < 2 * conjuncts.count; i++) {
    const MvExpr *conjunct = conjuncts.items[i / 2];
    if (!is_equality(conjunct)) continue;
    MvLink link = {MV_LINK_CORRELATED, mv_outer_term(ctx, inner, conjunct->operands.items[i % 2]),
                   mv_term(ctx, inner, conjunct->operands.items[!(i % 2)]), subquery,
                   .null_safe = mv_expr_is_binary(conjunct, "IS")};
    if (can_start_link(&link, reached) && link.far.part &&
        (link.collation = link_collation(&link.near, &link.far, is_merged(&link.far))))
      return link;
  }
  return (MvLink){0};
}

static bool is_conjunct_of(const MvExpr *expr, const MvExpr *condition) {
  while (expr->parent && expr->parent->kind == MV_EXPR_AND) expr = expr->parent;
  return expr == condition;
}

static MvLink membership_link(MvCtx *ctx, const MvBlock *block, const MvPart *subquery,
                              const Reach *reached) {
  const MvExpr *in = subquery->expr;
  const MvRelation *relation = subquery->relation;
  if (in->kind != MV_EXPR_IN || relation->columns.count == 0) return (MvLink){0};
  MvLinkKind kind =
      !in->negated && is_conjunct_of(in, block->core->where) ? MV_LINK_IN : MV_LINK_ANY_IN;
  const MvExpr *value = in->operands.items[0];
  if (value->kind == MV_EXPR_ROW && kind == MV_LINK_IN) value = value->operands.items[0];
  MvLink link = {kind, mv_term(ctx, block, value), relation->columns.items[0], subquery};
  link.collation = link_collation(&link.near, &link.far, relation->merges);
  return can_start_link(&link, reached) && link.collation ? link : (MvLink){0};
}

MvLinks mv_links(MvCtx *ctx, const MvBlock *block, const MvPart *root) {
  MvLinks links = {0};
  Reach *reached = mv_alloc(ctx, sizeof *reached * (size_t)block->relation->parts.count);
  if (!reached) return links;
  reached[root->index] = NEVER_NULL;
  Equalities equalities = find_equalities(ctx, block);
  while (add_join_link(ctx, &links, block, &equalities, reached)) continue;
  for (int i = 0; i < block->from.count; i++)
    if (reached[block->from.items[i]->index] == UNREACHED)
      links.unreached |= block->from.items[i]->tables;
  for (int i = 0; i < block->subqueries.count; i++) {
    const MvPart *subquery = block->subqueries.items[i];
    MvLink link = subquery->expr ? correlation_link(ctx, subquery, reached) : (MvLink){0};
    if (!link.child && subquery->expr) link = membership_link(ctx, block, subquery, reached);
    if (link.child)
      MV_APPEND(ctx, links.items, links.count, link);
    else
      links.unreached |= subquery->tables;
  }
  return links;
}
