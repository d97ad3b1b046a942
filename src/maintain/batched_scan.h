/* Lookups that no index serves. A scan for each value would cost the table's size for every changed
 * row. So a lookup of a new value finds nothing, and only notes the value. Whoever asked then runs
 * the pending scans, each of which keeps the rows for all its noted values, and does the work
 * again:
 *
 *   do { start afresh; work; } while (mv_run_pending_scans(step)); */
#ifndef MV_MAINTAIN_BATCHED_SCAN_H
#define MV_MAINTAIN_BATCHED_SCAN_H

#include "maintain/step.h"

/* The node's rows as it is, for seek() with converted values. With `reads_all` the first lookup
 * keeps every row, so that none is ever pending. NULL on error. */
MV_PRIVATE MvRows *mv_scanned_rows(MvStep *step, const MvAccess *access, bool reads_all);

/* Returns whether there were any, and they ran. */
MV_PRIVATE bool mv_run_pending_scans(MvStep *step);

#endif
