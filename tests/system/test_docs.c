/* Runs the ```sql examples of README.md and docs/, each page on an empty database. What a page
 * shows of the results must be so:
 *
 *   SELECT ...;  -- error: words    it fails, and the message has those words
 *   SELECT ...;  -- gives: 2|a      that is its one row; a remark may follow in parentheses
 *   a ```text block                 the rows of the last statement, if it directly follows an
 *                                   example; a line that ends in ... stands for all the rest */
#define _POSIX_C_SOURCE 200809L
#include "support/database.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

#define ERROR_MARK "-- error: "
#define RESULT_MARK "-- gives: "

typedef enum Place { IN_PROSE, IN_EXAMPLE, AFTER_EXAMPLE, IN_OUTPUT, IN_OTHER_BLOCK } Place;

typedef struct Page {
  const char *path;
  int line;
  sqlite3 *db;
  Place place;
  sqlite3_str *pending; /* the statement, or the output, that is being read */
  sqlite3_str *rows;    /* of the last statement, as the shell prints them */
  int statements;
  int results; /* that were compared */
  int faults;
} Page;

static void report(Page *page, const char *problem) {
  print_error("%s:%d: %.800s\n", page->path, page->line, problem);
  page->faults++;
}

static const char *text_of(sqlite3_str *text) {
  return sqlite3_str_length(text) ? sqlite3_str_value(text) : "";
}

static int append_row(void *rows, int count, char **values, char **names) {
  (void)names;
  for (int i = 0; i < count; i++)
    sqlite3_str_appendf(rows, "%s%c", values[i], i + 1 < count ? '|' : '\n');
  return 0;
}

/* `shown` has a newline after each row. */
static void compare_rows(Page *page, const char *shown) {
  const char *rows = text_of(page->rows);
  size_t length = strlen(shown);
  bool is_abridged = length > 4 && strcmp(shown + length - 4, "...\n") == 0;
  page->results++;
  if ((is_abridged ? strncmp(rows, shown, length - 4) : strcmp(rows, shown)) == 0) return;
  report(page, "the page shows another result than this:");
  print_error("%.800s", rows);
}

static void compare_marked_row(Page *page, const char *text) {
  const char *remark = strstr(text, " (");
  char *shown =
      sqlite3_mprintf("%.*s\n", (int)(remark ? (size_t)(remark - text) : strlen(text)), text);
  compare_rows(page, shown);
  sqlite3_free(shown);
}

static void take_sql_line(Page *page, const char *line) {
  bool is_shell_command = *line == '.' && sqlite3_str_length(page->pending) == 0;
  if (is_shell_command) return;
  sqlite3_str_appendf(page->pending, "%s\n", line);
  const char *sql = sqlite3_str_value(page->pending);
  if (!sqlite3_complete(sql)) return;
  const char *mark = strstr(line, ERROR_MARK);
  sqlite3_str_reset(page->rows);
  bool failed = sqlite3_exec(page->db, sql, append_row, page->rows, NULL) != SQLITE_OK;
  const char *message = sqlite3_errmsg(page->db);
  if (mark ? !failed || !strstr(message, mark + strlen(ERROR_MARK)) : failed) report(page, message);
  const char *result = strstr(line, RESULT_MARK);
  if (result) compare_marked_row(page, result + strlen(RESULT_MARK));
  sqlite3_str_reset(page->pending);
  page->statements++;
}

/* Only comments may be left over. */
static void end_example(Page *page) {
  sqlite3_stmt *stmt = NULL;
  const char *rest = sqlite3_str_value(page->pending);
  if (rest && (sqlite3_prepare_v2(page->db, rest, -1, &stmt, NULL) != SQLITE_OK || stmt))
    report(page, "the last statement has no semicolon");
  sqlite3_finalize(stmt);
  sqlite3_str_reset(page->pending);
}

