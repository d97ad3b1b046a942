#include "aggregate/exact_functions.h"

#include "aggregate/exact_sum.h"

typedef struct ExactFunction {
  const char *name;
  MvAggregateKind kind;
} ExactFunction;

static const ExactFunction exact_functions[] = {
    {"_mv_sum", MV_SUM_OF}, {"_mv_total", MV_TOTAL_OF}, {"_mv_avg", MV_AVG_OF}};

typedef struct FrameSum {
  MvExactSum sum;
  int64_t digits[MV_SUM_DIGITS];
} FrameSum;

static MvExactSum *frame_sum(sqlite3_context *call) {
  FrameSum *frame = sqlite3_aggregate_context(call, sizeof *frame);
  if (!frame) {
    sqlite3_result_error_nomem(call);
    return NULL;
  }
  frame->sum.digits = frame->digits;
  frame->sum.size = MV_SUM_DIGITS;
  return &frame->sum;
}

static void add_to_frame(sqlite3_context *call, sqlite3_value *value, int weight) {
  MvExactSum *sum = frame_sum(call);
  int type = sqlite3_value_numeric_type(value);
  if (!sum || type == SQLITE_NULL) return;
  MvValue number = type == SQLITE_INTEGER ? mv_int(sqlite3_value_int64(value))
                                          : mv_real(sqlite3_value_double(value));
  mv_exact_add(sum, NULL, &number, weight);
  /* SQLite's sum stays REAL after the last REAL has left a window's frame. */
  if (type != SQLITE_INTEGER && weight < 0) sum->reals++;
}

static void exact_step(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  add_to_frame(call, argv[0], 1);
}

static void exact_inverse(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  add_to_frame(call, argv[0], -1);
}

static void exact_value(sqlite3_context *call) {
  const ExactFunction *function = sqlite3_user_data(call);
  const MvExactSum *sum = frame_sum(call);
  MvValue result;
  if (!sum) return;
  if (mv_exact_result(sum, function->kind, &result))
    mv_value_result(call, &result, SQLITE_STATIC);
  else
    sqlite3_result_error(call, "integer overflow", -1);
}

static void running_value(sqlite3_context *call) {
  MvExactSum *sum = frame_sum(call);
  if (!sum) return;
  sqlite3_str *encoded = sqlite3_str_new(NULL);
  mv_exact_encode(encoded, sum);
  int size = sqlite3_str_length(encoded);
  bool is_whole = sqlite3_str_errcode(encoded) == SQLITE_OK;
  sqlite3_result_blob(call, sqlite3_str_finish(encoded), size, sqlite3_free);
  if (!is_whole) sqlite3_result_error_nomem(call);
}

int mv_exact_functions_register(sqlite3 *db) {
  int rc = sqlite3_create_window_function(
      db, "_mv_running_sum", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY, NULL,
      exact_step, running_value, running_value, exact_inverse, NULL);
  for (int i = 0; i < MV_COUNT(exact_functions) && rc == SQLITE_OK; i++)
    rc = sqlite3_create_window_function(
        db, exact_functions[i].name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY,
        (void *)&exact_functions[i], exact_step, exact_value, exact_value, exact_inverse, NULL);
  return rc;
}

const char *mv_exact_function(const char *name) {
  for (int i = 0; i < MV_COUNT(exact_functions); i++)
    if (mv_same_name(name, mv_aggregate_name(exact_functions[i].kind)))
      return exact_functions[i].name;
  return NULL;
}
