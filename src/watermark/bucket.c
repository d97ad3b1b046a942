#include "watermark/bucket.h"

#include "base/sql.h"
#include "syntax/expr.h"

#include <math.h>

#define UNIX_EPOCH_JULIAN_DAY 2440587.5
#define SECONDS_A_DAY 86400.0

typedef struct BucketReader {
  MvCtx *ctx;
  const MvBlock *block;
  MvBucket bucket;
} BucketReader;

static const char *string_literal(const BucketReader *reader, const MvExpr *expr) {
  return mv_expr_string(reader->ctx, reader->block->relation->tokens, expr);
}

static double number_literal(const BucketReader *reader, const MvExpr *expr) {
  const MvToken *token = &reader->block->relation->tokens->items[expr->first];
  if (expr->kind != MV_EXPR_LITERAL || token->kind != MV_TOKEN_NUMBER) return 0;
  MvPoint point = mv_point(reader->ctx, (MvValue){SQLITE_TEXT, token->size, .bytes = token->text});
  return point.is_number ? mv_point_real(&point) : 0;
}

/* The value of a literal or a product such as 24 * 3600, if it is positive; else 0. */
static double positive_constant(const BucketReader *reader, const MvExpr *expr) {
  double product = 1;
  for (; mv_expr_is_binary(expr, "*"); expr = expr->operands.items[0])
    product *= number_literal(reader, expr->operands.items[1]);
  product *= number_literal(reader, expr);
  return product > 0 && product < 1e18 ? product : 0;
}

static bool read_arithmetic(BucketReader *reader, const MvExpr *expr) {
  MvBucket *bucket = &reader->bucket;
  const MvExpr *left = expr->operands.items[0];
  const MvExpr *right = expr->operands.items[1];
  bool commutes = mv_expr_is_binary(expr, "*") || mv_expr_is_binary(expr, "+");
  bool swapped = commutes && positive_constant(reader, left) > 0;
  double constant = positive_constant(reader, swapped ? left : right);
  bucket->operand = swapped ? right : left;
  if (mv_expr_is_binary(expr, "-") && mv_expr_is_binary(right, "%") &&
      mv_same_expr(reader->block, left, right->operands.items[0]))
    constant = positive_constant(reader, right->operands.items[1]);
  if (constant == 0) return false;
  if (mv_expr_is_binary(expr, "/"))
    bucket->scale = bucket->above = constant;
  else if (mv_expr_is_binary(expr, "*"))
    bucket->scale = 1 / constant;
  else if (mv_expr_is_binary(expr, "+"))
    bucket->below = constant;
  else if (mv_expr_is_binary(expr, "-"))
    bucket->above = constant;
  else
    return false;
  return true;
}

static bool take_prefix(const char **text, const char *prefix) {
  bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
  if (found) *text += strlen(prefix);
  return found;
}

/* Whether strftime() gives ISO text in which each field is the time's own, or the lowest. */
static bool format_truncates(const char *at) {
  bool has_day = take_prefix(&at, "%F");
  if (!has_day && !take_prefix(&at, "%Y-%m") && !take_prefix(&at, "%Y-01")) return false;
  has_day = has_day || take_prefix(&at, "-%d") || take_prefix(&at, "-01");
  if (!has_day || !(take_prefix(&at, " ") || take_prefix(&at, "T"))) return !*at;
  if (!take_prefix(&at, "%T") && (take_prefix(&at, "%H") || take_prefix(&at, "00")) &&
      (take_prefix(&at, ":%M") || take_prefix(&at, ":00")))
    (void)(take_prefix(&at, ":%S") || take_prefix(&at, ":%f") || take_prefix(&at, ":00"));
  take_prefix(&at, "Z");
  return !*at;
}

/* The most seconds by which a modifier moves a time ahead, or -1 if that is not known. */
static double modifier_advance(MvCtx *ctx, const char *modifier) {
  static const struct {
    const char *name;
    double seconds;
  } units[] = {{"second", 1},
               {"minute", 60},
               {"hour", 3600},
               {"day", SECONDS_A_DAY},
               {"month", 31 * SECONDS_A_DAY},
               {"year", 366 * SECONDS_A_DAY}};
  if (mv_has_prefix(modifier, "start of ") || mv_has_prefix(modifier, "subsec")) return 0;
  if (mv_has_prefix(modifier, "weekday ")) return 6 * SECONDS_A_DAY;
  if (mv_same_name(modifier, "localtime") || mv_same_name(modifier, "utc")) return SECONDS_A_DAY;
  double count = 0;
  const char *unit =
      mv_read_decimal(ctx, modifier + (*modifier == '+' || *modifier == '-'), &count);
  for (int i = 0; unit && i < MV_COUNT(units); i++)
    if (mv_has_prefix(unit, units[i].name)) return *modifier == '-' ? 0 : count * units[i].seconds;
  return -1;
}

/* `first` is the position of the time among the arguments. */
static bool read_date_call(BucketReader *reader, const MvExpr *call, int first, MvReading gives) {
  MvBucket *bucket = &reader->bucket;
  if (first >= call->operands.count) return false;
  *bucket = (MvBucket){bucket->outer, call->operands.items[first], gives, MV_READING_TIME};
  for (int i = first + 1; i < call->operands.count; i++) {
    const char *modifier = string_literal(reader, call->operands.items[i]);
    bool is_unix = i == first + 1 && mv_same_name(modifier, "unixepoch");
    double advance = is_unix ? 0 : modifier_advance(reader->ctx, modifier);
    if (advance < 0) return false;
    if (is_unix) bucket->reads = MV_READING_SECONDS;
    bucket->below += advance;
  }
  return true;
}

