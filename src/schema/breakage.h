/* Why stored SQL that once compiled no longer does. */
#ifndef MV_SCHEMA_BREAKAGE_H
#define MV_SCHEMA_BREAKAGE_H

#include "base/context.h"

typedef enum MvBreakage {
  MV_BREAKAGE_OTHER,     /* not a matter of tables and columns */
  MV_BREAKAGE_SCHEMA,    /* the tables or their columns have changed, for every connection */
  MV_BREAKAGE_CONNECTION /* this one lacks a database or a table-valued function */
} MvBreakage;

/* `failed` has the error from compiling `sql`. */
MV_PRIVATE MvBreakage mv_breakage(const MvCtx *failed, const char *sql);

#endif
