/* The table _mv_log_<id>, which holds the changes to one source.
 *
 * An entry says what one row was like just before a write that may have touched it: its key in k0,
 * k1, ..., the entry's `kind`, and its old values in c<column>. A row's earliest entry and its
 * present state give its net change, so it does no harm if the write was then ignored.
 *
 * Entries are numbered by rowid, from 1. A large one is followed by a row without a kind, further
 * on by its size, so that a bound on the range of rowids also bounds the bytes.
 *
 * Row 0 is the header. Its k0 is the high-water mark: no row of the source that a view has read
 * lies above that rowid. Its `detail` holds the receipt of capture/receipt.h.
 *
 * The table declares no primary key, so that sessions leave it out of their changesets. Where one
 * is applied, the triggers log its writes like any others. */
#ifndef MV_CAPTURE_LOG_TABLE_H
#define MV_CAPTURE_LOG_TABLE_H

#include "capture/source.h"

typedef enum MvEntryKind {
  /* A row is about to arrive at this key, which is free or taken. `detail` is the largest rowid. */
  MV_ENTRY_FREE,
  MV_ENTRY_TAKEN,
  MV_ENTRY_LEAVING, /* it may be leaving its key; `detail` is the rowid below it */
  MV_ENTRY_ARRIVED, /* an insert has put a row here; it says nothing of what was there */
  MV_ENTRY_UPDATED,
  MV_ENTRY_REKEYED, /* updated in the unique index number `detail`, which has several columns */
  MV_ENTRY_UNKNOWN  /* a write that the triggers cannot describe; it has no key */
} MvEntryKind;

/* The columns of a log, by name. */
typedef struct MvLogLayout {
  int64_t id;
  const char *name;
  MvNames keys;
  MvNames values;
  MvNames sources; /* for each of `values`, the source's column */
} MvLogLayout;

/* `columns` is a set as in capture/source.h. */
MV_PRIVATE MvLogLayout mv_log_layout(MvCtx *ctx, const MvTrackedTable *table, int64_t id,
                                     const char *columns);

/* Makes the table unless it exists, and adds the columns that it lacks. */
MV_PRIVATE void mv_make_log_table(MvCtx *ctx, const MvLogLayout *log);

/* Makes the trigger that keeps the log bounded when no refresh comes, yet longer than an
 * incremental run would read. A view that falls off the end runs in full. */
MV_PRIVATE void mv_bound_log(MvCtx *ctx, const MvTrackedTable *table, const MvLogLayout *log);

/* Sets a column of the header. */
MV_PRIVATE void mv_write_log_header(MvCtx *ctx, int64_t id, const char *column, MvValue value);

/* The name of one of a log's triggers. SQLite quotes it when it refuses a migration because of the
 * trigger, so it says what to do. */
MV_PRIVATE const char *mv_trigger_name(MvCtx *ctx, int64_t id, const char *role);

#endif