static bool read_bucket_call(BucketReader *reader, const MvExpr *call) {
  const char *name = call->name;
  MvExpr *const *arguments = call->operands.items;
  if (call->operands.count == 0 ||
      mv_names_find(&reader->block->relation->tree->overridden, name) >= 0)
    return false;
  if (mv_same_name(name, "date") || mv_same_name(name, "datetime"))
    return read_date_call(reader, call, 0, MV_READING_TIME);
  if (mv_same_name(name, "unixepoch")) return read_date_call(reader, call, 0, MV_READING_SECONDS);
  if (mv_same_name(name, "julianday")) return read_date_call(reader, call, 0, MV_READING_JULIAN);
  if (mv_same_name(name, "strftime")) {
    const char *format = string_literal(reader, arguments[0]);
    if (strcmp(format, "%s") == 0) return read_date_call(reader, call, 1, MV_READING_SECONDS);
    return format_truncates(format) && read_date_call(reader, call, 1, MV_READING_TIME);
  }
  reader->bucket.operand = arguments[0];
  reader->bucket.gives = reader->bucket.reads = MV_READING_TIME;
  return (mv_same_name(name, "substr") || mv_same_name(name, "substring")) &&
         call->operands.count == 3 && number_literal(reader, arguments[1]) == 1 &&
         number_literal(reader, arguments[2]) >= (double)strlen("YYYY-MM");
}

static bool read_bucket(BucketReader *reader, const MvExpr *expr) {
  if (expr->kind == MV_EXPR_BINARY) return read_arithmetic(reader, expr);
  if (expr->kind == MV_EXPR_CALL) return read_bucket_call(reader, expr);
  if (expr->kind != MV_EXPR_CAST) return false;
  reader->bucket.operand = expr->operands.items[0];
  reader->bucket.above = 1;
  return mv_affinity_of(expr->name) >= MV_AFFINITY_NUMERIC;
}

const MvBucket *mv_bucket(MvCtx *ctx, const MvBlock *block, const MvExpr *expr,
                          const MvBucket *outer) {
  BucketReader reader = {ctx, block, {outer, .scale = 1}};
  if (!read_bucket(&reader, expr)) return NULL;
  /* As a number, ISO text is only its year. */
  if (reader.bucket.gives == MV_READING_TIME && mv_bucket_reads_number(outer)) return NULL;
  MvBucket *bucket = mv_alloc(ctx, sizeof *bucket);
  if (bucket) *bucket = reader.bucket;
  return bucket;
}

static MvReach reach_of_numbers(double low) {
  return (MvReach){{low, low, low, low}, {INFINITY, INFINITY, INFINITY, INFINITY}, -INFINITY};
}

/* The second to spare covers rounding. Before 1974 the spans would not be in order. */
static MvReach reach_of_times(double seconds) {
  double time = seconds - 1;
  MvReach reach = {{time / SECONDS_A_DAY + UNIX_EPOCH_JULIAN_DAY, time, time * 1e3, time * 1e6},
                   {5373484.5, 1e11, 1e14, INFINITY}};
  if (time < 1e8) reach = reach_of_numbers(-INFINITY);
  reach.time = time;
  return reach;
}

static MvReach reach_of_window(const MvRunWindow *window) {
  double number = window->by_number ? mv_point_real(&window->start) : -INFINITY;
  if (!window->by_time) return reach_of_numbers(number);
  MvReach reach = reach_of_times((double)window->start.instant / MV_SECOND);
  for (int i = 0; i < MV_SPANS && window->by_number; i++) {
    if (reach.high[i] <= number) continue;
    reach.high[i] = INFINITY;
    if (number < reach.low[i]) reach.low[i] = number;
    break;
  }
  return reach;
}

/* Division rounds negative numbers up, so a span that has any is left open. */
static MvReach reach_before_arithmetic(MvReach reach, const MvBucket *bucket) {
  for (int i = 0; i < MV_SPANS; i++) {
    reach.low[i] =
        reach.low[i] > 0 ? reach.low[i] * bucket->scale * (1 - 1e-14) - bucket->below : -INFINITY;
    reach.high[i] = reach.high[i] * bucket->scale + bucket->above + 1;
  }
  reach.time = -INFINITY;
  return reach;
}

MvReach mv_reach(const MvRunWindow *window, const MvBucket *bucket) {
  if (!bucket) return reach_of_window(window);
  MvReach result = mv_reach(window, bucket->outer);
  if (bucket->gives == MV_READING_NUMBER) return reach_before_arithmetic(result, bucket);
  double time = result.time;
  if (bucket->gives == MV_READING_SECONDS) time = result.low[MV_SPAN_SECONDS];
  if (bucket->gives == MV_READING_JULIAN)
    time = (result.low[MV_SPAN_JULIAN] - UNIX_EPOCH_JULIAN_DAY) * SECONDS_A_DAY;
  time -= bucket->below;
  return bucket->reads == MV_READING_SECONDS ? reach_of_numbers(time - 1) : reach_of_times(time);
}
