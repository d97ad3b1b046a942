#include "maintain/groups.h"

#include "maintain/pushdown.h"
#include "sql/tracking.h"

/* Past this, a sum of integers is not exact as a REAL. */
#define EXACT_AS_REAL "9007199254740992"

/* Collects a state's columns, each with the SQL that computes it and the SQL that merges it. The
 * merge sees a column x as sx, gx and lx: stored, gained and lost. */
typedef struct StateBuilder {
  MvCtx *ctx;
  MvGroupState *state;
  MvStrings from_source;
  MvStrings from_rows;
  MvStrings pivots;
  MvStrings merged;
  MvStrings doubts;
} StateBuilder;

/* A value of a joined row, in the query and in the spooled rows. */
typedef struct RowValue {
  const char *in_source;
  const char *in_rows;
} RowValue;

static void push(MvCtx *ctx, MvStrings *list, const char *sql) {
  MV_APPEND(ctx, list->items, list->count, sql);
}

static void add_state_column(StateBuilder *builder, MvColumn column, const char *function,
                             RowValue value, const char *merged) {
  MvCtx *ctx = builder->ctx;
  MvGroupState *state = builder->state;
  MV_APPEND(ctx, state->typed_shape.columns, state->typed_shape.count, column);
  column.affinity = MV_AFFINITY_NONE;
  MV_APPEND(ctx, state->shape.columns, state->shape.count, column);
  push(ctx, &builder->from_source,
       function ? mv_format(ctx, "%s(%s)", function, value.in_source) : value.in_source);
  push(ctx, &builder->from_rows,
       function ? mv_format(ctx, "%s(%s)", function, value.in_rows) : value.in_rows);
  push(ctx, &builder->merged, merged);
  if (!function) push(ctx, &builder->pivots, column.name);
  for (int side = MV_STATE_STORED; function && side <= MV_STATE_LOST; side++)
    push(ctx, &builder->pivots,
         mv_format(ctx, "max(CASE _mv_id WHEN %d THEN %s END) AS %c%s", side, column.name,
                   "sgl"[side], column.name));
}

static MvColumn helper_column(MvCtx *ctx, const char *prefix, int number) {
  return (MvColumn){mv_format(ctx, "%s%d", prefix, number), "", MV_AFFINITY_NONE, "BINARY"};
}

static const char *added_up(MvCtx *ctx, const char *name) {
  return mv_format(ctx, "(ifnull(s%s, 0) - ifnull(l%s, 0) + ifnull(g%s, 0))", name, name, name);
}

static RowValue argument_of(const StateBuilder *builder, const MvAggregate *aggregate) {
  if (aggregate->argument < 0) return (RowValue){"*", "*"};
  return (RowValue){builder->state->grouping->arguments.items[aggregate->argument].sql,
                    mv_format(builder->ctx, "v%d", aggregate->argument)};
}

static bool is_sum(MvAggregateKind kind) {
  return kind == MV_SUM_OF || kind == MV_TOTAL_OF || kind == MV_AVG_OF;
}

static const char *merged_sum(StateBuilder *builder, MvAggregateKind kind, int number) {
  MvCtx *ctx = builder->ctx;
  const char *count = added_up(ctx, mv_format(ctx, "c%d", number));
  const char *sum = added_up(ctx, mv_format(ctx, "t%d", number));
  push(ctx, &builder->doubts, mv_format(ctx, "typeof%s <> 'integer'", sum));
  /* Infinities of both signs add up to NULL, which is not the NULL of having no values. */
  for (const char *side = "sgl"; *side; side++)
    push(ctx, &builder->doubts,
         mv_format(ctx, "(%cc%d > 0 AND %ct%d IS NULL)", *side, number, *side, number));
  if (kind == MV_SUM_OF) return mv_format(ctx, "CASE WHEN %s > 0 THEN %s END", count, sum);
  push(
      ctx, &builder->doubts,
      mv_format(
          ctx,
          "abs(ifnull(st%d, 0.0) * 1.0) + abs(ifnull(gt%d, 0) * 1.0) + abs(ifnull(lt%d, 0) * 1.0) >= " EXACT_AS_REAL,
          number, number, number));
  return kind == MV_TOTAL_OF ? mv_format(ctx, "CAST(%s AS REAL)", sum)
                             : mv_format(ctx, "CAST(%s AS REAL) / %s", sum, count);
}

