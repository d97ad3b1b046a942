#include "support/row_order.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 4, MOST_SUMMANDS = 4096 };

/* One row among some hundred may have the spelling in dispute, and has to come first by chance. */
enum { MOST_ORDERS = 1500 };

/* Each addition errs by at most half of DBL_EPSILON of its result. With no negative summand, no
 * partial sum exceeds the total, so two orders of n summands differ by at most n * DBL_EPSILON of
 * it. Shuffling cannot stand in for this bound, since a join can add in more orders than its tables
 * can be read in. */
static const double sum_tolerance = MOST_SUMMANDS * DBL_EPSILON;

typedef struct Cell {
  int type; /* 0 past the last column */
  double number;
  char *text; /* which also tells large integers apart; NULL for a REAL */
} Cell;

typedef struct Row {
  Cell cells[MOST_COLUMNS];
} Row;

typedef struct Rows {
  Row *items;
  size_t count;
} Rows;

/* A value of a row on which the table and the query disagree. The table has it `stored` times in
 * rows like that one. It is accounted for once some order gives no more, and some order no fewer.
 * Values are judged one by one, since each aggregate may have met its rows in an order of its own.
 */
typedef struct Dispute {
  const Row *row;
  int column;
  size_t stored;
  bool has_order_with_no_more;
  bool has_order_with_no_fewer;
} Dispute;

typedef struct Disputes {
  Dispute *items;
  size_t count;
  double tolerance;
} Disputes;

static int compare_cells(const Cell *a, const Cell *b) {
  if (a->type != b->type) return a->type - b->type;
  if (a->text) return strcmp(a->text, b->text);
  return (a->number > b->number) - (a->number < b->number);
}

static int compare_rows(const void *a, const void *b) {
  int order = 0;
  for (int i = 0; i < MOST_COLUMNS && order == 0; i++)
    order = compare_cells(&((const Row *)a)->cells[i], &((const Row *)b)->cells[i]);
  return order;
}

static Row read_row(sqlite3_stmt *stmt) {
  Row row = {0};
  for (int i = 0; i < sqlite3_column_count(stmt); i++) {
    Cell *cell = &row.cells[i];
    cell->type = sqlite3_column_type(stmt, i);
    cell->number = sqlite3_column_double(stmt, i);
    if (cell->type != SQLITE_FLOAT)
      cell->text = sqlite3_mprintf("%s", sqlite3_column_text(stmt, i));
  }
  return row;
}

static Rows sorted_rows(sqlite3 *db, const char *sql) {
  Rows rows = {0};
  sqlite3_stmt *stmt = NULL;
  int rc = sqlite3_prepare_v2(db, sql, -1, &stmt, NULL);
  assert_true(sqlite3_column_count(stmt) <= MOST_COLUMNS);
  while (rc == SQLITE_OK && sqlite3_step(stmt) == SQLITE_ROW) {
    if ((rows.count & (rows.count - 1)) == 0)
      rows.items = sqlite3_realloc64(rows.items, sizeof(Row) * (2 * rows.count + 1));
    rows.items[rows.count++] = read_row(stmt);
  }
  if (rc != SQLITE_OK || sqlite3_finalize(stmt) != SQLITE_OK)
    fail_msg("%.900s\n  failed: %s", sql, sqlite3_errmsg(db));
  if (rows.count > 0) qsort(rows.items, rows.count, sizeof(Row), compare_rows);
  return rows;
}

static void free_rows(Rows rows) {
  for (size_t i = 0; i < rows.count; i++)
    for (int j = 0; j < MOST_COLUMNS; j++) sqlite3_free(rows.items[i].cells[j].text);
  sqlite3_free(rows.items);
}

static bool is_number(const Cell *cell) {
  return cell->type == SQLITE_INTEGER || cell->type == SQLITE_FLOAT;
}

static int trimmed_length(const char *text) {
  int length = (int)strlen(text);
  while (length > 0 && text[length - 1] == ' ') length--;
  return length;
}