/* Returns the place that the fence leads to. */
static Place cross_fence(Page *page, const char *fence) {
  switch (page->place) {
  case IN_EXAMPLE:
    end_example(page);
    return AFTER_EXAMPLE;
  case IN_OUTPUT:
    compare_rows(page, text_of(page->pending));
    sqlite3_str_reset(page->pending);
    return IN_PROSE;
  case IN_OTHER_BLOCK:
    return IN_PROSE;
  default:
    if (strcmp(fence, "```sql") == 0) return IN_EXAMPLE;
    return page->place == AFTER_EXAMPLE && strcmp(fence, "```text") == 0 ? IN_OUTPUT
                                                                         : IN_OTHER_BLOCK;
  }
}

static void take_line(Page *page, const char *line) {
  const char *text = line + strspn(line, " ");
  if (strncmp(text, "```", 3) == 0)
    page->place = cross_fence(page, text);
  else if (page->place == IN_EXAMPLE)
    take_sql_line(page, text);
  else if (page->place == IN_OUTPUT)
    sqlite3_str_appendf(page->pending, "%s\n", line);
  else if (page->place == AFTER_EXAMPLE && *text)
    page->place = IN_PROSE;
}

static Page run_page(const char *path) {
  Page page = {.path = path,
               .db = open_database(":memory:"),
               .pending = sqlite3_str_new(NULL),
               .rows = sqlite3_str_new(NULL)};
  FILE *file = fopen(path, "r");
  assert_non_null(file);
  for (char line[4096]; fgets(line, sizeof line, file);) {
    line[strcspn(line, "\r\n")] = 0;
    page.line++;
    take_line(&page, line);
  }
  assert_int_equal(fclose(file), 0);
  sqlite3_free(sqlite3_str_finish(page.pending));
  sqlite3_free(sqlite3_str_finish(page.rows));
  close_database(page.db);
  return page;
}

static void every_example_runs_as_written(void **state) {
  (void)state;
  glob_t pages = {0};
  assert_int_equal(glob("README.md", 0, NULL, &pages), 0);
  assert_int_equal(glob("docs/*.md", GLOB_APPEND, NULL, &pages), 0);
  int statements = 0;
  int results = 0;
  int faults = 0;
  for (size_t i = 0; i < pages.gl_pathc; i++) {
    Page page = run_page(pages.gl_pathv[i]);
    statements += page.statements;
    results += page.results;
    faults += page.faults;
  }
  globfree(&pages);
  assert_int_equal(faults, 0);
  assert_true(statements > 0);
  assert_true(results > 0);
}

/* A name's row in one of the page's tables must have each word of its usage. */
static void the_reference_is_complete(void **state) {
  FILE *file = fopen("docs/reference.md", "r");
  assert_non_null(file);
  run(*state, "CREATE TABLE page(line)");
  for (char line[4096]; fgets(line, sizeof line, file);)
    run(*state, "INSERT INTO page VALUES (%Q)", line);
  assert_int_equal(fclose(file), 0);
  expect(*state, "",
         "WITH RECURSIVE entries(name, usage) AS (SELECT name, usage FROM mv_help"
         "  UNION ALL SELECT key, default_value FROM mv_settings),"
         "words(name, word, rest) AS ("
         "  SELECT name, '', replace(usage, '(', ' ') || ' ' FROM entries UNION ALL"
         "  SELECT name, trim(substr(rest, 1, instr(rest, ' ')), ' ,.:|[])''-'),"
         "    substr(rest, instr(rest, ' ') + 1) FROM words WHERE rest <> '') "
         "SELECT name, word FROM words WHERE word NOT IN ('SELECT', 'FROM', 'value') AND NOT EXISTS"
         "  (SELECT 1 FROM page WHERE line GLOB '| `' || name || '[`(]*' AND instr(line, word))");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_example_runs_as_written),
                                     database_test(the_reference_is_complete)};
  return cmocka_run_group_tests_name("docs", tests, NULL, NULL);
}
