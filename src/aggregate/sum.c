#include "aggregate/sum.h"

#include "base/sql.h"
#include "rows/row.h"

#include <math.h>

/* Integers below this, and sums of two of them, are exact as doubles. */
#define EXACT_IN_DOUBLE (INT64_C(1) << 52)

static void add_compensated(MvRunningSum *sum, double term) {
  double before = sum->real;
  double after = before + term;
  bool term_is_smaller = (before < 0 ? -before : before) > (term < 0 ? -term : term);
  sum->error += term_is_smaller ? (before - after) + term : (term - after) + before;
  sum->real = after;
}

/* The low digits that SQLite adds separately, so that neither part of an integer rounds. */
static int64_t low_digits(int64_t integer) {
  return integer <= -EXACT_IN_DOUBLE || integer >= EXACT_IN_DOUBLE ? integer % 16384 : 0;
}

static void add_real_term(MvRunningSum *sum, double term, MvRounding rounding) {
  if (rounding == MV_ROUNDING_NAIVE) {
    sum->real += term;
  } else {
    if (!sum->has_real) {
      sum->real = (double)(sum->integer - low_digits(sum->integer));
      sum->error = (double)low_digits(sum->integer);
    }
    add_compensated(sum, term);
  }
  sum->has_real = true;
}

bool mv_running_sum_add(MvRunningSum *sum, const MvValue *number, MvRounding rounding) {
  sum->count++;
  if (number->type == SQLITE_FLOAT) {
    add_real_term(sum, number->real, rounding);
    return rounding != MV_ROUNDING_UNKNOWN;
  }
  int64_t term = number->integer;
  sum->magnitude += term < 0 ? 0 - (uint64_t)term : (uint64_t)term;
  if (sum->magnitude > INT64_MAX) return false;
  sum->integer += term;
  if (rounding == MV_ROUNDING_NAIVE) {
    sum->real += (double)term;
  } else if (sum->has_real) {
    add_compensated(sum, (double)(term - low_digits(term)));
    add_compensated(sum, (double)low_digits(term));
  }
  return true;
}

bool mv_running_sum_result(const MvRunningSum *sum, MvAggregateKind kind, MvRounding rounding,
                           MvValue *result) {
  if (kind != MV_TOTAL_OF && (sum->count == 0 || (kind == MV_SUM_OF && !sum->has_real))) {
    *result = sum->count ? mv_int(sum->integer) : mv_null();
    return true;
  }
  double total = sum->has_real || rounding == MV_ROUNDING_NAIVE ? sum->real + sum->error
                                                                : (double)sum->integer;
  *result = mv_real(kind == MV_AVG_OF ? total / (double)sum->count : total);
  return isfinite(total) && (rounding != MV_ROUNDING_UNKNOWN || sum->magnitude < EXACT_IN_DOUBLE);
}

static bool rounds_as_sqlite(MvCtx *ctx, const MvValue *terms, MvRounding rounding) {
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      "SELECT sum(column1), total(column1), avg(column1) FROM (VALUES (?1), (?2), (?3), (?4), (?5))",
      terms);
  MvRunningSum sum = {0};
  for (const MvValue *term = terms; term->type; term++) mv_running_sum_add(&sum, term, rounding);
  bool same = mv_step(ctx, stmt);
  for (int kind = MV_SUM_OF; kind <= MV_AVG_OF && same; kind++) {
    MvValue theirs = mv_column_value(ctx, stmt, kind - MV_SUM_OF);
    MvValue ours;
    same = mv_running_sum_result(&sum, (MvAggregateKind)kind, rounding, &ours) &&
           mv_values_identical(&ours, &theirs);
  }
  mv_release(ctx, stmt);
  return same;
}

MvRounding mv_rounding(MvCtx *ctx) {
  const int64_t large = (INT64_C(1) << 60) + 77;
  /* These tell the two methods from each other, from long double, and from exact arithmetic. */
  const MvValue *trials[] = {
      MV_BIND(mv_real(1), mv_real(1e100), mv_real(1), mv_real(-1e100), mv_real(0.5)),
      MV_BIND(mv_real(1e16), mv_real(1), mv_real(1), mv_real(0.1), mv_real(-1e16)),
      MV_BIND(mv_real(1e200), mv_real(1e100), mv_real(1), mv_real(-1e100), mv_real(-1e200)),
      MV_BIND(mv_int(large), mv_real(0.25), mv_int(large + 2), mv_int(-2 * large), mv_int(3)),
      MV_BIND(mv_int(large), mv_int(100), mv_int(100), mv_int(-large), mv_int(3))};
  for (int rounding = MV_ROUNDING_NAIVE; rounding <= MV_ROUNDING_COMPENSATED; rounding++) {
    bool same = true;
    for (int i = 0; i < MV_COUNT(trials) && same; i++)
      same = rounds_as_sqlite(ctx, trials[i], (MvRounding)rounding);
    if (same) return (MvRounding)rounding;
  }
  return MV_ROUNDING_UNKNOWN;
}
