#include "maintain/strategy.h"

#include "base/memo.h"
#include "base/sql.h"
#include "bind/term.h"
#include "maintain/clock.h"
#include "maintain/hazards.h"
#include "maintain/reads.h"
#include "schema/columns.h"
#include "schema/inputs.h"
#include "syntax/expr.h"
#include "trust/volatility.h"

typedef struct Planner {
  MvCtx *ctx;
  MvTrackingPlan *plan;
  const MvTree *tree;
  MvTokens tokens; /* of the whole tree */
  const char *sql;
} Planner;

static void read_inputs(MvCtx *ctx, MvTrackingPlan *plan, const char *sql) {
  const char *volatile_part = mv_volatile_part(ctx, sql);
  if (volatile_part)
    plan->untrackable =
        mv_format(ctx, "the query uses %s, so its result can change by itself", volatile_part);
  plan->signature = "";
  MvObjects inputs = mv_all_inputs(ctx, sql);
  for (int i = 0; i < inputs.count && !plan->untrackable; i++) {
    const MvObject *input = &inputs.items[i];
    const MvTrackedTable *table = NULL;
    if (!mv_same_name(input->schema, "main"))
      plan->untrackable =
          mv_format(ctx, "it reads '%s' in an attached database, where triggers cannot reach",
                    mv_object_label(ctx, input));
    else if (input->kind == MV_OBJECT_VIEW)
      plan->signature = mv_format(ctx, "%s%s;", plan->signature, input->sql);
    else if (input->kind == MV_OBJECT_TABLE && (table = mv_tracked_table(ctx, input->name)))
      plan->untrackable = table->obstacle;
    else if (input->kind != MV_OBJECT_NONE && !mv_is_pure_function_table(input))
      plan->untrackable = mv_format(
          ctx, "it reads the virtual table '%s', which cannot have triggers", input->name);
    if (table) MV_APPEND(ctx, plan->tables, plan->table_count, table);
  }
}

/* Old rows stand in for their tables, so they need each column that the query could use. */
static void need_used_columns(const Planner *planner, MvTableSet tables, const MvBlock *top) {
  MvTableSet whole = tables & mv_tables_used_whole(top, true);
  for (int i = 0; i < planner->tree->table_count; i++)
    if (whole >> i & 1)
      memset(planner->plan->columns[i], MV_COLUMN_LOGGED,
             (size_t)planner->tree->tables[i].shape.count);
  for (int at = 0; at < planner->tokens.count; at++) {
    const MvToken *token = &planner->tokens.items[at];
    const char *name = token->kind == MV_TOKEN_SYMBOL || token->kind == MV_TOKEN_NUMBER
                           ? NULL
                           : mv_token_name(planner->ctx, token);
    for (int i = 0; name && i < planner->tree->table_count; i++) {
      int column = tables >> i & 1 ? mv_shape_find(&planner->tree->tables[i].shape, name) : -1;
      if (column >= 0) planner->plan->columns[i][column] = MV_COLUMN_LOGGED;
    }
  }
}

static MvTrace survey_for(const Planner *planner, MvStrategy *strategy, MvTableSet changed) {
  return (MvTrace){{planner->ctx},
                   planner->tree,
                   .changed = changed,
                   .needed = planner->plan->columns,
                   .missing_indexes = &strategy->missing_indexes};
}

/* Notes the columns and indexes that following these tables to the key needs. */
static void need_key(const Planner *planner, MvStrategy *strategy, const MvBlock *blocks, int count,
                     MvTableSet tables) {
  MvTrace survey = survey_for(planner, strategy, tables);
  const MvKey *key = &strategy->key;
  mv_trace_key(&survey, blocks, count, key, mv_value_set(&survey, MV_AFFINITY_NONE));
  for (int i = 0; i < count && tables; i++)
    mv_note_lookup(&survey, &blocks[i], key->terms[i], key->terms[i]->type.collation);
}

/* Notes the indexes that joining from each changed table needs. */
static void need_joins(const Planner *planner, MvStrategy *strategy, const MvBlock *block) {
  MvTrace survey = survey_for(planner, strategy, 0);
  MvLinks links = block->from.count > 1 && block->understood
                      ? mv_links(planner->ctx, block, block->from.items[0])
                      : (MvLinks){0};
  for (int i = 0; i < links.count; i++) {
    if (links.items[i].kind != MV_LINK_JOIN) continue;
    mv_note_lookup(&survey, block, &links.items[i].near, links.items[i].collation);
    mv_note_lookup(&survey, block, &links.items[i].far, links.items[i].collation);
  }
}

