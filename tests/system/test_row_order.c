/* The oracle of support/row_order.h must accept what another row order gives, and nothing else. */
#include "support/row_order.h"

static Verdict verdict_on(const char *rows, const char *query, const char *stored) {
  const char *path = "file:/row_order?vfs=memdb";
  sqlite3 *db = open_plain(path);
  run(db,
      "CREATE TABLE t(k COLLATE NOCASE, n); INSERT INTO t VALUES %s; CREATE TABLE v(k, n); INSERT INTO v VALUES %s",
      rows, stored);
  Verdict verdict =
      judge_table(db, "v", query, (Leeway){.path = path, .sources = "t", .has_inexact_sums = true});
  close_database(db);
  return verdict;
}

static void a_spelling_must_come_from_a_row(void **state) {
  (void)state;
  const char *query = "SELECT k, count(*) FROM t GROUP BY 1";
  const char *rows = "('ab', 1), ('AB', 1)";
  assert_int_equal(verdict_on(rows, query, "('ab', 2)"), VERDICT_IDENTICAL);
  assert_int_equal(verdict_on(rows, query, "('AB', 2)"), VERDICT_BY_ANOTHER_ORDER);
  assert_int_equal(verdict_on(rows, query, "('Ab', 2)"), VERDICT_WRONG);
  assert_int_equal(verdict_on(rows, query, "('ab', 2.0)"), VERDICT_WRONG);
  assert_int_equal(verdict_on(rows, query, "('ab', 2), ('AB', 2)"), VERDICT_WRONG);
  assert_int_equal(verdict_on(rows, "SELECT * FROM t", "('ab', 1), ('ab', 1)"), VERDICT_WRONG);
}

static void a_sum_may_differ_by_its_order_but_not_by_drift(void **state) {
  (void)state;
  const char *query = "SELECT k, sum(n) FROM t GROUP BY 1";
  const char *rows = "(1, 0.1), (1, 0.2), (1, 0.3)";
  assert_int_equal(verdict_on(rows, query, "(1, 0.6 + 3e-16)"), VERDICT_WITHIN_TOLERANCE);
  assert_int_equal(verdict_on(rows, query, "(1, 0.6 + 1000000.1 - 1000000.1)"), VERDICT_WRONG);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_spelling_must_come_from_a_row),
      cmocka_unit_test(a_sum_may_differ_by_its_order_but_not_by_drift)};
  return cmocka_run_group_tests_name("the oracle for row order", tests, NULL, NULL);
}
