/* Window functions. The calls that share a PARTITION BY are one Window node, which has its input's
 * columns and then theirs. */
#include "aggregate/exact_functions.h"
#include "bind/term.h"
#include "lower/inspect.h"
#include "lower/lowering.h"
#include "syntax/expr.h"

static bool same_partitions(const MvBlock *block, const MvWindow *a, const MvWindow *b) {
  if (a->partition.count != b->partition.count) return false;
  for (int i = 0; i < a->partition.count; i++)
    if (!mv_same_expr(block, a->partition.items[i], b->partition.items[i])) return false;
  return true;
}

/* Which rows a call reads; see maintain/window_part.h. */
typedef struct Reach {
  bool is_bounded; /* it reads no more than the fields below say */
  MvCarry carry;
  int64_t back;
  int64_t ahead;
  bool counts_rows; /* so that the order of peers matters */
} Reach;

/* The rows from the current one to a bound of a ROWS frame, which `at` steps over: negative for
 * earlier ones. UNBOUNDED, and any other frame, gives FAR_AWAY or its negative. */
enum { FAR_AWAY = 1000000 };

static int64_t frame_bound(const MvTokens *tokens, int *at, bool counts_rows) {
  const MvToken *token = &tokens->items[*at];
  int64_t rows =
      counts_rows ? mv_literal_count(tokens, &(MvExpr){MV_EXPR_LITERAL, .first = *at}) : -1;
  *at += 2;
  if (mv_token_is(token, "CURRENT")) return 0;
  if (rows < 0 && !mv_token_is(token, "UNBOUNDED")) return FAR_AWAY;
  if (rows < 0 || rows > FAR_AWAY) rows = FAR_AWAY;
  return mv_token_is(token + 1, "PRECEDING") ? -rows : rows;
}

/* How an aggregate over all the rows so far follows from its value a row earlier, if it does. */
static MvCarry carry_of_aggregate(MvBlockScope *scope, const MvExpr *call) {
  if (mv_same_name(call->name, "count")) return MV_CARRY_COUNT;
  if (mv_exact_function(call->name)) return MV_CARRY_SUM;
  bool is_min = mv_same_name(call->name, "min");
  if ((!is_min && !mv_same_name(call->name, "max")) || !scope->lowering->is_utf8 ||
      !mv_same_name(mv_type_in_scope(scope, call->operands.items[0]).collation, "BINARY"))
    return MV_CARRY_NOTHING;
  return is_min ? MV_CARRY_MIN : MV_CARRY_MAX;
}

static Reach reach_of_frame(MvBlockScope *scope, const MvExpr *call) {
  const MvTokens *tokens = scope->block->relation->tokens;
  MvSpan frame = call->call->over->frame;
  Reach reach = {.counts_rows =
                     frame.end > frame.first && mv_token_is(&tokens->items[frame.first], "ROWS")};
  int64_t start = -FAR_AWAY;
  int64_t end = 0;
  int at = frame.first;
  if (frame.end > frame.first) {
    bool has_end = mv_token_is(&tokens->items[++at], "BETWEEN");
    at += has_end;
    start = frame_bound(tokens, &at, reach.counts_rows);
    at += has_end;
    if (has_end) end = frame_bound(tokens, &at, reach.counts_rows);
  }
  if (at != frame.end || start == FAR_AWAY || end == FAR_AWAY) return reach;
  if (start == -FAR_AWAY) {
    reach.carry = end == 0 ? carry_of_aggregate(scope, call) : MV_CARRY_NOTHING;
    reach.is_bounded = reach.carry != MV_CARRY_NOTHING;
    return reach;
  }
  /* The type of a sum depends on all the rows before. An earlier result tells it, provided that no
   * row has yet to enter a frame. */
  bool remembers = mv_same_name(call->name, "sum") &&
                   mv_type_in_scope(scope, call->operands.items[0]).affinity != MV_AFFINITY_REAL;
  return (Reach){.is_bounded = !remembers || (start <= 0 && end >= 0),
                 .carry = remembers ? MV_CARRY_TYPE : MV_CARRY_NOTHING,
                 .back = start < 0 ? -start : 0,
                 .ahead = end > 0 ? end : 0,
                 .counts_rows = reach.counts_rows};
}