static MvStrategy *new_strategy(const Planner *planner, MvMethod method, MvKey key) {
  MvStrategy *strategy = mv_alloc(planner->ctx, sizeof *strategy);
  if (strategy) *strategy = (MvStrategy){method, .key = key, .opaque = key.opaque};
  return strategy;
}

static const MvStrategy *by_key(const Planner *planner, MvMethod method, MvKey key) {
  MvCtx *ctx = planner->ctx;
  const MvRelation *root = planner->tree->root;
  MvStrategy *strategy = new_strategy(planner, method, key);
  if (!strategy) return NULL;
  need_key(planner, strategy, root->blocks, root->block_count, root->tables);
  MvStrings terms = {0};
  for (int i = 0; i < root->block_count; i++) mv_strings_add(ctx, &terms, key.terms[i]->sql);
  strategy->description = mv_format(ctx, "computes the rows again for each affected value of %s",
                                    mv_strings_join(ctx, &terms, "%s", " and "));
  if (method == MV_BY_KEY) return strategy;
  strategy->description =
      mv_format(ctx, "%s, keeping a copy of the rows with that key", strategy->description);
  strategy->side = mv_shape_numbered(ctx, mv_query_shape(ctx, planner->sql).count + 1);
  strategy->key.column = strategy->side.count - 1;
  if (mv_ok(ctx))
    strategy->side.columns[strategy->key.column].collation = key.terms[0]->type.collation;
  return strategy;
}

static bool is_rowid_reference(const MvBlock *block, const MvExpr *expr) {
  if (expr->kind != MV_EXPR_COLUMN || !mv_is_rowid_name(expr->name)) return false;
  int column = -1;
  const MvPart *part = mv_resolve_column(block, expr, &column);
  if (!part || part->table < 0) return !part && !mv_aliased_expr(block, expr);
  return mv_shape_find(&block->relation->tree->tables[part->table].shape, expr->name) < 0;
}

static bool asks_for_rowid(const MvRelation *relation) {
  for (int i = 0; i < relation->block_count; i++) {
    const MvExprs *roots = &relation->blocks[i].core->expressions;
    for (int j = 0; j < roots->count; j++)
      for (const MvExpr *at = roots->items[j]; at; at = mv_expr_next(roots->items[j], at))
        if (is_rowid_reference(&relation->blocks[i], at)) return true;
  }
  for (int i = 0; i < relation->parts.count; i++)
    if (relation->parts.items[i]->relation && asks_for_rowid(relation->parts.items[i]->relation))
      return true;
  return false;
}

/* Old rows have no rowids of their own to give to a query that asks for them. */
static MvTableSet tables_without_deltas(const Planner *planner, MvTableSet nonlinear) {
  return asks_for_rowid(planner->tree->root) ? planner->tree->root->tables : nonlinear;
}

static const MvStrategy *by_delta(const Planner *planner, MvTableSet opaque) {
  const MvRelation *root = planner->tree->root;
  MvStrategy *strategy = new_strategy(planner, MV_BY_DELTA, (MvKey){.opaque = opaque});
  if (!strategy) return NULL;
  strategy->description = "works out the rows gained and lost from the changed rows";
  for (int i = 0; i < root->block_count; i++) {
    need_used_columns(planner, root->tables & ~opaque, &root->blocks[i]);
    need_joins(planner, strategy, &root->blocks[i]);
  }
  return strategy;
}

/* Its rows are read without its select list, which SQLite must allow. */
static bool can_keep_groups(MvCtx *ctx, const MvRelation *relation) {
  MvCtx trial = mv_child(ctx);
  const MvGrouping *grouping = mv_widened_grouping(&trial, relation);
  const MvGroupState *state = grouping ? mv_group_state(&trial, grouping) : NULL;
  if (state) mv_compile(&trial, mv_group_state_sql(&trial, state, (MvRewrite){0}));
  return mv_tried(ctx, &trial);
}

static MvStrategy *by_groups_of(const Planner *planner, const MvRelation *relation) {
  MvCtx *ctx = planner->ctx;
  const MvGrouping *grouping =
      can_keep_groups(ctx, relation) ? mv_widened_grouping(ctx, relation) : NULL;
  MvStrategy *strategy =
      grouping ? new_strategy(planner, MV_BY_GROUPS, mv_group_key(ctx, grouping)) : NULL;
  if (!strategy || !(strategy->groups = mv_group_state(ctx, grouping))) return NULL;
  const MvBlock *block = grouping->block;
  strategy->side = strategy->groups->shape;
  strategy->nonlinear = tables_without_deltas(planner, mv_nonlinear_in_block(block));
  strategy->opaque =
      strategy->key.terms ? strategy->nonlinear & strategy->key.opaque : strategy->nonlinear;
  strategy->description =
      "keeps each group's counts, sums and extremes, and adjusts them by the changed rows";
  if (strategy->key.terms)
    strategy->description =
        mv_format(ctx, "%s; where that is not exact, computes the groups again by %s",
                  strategy->description, strategy->key.terms[0]->sql);
  return strategy->opaque == block->tables && block->tables ? NULL : strategy;
}

