#include "aggregate/exact_sum.h"

#include <math.h>

enum { DIGIT_BITS = 32, ONES_DIGIT = 34, ONES_BIT = ONES_DIGIT * DIGIT_BITS };
#define DIGIT_BASE (INT64_C(1) << DIGIT_BITS)
/* A digit times a weight, added to a digit that is not yet due for a carry, fits in 63 bits. */
#define LARGEST_WEIGHT (INT64_C(1) << 29)
#define DUE_FOR_CARRY (INT64_C(1) << 61)

static bool is_within(int64_t number, int64_t bound) {
  return number >= -bound && number <= bound;
}

/* Leaves every digit but the last between 0 and the base. The last has the sign. */
static void carry_digits(int64_t *digits, int size) {
  for (int i = 0; i + 1 < size; i++) {
    int64_t low = (int64_t)((uint64_t)digits[i] & (DIGIT_BASE - 1));
    digits[i + 1] += (digits[i] - low) / DIGIT_BASE;
    digits[i] = low;
  }
}

static bool cover_digits(MvExactSum *sum, MvArena *arena, int first, int end) {
  int had_end = sum->first + sum->size;
  if (sum->size > 0 && first >= sum->first && end <= had_end) return true;
  if (sum->size > 0 && sum->first < first) first = sum->first;
  if (sum->size > 0 && had_end > end) end = had_end;
  int64_t *digits = mv_arena_take(arena, sizeof *digits * (size_t)(end - first));
  if (!digits) return false;
  for (int i = 0; i < sum->size; i++) digits[sum->first - first + i] = sum->digits[i];
  sum->digits = digits;
  sum->first = first;
  sum->size = end - first;
  return true;
}

/* Adds magnitude * 2^bit * weight. That touches three digits, and a fourth takes their carries. */
static bool add_bits(MvExactSum *sum, MvArena *arena, uint64_t magnitude, int bit, int64_t weight) {
  int first = bit / DIGIT_BITS;
  int shift = bit % DIGIT_BITS;
  if (magnitude == 0) return true;
  if (!cover_digits(sum, arena, first, first + 4)) return false;
  uint64_t upper = magnitude >> (DIGIT_BITS - shift);
  const int64_t parts[] = {(uint32_t)(magnitude << shift), (uint32_t)upper,
                           (int64_t)(upper >> DIGIT_BITS)};
  int64_t *digits = sum->digits + (first - sum->first);
  while (weight != 0) {
    int64_t times = weight;
    if (!is_within(times, LARGEST_WEIGHT)) times = weight < 0 ? -LARGEST_WEIGHT : LARGEST_WEIGHT;
    bool is_due = false;
    for (int i = 0; i < MV_COUNT(parts); i++) {
      digits[i] += parts[i] * times;
      is_due |= !is_within(digits[i], DUE_FOR_CARRY);
    }
    if (is_due) carry_digits(sum->digits, sum->size);
    weight -= times;
  }
  return true;
}

static bool add_integer(MvExactSum *sum, MvArena *arena, int64_t integer, int64_t weight) {
  if (integer < 0) return add_bits(sum, arena, 0 - (uint64_t)integer, ONES_BIT, -weight);
  return add_bits(sum, arena, (uint64_t)integer, ONES_BIT, weight);
}

static bool add_double(MvExactSum *sum, MvArena *arena, uint64_t bits, int64_t weight) {
  enum { FRACTION_BITS = 52, INFINITE = 0x7ff, BIAS = 1075 };
  bool is_negative = bits >> 63;
  int exponent = (int)(bits >> FRACTION_BITS & INFINITE);
  uint64_t magnitude = bits & ((UINT64_C(1) << FRACTION_BITS) - 1);
  if (exponent == INFINITE) {
    sum->infinities[is_negative] += weight;
    return true;
  }
  if (exponent > 0)
    magnitude |= UINT64_C(1) << FRACTION_BITS;
  else
    exponent = 1;
  return add_bits(sum, arena, magnitude, ONES_BIT + exponent - BIAS,
                  is_negative ? -weight : weight);
}

bool mv_exact_add(MvExactSum *sum, MvArena *arena, const MvValue *number, int64_t weight) {
  sum->count += weight;
  if (number->type == SQLITE_FLOAT) {
    sum->reals += weight;
    return add_double(sum, arena, (uint64_t)number->integer, weight);
  }
  if (!is_within(number->integer, DIGIT_BASE) || !is_within(weight, LARGEST_WEIGHT) ||
      !is_within(sum->small, DUE_FOR_CARRY))
    return add_integer(sum, arena, number->integer, weight);
  sum->small += number->integer * weight;
  return true;
}

/* The finite part of a sum as a sign and digits that are all below the base. */
typedef struct Magnitude {
  bool is_negative;
  int low;
  int top; /* the highest digit that is not 0; below `low` for a sum of 0 */
  int64_t digits[MV_SUM_DIGITS + 1];
} Magnitude;

