/* The stored rows that a run replaces: those with the key of a row that it computes, and the other
 * groups of each bucket in which it computes a group. Every run computes the blank bucket, so that
 * is replaced also when it has no rows left. */
#ifndef MV_WATERMARK_SLICE_H
#define MV_WATERMARK_SLICE_H

#include "refresh/run.h"
#include "watermark/dating.h"

/* The buckets in which `wanted` has a group, sorted. */
MV_PRIVATE MvPoints mv_recomputed_buckets(MvRun *run, const MvDating *dating,
                                          const MvSpool *wanted);

/* For MvSlice.stored. `window` takes in the buckets. */
MV_PRIVATE MvRows *mv_replaced_rows(MvRun *run, const MvDating *dating, const MvSpool *wanted,
                                    const MvPoints *buckets, const MvRunWindow *window);

/* For MvSlice.would_be. For v(k, day) with the key k:
 *   WITH _mv_query("k", "day") AS (<query>), _mv_window AS (SELECT * FROM _mv_query WHERE <window>)
 *   SELECT * FROM _mv_window UNION ALL SELECT * FROM v AS t
 *   WHERE CASE WHEN (k) IN (SELECT k FROM _mv_window) THEN 0
 *              WHEN <t is a group of a bucket in _mv_window> THEN 0 ELSE 1 END */
MV_PRIVATE const char *mv_table_after_run_sql(MvRun *run, const MvDating *dating,
                                              const MvRunWindow *window);

/* Asks for an index that finds a bucket's groups, unless that of the key does. */
MV_PRIVATE void mv_want_bucket_index(MvRun *run, const MvDating *dating);

/* Each stored value of the column that dates the rows. This reads the whole table. */
MV_PRIVATE MvRows *mv_stored_dates(const MvRun *run, const char *column);

#endif