/* For the grouping that the query is, or else for one that it reads, and nothing beside it. */
static MvStrategy *by_groups(const Planner *planner) {
  bool from_all_groups = false;
  const MvRelation *relation = planner->tree->root;
  /* Which of the tied rows LIMIT keeps depends on SQLite's plan. */
  while (relation && relation->block_count == 1 && !relation->select->limit) {
    const MvBlock *block = &relation->blocks[0];
    bool groups = block->aggregates || block->core->distinct;
    from_all_groups |= block->has_windows || relation->select->order_count > 0 ||
                       (block->aggregates && block->core->distinct);
    MvStrategy *strategy = groups ? by_groups_of(planner, relation) : NULL;
    if (strategy) {
      strategy->from_all_groups = from_all_groups;
      return strategy;
    }
    from_all_groups |= groups;
    bool reads_one = relation->parts.count == 1 && block->from.count == 1 && block->understood;
    relation = reads_one ? block->from.items[0]->relation : NULL;
  }
  return NULL;
}

static void need_distinct_lookups(const Planner *planner, MvStrategy *strategy) {
  const MvGrouping *grouping = strategy->groups->grouping;
  MvTrace survey = survey_for(planner, strategy, 0);
  for (int i = 0; i < grouping->aggregate_count; i++) {
    const MvTerm *argument = grouping->aggregates[i].distinct
                                 ? &grouping->arguments.items[grouping->aggregates[i].argument]
                                 : NULL;
    if (argument) mv_note_lookup(&survey, grouping->block, argument, argument->type.collation);
  }
}

static const MvStrategy *adopt_groups(const Planner *planner, MvStrategy *strategy) {
  const MvBlock *block = strategy->groups->grouping->block;
  need_used_columns(planner, block->tables & ~strategy->nonlinear, block);
  need_joins(planner, strategy, block);
  need_distinct_lookups(planner, strategy);
  if (strategy->key.terms && strategy->nonlinear)
    need_key(planner, strategy, block, 1, block->tables);
  return strategy;
}

static const char *describe_obstacle(const MvRelation *root) {
  const MvBlock *block = &root->blocks[0];
  if (root->select->limit) return "LIMIT makes each row depend on all the others";
  if (mv_is_ordered(root->select))
    return "ORDER BY makes each row's place depend on all the others";
  if (block->aggregates && block->groups.count == 0)
    return "it aggregates all its rows into one, in a way that cannot be adjusted";
  if (block->has_windows) return "its window functions share no PARTITION BY term on one table";
  return "no value of one table tells which of its rows a change affects";
}

/* From cheapest to dearest to keep up, but a strategy that follows more tables beats any other. */
static const MvStrategy *choose_for_rows(const Planner *planner, MvKey visible) {
  const MvRelation *root = planner->tree->root;
  if (visible.terms && !visible.opaque && visible.identifying)
    return by_key(planner, MV_BY_KEY, visible);
  MvTableSet nonlinear = tables_without_deltas(planner, mv_nonlinear_in_relation(root));
  if (!nonlinear) return by_delta(planner, 0);
  MvKey hidden = visible.terms && !visible.opaque && visible.lookup.cost > MV_BY_SCAN
                     ? (MvKey){0}
                     : mv_hidden_key(planner->ctx, planner->tree);
  MvKey best = mv_compare_keys(&hidden, &visible) > 0 ? hidden : visible;
  bool delta_follows_as_much =
      best.terms ? (nonlinear & ~best.opaque) == 0 : nonlinear != root->tables;
  if (delta_follows_as_much) return by_delta(planner, nonlinear);
  return best.terms
             ? by_key(planner, best.terms == hidden.terms ? MV_BY_HIDDEN_KEY : MV_BY_KEY, best)
             : NULL;
}

