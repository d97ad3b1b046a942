/* Compares values as ORDER BY does. For text under a collation of the host's, or in a UTF-16
 * database, only SQLite can, and is asked. */
#ifndef MV_AGGREGATE_COLLATOR_H
#define MV_AGGREGATE_COLLATOR_H

#include "aggregate/group_table.h"

typedef struct MvCollator {
  MvCtx *ctx;
  const char *name;
  MvCollation collation; /* MV_COLLATE_CUSTOM if SQLite is asked */
  sqlite3_stmt *stmt;
} MvCollator;

static inline MvCollator mv_collator(MvCtx *ctx, const char *name, bool is_utf8) {
  return (MvCollator){ctx, name, is_utf8 ? mv_collation_of(name) : MV_COLLATE_CUSTOM};
}

MV_PRIVATE bool mv_is_utf8(MvCtx *ctx);

/* Negative, zero or positive. */
MV_PRIVATE int mv_collate(MvCollator *collator, const MvValue *a, const MvValue *b);

#endif
