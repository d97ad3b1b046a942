#include "check/options.h"

#include "base/json.h"
#include "base/memo.h"
#include "base/sql.h"
#include "base/time.h"
#include "catalog/view.h"

/* One member of the options object. */
typedef struct JsonOption {
  const char *key;
  const char *json_type;
  const char *text; /* the value as text; JSON for an array */
  const char *literal;
  MvValue value;
} JsonOption;

typedef struct OptionSource {
  const char *type;
  const char *const *allowed;
  const char *json;
} OptionSource;

#define JSON_MEMBERS                                                                               \
  "SELECT lower(trim(key)), type, CAST(value AS TEXT), quote(value), value FROM json_each(?1)"

static JsonOption read_member(MvCtx *ctx, sqlite3_stmt *row) {
  return (JsonOption){mv_column_word(ctx, row, 0), mv_column_word(ctx, row, 1),
                      mv_column_word(ctx, row, 2), mv_column_word(ctx, row, 3),
                      mv_value_copy(ctx, mv_column_value(ctx, row, 4))};
}

static bool is_json_type(const JsonOption *option, const char *type) {
  return strcmp(option->json_type, type) == 0;
}

static const char *text_option(MvCtx *ctx, const JsonOption *option) {
  if (!is_json_type(option, "text") || !*option->text)
    mv_fail(ctx, "the option %s must be a string that is not empty, not %.200s", option->key,
            option->literal);
  return option->text;
}

static int64_t span_option(MvCtx *ctx, const JsonOption *option) {
  int64_t duration = mv_duration_parse(ctx, option->key, option->text, MV_UNIT_REQUIRED);
  if (duration == 0) mv_fail(ctx, "%s must be longer than zero", option->key);
  return duration;
}

/* A number of zero or more, perhaps with a percent sign. */
static double amount_option(MvCtx *ctx, const JsonOption *option, bool *is_percent) {
  double amount = 0;
  const char *unit = mv_read_decimal(ctx, option->text, &amount);
  *is_percent = mv_same_text(unit, "%");
  if (option->value.type == SQLITE_FLOAT && option->value.real >= 0) return option->value.real;
  if (!*is_percent && !mv_same_text(unit, ""))
    mv_fail(ctx, "%s must be a number of 0 or more, or a percentage such as \"1%%\", not %.200s",
            option->key, option->literal);
  return amount;
}

static void read_tolerance(MvCtx *ctx, const JsonOption *option, MvCheckOptions *options) {
  options->tolerance = amount_option(ctx, option, &options->tolerance_is_percent);
  if (options->tolerance_is_percent ? options->tolerance > 100
                                    : !mv_real_is_integer(options->tolerance))
    mv_fail(ctx,
            "tolerance must be a whole number of rows or a percentage up to \"100%%\", not %.200s",
            option->literal);
}

static MvLimit bound_option(MvCtx *ctx, const JsonOption *option) {
  if (!is_json_type(option, "integer") && !is_json_type(option, "real") &&
      !is_json_type(option, "text"))
    mv_fail(ctx, "%s must be a number or a string, not %.200s", option->key, option->text);
  MvValue value = mv_value_numeric(ctx, option->value);
  if (value.type == SQLITE_FLOAT && !(value.real > -1.7e308 && value.real < 1.7e308))
    mv_fail(ctx, "%s is too large; leave it out for no bound", option->key);
  return (MvLimit){value,
                   value.type == option->value.type ? option->literal : mv_trim(ctx, option->text)};
}

static void read_values(MvCtx *ctx, const JsonOption *option, MvCheckOptions *options) {
  if (!is_json_type(option, "array"))
    mv_fail(ctx, "values must be a JSON array, such as [\"new\", \"paid\"]");
  sqlite3_stmt *stmt = mv_prepare(ctx, JSON_MEMBERS, MV_BIND(mv_text(option->text)));
  while (mv_step(ctx, stmt)) {
    JsonOption item = read_member(ctx, stmt);
    if (is_json_type(&item, "null"))
      mv_fail(ctx,
              "values cannot hold null: NULL always passes this check, and not_null forbids it");
    if (is_json_type(&item, "array") || is_json_type(&item, "object") ||
        strstr(item.literal, "Inf") == item.literal + (*item.literal == '-'))
      mv_fail(ctx, "values must be strings, numbers or booleans, not %.200s", item.text);
    bool is_boolean = is_json_type(&item, "true") || is_json_type(&item, "false");
    MV_APPEND(ctx, options->values, options->value_count,
              (MvAccepted){item.value, item.literal, item.text, is_boolean});
  }
  mv_release(ctx, stmt);
}