/* Equal but for spelling: as numbers, or as text without regard to case and trailing spaces. */
static bool cells_are_alike(const Cell *a, const Cell *b, double tolerance) {
  if (is_number(a) && is_number(b))
    return fabs(a->number - b->number) <= tolerance * fabs(a->number);
  if (a->type != SQLITE_TEXT || b->type != SQLITE_TEXT) return compare_cells(a, b) == 0;
  int length = trimmed_length(a->text);
  return length == trimmed_length(b->text) && sqlite3_strnicmp(a->text, b->text, length) == 0;
}

static size_t count_disputed(const Dispute *dispute, Rows rows, double tolerance) {
  const Cell *cells = dispute->row->cells;
  const Cell *disputed = &cells[dispute->column];
  size_t count = 0;
  for (size_t i = 0; i < rows.count; i++) {
    const Cell *other = &rows.items[i].cells[dispute->column];
    bool matches = disputed->type == SQLITE_FLOAT ? other->type == SQLITE_FLOAT
                                                  : compare_cells(disputed, other) == 0;
    for (int j = 0; j < MOST_COLUMNS && matches; j++)
      matches = cells_are_alike(&cells[j], &rows.items[i].cells[j], tolerance);
    count += matches;
  }
  return count;
}

static Disputes find_disputes(Rows stored, Rows plain, double tolerance) {
  size_t most = (stored.count + plain.count) * MOST_COLUMNS + 1;
  Disputes disputes = {.items = sqlite3_malloc64(most * sizeof(Dispute)), .tolerance = tolerance};
  for (size_t i = 0, j = 0; i < stored.count || j < plain.count;) {
    int order = i == stored.count ? 1 : -1;
    if (i < stored.count && j < plain.count)
      order = compare_rows(&stored.items[i], &plain.items[j]);
    for (int column = 0; column < MOST_COLUMNS && order != 0; column++) {
      Dispute dispute = {.row = order < 0 ? &stored.items[i] : &plain.items[j], .column = column};
      dispute.stored = count_disputed(&dispute, stored, tolerance);
      disputes.items[disputes.count++] = dispute;
    }
    i += order <= 0;
    j += order >= 0;
  }
  return disputes;
}

/* Drops the disputes that this result of the query, with the earlier ones, accounts for. */
static void weigh_result(Disputes *disputes, Rows result) {
  size_t kept = 0;
  for (size_t i = 0; i < disputes->count; i++) {
    Dispute dispute = disputes->items[i];
    size_t count = count_disputed(&dispute, result, disputes->tolerance);
    dispute.has_order_with_no_more |= count <= dispute.stored;
    dispute.has_order_with_no_fewer |= count >= dispute.stored;
    if (!dispute.has_order_with_no_more || !dispute.has_order_with_no_fewer)
      disputes->items[kept++] = dispute;
  }
  disputes->count = kept;
}

static void draw_lot(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc, (void)argv;
  sqlite3_result_int(call, (int)random_below(sqlite3_user_data(call), 1U << 30));
}

static void collation_of(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  const char *collation = NULL;
  sqlite3_table_column_metadata(
      sqlite3_context_db_handle(call), "live", (const char *)sqlite3_value_text(argv[0]),
      (const char *)sqlite3_value_text(argv[1]), NULL, &collation, NULL, NULL, NULL);
  sqlite3_result_text(call, collation, -1, SQLITE_TRANSIENT);
}

/* For sqlite3_free(). LIMIT keeps SQLite from dropping the ORDER BY. */
static char *with_shuffles(sqlite3 *copy, const char *sql, bool shuffles_subqueries) {
  if (!shuffles_subqueries) return sqlite3_mprintf("%s", sql);
  return sqlite3_mprintf(
      "%s",
      select_text(
          copy,
          "SELECT replace(replace(%Q, %Q, 'SELECT * FROM ('), %Q, ') ORDER BY lot() LIMIT -1')",
          sql, SHUFFLE_FROM, SHUFFLE_TO));
}

