/* A check's JSON options, read and validated. */
#ifndef MV_CHECK_OPTIONS_H
#define MV_CHECK_OPTIONS_H

#include "base/text.h"
#include "base/value.h"
#include "catalog/settings.h"

typedef struct MvAccepted {
  MvValue value;       /* a boolean is 0 or 1 */
  const char *literal; /* as SQL */
  const char *text;    /* as a TEXT column would hold it */
  bool is_boolean;
} MvAccepted;

typedef struct MvLimit {
  MvValue value; /* its type is 0 if there is no bound; text that is a number is that number */
  const char *literal;
} MvLimit;

typedef struct MvCheckOptions {
  const char *signature; /* the same for the same options in any order */
  MvGateOption gate;
  const char *where;
  const char *time_column;
  int64_t recent;
  double tolerance;
  bool tolerance_is_percent;

  bool blank;
  MvNames columns;
  MvAccepted *values;
  int value_count;
  const char *to;
  const char *to_column;
  const char *to_time_column;
  int64_t to_recent;
  MvLimit min;
  MvLimit max;
  bool limits_change;
  double max_change_percent;
  int64_t max_age;
} MvCheckOptions;

/* Reads `json`, which may be NULL. `allowed` is the NULL-terminated list of keys for checks of
 * `type`. Never returns NULL. */
MV_PRIVATE const MvCheckOptions *mv_check_options(MvCtx *ctx, const char *type,
                                                  const char *const *allowed, const char *json);

#endif
