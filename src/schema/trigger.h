/* The user's triggers, and what their text says about the tables that they use. */
#ifndef MV_SCHEMA_TRIGGER_H
#define MV_SCHEMA_TRIGGER_H

#include "schema/object.h"
#include "syntax/token.h"

typedef struct MvTrigger {
  const char *name;
  const char *table; /* that it is on */
  MvTokens tokens;
} MvTrigger;

typedef struct MvTriggers {
  MvTrigger *items;
  int count;
} MvTriggers;

/* Those in main and temp, but for mvmod's. */
MV_PRIVATE MvTriggers mv_user_triggers(MvCtx *ctx);

/* Whether it has a query that names one of these tables. */
MV_PRIVATE bool mv_trigger_reads(MvCtx *ctx, const MvTrigger *trigger, const MvNames *tables);

/* Whether it has a statement that writes to the table; and whether any trigger of the user's has.
 */
MV_PRIVATE bool mv_trigger_writes(MvCtx *ctx, const MvTrigger *trigger, const char *table);
MV_PRIVATE bool mv_any_trigger_writes(MvCtx *ctx, const char *table);

/* SQLite compiles a trigger's body only for a statement that would fire it. This compiles one. */
MV_PRIVATE void mv_trigger_compile(MvCtx *ctx, const MvTrigger *trigger);
MV_PRIVATE void mv_compile_firing_write(MvCtx *ctx, const MvTokens *trigger, const MvObject *table);

/* From SQLite 3.47 on, RAISE() can build its message from the row. If the context has such an
 * error, and no trigger has that text as it stands, this marks it as data; see base/privacy.h. */
MV_PRIVATE void mv_mark_raised_message(MvCtx *ctx);
#endif