static void read_magnitude(const MvExactSum *sum, Magnitude *magnitude) {
  int64_t *digits = magnitude->digits;
  int low = sum->size > 0 && sum->first < ONES_DIGIT ? sum->first : ONES_DIGIT;
  int top = sum->first + sum->size > ONES_DIGIT + 2 ? sum->first + sum->size : ONES_DIGIT + 2;
  for (int i = 0; i < sum->size; i++) digits[sum->first + i] = sum->digits[i];
  digits[ONES_DIGIT] += sum->small;
  carry_digits(digits + low, top - low + 1);
  magnitude->is_negative = digits[top] < 0;
  if (magnitude->is_negative) {
    for (int i = low; i <= top; i++) digits[i] = -digits[i];
    carry_digits(digits + low, top - low + 1);
  }
  while (top >= low && digits[top] == 0) top--;
  magnitude->low = low;
  magnitude->top = top;
}

/* Converting 64 bits to a double rounds correctly if the last of them shows that more follow. */
static double round_magnitude(const Magnitude *magnitude) {
  const int64_t *digits = magnitude->digits;
  int at = magnitude->top;
  if (at < magnitude->low) return 0;
  uint64_t bits = (uint64_t)digits[at];
  for (; at > magnitude->low && bits < DIGIT_BASE; at--)
    bits = bits << DIGIT_BITS | (uint64_t)digits[at - 1];
  int shift = 0;
  if (at > magnitude->low) {
    for (; !(bits >> 63); shift++) bits <<= 1;
    uint64_t next = (uint64_t)digits[at - 1] << shift;
    bits |= next >> DIGIT_BITS | ((uint32_t)next != 0);
    for (int i = at - 2; i >= magnitude->low; i--) bits |= digits[i] != 0;
  }
  double rounded = ldexp((double)bits, at * DIGIT_BITS - ONES_BIT - shift);
  return magnitude->is_negative ? -rounded : rounded;
}

static bool read_integer_sum(const Magnitude *magnitude, MvValue *result) {
  const int64_t *digits = magnitude->digits;
  uint64_t bits = (uint64_t)digits[ONES_DIGIT + 1] << DIGIT_BITS | (uint64_t)digits[ONES_DIGIT];
  *result = mv_int((int64_t)(magnitude->is_negative ? 0 - bits : bits));
  return magnitude->top <= ONES_DIGIT + 1 && bits <= (uint64_t)INT64_MAX + magnitude->is_negative;
}

bool mv_exact_result(const MvExactSum *sum, MvAggregateKind kind, MvValue *result) {
  /* Infinities of both signs add up to NaN, which SQLite turns into NULL. */
  if ((sum->count == 0 && kind != MV_TOTAL_OF) || (sum->infinities[0] && sum->infinities[1])) {
    *result = mv_null();
    return true;
  }
  Magnitude magnitude = {0};
  read_magnitude(sum, &magnitude);
  if (kind == MV_SUM_OF && sum->reals == 0) return read_integer_sum(&magnitude, result);
  double total = round_magnitude(&magnitude);
  if (sum->infinities[0]) total = INFINITY;
  if (sum->infinities[1]) total = -INFINITY;
  *result = mv_real(kind == MV_AVG_OF ? total / (double)sum->count : total);
  return true;
}

void mv_exact_encode(sqlite3_str *out, MvExactSum *sum) {
  carry_digits(sum->digits, sum->size);
  int low = 0;
  int end = sum->size;
  while (low < end && sum->digits[low] == 0) low++;
  while (end > low && sum->digits[end - 1] == 0) end--;
  /* A negative sum ends in digits that are all ones, and then a -1. */
  for (; end - low > 1 && sum->digits[end - 1] == -1 && sum->digits[end - 2] == DIGIT_BASE - 1;
       end--) {
    sum->digits[end - 2] = -1;
    sum->digits[end - 1] = 0;
  }
  const int64_t fields[] = {sum->count,         sum->reals, sum->infinities[0],
                            sum->infinities[1], sum->small, end - low};
  for (int i = 0; i < MV_COUNT(fields); i++) mv_put_number(out, fields[i]);
  if (end > low) mv_put_number(out, sum->first + low);
  for (int i = low; i < end; i++) mv_put_number(out, sum->digits[i]);
}

bool mv_exact_decode(MvDecoder *in, MvArena *arena, MvExactSum *sum) {
  int64_t *counts[] = {&sum->count, &sum->reals, &sum->infinities[0], &sum->infinities[1]};
  for (int i = 0; i < MV_COUNT(counts); i++) *counts[i] += mv_get_between(in, 0, MV_MOST_VALUES);
  int64_t small = mv_get_between(in, -2 * DUE_FOR_CARRY, 2 * DUE_FOR_CARRY);
  if (sum->small == 0)
    sum->small = small;
  else if (!add_integer(sum, arena, small, 1))
    return false;
  int size = (int)mv_get_between(in, 0, MV_SUM_DIGITS);
  if (size == 0) return true;
  int first = (int)mv_get_between(in, 0, MV_SUM_DIGITS - size);
  if (!cover_digits(sum, arena, first, first + size)) return false;
  for (int i = 0; i < size; i++)
    sum->digits[first - sum->first + i] +=
        mv_get_between(in, -DUE_FOR_CARRY / 2, DUE_FOR_CARRY / 2);
  return true;
}