static void choose_strategy(const Planner *planner) {
  MvTrackingPlan *plan = planner->plan;
  const MvRelation *root = planner->tree->root;
  bool ordered = mv_is_ordered(root->select);
  MvKey visible = ordered ? (MvKey){0} : mv_visible_key(planner->ctx, planner->tree);
  MvStrategy *groups = by_groups(planner);
  if (groups && (ordered || !visible.terms || (groups->opaque & ~visible.opaque) == 0)) {
    plan->strategy = adopt_groups(planner, groups);
    if (visible.terms && !visible.opaque && visible.lookup.cost > MV_BY_SCAN)
      plan->for_small_groups = by_key(planner, MV_BY_KEY, visible);
  } else if (!ordered) {
    plan->strategy = choose_for_rows(planner, visible);
  }
  if (!plan->strategy) plan->obstacle = describe_obstacle(root);
}

static const void *read_tree(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  return mv_any_tree(ctx, sql);
}

static void adopt_tree(MvCtx *ctx, MvTrackingPlan *plan, const char *sql) {
  MvCtx trial = mv_child(ctx);
  mv_memo(&trial, read_tree, sql, NULL);
  if (!mv_ok(&trial)) plan->obstacle = mv_copy(ctx, mv_error(&trial));
  plan->tree = mv_tried(ctx, &trial) ? mv_memo(ctx, read_tree, sql, NULL) : NULL;
  if (!plan->tree && mv_calls_date_function(ctx, sql))
    plan->untrackable = mv_format(
        ctx,
        "a date function could be handed a word such as 'now', which cannot be ruled out because %s",
        plan->obstacle);
  if (!plan->tree) return;
  MvClockUse clock = mv_clock_use(ctx, plan->tree);
  plan->untrackable = clock.doubt;
  plan->clock_tests = clock.tests;
  plan->table_count = 0;
  plan->tables = NULL;
  for (int i = 0; i < plan->tree->table_count; i++)
    MV_APPEND(ctx, plan->tables, plan->table_count,
              mv_tracked_table(ctx, plan->tree->tables[i].object.name));
  plan->obstacle =
      plan->tree->is_unusual ? "it has a recursive CTE" : mv_find_hazard(ctx, plan->tree);
}

/* A column that is declared BLOB is made for streaming. An untyped one is watched for blobs. */
static void judge_streamable(MvCtx *ctx, MvTrackingPlan *plan, int table, const MvNames *columns) {
  const MvBaseTable *base = &plan->tables[table]->base;
  MvNames untyped = {0};
  for (int i = 0; i < columns->count; i++) {
    const MvColumn *column = &base->shape.columns[mv_shape_find(&base->shape, columns->items[i])];
    if (column->affinity != MV_AFFINITY_NONE) continue;
    mv_names_add(ctx, &untyped, column->name);
    if (mv_is_declared_blob(column))
      plan->untrackable = mv_format(
          ctx,
          "it reads the BLOB column '%s' of '%s', which a blob handle can write without a trigger; an index on the column rules that out",
          column->name, base->object.name);
  }
  /* Blobs sort after all other values. */
  if (untyped.count > 0)
    plan->blob_tests[table] = mv_names_join(ctx, &untyped, "t.\"%w\" COLLATE BINARY > x''", " OR ");
}

static void note_reads(MvCtx *ctx, MvTrackingPlan *plan) {
  plan->columns = mv_alloc(ctx, sizeof *plan->columns * (size_t)plan->table_count);
  plan->blob_tests = mv_alloc(ctx, sizeof *plan->blob_tests * (size_t)plan->table_count);
  for (int i = 0; i < plan->table_count && mv_ok(ctx); i++) {
    MvReads reads = mv_reads_of(ctx, plan->tree, i, plan->tables[i]);
    plan->columns[i] = reads.columns;
    judge_streamable(ctx, plan, i, &reads.streamable);
  }
}

static const void *make_tracking_plan(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvTrackingPlan *plan = mv_alloc(ctx, sizeof *plan);
  if (plan) read_inputs(ctx, plan, sql);
  if (!plan || plan->untrackable) return plan;
  adopt_tree(ctx, plan, sql);
  if (plan->untrackable) return plan;
  note_reads(ctx, plan);
  if (plan->untrackable) return plan;
  if (plan->obstacle) plan->tree = NULL;
  if (plan->tree && mv_ok(ctx))
    choose_strategy(
        &(Planner){ctx, plan, plan->tree, mv_tokenize(ctx, plan->tree->root->sql), sql});
  for (int i = 0; i < plan->table_count && mv_ok(ctx); i++)
    for (int j = 0; j < plan->tables[i]->base.shape.count; j++)
      if (mv_key_position(plan->tables[i], j) >= 0) plan->columns[i][j] = MV_COLUMN_UNREAD;
  return plan;
}

const MvTrackingPlan *mv_tracking_plan(MvCtx *ctx, const char *sql) {
  return mv_memo(ctx, make_tracking_plan, sql, NULL);
}