static void read_option(MvCtx *ctx, const JsonOption *option, MvCheckOptions *options) {
  const char *key = option->key;
  bool is_percent = false;
  if (mv_same_text(key, "gate"))
    options->gate = mv_boolean(ctx, key, option->text) ? MV_GATE_ALWAYS : MV_GATE_NEVER;
  if (mv_same_text(key, "where")) options->where = text_option(ctx, option);
  if (mv_same_text(key, "time_column")) options->time_column = text_option(ctx, option);
  if (mv_same_text(key, "recent")) options->recent = span_option(ctx, option);
  if (mv_same_text(key, "tolerance")) read_tolerance(ctx, option, options);
  if (mv_same_text(key, "blank")) options->blank = mv_boolean(ctx, key, option->text);
  if (mv_same_text(key, "columns")) options->columns = mv_view_key(ctx, option->text);
  if (mv_same_text(key, "values")) read_values(ctx, option, options);
  if (mv_same_text(key, "to")) options->to = text_option(ctx, option);
  if (mv_same_text(key, "to_column")) options->to_column = text_option(ctx, option);
  if (mv_same_text(key, "to_time_column")) options->to_time_column = text_option(ctx, option);
  if (mv_same_text(key, "to_recent")) options->to_recent = span_option(ctx, option);
  if (mv_same_text(key, "min")) options->min = bound_option(ctx, option);
  if (mv_same_text(key, "max")) options->max = bound_option(ctx, option);
  if (mv_same_text(key, "max_age")) options->max_age = span_option(ctx, option);
  if (mv_same_text(key, "max_change_percent")) {
    options->max_change_percent = amount_option(ctx, option, &is_percent);
    options->limits_change = true;
  }
}

static void read_members(MvCtx *ctx, const OptionSource *source, MvCheckOptions *options) {
  if (!mv_json_is(ctx, source->json, "object"))
    mv_fail(ctx, "options must be a JSON object, such as '{\"where\": \"amount > 0\"}', not %.200Q",
            source->json);
  const char *what = mv_format(ctx, "%s option", source->type);
  MvNames keys = {0};
  sqlite3_stmt *stmt = mv_prepare(ctx, JSON_MEMBERS " ORDER BY 1", MV_BIND(mv_text(source->json)));
  while (mv_step(ctx, stmt)) {
    JsonOption option = read_member(ctx, stmt);
    if (mv_choose(ctx, what, option.key, source->allowed) < 0 || is_json_type(&option, "null"))
      continue;
    if (mv_names_find(&keys, option.key) >= 0)
      mv_fail(ctx, "the option %s is given twice; keep one", option.key);
    mv_names_add(ctx, &keys, option.key);
    read_option(ctx, &option, options);
    options->signature = mv_format(ctx, "%s%s=%s ", options->signature, option.key, option.literal);
  }
  mv_release(ctx, stmt);
}

static const void *parse_options(MvCtx *ctx, const char *key, const void *argument) {
  (void)key;
  MvCheckOptions *options = mv_alloc(ctx, sizeof *options);
  if (!options) return NULL;
  options->signature = "";
  read_members(ctx, argument, options);
  if (!options->time_column != !options->recent)
    mv_fail(ctx, "the options time_column and recent go together; give both");
  if (!options->to_time_column != !options->to_recent)
    mv_fail(ctx, "the options to_time_column and to_recent go together; give both");
  return options;
}

const MvCheckOptions *mv_check_options(MvCtx *ctx, const char *type, const char *const *allowed,
                                       const char *json) {
  static const MvCheckOptions none = {.signature = ""};
  if (!json) return &none;
  const MvCheckOptions *options = mv_memo(ctx, parse_options, mv_format(ctx, "%s %s", type, json),
                                          &(OptionSource){type, allowed, json});
  return options ? options : &none;
}
