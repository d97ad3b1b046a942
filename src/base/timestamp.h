/* Timestamps in user data, in every spelling that mvmod accepts. */
#ifndef MV_BASE_TIMESTAMP_H
#define MV_BASE_TIMESTAMP_H

#include "base/time.h"

/* How a value in user data spells its time. */
typedef enum MvTimeForm {
  MV_TIME_INVALID,
  MV_TIME_BLANK, /* NULL, or text of white space only */
  MV_TIME_MONTH, /* YYYY-MM */
  MV_TIME_DATE,  /* YYYY-MM-DD */
  MV_TIME_ISO,   /* a date with a time of day */
  MV_TIME_NUMBER /* Unix seconds, milliseconds or microseconds, or a Julian day; also as text */
} MvTimeForm;

MV_PRIVATE MvTimeForm mv_timestamp_read(MvCtx *ctx, MvValue value, int64_t *instant);

/* The same, with a SQLITE_MISMATCH error that shows an invalid value. Returns whether there is an
 * instant. */
MV_PRIVATE bool mv_timestamp_require(MvCtx *ctx, MvValue value, int64_t *instant);

/* SQL that needs no extension and gives the instant that `expression` spells, or NULL if it is
 * blank or no timestamp. */
MV_PRIVATE const char *mv_timestamp_sql(MvCtx *ctx, const char *expression);

/* Registers mv_timestamp_require(), mv_duration_text() and mv_now() for the SQL that mvmod runs, as
 * _mv_instant(value), _mv_duration(microseconds) and _mv_clock(); and _mv_now(), which gives the
 * instant of mv_fix_instant() as text that date functions read as they would 'now'. */
MV_PRIVATE int mv_time_functions_register(MvConnection *connection);

#endif