static const char *merged_extreme(StateBuilder *builder, MvAggregateKind kind,
                                  const MvColumn *column) {
  MvCtx *ctx = builder->ctx;
  const char *name = column->name;
  char beyond = kind == MV_MAX_OF ? '>' : '<';
  const char *stored = mv_format(ctx, "s%s COLLATE \"%w\"", name, column->collation);
  const char *extreme_left = mv_format(ctx, "l%s %c= %s", name, beyond, stored);
  push(ctx, &builder->doubts,
       mv_format(ctx, "(%s AND (g%s %c= %s) IS NOT 1)", extreme_left, name, beyond, stored));
  return mv_format(ctx, "CASE WHEN s%s IS NULL OR g%s %c %s OR %s THEN g%s ELSE s%s END", name,
                   name, beyond, stored, extreme_left, name, name);
}

static void add_distinct_count(StateBuilder *builder, const MvColumn *column,
                               const MvAggregate *aggregate) {
  MvCtx *ctx = builder->ctx;
  const char *name = column->name;
  RowValue value = {mv_format(ctx, "DISTINCT %s", argument_of(builder, aggregate).in_source),
                    "NULL"};
  add_state_column(builder, *column, "count", value,
                   mv_format(ctx, "ifnull(s%s, 0) + ifnull(d%s, 0)", name, name));
  push(
      ctx, &builder->pivots,
      mv_format(ctx, "sum(CASE _mv_id WHEN %d THEN %s END) AS d%s", MV_STATE_DISTINCT, name, name));
}

static void add_aggregate_column(StateBuilder *builder, const MvColumn *column, int number) {
  const MvAggregate *aggregate = &builder->state->grouping->aggregates[number];
  if (aggregate->distinct) {
    add_distinct_count(builder, column, aggregate);
    return;
  }
  const char *merged = aggregate->kind == MV_COUNT_OF ? added_up(builder->ctx, column->name)
                       : is_sum(aggregate->kind)      ? merged_sum(builder, aggregate->kind, number)
                                                 : merged_extreme(builder, aggregate->kind, column);
  add_state_column(builder, *column, mv_aggregate_name(aggregate->kind),
                   argument_of(builder, aggregate), merged);
}

static void add_sum_helpers(StateBuilder *builder, int number) {
  MvCtx *ctx = builder->ctx;
  RowValue argument = argument_of(builder, &builder->state->grouping->aggregates[number]);
  MvColumn count = helper_column(ctx, "c", number);
  MvColumn sum = helper_column(ctx, "t", number);
  add_state_column(builder, count, "count", argument, added_up(ctx, count.name));
  add_state_column(builder, sum, "sum", argument, added_up(ctx, sum.name));
}

static bool has_one_spelling(const MvTerm *key) {
  bool is_stored_number =
      key->plain && key->part->table >= 0 && key->type.affinity != MV_AFFINITY_NONE;
  return mv_same_name(key->type.collation, "BINARY") &&
         (key->type.never_number || is_stored_number || key->type.affinity == MV_AFFINITY_REAL);
}

static const char *spelling_of(MvCtx *ctx, const MvTerm *key, const char *sql) {
  return mv_format(ctx,
                   mv_same_name(key->type.collation, "BINARY")
                       ? "typeof(%s) COLLATE BINARY"
                       : "(typeof(%s) || ifnull(%s, '')) COLLATE BINARY",
                   sql, sql);
}

/* The least and the greatest spelling differ if the group has several. */
static void add_spelling_helpers(StateBuilder *builder, int number) {
  MvCtx *ctx = builder->ctx;
  const MvTerm *key = &builder->state->grouping->keys.items[number];
  RowValue spelling = {spelling_of(ctx, key, key->sql),
                       spelling_of(ctx, key, mv_format(ctx, "k%d", number))};
  const char *any = mv_format(ctx, "coalesce(slo%d, glo%d, llo%d)", number, number, number);
  add_state_column(builder, helper_column(ctx, "lo", number), "min", spelling, any);
  add_state_column(builder, helper_column(ctx, "hi", number), "max", spelling, any);
  for (const char *side = "sgl"; *side; side++)
    push(ctx, &builder->doubts,
         mv_format(ctx, "%clo%d <> %s OR %chi%d <> %s", *side, number, any, *side, number, any));
}

