/* What SQL costs in steps of SQLite's virtual machine. Unlike time, that is the same in each run;
 * unlike the kind that a run reports, it does not rest on mvmod's word. */
#ifndef TESTS_SUPPORT_STEPS_H
#define TESTS_SUPPORT_STEPS_H

#include "support/database.h"

/* Adds the steps of each statement that ends on the connection to `*steps`, those that mvmod runs
 * included. NULL stops that. */
void count_steps(sqlite3 *db, int64_t *steps);

/* Refreshes the view, and returns the steps that it took. A scan takes at least two for each row.
 */
int64_t refresh_steps(sqlite3 *db, const char *view);

#endif