static Reach reach_of_call(MvBlockScope *scope, const MvExpr *call) {
  static const char *const by_partition_size[] = {"ntile", "percent_rank", "cume_dist"};
  const char *name = call->name;
  if (MV_IS_ONE_OF(name, by_partition_size) ||
      mv_names_find(&scope->lowering->tree->overridden, name) >= 0)
    return (Reach){0};
  if (mv_same_name(name, "row_number")) return (Reach){true, MV_CARRY_COUNT, .counts_rows = true};
  if (mv_same_name(name, "dense_rank")) return (Reach){true, MV_CARRY_COUNT};
  if (mv_same_name(name, "rank")) return (Reach){true, MV_CARRY_RANK};
  bool is_lag = mv_same_name(name, "lag");
  if (!is_lag && !mv_same_name(name, "lead")) return reach_of_frame(scope, call);
  int64_t rows = call->call->argument_count > 1
                     ? mv_literal_count(scope->block->relation->tokens, call->operands.items[1])
                     : 1;
  return (Reach){.is_bounded = rows >= 0 && rows < FAR_AWAY,
                 .back = is_lag ? rows : 0,
                 .ahead = is_lag ? 0 : rows,
                 .counts_rows = true};
}

/* A call, with the values by which it is partitioned and ordered. */
typedef struct WindowCall {
  const MvExpr *call;
  MvSortKeys order;
  int column;
  Reach reach;
} WindowCall;

typedef struct WindowCalls {
  MvColumnList partition;
  WindowCall *items;
  int count;
} WindowCalls;

/* A Window has no probes, so what needs them is computed below it. */
static void add_window_call(MvBlockScope *scope, WindowCalls *calls, const MvExpr *call) {
  MvStage *stage = &scope->stage;
  MvCtx *ctx = stage->ctx;
  const MvWindow *window = call->call->over;
  WindowCall added = {.call = call, .reach = reach_of_call(scope, call)};
  for (int i = 0; calls->count == 0 && i < window->partition.count; i++) {
    int value = mv_lower_value(scope, window->partition.items[i]);
    MV_APPEND(ctx, calls->partition.items, calls->partition.count,
              mv_sort_key(stage, value).column);
  }
  for (int i = 0; i < window->order_count; i++) {
    MvSortKey key = mv_sort_key(stage, mv_lower_value(scope, window->order[i].expr));
    MV_APPEND(ctx, added.order.items, added.order.count, mv_directed(key, &window->order[i]));
  }
  for (int i = 0; i < window->offsets.count; i++)
    if (window->offsets.items[i]->kind != MV_EXPR_LITERAL)
      mv_unsupported(ctx, "a window's frame is not bounded by plain numbers");
  for (int i = 0; i <= call->call->argument_count; i++) {
    const MvExpr *operand =
        i < call->call->argument_count ? call->operands.items[i] : call->call->filter;
    if (operand && mv_needs_probes(scope, operand)) mv_lower_value(scope, operand);
  }
  if (mv_names_find(&scope->lowering->volatile_functions, call->name) >= 0)
    mv_unsupported(ctx, "it calls %s(), which is not deterministic", call->name);
  MV_APPEND(ctx, calls->items, calls->count, added);
}

/* ` OVER (PARTITION BY <0.c1> ORDER BY <0.c2> DESC ROWS 6 PRECEDING)` */
static MvScalar over_clause(const MvBlockScope *scope, const WindowCalls *calls,
                            const WindowCall *call) {
  const MvStage *stage = &scope->stage;
  MvCtx *ctx = stage->ctx;
  MvScalar over = {0};
  mv_add_text(ctx, &over, " OVER (");
  for (int i = 0; i < calls->partition.count; i++) {
    mv_add_text(ctx, &over, i > 0 ? ", " : "PARTITION BY ");
    mv_add_scalar(ctx, &over, mv_stage_scalar(stage, calls->partition.items[i]));
  }
  for (int i = 0; i < call->order.count; i++) {
    mv_add_text(ctx, &over, i > 0 ? ", " : " ORDER BY ");
    mv_add_scalar(ctx, &over, mv_stage_scalar(stage, call->order.items[i].column));
    mv_add_text(ctx, &over, mv_direction_sql(call->order.items[i]));
  }
  MvSpan frame = call->call->call->over->frame;
  mv_add_text(
      ctx, &over,
      mv_format(ctx, " %s)",
                mv_tokens_text(ctx, scope->block->relation->tokens, frame.first, frame.end)));
  return over;
}

static bool starts_alike(const MvSortKeys *a, const MvSortKeys *b) {
  return a->count > 0 && b->count > 0 && a->items->column == b->items->column &&
         a->items->descending == b->items->descending &&
         a->items->nulls_first == b->items->nulls_first;
}

/* Rows that are read by their distance must be in the same order each time, peers included. */
static void break_ties(const MvStage *stage, WindowCall *call) {
  for (int i = 0; i < stage->order.count && call->reach.counts_rows; i++) {
    bool is_new = true;
    for (int j = 0; j < call->order.count; j++)
      is_new &= mv_stage_column(stage, call->order.items[j].column) !=
                mv_stage_column(stage, stage->order.items[i].column);
    if (is_new) MV_APPEND(stage->ctx, call->order.items, call->order.count, stage->order.items[i]);
  }
}

