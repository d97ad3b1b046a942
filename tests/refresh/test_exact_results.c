/* Queries in which SQLite gives a value more, or other, than what the tables hold. However a view
 * is kept, its rows must equal the query's. */
#include "support/database.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Each query, as a full view and as a tracked one, after each of the changes. */
static void follow_changes(const char *schema, const char *const *queries, size_t query_count,
                           const char *const *changes, size_t change_count) {
  for (size_t i = 0; i < query_count; i++) {
    sqlite3 *db = open_database(":memory:");
    run(db, "%s; UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan'", schema);
    run(db, "SELECT mv_create('whole', %Q); SELECT mv_create('kept', %Q, 'mode', 'tracked')",
        queries[i], queries[i]);
    for (size_t j = 0; j <= change_count; j++) {
      expect_view_equals(db, "whole", queries[i]);
      expect_view_equals(db, "kept", queries[i]);
      if (j < change_count) run(db, "%s; SELECT mv_refresh_all()", changes[j]);
    }
    close_database(db);
  }
}

static void expect_incremental(sqlite3 *db, const char *query, const char *change) {
  run(db, "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan'");
  run(db, "SELECT mv_create('v', %Q, 'mode', 'tracked'); %s", query, change);
  expect(db, "incremental", "SELECT json_extract(mv_refresh('v'), '$.kind')");
  expect_view_equals(db, "v", query);
  run(db, "SELECT mv_drop('v')");
}

static const char codes[] =
    "CREATE TABLE t(id INTEGER PRIMARY KEY, code TEXT, loose, v INT); CREATE INDEX by_code ON t(code);"
    "CREATE TABLE u(code INT, lim INT, name TEXT); CREATE INDEX u_code ON u(code, lim);"
    "CREATE INDEX u_name ON u(name); CREATE TABLE r(code INTEGER PRIMARY KEY, lim INT);"
    "INSERT INTO t(code, loose, v) VALUES ('1', '1', 5), ('2', '2', 6), ('02', 2, 7), ('3', '3', 1);"
    "INSERT INTO u VALUES (1, 2, '1'), (2, 2, '2'), (3, 2, '3'); INSERT INTO r SELECT code, lim FROM u";

static void a_key_that_a_subquery_converts_is_found_again(void **state) {
  static const char *const queries[] = {
      "SELECT code, sum(v) FROM t GROUP BY code HAVING sum(v) > (SELECT lim FROM u WHERE u.code = t.code)",
      "SELECT code, sum(v) FROM t GROUP BY code HAVING sum(v) > (SELECT lim FROM r WHERE r.code = t.code)",
      "SELECT loose, sum(v) FROM t GROUP BY 1 HAVING EXISTS (SELECT 1 FROM u WHERE t.loose = u.code)",
      "SELECT (SELECT lim FROM u WHERE u.code = t.code), code, sum(v) FROM t GROUP BY code",
      "SELECT code, count(*) FROM t GROUP BY code HAVING count(*) > 99 OR code IN (SELECT code FROM u)",
      "SELECT code, sum(v) FROM t GROUP BY code HAVING sum(v) > (SELECT min(lim) FROM u WHERE u.code >= t.code)",
      "SELECT code, sum(v) FROM t GROUP BY code HAVING sum(v) > (SELECT lim FROM u WHERE u.code IS t.code)",
      "SELECT code, sum(v) FROM t GROUP BY code HAVING sum(v) > (SELECT lim FROM u WHERE (u.code, lim) = (t.code, 2))",
      "SELECT code, sum(v) FROM t GROUP BY code HAVING sum(v) > (SELECT (SELECT lim FROM u WHERE u.code = t.code))",
      "SELECT code AS c, sum(v) FROM t GROUP BY c HAVING sum(v) > (SELECT lim FROM u WHERE u.code = c)",
      "SELECT sum(v) FROM t GROUP BY code HAVING sum(v) > (SELECT lim FROM u WHERE u.code = t.code)",
      "SELECT * FROM (SELECT code, sum(v) AS s FROM t GROUP BY code HAVING sum(v) > (SELECT lim FROM u WHERE u.code = t.code)) WHERE s < 99",
      "SELECT * FROM (SELECT code, sum(v) AS s FROM t GROUP BY code) g WHERE s > (SELECT lim FROM u WHERE u.code = g.code)",
      "SELECT g.code, s, lim FROM (SELECT code, sum(v) AS s FROM t GROUP BY code) g CROSS JOIN u ON u.code = g.code",
      "SELECT g.code, s, lim FROM (SELECT code, sum(v) AS s FROM t GROUP BY code) g JOIN u USING (code)",
      "SELECT loose, s, lim FROM (SELECT loose, sum(v) AS s FROM t GROUP BY 1) JOIN u ON code = loose",
      "SELECT g.code, s, lim FROM (SELECT code, sum(v) OVER (PARTITION BY code) AS s FROM t) g JOIN u ON u.code = g.code",
      "SELECT g.code, lim FROM (SELECT code FROM t UNION ALL SELECT name FROM u) g JOIN u ON u.code = g.code",
      "SELECT t.code, sum(v), lim FROM t JOIN u ON u.code = t.code GROUP BY t.code",
      "SELECT * FROM (SELECT DISTINCT code FROM t) g WHERE code IN (SELECT code FROM u)",
      "SELECT code, v FROM t WHERE v > (SELECT lim FROM u WHERE u.code = t.code)",
      "SELECT code, sum(v) OVER (PARTITION BY code), (SELECT lim FROM u WHERE u.code = t.code) FROM t"};
  static const char *const changes[] = {
      "UPDATE t SET v = v + 1 WHERE id = 1", "INSERT INTO t(code, loose, v) VALUES ('3', '3', 9)",
      "DELETE FROM t WHERE id = 2", "UPDATE u SET lim = 50 WHERE code = 1",
      "UPDATE t SET code = '1', loose = '1' WHERE id = 3"};
  (void)state;
  follow_changes(codes, queries, COUNT(queries), changes, COUNT(changes));
}

