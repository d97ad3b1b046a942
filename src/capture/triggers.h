/* The plain-SQL triggers that write a table's log; see capture/log_table.h for its entries.
 *
 * They are BEFORE triggers: those can see the rows that REPLACE is about to displace, and no
 * trigger of the user's can skip them without skipping the write.
 *
 * A row inserted above the largest rowid is not logged, which keeps appending cheap. To find such
 * rows later, an entry for a row that may be leaving its rowid names the row below it.
 *
 * SQLite evaluates the rowid of an INSERT once for the BEFORE triggers, and again for the row, so
 * with random() the two differ. An AFTER trigger therefore notes where a row really arrived, unless
 * that is above the log's high-water mark. */
#ifndef MV_CAPTURE_TRIGGERS_H
#define MV_CAPTURE_TRIGGERS_H

#include "capture/source.h"

/* Makes _mv_log_<id> unless it exists, adds the columns that it lacks, and replaces its triggers.
 * `columns` is a set as in capture/source.h. */
MV_PRIVATE void mv_install_log(MvCtx *ctx, const MvTrackedTable *table, int64_t id,
                               const char *columns);

#endif
