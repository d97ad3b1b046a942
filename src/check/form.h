/* The types of check, and each one's SQL form: the query for its failing rows. That is the
 * diagnostic, the general way to run a check, and the oracle for check/tally.h. */
#ifndef MV_CHECK_FORM_H
#define MV_CHECK_FORM_H

#include "base/time.h"
#include "check/check.h"
#include "check/options.h"

typedef enum MvCheckKind {
  MV_NOT_NULL,
  MV_UNIQUE,
  MV_ACCEPTED_VALUES,
  MV_RELATIONSHIPS,
  MV_ROW_COUNT,
  MV_FRESHNESS,
  MV_RANGE,
  MV_EXPRESSION,
  MV_CUSTOM_SQL
} MvCheckKind;

/* Whether the check looks at each row alone, so that its counts over parts of the subject add up.
 */
static inline bool mv_check_is_row_local(MvCheckKind kind) {
  return kind == MV_NOT_NULL || kind == MV_ACCEPTED_VALUES || kind == MV_ROW_COUNT ||
         kind == MV_RANGE || kind == MV_EXPRESSION;
}

/* A check, and the circumstances for which SQL is to be written. */
typedef struct MvCheckForm {
  MvCtx *ctx;
  const MvCheck *check;
  MvCheckKind kind;
  const MvCheckOptions *options;
  MvNames columns;  /* those that it tests */
  const char *from; /* the subject's rows; whatever is put here must go by the subject's name */
  bool portable;    /* write SQL that needs no extension, for the time `now` */
  int64_t now;
  int64_t baseline; /* the count that max_change_percent compares with, or MV_NO_COUNT */
} MvCheckForm;

/* Fails if the type, column, options and query do not fit together. Use the result only if the
 * context has no error. */
MV_PRIVATE MvCheckForm mv_check_form(MvCtx *ctx, const MvCheck *check);

MV_PRIVATE const char *mv_check_kind_name(MvCheckKind kind);

/* The failing rows. Their number is `failures`, for each type that counts. */
MV_PRIVATE const char *mv_failing_sql(const MvCheckForm *form);

/* `SELECT what` from the rows that pass the check's filters. */
MV_PRIVATE const char *mv_considered_sql(const MvCheckForm *form, const char *what);

/* The same from those that also meet the condition, which may be NULL. */
MV_PRIVATE const char *mv_select_sql(const MvCheckForm *form, const char *what,
                                     const char *condition);

/* Qualified, so that a missing column is an error and not a string. */
MV_PRIVATE const char *mv_subject_column(const MvCheckForm *form, const char *name);

/* What a failing row meets, for a type whose failures are rows of its subject. */
MV_PRIVATE const char *mv_violation_sql(const MvCheckForm *form);

/* That no part of a unique check's key is NULL. */
MV_PRIVATE const char *mv_key_is_present_sql(const MvCheckForm *form);

/* Adds every word of the check that could name a column of its subject. */
MV_PRIVATE void mv_add_check_words(MvCtx *ctx, MvNames *words, const MvCheckForm *form);

static inline bool mv_check_has_filter(const MvCheckForm *form) {
  return form->check->settled_where || form->options->recent;
}

/* Whether the result depends on how many rows pass the filters. */
static inline bool mv_check_weighs_rows(const MvCheckForm *form) {
  return form->kind == MV_ROW_COUNT || form->options->tolerance_is_percent;
}

/* For a row-local check, two aggregates: the failing rows, and the rows that it weighs, or 0. */
MV_PRIVATE const char *mv_counts_sql(const MvCheckForm *form);

/* `SELECT` of the values that a relationships check accepts. */
MV_PRIVATE const char *mv_target_sql(const MvCheckForm *form);

/* A time further ahead than this is a slip, and no sign of life. A day allows for any time zone. */
#define MV_FRESHNESS_HORIZON MV_DAY

static inline int64_t mv_horizon(const MvCheckForm *form) {
  return form->now + MV_FRESHNESS_HORIZON;
}

/* The newest instant that a freshness check finds: of all, and of those up to the horizon. */
MV_PRIVATE const char *mv_newest_sql(const MvCheckForm *form);
MV_PRIVATE const char *mv_newest_counted_sql(const MvCheckForm *form);

/* The rows in which a value that the check reads as a timestamp is none. */
MV_PRIVATE const char *mv_bad_timestamps_sql(const MvCheckForm *form);

/* Whether it is a range check whose bounds are neither numbers nor timestamps. */
MV_PRIVATE bool mv_has_text_bounds(const MvCheckForm *form);

/* The least and most rows that a row_count check allows. */
MV_PRIVATE void mv_row_count_limits(const MvCheckForm *form, int64_t *least, int64_t *most);

/* The text with each {subject} and {metric} as the one token `{subject}`, which can be parsed. */
MV_PRIVATE const char *mv_quote_placeholders(MvCtx *ctx, const char *text);

#endif
