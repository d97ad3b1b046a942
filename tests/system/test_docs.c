/* Runs the ```sql examples of README.md and docs/, each page on an empty database. A statement that
 * is meant to fail ends its line with "-- error: " and a part of the message. */
#define _POSIX_C_SOURCE 200809L
#include "support/database.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

#define ERROR_MARK "-- error: "

typedef struct Page {
  const char *path;
  int line;
  sqlite3 *db;
  sqlite3_str *pending;
  int statements;
  int faults;
} Page;

static void report(Page *page, const char *problem) {
  print_error("%s:%d: %.800s\n", page->path, page->line, problem);
  page->faults++;
}

static void take_line(Page *page, const char *line) {
  bool is_shell_command = *line == '.' && sqlite3_str_length(page->pending) == 0;
  if (is_shell_command) return;
  sqlite3_str_appendf(page->pending, "%s\n", line);
  const char *sql = sqlite3_str_value(page->pending);
  if (!sqlite3_complete(sql)) return;
  const char *mark = strstr(line, ERROR_MARK);
  bool failed = sqlite3_exec(page->db, sql, NULL, NULL, NULL) != SQLITE_OK;
  const char *message = sqlite3_errmsg(page->db);
  if (mark ? !failed || !strstr(message, mark + strlen(ERROR_MARK)) : failed) report(page, message);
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

static Page run_page(const char *path) {
  Page page = {path, 0, open_database(":memory:"), sqlite3_str_new(NULL)};
  FILE *file = fopen(path, "r");
  assert_non_null(file);
  bool in_example = false;
  for (char line[4096]; fgets(line, sizeof line, file);) {
    line[strcspn(line, "\r\n")] = 0;
    page.line++;
    const char *text = line + strspn(line, " ");
    bool is_fence = strncmp(text, "```", 3) == 0;
    if (in_example && is_fence) end_example(&page);
    if (in_example && !is_fence) take_line(&page, text);
    if (is_fence) in_example = strcmp(text, "```sql") == 0;
  }
  assert_int_equal(fclose(file), 0);
  sqlite3_free(sqlite3_str_finish(page.pending));
  close_database(page.db);
  return page;
}

static void every_example_runs_as_written(void **state) {
  (void)state;
  glob_t pages = {0};
  assert_int_equal(glob("README.md", 0, NULL, &pages), 0);
  assert_int_equal(glob("docs/*.md", GLOB_APPEND, NULL, &pages), 0);
  int statements = 0;
  int faults = 0;
  for (size_t i = 0; i < pages.gl_pathc; i++) {
    Page page = run_page(pages.gl_pathv[i]);
    statements += page.statements;
    faults += page.faults;
  }
  globfree(&pages);
  assert_int_equal(faults, 0);
  assert_true(statements > 0);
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