static void add_state_columns(StateBuilder *builder) {
  MvCtx *ctx = builder->ctx;
  const MvGrouping *grouping = builder->state->grouping;
  MvShape shape = mv_grouping_shape(ctx, grouping);
  int keys = grouping->keys.count;
  for (int i = 0; i < shape.count; i++) {
    const MvColumn *column = &shape.columns[i];
    if (i < keys)
      add_state_column(builder, *column, NULL,
                       (RowValue){grouping->keys.items[i].sql, column->name}, column->name);
    else
      add_aggregate_column(builder, column, i - keys);
  }
  add_state_column(builder, (MvColumn){"n", "", MV_AFFINITY_NONE, "BINARY"}, "count",
                   (RowValue){"*", "*"}, added_up(ctx, "n"));
  push(ctx, &builder->doubts, mv_format(ctx, "%s < 0", added_up(ctx, "n")));
  for (int i = 0; i < grouping->aggregate_count; i++)
    if (is_sum(grouping->aggregates[i].kind)) add_sum_helpers(builder, i);
  for (int i = 0; i < keys; i++)
    if (!has_one_spelling(&grouping->keys.items[i])) add_spelling_helpers(builder, i);
}

static MvShape row_shape(MvCtx *ctx, const MvGroupState *state) {
  const MvGrouping *grouping = state->grouping;
  MvShape shape = {0};
  for (int i = 0; i < grouping->keys.count && i < state->shape.count; i++)
    MV_APPEND(ctx, shape.columns, shape.count, state->shape.columns[i]);
  for (int i = 0; i < grouping->arguments.count; i++) {
    MvColumn column = helper_column(ctx, "v", i);
    column.collation = grouping->arguments.items[i].type.collation;
    MV_APPEND(ctx, shape.columns, shape.count, column);
  }
  return shape.count ? shape : mv_shape_numbered(ctx, 1);
}

/* With as many ORDER BY terms as keys, SQLite groups in their directions, which decides ties. */
static void write_key_lists(MvCtx *ctx, MvGroupState *state) {
  const MvBlock *block = state->grouping->block;
  const MvSelect *select = block->relation->select;
  int keys = state->grouping->keys.count;
  int written = block->aggregates ? block->groups.count : keys;
  state->group_by = state->key_order = "";
  for (int i = 0; i < keys; i++) {
    bool descending = select->order_count == written && i < written && select->order[i].descending;
    state->group_by = mv_format(ctx, "%s%s%d", state->group_by, i ? ", " : " GROUP BY ", i + 1);
    state->key_order = mv_format(ctx, "%s%sk%d%s", state->key_order, i ? ", " : " ORDER BY ", i,
                                 descending ? " DESC" : "");
  }
}

const MvGroupState *mv_group_state(MvCtx *ctx, const MvGrouping *grouping) {
  MvGroupState *state = mv_alloc(ctx, sizeof *state);
  if (!state) return NULL;
  state->grouping = grouping;
  StateBuilder builder = {ctx, state};
  add_state_columns(&builder);
  write_key_lists(ctx, state);
  state->row_shape = row_shape(ctx, state);
  state->from_source = mv_strings_join(ctx, &builder.from_source, "%s", ", ");
  state->from_rows = mv_strings_join(ctx, &builder.from_rows, "%s", ", ");
  state->merge_head = mv_format(ctx, "SELECT %s, (%s) IS 1 FROM (SELECT %s FROM",
                                mv_strings_join(ctx, &builder.merged, "%s", ", "),
                                mv_strings_join(ctx, &builder.doubts, "%s", " OR "),
                                mv_strings_join(ctx, &builder.pivots, "%s", ", "));
  state->merge_tail = grouping->keys.count
                          ? mv_format(ctx, "%s) WHERE %s <> 0", state->group_by, added_up(ctx, "n"))
                          : ")";
  return mv_ok(ctx) ? state : NULL;
}

/* SQLite takes a key's spelling from the row that holds the query's last min or max. The spelling
 * helpers would be the last, so this clause, which keeps every group, repeats that aggregate after
 * them. The + keeps SQLite from merging the two. */
static const char *repeat_last_extreme(MvCtx *ctx, const MvGrouping *grouping) {
  bool has_helpers = false;
  for (int i = 0; i < grouping->keys.count; i++)
    has_helpers |= !has_one_spelling(&grouping->keys.items[i]);
  for (int i = grouping->aggregate_count - 1; has_helpers && i >= 0; i--) {
    const MvAggregate *aggregate = &grouping->aggregates[i];
    if (aggregate->kind == MV_MIN_OF || aggregate->kind == MV_MAX_OF)
      return mv_format(ctx, " HAVING typeof(%s(+(%s))) <> ''", mv_aggregate_name(aggregate->kind),
                       grouping->arguments.items[aggregate->argument].sql);
  }
  return "";
}

