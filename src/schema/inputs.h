/* What a query reads, and compiling it as if some of that were different. */
#ifndef MV_SCHEMA_INPUTS_H
#define MV_SCHEMA_INPUTS_H

#include "schema/object.h"

typedef struct MvObjects {
  MvObject *items;
  int count;
} MvObjects;

/* The distinct objects that the text names, missing ones included. As in a SQL view, an
 * unqualified name means `home`, which is "main" for stored SQL. */
MV_PRIVATE MvObjects mv_direct_inputs(MvCtx *ctx, const char *sql, const char *home);

/* Those, and what the plain views among them read, to any depth. */
MV_PRIVATE MvObjects mv_all_inputs(MvCtx *ctx, const char *sql);

/* Whether the query reads this table or view of main, directly or through plain views. */
MV_PRIVATE bool mv_reads(MvCtx *ctx, const char *sql, const char *name);

/* A query to read in place of a table of main. In it, `main.name` is still the table. */
typedef struct MvStandIn {
  const char *name;
  const char *columns; /* a quoted list */
  const char *query;
} MvStandIn;

/* Plain SQL in which the stand-ins are CTEs. They also replace `main.name`, and are seen through
 * plain views. */
MV_PRIVATE const char *mv_shadow(MvCtx *ctx, const char *sql, const MvStandIn *stand_ins,
                                 int count);

#endif
