/* The condition that keeps a source to the rows that a window can need. Each spelling of a time
 * sorts in a place of its own, so it is a few ranges joined by OR, with bound limits. It also
 * takes in NULL, and text that does not start like a time.
 *
 * For an indexed column ts of numeric affinity it is this, but for the hints to the planner:
 *   ts IS ?12                                              NULL
 *   OR ts >= ?1 AND ts < ?2 OR ts >= ?3 AND ts < ?4        Julian days, seconds
 *   OR ts >= ?5 AND ts < ?6 OR ts >= ?7 AND ts < ''        milliseconds, microseconds
 *   OR ts >= '' AND ts < '1/' OR ts >= '1/' AND ts < '18:' text that sorts before any year
 *   OR ts >= <first text to read> AND (ts >= ?10 OR ts NOT GLOB <ISO text without a zone>) */
#ifndef MV_WATERMARK_RANGE_H
#define MV_WATERMARK_RANGE_H

#include "watermark/bucket.h"

typedef struct MvSourceRange {
  const MvBucket *bucket; /* what lies between the term and the incremental column, or NULL */
  const char *term;       /* as SQL in the place of the condition */
  MvAffinity affinity;
  MvObject table;         /* MV_OBJECT_NONE unless the term is made of one table's columns */
  const char *table_term; /* then the term as an index would have it */
  const char *index;      /* one that starts with the term, or NULL */
  bool skips_null;        /* the query's own WHERE leaves out the rows where the term is NULL */
} MvSourceRange;

enum { MV_RANGE_PARAMETERS = 2 * MV_SPANS + 4 };

/* `position` tells the parameters of one statement's ranges apart. */
MV_PRIVATE const char *mv_range_sql(MvCtx *ctx, const MvSourceRange *range, int position);

/* The opposite, for the range at position 0, where it is tested row by row. */
MV_PRIVATE const char *mv_outside_range_sql(MvCtx *ctx, const MvSourceRange *range);

MV_PRIVATE void mv_range_bind(MvCtx *ctx, sqlite3_stmt *stmt, const MvSourceRange *range,
                              int position, const MvRunWindow *window);

#endif
