#include "aggregate/accumulator.h"

#include "base/sql.h"

/* SQLite alone decides what number a text or a blob is. */
static MvValue summand_of(MvCtx *ctx, const MvValue *value) {
  MvValue number = mv_value_numeric(ctx, *value);
  if (!mv_value_has_bytes(&number)) return number;
  sqlite3_stmt *stmt = mv_prepare(ctx, "SELECT ?1", MV_BIND(number));
  number = mv_real(mv_step(ctx, stmt) ? sqlite3_column_double(stmt, 0) : 0);
  mv_release(ctx, stmt);
  return number;
}

/* Negative if `a` is the better. */
static int order_extremes(MvAccumulation *how, const MvValue *a, const MvExtreme *b) {
  int order = mv_collate(&how->collator, a, &b->held.value);
  return how->kind == MV_MIN_OF ? order : -order;
}

/* The entry that falls off the end, or else the next unused one, lends its buffer. */
static void insert_extreme(const MvAccumulation *how, MvExtremes *list, int at,
                           const MvValue *value, int64_t count) {
  if (!list->items)
    list->items = mv_arena_need(how->arena, sizeof *list->items * (size_t)how->most_extremes);
  if (!list->items || at == how->most_extremes) return;
  if (list->size == how->most_extremes) list->listed -= list->items[--list->size].count;
  MvExtreme entry = list->items[list->size];
  if (!mv_hold_value(how->arena, &entry.held, value)) {
    mv_fail_arena(how->arena);
    return;
  }
  memmove(&list->items[at + 1], &list->items[at], sizeof entry * (size_t)(list->size++ - at));
  entry.count = count;
  list->items[at] = entry;
  list->listed += count;
}

/* Of equal values SQLite keeps the first. */
static bool gain_extreme(MvAccumulation *how, MvExtremes *list, const MvValue *value,
                         int64_t count) {
  bool has_room = list->listed == list->count && list->size < how->most_extremes;
  list->count += count;
  if (!has_room &&
      (list->size == 0 || order_extremes(how, value, &list->items[list->size - 1]) > 0))
    return false;
  int at = 0;
  for (; at < list->size && order_extremes(how, value, &list->items[at]) >= 0; at++) {
    if (!mv_values_identical(value, &list->items[at].held.value)) continue;
    list->items[at].count += count;
    list->listed += count;
    return false;
  }
  insert_extreme(how, list, at, value, count);
  return at == 0;
}

static bool lose_extreme(MvAccumulation *how, MvExtremes *list, const MvValue *value,
                         int64_t count) {
  bool was_result = list->size == 0 || order_extremes(how, value, list->items) <= 0;
  list->count -= count;
  for (int i = 0; i < list->size; i++) {
    MvExtreme entry = list->items[i];
    if (!mv_values_identical(value, &entry.held.value)) continue;
    list->listed -= count < entry.count ? count : entry.count;
    list->items[i].count -= count;
    if (entry.count > count) break;
    memmove(&list->items[i], &list->items[i + 1], sizeof entry * (size_t)(--list->size - i));
    list->items[list->size] = entry;
    break;
  }
  return was_result;
}

bool mv_accumulate(MvAccumulation *how, MvAccumulator *accumulator, const MvValue *value,
                   int64_t weight) {
  if (value->type == SQLITE_NULL)
    return how->kind >= MV_MIN_OF && accumulator->extremes.count == 0 && weight < 0;
  if (how->kind >= MV_MIN_OF)
    return weight > 0 ? gain_extreme(how, &accumulator->extremes, value, weight)
                      : lose_extreme(how, &accumulator->extremes, value, -weight);
  if (how->kind == MV_COUNT_OF) {
    accumulator->count += weight;
    return false;
  }
  MvValue number = mv_value_has_bytes(value) ? summand_of(how->collator.ctx, value) : *value;
  if (!mv_exact_add(&accumulator->sum, how->arena, &number, weight)) mv_fail_arena(how->arena);
  return false;
}

bool mv_ties_extreme(MvAccumulation *how, const MvAccumulator *accumulator, const MvValue *value) {
  const MvExtremes *list = &accumulator->extremes;
  if (value->type == SQLITE_NULL) return list->count == 0;
  return list->size > 0 && order_extremes(how, value, list->items) == 0;
}

bool mv_accumulator_is_spent(const MvAccumulation *how, const MvAccumulator *accumulator) {
  return how->kind >= MV_MIN_OF && accumulator->extremes.size == 0 &&
         accumulator->extremes.count > 0;
}

MvValue mv_accumulated(const MvAccumulation *how, const MvAccumulator *accumulator) {
  if (how->kind == MV_COUNT_OF) return mv_int(accumulator->count);
  if (how->kind >= MV_MIN_OF)
    return accumulator->extremes.size > 0 ? accumulator->extremes.items[0].held.value : mv_null();
  MvValue result;
  if (!mv_exact_result(&accumulator->sum, how->kind, &result))
    mv_fail(how->collator.ctx, "integer overflow");
  return result;
}

void mv_accumulator_encode(const MvAccumulation *how, MvAccumulator *accumulator,
                           sqlite3_str *out) {
  /* A small group is cheap to read again, and is stored with fewer spares. */
  enum { FEWEST_EXTREMES = 2, VALUES_FOR_EACH_SPARE = 8 };
  if (how->kind == MV_COUNT_OF) {
    mv_put_number(out, accumulator->count);
  } else if (how->kind < MV_MIN_OF) {
    mv_exact_encode(out, &accumulator->sum);
  } else {
    const MvExtremes *list = &accumulator->extremes;
    int64_t size = FEWEST_EXTREMES + list->count / VALUES_FOR_EACH_SPARE;
    if (size > list->size) size = list->size;
    mv_put_number(out, list->count);
    mv_put_number(out, size);
    for (int i = 0; i < size; i++) {
      mv_put_value(out, &list->items[i].held.value);
      mv_put_number(out, list->items[i].count);
    }
  }
}

void mv_accumulator_decode(const MvAccumulation *how, MvAccumulator *accumulator, MvDecoder *in) {
  if (how->kind == MV_COUNT_OF) {
    accumulator->count = mv_get_between(in, 0, MV_MOST_VALUES);
  } else if (how->kind < MV_MIN_OF) {
    if (!mv_exact_decode(in, how->arena, &accumulator->sum)) mv_fail_arena(how->arena);
  } else {
    MvExtremes *list = &accumulator->extremes;
    list->count = mv_get_between(in, 0, MV_MOST_VALUES);
    for (int64_t left = mv_get_between(in, 0, how->most_extremes); left > 0; left--) {
      MvValue value = mv_get_value(in);
      insert_extreme(how, list, list->size, &value, mv_get_between(in, 1, MV_MOST_VALUES));
    }
  }
}
