#include "check/form.h"

#include "base/sql.h"
#include "base/timestamp.h"
#include "catalog/history.h"
#include "schema/object.h"
#include "syntax/token.h"
#include "trust/vet.h"

typedef enum ColumnUse { TAKES_NO_COLUMN, NEEDS_COLUMN, MAY_NAME_COLUMN } ColumnUse;

typedef struct CheckType {
  const char *name;
  ColumnUse column;
  bool needs_query;
  const char *const *options;
  void (*validate)(const MvCheckForm *form);
  /* One of the two: a condition that a failing row meets, or the whole query for failing rows. */
  const char *(*violation)(const MvCheckForm *form);
  const char *(*failing)(const MvCheckForm *form);
} CheckType;

const char *mv_subject_column(const MvCheckForm *form, const char *name) {
  return mv_format(form->ctx, "\"%w\".\"%w\"", form->check->subject, name);
}

static const char *tested_column(const MvCheckForm *form) {
  return mv_subject_column(form, form->check->column_name);
}

static const char *instant_sql(const MvCheckForm *form, const char *value) {
  return form->portable ? mv_timestamp_sql(form->ctx, value)
                        : mv_format(form->ctx, "_mv_instant(%s)", value);
}

static const char *ago_sql(const MvCheckForm *form, int64_t duration) {
  if (form->portable) return mv_format(form->ctx, "%lld", (sqlite3_int64)(form->now - duration));
  return mv_format(form->ctx, "(SELECT _mv_clock() - (%lld))", (sqlite3_int64)duration);
}

/* As a Unix time, 20240131 lies in 1970, so the row would never be checked. It is read as a day. */
static const char *recent_sql(const MvCheckForm *form, const char *column, int64_t duration) {
  const char *time = mv_format(
      form->ctx,
      "CASE WHEN CAST(%s AS INTEGER) BETWEEN 19000101 AND 20991231 THEN coalesce(date(printf('%%.4s-%%.2s-%%.2s', %s, substr(%s, 5), substr(%s, 7)), '+0 days'), %s) ELSE %s END",
      column, column, column, column, column, column);
  return mv_format(form->ctx, "%s >= %s", instant_sql(form, time), ago_sql(form, duration));
}

static bool is_placeholder_word(const char *word) {
  return mv_same_name(word, "subject") || mv_same_name(word, "metric");
}

static const char *replace_placeholders(MvCtx *ctx, const char *text, const char *replacement) {
  if (!strchr(text, '{')) return text;
  MvTokens tokens = mv_tokenize(ctx, text);
  MvEdits edits = {0};
  for (int i = 0; i < tokens.count; i++) {
    const MvToken *token = &tokens.items[i];
    if (token->kind == MV_TOKEN_QUOTED) {
      const char *name = mv_token_name(ctx, token);
      if (mv_same_name(name, "{subject}") || mv_same_name(name, "{metric}"))
        mv_edit(ctx, &edits, i, i + 1, replacement);
    } else if (token->text[0] == '{' && i + 2 < tokens.count && token[2].text[0] == '}' &&
               is_placeholder_word(mv_token_name(ctx, token + 1))) {
      mv_edit(ctx, &edits, i, i + 3, replacement);
    }
  }
  return mv_tokens_edited(ctx, &tokens, 0, tokens.count, &edits);
}

const char *mv_quote_placeholders(MvCtx *ctx, const char *text) {
  return replace_placeholders(ctx, text, "`{subject}`");
}

static const char *user_sql(const MvCheckForm *form, const char *settled) {
  return replace_placeholders(form->ctx, settled,
                              mv_format(form->ctx, "\"%w\"", form->check->subject));
}

/* The check's filters and `condition`, which may be NULL, as one condition; "" if there are none.
 */
