/* Reads a file of queries, generates its data and changes it. The file is plain SQL in three parts,
 * after the lines "-- == data", "-- == change" and "-- == views".
 *
 * A view starts a line with CREATE VIEW, its name, a comment and AS. The comment holds the least
 * speed-up over the plain query, and may go on with "; needs SQLite 3.39". An integer that is
 * followed by the comment SCALED grows and shrinks with the size.
 *
 * Settings, from the environment:
 *   BENCH_FILE   another file of this format
 *   BENCH_VIEW   only the view of this name
 *   BENCH_SCALE  multiplies the size, such as 0.02
 *   BENCH_KEEP   a folder in which generated databases are kept and found again */
#define _POSIX_C_SOURCE 200809L
#include "bench.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCALED " /* scaled */"
#define VIEW_START "\nCREATE VIEW "
#define NEEDS "needs SQLite 3."
#define GENERATED_AT 1893499200 /* 2030-01-01 12:00:00 */

static int64_t clock_seconds;
static int (*real_clock)(sqlite3_vfs *, sqlite3_int64 *);

static int read_fixed_clock(sqlite3_vfs *vfs, sqlite3_int64 *julian_milliseconds) {
  (void)vfs;
  *julian_milliseconds = 210866760000000 + clock_seconds * 1000;
  return SQLITE_OK;
}

/* A plain query takes 'now' from the VFS, and it must see the instant that the refresh saw. */
void set_clock(sqlite3 *db, int64_t unix_seconds) {
  sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
  if (!real_clock) real_clock = vfs->xCurrentTimeInt64;
  vfs->xCurrentTimeInt64 = read_fixed_clock;
  clock_seconds = unix_seconds;
  run(db, "SELECT mv_clock(datetime('now'))");
}

void release_clock(void) {
  if (real_clock) sqlite3_vfs_find(NULL)->xCurrentTimeInt64 = real_clock;
}

static void refuse(const char *path, const char *problem, const char *subject) {
  (void)fprintf(stderr, "%s: %s%s\n", path, problem, subject);
  exit(2);
}

static char *read_scaled(const char *path, double scale) {
  FILE *file = fopen(path, "rb");
  char *text = NULL;
  size_t capacity = 0;
  if (!file || getdelim(&text, &capacity, '\0', file) < 0 || fclose(file) != 0)
    refuse(path, "cannot be read", "");
  sqlite3_str *scaled = sqlite3_str_new(NULL);
  const char *rest = text;
  for (const char *mark; (mark = strstr(rest, SCALED)); rest = mark + strlen(SCALED)) {
    const char *number = mark;
    while (number > rest && isdigit((unsigned char)number[-1])) number--;
    sqlite3_str_append(scaled, rest, (int)(number - rest));
    sqlite3_str_appendf(scaled, "%lld", llround(fmax(1, strtod(number, NULL) * scale)));
  }
  sqlite3_str_appendall(scaled, rest);
  free(text);
  return sqlite3_str_finish(scaled);
}

/* From the end of the heading's line to the next heading. */
static char *copy_part(const char *path, const char *text, const char *heading) {
  const char *start = strstr(text, heading);
  if (!start) refuse(path, "lacks the line ", heading);
  start += strcspn(start, "\n");
  const char *end = strstr(start, "\n-- ==");
  return sqlite3_mprintf("%.*s", (int)(end ? (size_t)(end - start) : strlen(start)), start);
}

/* Cuts up `text`, which starts at a view's name, and adds the view if it is to be run. */
static void add_query(Suite *suite, const char *path, char *text) {
  char *note = strstr(text, " /* ");
  char *body = strstr(text, "*/ AS");
  char *end = strrchr(text, ';');
  if (!note || !body || !end || end < body) refuse(path, "needs a target and a semicolon: ", text);
  *note = *body = *end = '\0';
  note += strlen(" /* ");
  body += strlen("*/ AS");

  const char *only = getenv("BENCH_VIEW");
  if (only && strcmp(only, text) != 0) return;
  const char *needs = strstr(note, NEEDS);
  if (needs &&
      sqlite3_libversion_number() < 3000000 + 1000 * strtol(needs + strlen(NEEDS), NULL, 10)) {
    printf("    %s is skipped: it %s\n", text, needs);
    return;
  }
  suite->queries = sqlite3_realloc64(suite->queries, (size_t)(suite->count + 1) * sizeof(Query));
  if (!suite->queries) exit(2);
  suite->queries[suite->count++] =
      (Query){.name = text, .sql = body, .least_speedup = strtod(note, NULL)};
}

