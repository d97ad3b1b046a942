/* The oracle for a query whose result depends on the order in which rows are read: which of 'a' and
 * 'A' names a group, whether the maximum is 1 or 1.0, the last digit of a sum.
 *
 * Nothing is waved through for being nearly equal. Where the table differs from the plain query,
 * the query is run again on shuffled copies of its sources, with and without SQLite's
 * optimizations, and the difference stands unless some order accounts for it. So a spelling that no
 * row has any more is still a fault. */
#ifndef TESTS_SUPPORT_ROW_ORDER_H
#define TESTS_SUPPORT_ROW_ORDER_H

#include "support/database.h"

/* SQLite sorts a grouping's result, so that shuffling the tables does not reorder what the query
 * around it reads. A subquery between these comments has its own rows shuffled too. */
#define SHUFFLE_FROM "/*<*/"
#define SHUFFLE_TO "/*>*/"

typedef enum Verdict {
  VERDICT_IDENTICAL,
  VERDICT_WITHIN_TOLERANCE,
  VERDICT_BY_ANOTHER_ORDER,
  VERDICT_WRONG
} Verdict;

typedef struct Leeway {
  const char *path; /* by which a second connection can attach the database */
  const char
      *sources; /* a GLOB pattern for the tables to shuffle, or NULL to allow no other order */
  bool has_inexact_sums; /* of values that are not negative */
} Leeway;

/* Compares the table with the query, and prints rows that are wrong. */
Verdict judge_table(sqlite3 *db, const char *table, const char *query, Leeway leeway);

#endif