static const char *filtered_condition(const MvCheckForm *form, const char *condition) {
  MvCtx *ctx = form->ctx;
  const MvCheckOptions *options = form->options;
  MvStrings terms = {0};
  if (form->check->settled_where)
    MV_APPEND(ctx, terms.items, terms.count,
              mv_format(ctx, "(%s)", user_sql(form, form->check->settled_where)));
  if (options->recent)
    MV_APPEND(ctx, terms.items, terms.count,
              recent_sql(form, mv_subject_column(form, options->time_column), options->recent));
  if (condition) MV_APPEND(ctx, terms.items, terms.count, condition);
  return mv_strings_join(ctx, &terms, "%s", " AND ");
}

const char *mv_select_sql(const MvCheckForm *form, const char *what, const char *condition) {
  const char *where = filtered_condition(form, condition);
  return mv_format(form->ctx, "SELECT %s FROM %s%s%s", what, form->from, *where ? " WHERE " : "",
                   where);
}

const char *mv_considered_sql(const MvCheckForm *form, const char *what) {
  return mv_select_sql(form, what, NULL);
}

/* An empty cell of a CSV file is loaded as blank text, and stands for NULL. */
static const char *not_blank(const MvCheckForm *form, const char *value) {
  return mv_format(form->ctx,
                   "(typeof(%s) = 'blob' OR trim(%s, char(32, 9, 10, 11, 12, 13)) <> '')", value,
                   value);
}

static const char *not_null_violation(const MvCheckForm *form) {
  const char *column = tested_column(form);
  if (!form->options->blank) return mv_format(form->ctx, "%s IS NULL", column);
  /* White space sorts before '!', so BETWEEN spares nearly every value the trimming. */
  return mv_format(form->ctx, "(%s IS NULL OR (%s COLLATE BINARY BETWEEN '' AND '!' AND NOT %s))",
                   column, column, not_blank(form, column));
}

static void validate_unique(const MvCheckForm *form) {
  if (!form->check->column_name == !form->options->columns.count)
    mv_fail(
        form->ctx,
        "a unique check needs either column_name or the option columns, such as '{\"columns\": [\"a\", \"b\"]}'");
}

static const char *key_columns_sql(const MvCheckForm *form, const char *format,
                                   const char *separator) {
  MvStrings columns = {0};
  for (int i = 0; i < form->columns.count; i++)
    mv_strings_add(form->ctx, &columns, mv_subject_column(form, form->columns.items[i]));
  return mv_strings_join(form->ctx, &columns, format, separator);
}

const char *mv_key_is_present_sql(const MvCheckForm *form) {
  return key_columns_sql(form, "%s IS NOT NULL", " AND ");
}

static const char *unique_failing(const MvCheckForm *form) {
  MvCtx *ctx = form->ctx;
  const char *list = key_columns_sql(form, "%s", ", ");
  const char *rows = mv_select_sql(form, mv_format(ctx, "%s, count(*) AS occurrences", list),
                                   mv_key_is_present_sql(form));
  return mv_format(ctx, "%s GROUP BY %s HAVING count(*) > 1", rows, list);
}

static void validate_accepted(const MvCheckForm *form) {
  if (form->options->value_count == 0)
    mv_fail(
        form->ctx,
        "an accepted_values check needs the option values, such as '{\"values\": [\"new\", \"paid\"]}'");
}

static const char *accepted_violation(const MvCheckForm *form) {
  MvCtx *ctx = form->ctx;
  MvStrings literals = {0};
  MvStrings spellings = {0};
  for (int i = 0; i < form->options->value_count; i++) {
    const MvAccepted *accepted = &form->options->values[i];
    MV_APPEND(ctx, literals.items, literals.count, accepted->literal);
    if (accepted->is_boolean)
      mv_strings_add(ctx, &spellings, accepted->value.integer ? "'true', '1'" : "'false', '0'");
  }
  const char *column = tested_column(form);
  const char *outside =
      mv_format(ctx, "%s NOT IN (%s)", column, mv_strings_join(ctx, &literals, "%s", ", "));
  if (spellings.count == 0) return outside;
  return mv_format(ctx, "%s AND NOT (typeof(%s) = 'text' AND lower(%s) IN (%s))", outside, column,
                   column, mv_strings_join(ctx, &spellings, "%s", ", "));
}