static char *kept_name(const char *name) {
  const char *folder = getenv("BENCH_KEEP");
  if (!folder) return sqlite3_mprintf("%s", name);
  mkdir(folder, 0777);
  return sqlite3_mprintf("%s/%s", folder, name);
}

/* The name comes from the SQL, so a kept database is never taken for one of another size. */
static char *name_original(const char *data) {
  uint32_t hash = 2166136261U;
  for (const char *at = data; *at; at++) hash = (hash ^ (unsigned char)*at) * 16777619U;
  char name[32];
  return kept_name(sqlite3_snprintf(sizeof name, name, "data-%08x", hash));
}

Suite load_suite(const char *usual_path, double scale) {
  const char *path = getenv("BENCH_FILE");
  const char *setting = getenv("BENCH_SCALE");
  if (!path) path = usual_path;
  if (setting) scale *= strtod(setting, NULL);
  if (!(scale > 0)) refuse("BENCH_SCALE", "must be a number above 0, such as 0.02", "");
  char *text = read_scaled(path, scale);
  Suite suite = {.data = copy_part(path, text, "-- == data"),
                 .change = copy_part(path, text, "-- == change"),
                 .views = copy_part(path, text, "-- == views")};
  sqlite3_free(text);
  suite.original = name_original(suite.data);
  for (char *view = strstr(suite.views, VIEW_START), *next; view; view = next) {
    view += strlen(VIEW_START);
    next = strstr(view, VIEW_START);
    if (next) *next = '\0';
    add_query(&suite, path, view);
  }
  printf("    %s at %g times its size; views to run: %d\n", path, scale, suite.count);
  return suite;
}

void free_suite(Suite *suite) {
  sqlite3_free(suite->original);
  sqlite3_free(suite->data);
  sqlite3_free(suite->change);
  sqlite3_free(suite->views);
  sqlite3_free(suite->queries);
}

/* It gets its name last, so that a run which is stopped keeps no half of a database. */
static void generate(const Suite *suite) {
  char *draft = sqlite3_mprintf("%s-%d", bench_path(suite->original), (int)getpid());
  sqlite3 *db = open_empty(draft);
  set_clock(db, GENERATED_AT);
  run(db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000; %s",
      suite->data);
  finish_file(db);
  if (rename(draft, bench_path(suite->original)) != 0) exit(2);
  sqlite3_free(draft);
}

sqlite3 *open_suite(const Suite *suite, const char *name) {
  if (access(bench_path(suite->original), F_OK) != 0) generate(suite);
  sqlite3 *db = open_copy(suite->original, name);
  set_clock(db, GENERATED_AT);
  return db;
}

/* Gives the number of rows that it changed, without those that triggers wrote. */
static int64_t run_change(sqlite3 *db, const char *sql) {
  int64_t rows = 0;
  while (*sql) {
    sqlite3_stmt *stmt = NULL;
    const char *start = sql;
    if (sqlite3_prepare_v2(db, start, -1, &stmt, &sql) != SQLITE_OK ||
        (stmt && sqlite3_step(stmt) != SQLITE_DONE))
      refuse("the change", sqlite3_errmsg(db), start);
    if (stmt) rows += sqlite3_changes(db);
    sqlite3_finalize(stmt);
  }
  return rows;
}

void change_suite(sqlite3 *db, const Suite *suite, int64_t rows) {
  set_clock(db, clock_seconds + 60);
  run(db, "BEGIN");
  for (int64_t changed = 0; changed < rows;) {
    int64_t more = run_change(db, suite->change);
    if (more == 0) break;
    changed += more;
  }
  run(db, "COMMIT");
}
