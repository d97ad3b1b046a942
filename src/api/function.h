/* What all of mvmod's SQL functions share: reading arguments, guarding the call, reporting. */
#ifndef MV_API_FUNCTION_H
#define MV_API_FUNCTION_H

#include "base/option.h"
#include "base/value.h"

typedef enum MvFunctionAccess {
  MV_ACCESS_NONE,  /* it does not touch the database, and may be used anywhere */
  MV_ACCESS_READ,  /* this and the rest are direct-only */
  MV_ACCESS_WRITE, /* it takes the write lock itself, when it needs it */
  MV_ACCESS_LOCKED /* it runs under the write lock, and is undone if it fails */
} MvFunctionAccess;

enum { MV_MOST_ARGUMENTS = 2 };

typedef struct MvArguments {
  const char *texts[MV_MOST_ARGUMENTS];
  MvValue values[MV_MOST_ARGUMENTS];
  MvOptions options;
} MvArguments;

#define MV_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct MvSqlFunction {
  const char *name;
  MvFunctionAccess access;
  MvValue (*call)(MvCtx *ctx, const MvArguments *arguments);
  const char *parameters[MV_MOST_ARGUMENTS]; /* their names; only "time" may be NULL in a call */
  const char *const *options;                /* from MV_WORDS, or NULL */
  const char *summary;
} MvSqlFunction;

MV_PRIVATE int mv_function_register(MvConnection *connection, const MvSqlFunction *function);

/* Such as `mv_drop(name [, 'cascade' | 'if_exists', value]...)`. */
MV_PRIVATE const char *mv_function_usage(MvCtx *ctx, const MvSqlFunction *function);

/* A value from a user as text, or NULL. A blob, as readfile() gives, is taken for UTF-8, with or
 * without a byte order mark. */
MV_PRIVATE const char *mv_user_text(MvCtx *ctx, const char *what, sqlite3_value *value);

#endif