static void validate_relationships(const MvCheckForm *form) {
  if (!form->options->to || !form->options->to_column)
    mv_fail(
        form->ctx,
        "a relationships check needs the options to and to_column, such as '{\"to\": \"customers\", \"to_column\": \"id\"}'");
}

static const char *target_from(const MvCheckForm *form) {
  MvObject target = mv_object_named(form->ctx, form->options->to);
  return mv_format(form->ctx, "%s AS \"%w\"", mv_object_sql(form->ctx, &target), form->options->to);
}

static const char *target_column(const MvCheckForm *form, const char *name) {
  return mv_format(form->ctx, "\"%w\".\"%w\"", form->options->to, name);
}

const char *mv_target_sql(const MvCheckForm *form) {
  const MvCheckOptions *options = form->options;
  const char *all = mv_format(form->ctx, "SELECT %s FROM %s",
                              target_column(form, options->to_column), target_from(form));
  if (!options->to_recent) return all;
  return mv_format(
      form->ctx, "%s WHERE %s", all,
      recent_sql(form, target_column(form, options->to_time_column), options->to_recent));
}

/* IN gives NULL, not false, when the target holds a NULL. */
static const char *relationships_violation(const MvCheckForm *form) {
  const char *column = tested_column(form);
  return mv_format(form->ctx, "%s IS NOT NULL AND (%s IN (%s)) IS NOT 1", column, column,
                   mv_target_sql(form));
}

static bool is_number(const MvLimit *bound) {
  return bound->value.type == SQLITE_INTEGER || bound->value.type == SQLITE_FLOAT;
}

static double number_of(const MvLimit *bound) {
  return bound->value.type == SQLITE_INTEGER ? (double)bound->value.integer : bound->value.real;
}

static bool is_row_count(const MvLimit *bound) {
  return !bound->value.type ||
         (is_number(bound) && number_of(bound) >= 0 && mv_real_is_integer(number_of(bound)));
}

static void validate_row_count(const MvCheckForm *form) {
  const MvLimit *min = &form->options->min;
  const MvLimit *max = &form->options->max;
  if (!min->value.type && !max->value.type && !form->options->limits_change)
    mv_fail(form->ctx,
            "a row_count check needs at least one of the options min, max and max_change_percent");
  if (!is_row_count(min) || !is_row_count(max) ||
      (min->value.type && max->value.type && number_of(min) > number_of(max)))
    mv_fail(form->ctx, "a row_count check needs whole numbers with 0 <= min <= max");
}

void mv_row_count_limits(const MvCheckForm *form, int64_t *least, int64_t *most) {
  const MvCheckOptions *options = form->options;
  *least = options->min.value.type ? (int64_t)number_of(&options->min) : 0;
  *most = options->max.value.type ? (int64_t)number_of(&options->max) : INT64_MAX;
  /* No percentage describes a change from nothing. */
  if (!options->limits_change || form->baseline <= 0) return;
  double change = (double)form->baseline * options->max_change_percent / 100 + 1e-9;
  if ((double)form->baseline + change >= 9e18) return;
  if (*least < form->baseline - (int64_t)change) *least = form->baseline - (int64_t)change;
  if (*most > form->baseline + (int64_t)change) *most = form->baseline + (int64_t)change;
}

static const char *row_count_failing(const MvCheckForm *form) {
  int64_t least = 0;
  int64_t most = 0;
  mv_row_count_limits(form, &least, &most);
  const char *upper =
      most == INT64_MAX ? "NULL" : mv_format(form->ctx, "%lld", (sqlite3_int64)most);
  const char *what = mv_format(form->ctx, "count(*) AS row_count, %lld AS min, %s AS max",
                               (sqlite3_int64)least, upper);
  return mv_format(form->ctx, "SELECT * FROM (%s) WHERE row_count < min OR row_count > max",
                   mv_considered_sql(form, what));
}

static void validate_freshness(const MvCheckForm *form) {
  if (form->options->max_age < MV_MINUTE)
    mv_fail(
        form->ctx,
        "a freshness check needs the option max_age, of 1 minute or more, such as '{\"max_age\": \"6h\"}'");
}