static void a_subquery_on_a_key_of_the_same_type_stays_incremental(void **state) {
  run(*state, "%s", codes);
  expect_incremental(
      *state,
      "SELECT code, sum(v) FROM t GROUP BY code HAVING sum(v) > (SELECT lim FROM u WHERE name = t.code)",
      "UPDATE t SET v = v + 1 WHERE id = 1");
  expect_incremental(
      *state,
      "SELECT code, sum(v) FROM t WHERE v > (SELECT lim FROM u WHERE u.code = t.code) GROUP BY code",
      "UPDATE t SET v = v + 1 WHERE id = 1");
}

static void infinities_that_cancel_leave_the_sum_of_the_rest(void **state) {
  static const char *const queries[] = {"SELECT g, sum(x) FROM t GROUP BY g",
                                        "SELECT g, total(x) FROM t GROUP BY g",
                                        "SELECT g, avg(x) FROM t GROUP BY g",
                                        "SELECT sum(x), avg(x), total(x) FROM t",
                                        "SELECT g, sum(y) FROM t GROUP BY g",
                                        "SELECT g, sum(x) FILTER (WHERE id > 0) FROM t GROUP BY g"};
  static const char *const changes[] = {
      "DELETE FROM t WHERE id IN (2, 3)",
      "INSERT INTO t VALUES (6, 'b', 9e999, 9e999), (7, 'b', -9e999, -9e999)",
      "INSERT INTO t VALUES (8, 'b', NULL, 1)",
      "UPDATE t SET x = NULL, y = 1 WHERE id IN (6, 7)",
      "INSERT INTO t VALUES (9, 'c', 9e999, 9e999), (10, 'c', -9e999, -9e999)",
      "DELETE FROM t WHERE id = 9"};
  (void)state;
  follow_changes(
      "CREATE TABLE t(id INTEGER PRIMARY KEY, g TEXT, x REAL, y);"
      "INSERT INTO t VALUES (1, 'a', 2.5, 2), (2, 'a', 9e999, 9e999), (3, 'a', -9e999, -9e999), (4, 'b', 1.5, 3)",
      queries, COUNT(queries), changes, COUNT(changes));
}

static const char documents[] =
    "CREATE TABLE t(id INTEGER PRIMARY KEY, g TEXT, doc TEXT, tags AS (json_extract(doc, '$.tags')));"
    "INSERT INTO t(g, doc) VALUES ('a', '{\"tags\":[1],\"n\":1}'), ('a', '{\"tags\":[[2]],\"n\":2}'),"
    " ('b', '{\"tags\":[{\"x\":3}],\"n\":3}')";

static const char *const document_changes[] = {
    "INSERT INTO t(g, doc) VALUES ('c', '{\"tags\":[[4]],\"n\":4}')",
    "UPDATE t SET doc = '{\"tags\":[[5]],\"n\":5}' WHERE id = 1", "DELETE FROM t WHERE id = 2"};

