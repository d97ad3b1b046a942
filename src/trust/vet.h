/* Stored SQL comes from the database file, so it gets the rights of a SQL view and no more. SQLite
 * enforces those only for real views, and mvmod runs plain text. */
#ifndef MV_TRUST_VET_H
#define MV_TRUST_VET_H

#include "base/text.h"

/* Fails unless `sql` is one query that compiles and that a view could run. Returns the text to
 * run, in which no temporary or attached table can take the place of one in main. SQL put together
 * from parts of vetted SQL, or of the plain views that it reads, is safe too. */
MV_PRIVATE const char *mv_vet(MvCtx *ctx, const char *sql);

/* Vets an expression if it reads nothing but the columns of one row, with no subquery, rowid or
 * database name, and returns whether that is so. */
MV_PRIVATE bool mv_vet_row_expression(MvCtx *ctx, const char *expression);

/* Vets only the functions that the text calls. */
MV_PRIVATE void mv_vet_calls(MvCtx *ctx, const char *sql);

typedef struct MvFunction {
  const char *name;
  int arguments;      /* a number of them that it takes; 0 only if it takes none */
  bool builtin;       /* false if the host defines any function of this name */
  bool aggregate;     /* with some number of arguments, as min and max are; window functions too */
  bool deterministic; /* by its flag, which SQLite's own aggregates do without */
  bool direct_only;
  bool innocuous;
} MvFunction;

typedef struct MvFunctions {
  MvFunction *items;
  int count;
} MvFunctions;

/* Adds the names of the aggregates that the text calls, and of the functions that the host defines.
 */
MV_PRIVATE void mv_note_functions(MvCtx *ctx, const char *sql, MvNames *aggregates,
                                  MvNames *overridden);

/* The functions that the text itself may call, by name or through an operator such as LIKE. */
MV_PRIVATE MvFunctions mv_functions_called(MvCtx *ctx, const char *sql);

#endif
