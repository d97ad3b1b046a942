/* Random schemas, queries and writes over three tables t0, t1 and t2, each with the columns id, a,
 * b and c. Each query gives four columns of those names too, so queries can be nested. */
#ifndef TESTS_SUPPORT_RANDOM_SQL_H
#define TESTS_SUPPORT_RANDOM_SQL_H

#include "support/database.h"
#include "support/random_forms.h"

typedef enum RandomValues {
  /* Equal values are identical, so a query has one right result. */
  VALUES_INTEGER,
  /* Values that are equal but spelled differently (1 and 1.0, 'a' and 'A'), in columns whose types
   * and collations differ between tables. */
  VALUES_MIXED,
  /* REALs whose sum depends on the order of adding. None is negative. */
  VALUES_INEXACT
} RandomValues;

/* Ballast has the ids up to this one, and none below 1000. */
enum { LAST_BALLAST_ID = 99999 };

typedef struct RandomSql {
  uint64_t seed;
  RandomValues values;
  int ballast; /* further rows for each table, which most writes leave alone */
  int views;   /* plain views made so far */
} RandomSql;

typedef struct RandomQuery {
  char *sql;  /* for sqlite3_free() */
  bool picks; /* some part of it has FORM_PICKS */
  bool is_nested;
  bool is_ordered; /* its outermost form has FORM_ORDERED */
} RandomQuery;

bool has_right_joins(void);

void create_random_tables(RandomSql *random, sqlite3 *db);

/* Adds rows whose values each match at most three rows of any column. */
void add_ballast(sqlite3 *db, int table, int rows);

/* A query that is quick on the present rows. It may create plain views to read. */
RandomQuery random_query(RandomSql *random, sqlite3 *db);

/* The form over plain tables, filled in so that a changed row of ballast affects few others. */
RandomQuery random_selective_query(RandomSql *random, const RandomForm *form);

/* A statement or a transaction of any kind, which may fail or be rolled back. */
void write_at_random(RandomSql *random, sqlite3 *db);

#endif