const char *mv_newest_sql(const MvCheckForm *form) {
  return mv_considered_sql(
      form, mv_format(form->ctx, "max(%s) AS newest", instant_sql(form, tested_column(form))));
}

/* min() and nullif() turn an instant past the horizon into NULL, and read it only once. */
const char *mv_newest_counted_sql(const MvCheckForm *form) {
  const char *beyond = ago_sql(form, -MV_FRESHNESS_HORIZON - 1);
  return mv_considered_sql(form, mv_format(form->ctx, "max(nullif(min(%s, %s), %s)) AS newest",
                                           instant_sql(form, tested_column(form)), beyond, beyond));
}

static const char *freshness_failing(const MvCheckForm *form) {
  return mv_format(
      form->ctx,
      "SELECT datetime(newest / 1e6, 'unixepoch') AS newest, CAST((%s - newest) / 1e6 AS INTEGER) AS age_seconds FROM (%s) AS found WHERE found.newest IS NULL OR found.newest < %s",
      ago_sql(form, 0), mv_newest_counted_sql(form), ago_sql(form, form->options->max_age));
}

typedef enum RangeKind { RANGE_OF_NUMBERS, RANGE_OF_TIMES, RANGE_OF_TEXT } RangeKind;

static RangeKind bound_kind(const MvCheckForm *form, const MvLimit *bound, int64_t *instant) {
  if (is_number(bound)) return RANGE_OF_NUMBERS;
  MvTimeForm time = mv_timestamp_read(form->ctx, bound->value, instant);
  return time == MV_TIME_INVALID || time == MV_TIME_BLANK ? RANGE_OF_TEXT : RANGE_OF_TIMES;
}

static RangeKind range_kind(const MvCheckForm *form) {
  const MvCheckOptions *options = form->options;
  return bound_kind(form, options->min.value.type ? &options->min : &options->max, &(int64_t){0});
}

bool mv_has_text_bounds(const MvCheckForm *form) {
  return form->kind == MV_RANGE && range_kind(form) == RANGE_OF_TEXT;
}

static void validate_range(const MvCheckForm *form) {
  const MvLimit *min = &form->options->min;
  const MvLimit *max = &form->options->max;
  if (!min->value.type && !max->value.type)
    mv_fail(form->ctx, "a range check needs at least one of the options min and max");
  if (!min->value.type || !max->value.type) return;
  int64_t from = 0;
  int64_t to = 0;
  RangeKind kind = bound_kind(form, min, &from);
  if (kind != bound_kind(form, max, &to))
    mv_fail(form->ctx, "min %s and max %s must both be numbers, both timestamps or both other text",
            min->literal, max->literal);
  else if (kind == RANGE_OF_NUMBERS ? number_of(min) > number_of(max)
                                    : kind == RANGE_OF_TIMES && from > to)
    mv_fail(form->ctx, "min %s is above max %s; swap them", min->literal, max->literal);
}

static void add_bound(const MvCheckForm *form, MvStrings *terms, const char *value, char sign,
                      const MvLimit *bound) {
  int64_t instant = 0;
  if (!bound->value.type) return;
  bool is_time = bound_kind(form, bound, &instant) == RANGE_OF_TIMES;
  const char *literal =
      is_time ? mv_format(form->ctx, "%lld", (sqlite3_int64)instant) : bound->literal;
  MV_APPEND(form->ctx, terms->items, terms->count,
            mv_format(form->ctx, "%s %c %s", value, sign, literal));
}

