/* A data check as the catalog stores it. */
#ifndef MV_CHECK_CHECK_H
#define MV_CHECK_CHECK_H

#include "base/value.h"

typedef struct MvCheck {
  int64_t id; /* 0 until it is saved */
  const char *subject;
  const char *name;
  const char *type;
  const char *column_name;
  const char *options;       /* JSON, or NULL */
  const char *query;         /* as typed */
  const char *settled_query; /* `query` and the option `where` as run; see trust/normalize.h */
  const char *settled_where;
  bool is_warning;
  bool enabled;
  const char *description;
  const char *tags;
  int64_t baseline; /* what it observed when it last passed or was forced, or MV_NO_COUNT */
} MvCheck;

typedef struct MvChecks {
  MvCheck *items;
  int count;
} MvChecks;

/* A subject's checks, disabled ones too, oldest first. */
MV_PRIVATE MvChecks mv_checks_of(MvCtx *ctx, const char *subject);

/* NULL if there is none. */
MV_PRIVATE MvCheck *mv_check_named(MvCtx *ctx, const char *name);
MV_PRIVATE MvCheck *mv_check_with_id(MvCtx *ctx, int64_t id);

MV_PRIVATE void mv_check_set_baseline(MvCtx *ctx, int64_t id, int64_t count);

/* Its results stay in the history. */
MV_PRIVATE void mv_check_delete(MvCtx *ctx, int64_t id);

#endif