/* The plain views, and empty sources with their types and collations. They get no keys or indexes,
 * which would fix the order of their rows. */
static sqlite3 *open_copy(Leeway leeway, uint64_t *seed, bool shuffles_subqueries) {
  sqlite3 *copy = open_plain(":memory:");
  sqlite3_create_function(copy, "lot", 0, SQLITE_UTF8, seed, draw_lot, NULL, NULL);
  sqlite3_create_function(copy, "collation_of", 2, SQLITE_UTF8, NULL, collation_of, NULL, NULL);
  run(copy, "ATTACH %Q AS live", leeway.path);
  const char *schema =
      select_text(copy,
                  "SELECT printf('CREATE TABLE main.%%s(%%s);', t.name, (SELECT group_concat("
                  "  c.name || ' ' || c.type || ' COLLATE ' || collation_of(t.name, c.name))"
                  "  FROM pragma_table_info(t.name, 'live') c)) "
                  "FROM live.sqlite_master t WHERE t.type = 'table' AND t.name GLOB %Q "
                  "UNION ALL SELECT sql || ';' FROM live.sqlite_master WHERE type = 'view'",
                  leeway.sources);
  run(copy, "%z", with_shuffles(copy, schema, shuffles_subqueries));
  return copy;
}

/* Some of SQLite's optimizations change results. In 3.53, `n IN (SELECT text_column ...)` turns a
 * subquery's count into text, in the output too. A table that holds the count is not wrong. */
static void allow_optimizations(sqlite3 *db, bool allowed) {
  sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, db, allowed ? 0U : ~0U);
}

static void try_other_orders(Disputes *disputes, const char *query, Leeway leeway,
                             bool shuffles_subqueries) {
  uint64_t seed = 1;
  sqlite3 *copy = open_copy(leeway, &seed, shuffles_subqueries);
  char *sql = with_shuffles(copy, query, shuffles_subqueries);
  char *shuffle = sqlite3_mprintf(
      "%s",
      select_text(
          copy,
          "SELECT replace('DELETE FROM main.@; INSERT INTO main.@ SELECT * FROM live.@ ORDER BY lot();', '@', name) "
          "FROM main.sqlite_master WHERE type = 'table'"));
  for (int i = 0; i < MOST_ORDERS && disputes->count > 0; i++) {
    /* An automatic index sorts the rows that it holds, which undoes the shuffle. */
    run(copy, "%s PRAGMA automatic_index = %d", shuffle, i % 2);
    allow_optimizations(copy, i % 4 < 2);
    Rows result = sorted_rows(copy, sql);
    weigh_result(disputes, result);
    free_rows(result);
  }
  sqlite3_free(shuffle);
  sqlite3_free(sql);
  close_database(copy);
}

Verdict judge_table(sqlite3 *db, const char *table, const char *query, Leeway leeway) {
  char *select = sqlite3_mprintf("SELECT * FROM main.\"%w\"", table);
  Rows stored = sorted_rows(db, select);
  Rows plain = sorted_rows(db, query);
  Disputes disputes = find_disputes(stored, plain, leeway.has_inexact_sums ? sum_tolerance : 0);
  Verdict verdict = VERDICT_IDENTICAL;
  if (disputes.count > 0 && leeway.sources) {
    verdict = VERDICT_WITHIN_TOLERANCE;
    weigh_result(&disputes, plain);
  }
  if (disputes.count > 0 && leeway.sources) {
    verdict = VERDICT_BY_ANOTHER_ORDER;
    try_other_orders(&disputes, query, leeway, true);
    try_other_orders(&disputes, query, leeway, false);
  }
  if (disputes.count > 0) {
    verdict = VERDICT_WRONG;
    assert_false(same_rows(db, select, query));
  }
  sqlite3_free(disputes.items);
  free_rows(stored);
  free_rows(plain);
  sqlite3_free(select);
  return verdict;
}
