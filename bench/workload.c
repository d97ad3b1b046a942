/* The shop's data, its three views, and the script that a careful user writes in their place. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

#define NOT_NULL(column) "SELECT count(*) FROM stage WHERE " column " IS NULL"
#define UNIQUE(column)                                                                             \
  "SELECT count(*) FROM (SELECT " column " FROM stage WHERE " column                               \
  " IS NOT NULL GROUP BY 1 HAVING count(*) > 1) AS repeated"
#define ROW_COUNT "SELECT count(*) < 1 FROM stage"

const Workload wide = {
    "wide",
    "SELECT o.*, c.country FROM orders o JOIN customers c ON c.id = o.customer_id",
    "('not_null', 'id', NULL), ('not_null', 'ref', NULL), ('not_null', 'customer_id', NULL),"
    "('unique', 'id', NULL), ('unique', 'ref', NULL),"
    "('accepted_values', 'status', '{\"values\": [\"placed\", \"shipped\", \"returned\"]}'),"
    "('relationships', 'customer_id', '{\"to\": \"customers\", \"to_column\": \"id\"}'),"
    "('row_count', NULL, '{\"min\": 1}')",
    {NOT_NULL("id"), NOT_NULL("ref"), NOT_NULL("customer_id"), UNIQUE("id"), UNIQUE("ref"),
     "SELECT count(*) FROM stage WHERE status NOT IN ('placed', 'shipped', 'returned')",
     "SELECT count(*) FROM stage s LEFT JOIN customers c ON c.id = s.customer_id WHERE s.customer_id IS NOT NULL AND c.id IS NULL",
     ROW_COUNT},
    "customer_id"};

const Workload daily = {
    "daily",
    "SELECT date(created_at) day, status, count(*) n, sum(amount) total FROM orders GROUP BY 1, 2",
    "('not_null', 'day', NULL), ('row_count', NULL, '{\"min\": 1}')",
    {NOT_NULL("day"), ROW_COUNT}};

const Workload by_country = {
    "by_country",
    "SELECT c.country, count(*) n, sum(o.amount) total, max(o.created_at) latest"
    " FROM orders o JOIN customers c ON c.id = o.customer_id GROUP BY 1",
    "('unique', 'country', NULL)",
    {UNIQUE("country")}};

const Workload *const workloads[VIEW_COUNT] = {&wide, &daily, &by_country};

const char *label(const Workload *workload, const char *what) {
  static char text[80];
  return sqlite3_snprintf(sizeof text, text, "%s, %s", workload->name, what);
}

/* One order a minute, from the year 2000, so that none lies in the future. */
void append_orders(sqlite3 *db, int count) {
  run(db,
      "WITH RECURSIVE n(i) AS (SELECT coalesce(max(id), 0) + 1 FROM orders UNION ALL SELECT i + 1 FROM n LIMIT %d)"
      " INSERT INTO orders SELECT i, lower(hex(randomblob(12))), 1 + abs(random() %% 50000),"
      " CASE abs(random() %% 3) WHEN 0 THEN 'placed' WHEN 1 THEN 'shipped' ELSE 'returned' END,"
      " 1 + abs(random() %% 50000), datetime(946684800 + i * 60, 'unixepoch') FROM n",
      count);
}

sqlite3 *generate_shop(const char *name, int orders) {
  sqlite3 *db = open_empty(name);
  run(db,
      "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
      "CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, country TEXT);"
      "CREATE TABLE orders(id INTEGER PRIMARY KEY, ref TEXT, customer_id INT, status TEXT, amount INT, created_at TEXT);"
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 50000)"
      " INSERT INTO customers SELECT i, 'customer ' || i, 'country ' || abs(random() %% 40) FROM n");
  append_orders(db, orders);
  run(db,
      "CREATE INDEX orders_created_at ON orders(created_at); CREATE INDEX orders_customer_id ON orders(customer_id)");
  return db;
}

/* It is generated once, and copied for each use. */
sqlite3 *open_shop(const char *name) {
  static bool generated;
  if (!generated) finish_file(generate_shop("shop", MILLION));
  generated = true;
  return open_copy("shop", name);
}

void change_orders(sqlite3 *db, int count) {
  const char *picks =
      "WITH RECURSIVE pick(id) AS (SELECT 0 UNION ALL SELECT 1 + abs(random() %% %lld) FROM pick LIMIT %d OFFSET 1) %s WHERE id IN pick";
  run(db, "BEGIN");
  sqlite3_int64 last = select_int(db, "SELECT max(id) FROM orders");
  append_orders(db, count * 7 / 10);
  run(db, picks, last, count * 2 / 10, "UPDATE orders SET amount = amount + 1");
  run(db, picks, last, count / 10, "DELETE FROM orders");
  run(db, "COMMIT");
}

void define_view(sqlite3 *db, const Workload *workload, const char *name, const char *options) {
  run(db, "SELECT mv_create(%Q, %Q, 'build', 0%s%s)", name, workload->query, *options ? ", " : "",
      options);
  run(db,
      "INSERT INTO mv_checks(subject, type, column_name, options) SELECT %Q, * FROM (VALUES %s)",
      name, workload->checks);
  run(db, "SELECT mv_refresh(%Q)", name);
  if (workload->index)
    run(db, "CREATE INDEX \"%w_index\" ON \"%w\"(%s)", name, name, workload->index);
}

/* Neither side pays for the checkpoint of what came before it. */
static void settle(sqlite3 *db) {
  run(db, "PRAGMA wal_checkpoint(RESTART)");
}

double time_script(sqlite3 *db, const Workload *workload) {
  settle(db);
  double start = now();
  run(db, "BEGIN IMMEDIATE; CREATE TABLE stage AS %s", workload->query);
  for (int i = 0; workload->script_checks[i]; i++)
    if (select_int(db, "%s", workload->script_checks[i]) != 0) exit(2);
  run(db, "DROP TABLE IF EXISTS script_%s; ALTER TABLE stage RENAME TO script_%s", workload->name,
      workload->name);
  if (workload->index)
    run(db, "CREATE INDEX script_%s_index ON script_%s(%s)", workload->name, workload->name,
        workload->index);
  run(db, "COMMIT");
  return now() - start;
}

double time_refresh(sqlite3 *db, const char *name, const char *expected_kind) {
  settle(db);
  double seconds = timed(db, "SELECT mv_refresh(%Q)", name);
  if (expected_kind &&
      !select_int(db, "SELECT kind = %Q FROM mv_runs WHERE view_name = %Q ORDER BY id DESC LIMIT 1",
                  expected_kind, name)) {
    (void)fprintf(stderr, "the run of %s was not %s\n", name, expected_kind);
    exit(2);
  }
  return seconds;
}