/* Lets the node start in mid-partition, if all its calls allow it. */
static void choose_sequence(const MvStage *stage, MvNode *node, WindowCalls *calls) {
  MvSortKeys sequence = mv_stage_order(stage, &calls->items->order);
  for (int i = 0; i < calls->count; i++) {
    const Reach *reach = &calls->items[i].reach;
    MvSortKeys order = mv_stage_order(stage, &calls->items[i].order);
    if (!reach->is_bounded || !starts_alike(&sequence, &order)) return;
    if (reach->back > node->lookback) node->lookback = (int)reach->back;
    if (reach->ahead > node->lookahead) node->lookahead = (int)reach->ahead;
  }
  bool reads_by_distance = node->lookback > 0 || node->lookahead > 0;
  if (node->keys.count < calls->partition.count ||
      !mv_is_hashable((MvType){.collation = sequence.items->collation}) ||
      (reads_by_distance && stage->order.count == stage->written_order))
    return;
  node->sequence = (MvSortKeys){sequence.items, 1};
  for (int i = 0; i < calls->count && reads_by_distance; i++) break_ties(stage, &calls->items[i]);
}

/* A sum that is carried has its unrounded value in the next column. */
static int add_window_column(MvBlockScope *scope, MvNode *node, const WindowCalls *calls,
                             const WindowCall *call) {
  MvCtx *ctx = scope->stage.ctx;
  MvScalar over = over_clause(scope, calls, call);
  MvNodeColumn column = {.value = mv_lower_call(scope, call->call, NULL),
                         .carry = node->sequence.count > 0 ? call->reach.carry : MV_CARRY_NOTHING};
  static const char *const ranks[] = {"row_number", "rank", "dense_rank"};
  column.is_rank = MV_IS_ONE_OF(call->call->name, ranks);
  column.counts_peers_once = mv_same_name(call->call->name, "dense_rank");
  column.type = column.value.type;
  mv_add_scalar(ctx, &column.value, over);
  if (column.carry != MV_CARRY_SUM) return mv_add_column(ctx, node, column);
  MvCall *sum = mv_alloc(ctx, sizeof *sum);
  if (!sum) return 0;
  *sum = (MvCall){.kind = MV_SUM_OF, .argument = -1};
  while (!mv_same_name(mv_aggregate_name(sum->kind), call->call->name)) sum->kind++;
  column.call = sum;
  int position = mv_add_column(ctx, node, column);
  MvScalar running = mv_lower_call(scope, call->call, "_mv_running_sum");
  mv_add_scalar(ctx, &running, over);
  mv_add_column(
      ctx, node,
      (MvNodeColumn){.type = mv_computed_type(), .value = running, .carry = MV_CARRY_RUNNING_SUM});
  return position;
}

static void stack_window(MvBlockScope *scope, WindowCalls *calls) {
  MvStage *stage = &scope->stage;
  MvCtx *ctx = stage->ctx;
  MvNode *node = mv_stack_node(stage, MV_NODE_WINDOW);
  if (!node) return;
  node->order = mv_stage_order(stage, &stage->order);
  node->written_order = stage->written_order;
  for (int i = 0; i < calls->partition.count; i++) {
    int column = mv_stage_column(stage, calls->partition.items[i]);
    if (column >= 0 && mv_is_hashable(node->columns[column].type) &&
        !mv_column_list_has(&node->keys, column))
      MV_APPEND(ctx, node->keys.items, node->keys.count, column);
  }
  if (mv_ok(ctx)) choose_sequence(stage, node, calls);
  for (int i = 0; i < calls->count; i++)
    calls->items[i].column = add_window_column(scope, node, calls, &calls->items[i]);
  for (int i = 0; i < calls->count; i++) {
    const MvExpr *call = calls->items[i].call;
    MvScalar result =
        mv_column_scalar(ctx, 0, calls->items[i].column, mv_type_in_scope(scope, call));
    mv_add_value(stage, (MvStageValue){.scalar = result, .expr = call, .is_cut = true});
  }
}

void mv_lower_windows(MvBlockScope *scope) {
  MvCtx *ctx = scope->stage.ctx;
  const MvExprs *all = &scope->block->core->calls;
  bool *is_done = mv_alloc(ctx, sizeof *is_done * (size_t)all->count);
  for (int i = 0; i < all->count && mv_ok(ctx); i++) {
    const MvWindow *window = all->items[i]->call->over;
    if (!window || is_done[i]) continue;
    WindowCalls calls = {0};
    for (int j = i; j < all->count; j++) {
      const MvWindow *other = all->items[j]->call->over;
      if (!other || !same_partitions(scope->block, window, other)) continue;
      is_done[j] = true;
      add_window_call(scope, &calls, all->items[j]);
    }
    stack_window(scope, &calls);
  }
  /* SQLite gives the rows in the order of a window, which nothing relies on. */
  scope->stage.order = (MvSortKeys){0};
  scope->stage.written_order = 0;
}