static const char *range_violation(const MvCheckForm *form) {
  MvCtx *ctx = form->ctx;
  const char *value = tested_column(form);
  MvStrings terms = {0};
  RangeKind kind = range_kind(form);
  if (kind == RANGE_OF_NUMBERS) {
    /* The comparison converts well-formed text only, while the CAST makes a number of anything. */
    const char *number = mv_format(ctx, "CAST(%s AS NUMERIC)", value);
    mv_strings_add(ctx, &terms, mv_format(ctx, "%s <> +%s", number, value));
    value = number;
  }
  /* SQLite sorts every number before any text, so a number would meet any such max. */
  if (kind == RANGE_OF_TEXT)
    mv_strings_add(ctx, &terms, mv_format(ctx, "typeof(%s) IN ('integer', 'real')", value));
  if (kind == RANGE_OF_TIMES) value = instant_sql(form, value);
  add_bound(form, &terms, value, '<', &form->options->min);
  add_bound(form, &terms, value, '>', &form->options->max);
  const char *outside = mv_format(ctx, "(%s)", mv_strings_join(ctx, &terms, "%s", " OR "));
  if (kind != RANGE_OF_NUMBERS) return outside;
  return mv_format(ctx, "%s AND %s", outside, not_blank(form, tested_column(form)));
}

static const char *expression_violation(const MvCheckForm *form) {
  return mv_format(form->ctx, "NOT (%s)", user_sql(form, form->check->settled_query));
}

static const char *custom_failing(const MvCheckForm *form) {
  return user_sql(form, form->check->settled_query);
}

#define FILTERS "where", "time_column", "recent", "gate"
#define OPTION_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* In the order of MvCheckKind. */
static const CheckType check_types[] = {
    {"not_null", NEEDS_COLUMN, false, OPTION_KEYS("blank", "tolerance", FILTERS),
     .violation = not_null_violation},
    {"unique", MAY_NAME_COLUMN, false, OPTION_KEYS("columns", "tolerance", FILTERS),
     validate_unique, .failing = unique_failing},
    {"accepted_values", NEEDS_COLUMN, false, OPTION_KEYS("values", "tolerance", FILTERS),
     validate_accepted, .violation = accepted_violation},
    {"relationships", NEEDS_COLUMN, false,
     OPTION_KEYS("to", "to_column", "to_time_column", "to_recent", "tolerance", FILTERS),
     validate_relationships, .violation = relationships_violation},
    {"row_count", TAKES_NO_COLUMN, false, OPTION_KEYS("min", "max", "max_change_percent", FILTERS),
     validate_row_count, .failing = row_count_failing},
    {"freshness", NEEDS_COLUMN, false, OPTION_KEYS("max_age", FILTERS), validate_freshness,
     .failing = freshness_failing},
    {"range", NEEDS_COLUMN, false, OPTION_KEYS("min", "max", "tolerance", FILTERS), validate_range,
     .violation = range_violation},
    {"expression", MAY_NAME_COLUMN, true, OPTION_KEYS("tolerance", FILTERS),
     .violation = expression_violation},
    {"custom_sql", MAY_NAME_COLUMN, true, OPTION_KEYS("tolerance", "gate"),
     .failing = custom_failing},
};

const char *mv_check_kind_name(MvCheckKind kind) {
  return check_types[kind].name;
}

static void validate_parts(const MvCheckForm *form, const CheckType *type) {
  const MvCheck *check = form->check;
  if (type->column == NEEDS_COLUMN && !check->column_name)
    mv_fail(form->ctx, "a %s check needs column_name", type->name);
  if (type->column == TAKES_NO_COLUMN && check->column_name)
    mv_fail(form->ctx, "a %s check takes no column_name; leave it NULL", type->name);
  if (type->needs_query && !check->settled_query)
    mv_fail(form->ctx, "a check of type %s needs its SQL in the column query", type->name);
  if (!type->needs_query && check->settled_query)
    mv_fail(form->ctx, "a %s check takes no query; for a row filter, use the option where",
            type->name);
  if (mv_ok(form->ctx) && type->validate) type->validate(form);
}

