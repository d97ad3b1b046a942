/* F6: beside PostgreSQL. bench/peers.sh starts the server, and points psql at it. */
#define _POSIX_C_SOURCE 200809L
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

enum { REPEATS = 3 };

static FILE *open_psql(void) {
  FILE *psql = popen("psql -X -q -v ON_ERROR_STOP=1 -o /dev/null", "w");
  if (!psql) exit(2);
  return psql;
}

static void close_psql(FILE *psql) {
  if (pclose(psql) != 0) exit(2);
}

static int write_row(void *psql, int count, char **values, char **names) {
  (void)names;
  for (int i = 0; i < count; i++)
    (void)fprintf(psql, "%s%c", values[i], i + 1 < count ? '\t' : '\n');
  return 0;
}

static void copy_table(sqlite3 *db, const char *table) {
  char select[60];
  FILE *psql = open_psql();
  (void)fprintf(psql, "TRUNCATE %s; COPY %s FROM STDIN;\n", table, table);
  sqlite3_exec(db, sqlite3_snprintf(sizeof select, select, "SELECT * FROM %s", table), write_row,
               psql, NULL);
  (void)fprintf(psql, "\\.\nVACUUM ANALYZE %s;\nCHECKPOINT;\n", table);
  close_psql(psql);
}

static void create_in_postgres(sqlite3 *db) {
  FILE *psql = open_psql();
  (void)fprintf(
      psql,
      "CREATE TABLE customers(id int PRIMARY KEY, name text, country text);"
      "CREATE TABLE orders(id int PRIMARY KEY, ref text COLLATE \"C\", customer_id int, status text, amount int, created_at text);"
      "CREATE INDEX ON orders(created_at); CREATE INDEX ON orders(customer_id);"
      "CREATE MATERIALIZED VIEW stage AS %s; CREATE INDEX ON stage(%s);\n",
      wide.query, wide.index);
  close_psql(psql);
  copy_table(db, "customers");
  copy_table(db, "orders");
}

static double time_postgres(void) {
  double start = now();
  FILE *psql = open_psql();
  (void)fprintf(psql, "BEGIN; REFRESH MATERIALIZED VIEW stage;\n");
  for (int i = 0; wide.script_checks[i]; i++) (void)fprintf(psql, "%s;\n", wide.script_checks[i]);
  (void)fprintf(psql, "COMMIT;\n");
  close_psql(psql);
  double seconds = now() - start;
  psql = open_psql();
  (void)fprintf(psql, "VACUUM ANALYZE stage; CHECKPOINT;\n");
  close_psql(psql);
  return seconds;
}

void bench_peers(void) {
  sqlite3 *db = open_shop("peers");
  define_view(db, &wide, "wide", "");
  create_in_postgres(db);
  time_postgres();
  Samples ours = {0};
  Samples postgres = {0};
  for (int i = 0; i < REPEATS; i++) {
    change_orders(db, MILLION / 100);
    copy_table(db, "orders");
    add_sample(&postgres, time_postgres());
    add_sample(&ours, time_refresh(db, "wide", "full"));
    verify(db, &wide, "wide");
  }
  report_speedup("F6", "wide, 1% changed, against PostgreSQL", median(ours), median(postgres), 2);
  discard(db);
}