const char *mv_group_state_sql(MvCtx *ctx, const MvGroupState *state, MvRewrite rewrite) {
  return mv_format(ctx, "SELECT %s %s%s%s", state->from_source,
                   mv_block_rows_sql(ctx, state->grouping->block, rewrite), state->group_by,
                   repeat_last_extreme(ctx, state->grouping));
}

/* The rows that now have a value that the changed rows have or had in the argument. */
static const MvSpool *rows_with_changed_values(MvTrace *trace, const MvGroupState *state,
                                               const MvDelta *delta, int argument) {
  MvCtx *ctx = trace->binder.ctx;
  const MvGrouping *grouping = state->grouping;
  const MvTerm *term = &grouping->arguments.items[argument];
  MvValueSet *values = mv_value_set(trace, term->type.affinity);
  const MvSpool *changed[] = {delta->gained, delta->lost};
  for (int i = 0; values && i < MV_COUNT(changed); i++)
    for (MvRows *rows = mv_spool_rows(ctx, changed[i], delta->width, MV_CANCELLED); mv_next(rows);)
      mv_value_set_add(values, &rows->row[grouping->keys.count + argument]);
  if (!values || values->values->count == 0) return NULL;
  MvRewrite rewrite =
      mv_narrow_block(trace, grouping->block, term, &(MvFilter){values, term->type.collation});
  return mv_filled(&trace->binder, mv_grouping_rows_sql(ctx, grouping, rewrite), delta->width);
}

/* A value counts while a group has it at all, which its rows now, less their change, tell of
 * before. */
static void add_distinct_change(MvTrace *trace, const MvGroupState *state, const MvDelta *delta,
                                int aggregate, MvSpool *states) {
  MvBinder *binder = &trace->binder;
  MvCtx *ctx = binder->ctx;
  int keys = state->grouping->keys.count;
  int argument = state->grouping->aggregates[aggregate].argument;
  const MvSpool *present = rows_with_changed_values(trace, state, delta, argument);
  if (!present) return;
  MvStrings columns = {0};
  for (int i = 0; i < state->shape.count; i++)
    push(ctx, &columns,
         i < keys                ? state->shape.columns[i].name
         : i == keys + aggregate ? "sum((now > 0) - (now > change))"
                                 : "NULL");
  const char *pair =
      mv_format(ctx, "%s%sv%d", mv_shape_list(ctx, &(MvShape){state->shape.columns, keys}, "%s"),
                keys ? ", " : "", argument);
  const char *now = mv_bound(binder, present, &state->row_shape, 0);
  const char *gained = mv_bound(binder, delta->gained, &state->row_shape, MV_CANCELLED);
  const char *lost = mv_bound(binder, delta->lost, &state->row_shape, MV_CANCELLED);
  mv_fill(binder, states,
          mv_format(ctx, MV_SQL_CHANGE_IN_DISTINCT, mv_strings_join(ctx, &columns, "%s", ", "),
                    MV_STATE_DISTINCT, pair, now, gained, lost, argument, pair, state->group_by),
          state->shape.count);
}

void mv_add_partial_states(MvTrace *trace, const MvGroupState *state, const MvDelta *delta,
                           MvSpool *states) {
  MvBinder *binder = &trace->binder;
  for (int side = MV_STATE_GAINED; side <= MV_STATE_LOST && mv_ok(binder->ctx); side++) {
    const char *rows = mv_bound(binder, side == MV_STATE_GAINED ? delta->gained : delta->lost,
                                &state->row_shape, MV_CANCELLED);
    mv_fill(binder, states,
            mv_format(binder->ctx, "SELECT %s, %d FROM %s%s", state->from_rows, side, rows,
                      state->group_by),
            state->shape.count);
  }
  for (int i = 0; i < state->grouping->aggregate_count && mv_ok(binder->ctx); i++)
    if (state->grouping->aggregates[i].distinct)
      add_distinct_change(trace, state, delta, i, states);
}

MvSpool *mv_merge_states(MvBinder *binder, const MvGroupState *state, const MvSpool *states) {
  return mv_filled(binder,
                   mv_format(binder->ctx, "%s %s%s", state->merge_head,
                             mv_bound(binder, states, &state->shape, 0), state->merge_tail),
                   state->shape.count);
}