MvCheckForm mv_check_form(MvCtx *ctx, const MvCheck *check) {
  const char *names[MV_COUNT(check_types) + 1] = {0};
  for (int i = 0; i < MV_COUNT(check_types); i++) names[i] = check_types[i].name;
  int kind = mv_choose(ctx, "check type", check->type, names);
  MvCheckForm form = {ctx, check, kind < 0 ? MV_NOT_NULL : (MvCheckKind)kind,
                      .baseline = MV_NO_COUNT};
  const CheckType *type = &check_types[form.kind];
  form.options = mv_check_options(ctx, type->name, type->options, check->options);
  form.from = mv_format(ctx, "main.\"%w\"", check->subject);
  if (check->column_name)
    mv_names_add(ctx, &form.columns, check->column_name);
  else
    form.columns = form.options->columns;
  validate_parts(&form, type);
  return form;
}

static void add_words(MvCtx *ctx, MvNames *words, const char *sql) {
  MvTokens tokens = mv_tokenize(ctx, sql ? sql : "");
  for (int i = 0; i < tokens.count; i++)
    if (tokens.items[i].kind <= MV_TOKEN_STRING)
      mv_names_add(ctx, words, mv_token_name(ctx, &tokens.items[i]));
}

void mv_add_check_words(MvCtx *ctx, MvNames *words, const MvCheckForm *form) {
  for (int i = 0; i < form->columns.count; i++) mv_names_add(ctx, words, form->columns.items[i]);
  if (form->options->time_column) mv_names_add(ctx, words, form->options->time_column);
  add_words(ctx, words, form->check->settled_where);
  add_words(ctx, words, form->check->settled_query);
}

const char *mv_violation_sql(const MvCheckForm *form) {
  return check_types[form->kind].violation(form);
}

const char *mv_failing_sql(const MvCheckForm *form) {
  const CheckType *type = &check_types[form->kind];
  return type->violation ? mv_select_sql(form, "*", type->violation(form)) : type->failing(form);
}

static const char *count_where(const MvCheckForm *form, const char *condition) {
  const char *where = filtered_condition(form, condition);
  return *where ? mv_format(form->ctx, "count(*) FILTER (WHERE %s)", where) : "count(*)";
}

const char *mv_counts_sql(const MvCheckForm *form) {
  const CheckType *type = &check_types[form->kind];
  return mv_format(form->ctx, "%s, %s",
                   type->violation ? count_where(form, type->violation(form)) : "0",
                   mv_check_weighs_rows(form) ? count_where(form, NULL) : "0");
}

static const char *not_a_timestamp(const MvCheckForm *form, const char *column) {
  return mv_format(form->ctx, "(%s AND %s IS NULL)", not_blank(form, column),
                   mv_timestamp_sql(form->ctx, column));
}

static const char *bad_targets_sql(const MvCheckForm *form) {
  return mv_format(form->ctx, "SELECT * FROM %s WHERE %s", target_from(form),
                   not_a_timestamp(form, target_column(form, form->options->to_time_column)));
}

static bool target_has_bad_timestamp(const MvCheckForm *form) {
  MvCtx trial = mv_child(form->ctx);
  bool found = mv_select_int(
      &trial, mv_vet(&trial, mv_format(&trial, "SELECT EXISTS (%s)", bad_targets_sql(form))), NULL);
  return mv_tried(form->ctx, &trial) && found;
}

const char *mv_bad_timestamps_sql(const MvCheckForm *form) {
  MvCtx *ctx = form->ctx;
  const MvCheckOptions *options = form->options;
  if (options->to_recent && (!options->recent || target_has_bad_timestamp(form)))
    return bad_targets_sql(form);
  MvStrings terms = {0};
  if (options->recent)
    mv_strings_add(ctx, &terms,
                   not_a_timestamp(form, mv_subject_column(form, options->time_column)));
  if (form->kind == MV_FRESHNESS || (form->kind == MV_RANGE && range_kind(form) == RANGE_OF_TIMES))
    mv_strings_add(ctx, &terms, not_a_timestamp(form, tested_column(form)));
  if (terms.count == 0) return mv_failing_sql(form);
  const char *where = form->check->settled_where;
  return mv_format(ctx, "SELECT * FROM %s WHERE (%s) AND (%s)", form->from,
                   where ? user_sql(form, where) : "1", mv_strings_join(ctx, &terms, "%s", " OR "));
}
