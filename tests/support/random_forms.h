/* The forms of query that support/random_sql.h fills in. In a form:
 *
 *   $T a table    $S a table or a query    $C a column    $V a value    $N a value of the clock
 *
 * and, on the alias that follows:
 *
 *   $P a condition    $K a key    $A an aggregate    $W an aggregate that can take OVER
 *   $E an aggregate that rounding errors cannot change, for a result that is compared or sorted */
#ifndef TESTS_SUPPORT_RANDOM_FORMS_H
#define TESTS_SUPPORT_RANDOM_FORMS_H

enum {
  /* It picks one of several equal values or rows, or adds values up, so row order can show. */
  FORM_PICKS = 1,
  /* Over indexed tables, a refresh must cost as much as the change and not as the tables. */
  FORM_LOCAL = 2,
  /* It hands its source's columns on in a way that a rewrite of the query around it must see
   * through, and is seldom empty. Such forms are nested more often. */
  FORM_HANDS_ON = 4,
  /* Its ORDER BY leaves only equal rows tied. */
  FORM_ORDERED = 8
};

typedef struct RandomForm {
  const char *text;
  unsigned traits;
} RandomForm;

extern const RandomForm random_forms[];
extern const unsigned random_form_count;

#endif