static void json_stays_json_through_a_grouping(void **state) {
  static const char *const queries[] = {
      "SELECT g, json_object('t', max(json_extract(doc, '$.tags'))) FROM t GROUP BY g",
      "SELECT g, json_array(min(json_extract(doc, '$.tags'))) FROM t GROUP BY g",
      "SELECT json_array(max(json_extract(doc, '$.tags'))) FROM t",
      "SELECT g, json_quote(max(coalesce(json_extract(doc, '$.tags'), 0))) FROM t GROUP BY g",
      "SELECT g, json_array(max(CASE WHEN id THEN json_extract(doc, '$.tags') END)) FROM t GROUP BY g",
      "SELECT g, json_array(max(json_extract(doc, '$.tags')) FILTER (WHERE id > 0)) FROM t GROUP BY g",
      "SELECT g, json_set('{}', '$.t', max(tags)) FROM t GROUP BY g",
      "SELECT json_array(json_extract(doc, '$.tags')), count(*) FROM t GROUP BY json_extract(doc, '$.tags')",
      "SELECT json_array(ifnull(json_extract(doc, '$.tags'), 0)), count(*) FROM t GROUP BY ifnull(json_extract(doc, '$.tags'), 0)",
      "SELECT g, json_array(max(value)) FROM t, json_each(doc, '$.tags') GROUP BY g",
      "SELECT json_array(value), count(*) FROM t, json_each(doc, '$.tags') GROUP BY value",
      "SELECT g, json_array(max(j)) FROM (SELECT g, json_extract(doc, '$.tags') AS j FROM t) GROUP BY g",
      "SELECT g, json_array(j) FROM (SELECT g, max(json_extract(doc, '$.tags')) AS j FROM t GROUP BY g)",
      "SELECT json_array(j) FROM (SELECT DISTINCT json_extract(doc, '$.tags') AS j FROM t)",
      "SELECT g, max(json_extract(doc, '$.tags')) AS j FROM t GROUP BY g HAVING json_array(j) LIKE '[[%'",
      "SELECT g, json_array(tags) FROM t",
      "SELECT g, json_array(j) FROM (SELECT g, json_extract(doc, '$.tags') AS j FROM t)",
      "SELECT g, json_array(j) FROM (SELECT g, json(doc) AS j FROM t UNION ALL SELECT g, json(doc) FROM t)"};
  (void)state;
  follow_changes(documents, queries, COUNT(queries), document_changes, COUNT(document_changes));
}

static void json_from_newer_functions_stays_json(void **state) {
  static const char *const queries[] = {
      "SELECT g, json_array(max(doc -> 'tags')) FROM t GROUP BY g",
      "SELECT g, json_array(max(doc ->> 'tags')) FROM t GROUP BY g",
      "SELECT json_array(doc -> 'tags'), count(*) FROM t GROUP BY doc -> 'tags'",
      "SELECT g, json_array(max(jsonb_extract(doc, '$.tags'))) FROM t GROUP BY g",
      "SELECT g, json(jsonb_array(max(json_extract(doc, '$.tags')))) FROM t GROUP BY g"};
  (void)state;
  if (sqlite3_libversion_number() < 3038000) skip();
  size_t known = sqlite3_libversion_number() < 3045000 ? 3 : COUNT(queries);
  follow_changes(documents, queries, known, document_changes, COUNT(document_changes));
}

static void reading_json_without_building_it_stays_incremental(void **state) {
  run(*state, "%s", documents);
  expect_incremental(
      *state, "SELECT g, max(json_extract(doc, '$.n')) + 1 AS most FROM t GROUP BY g ORDER BY most",
      document_changes[0]);
  expect_incremental(*state,
                     "SELECT json_object('n', sum(json_extract(doc, '$.n')), 'c', count(*)) FROM t",
                     document_changes[1]);
  expect_incremental(*state, "SELECT id, json_array(json(tags)) FROM t", document_changes[2]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_key_that_a_subquery_converts_is_found_again),
      database_test(a_subquery_on_a_key_of_the_same_type_stays_incremental),
      cmocka_unit_test(infinities_that_cancel_leave_the_sum_of_the_rest),
      cmocka_unit_test(json_stays_json_through_a_grouping),
      cmocka_unit_test(json_from_newer_functions_stays_json),
      database_test(reading_json_without_building_it_stays_incremental),
  };
  return cmocka_run_group_tests_name("exact results", tests, NULL, NULL);
}
