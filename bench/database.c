/* Connections to scratch files, with the extension loaded as an application would load it. */
#define _POSIX_C_SOURCE 200809L
#include "bench.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char folder[256];
static double lock_taken_at;
static double lock_held_for;
static sqlite3 *volatile limited;
static volatile sig_atomic_t out_of_time;

double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int keep_first_int(void *result, int count, char **values, char **names) {
  (void)count, (void)names;
  *(int64_t *)result = values[0] ? strtoll(values[0], NULL, 10) : 0;
  return 0;
}

static void fail(sqlite3 *db, const char *sql) {
  (void)fprintf(stderr, "%s\nfailed: %s\n", sql, sqlite3_errmsg(db));
  exit(2);
}

static int64_t execute(sqlite3 *db, const char *format, va_list arguments) {
  char *sql = sqlite3_vmprintf(format, arguments);
  int64_t result = 0;
  if (sqlite3_exec(db, sql, keep_first_int, &result, NULL) != SQLITE_OK) fail(db, sql);
  sqlite3_free(sql);
  return result;
}

void run(sqlite3 *db, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  execute(db, format, arguments);
  va_end(arguments);
}

int64_t select_int(sqlite3 *db, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int64_t result = execute(db, format, arguments);
  va_end(arguments);
  return result;
}

double timed(sqlite3 *db, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  double start = now();
  execute(db, format, arguments);
  double seconds = now() - start;
  va_end(arguments);
  return seconds;
}

/* It rings again, since an interrupt that falls between two statements may be lost. */
static void interrupt(int signal_number) {
  (void)signal_number;
  out_of_time = 1;
  sqlite3_interrupt(limited);
  alarm(1);
}

double timed_within(sqlite3 *db, double limit, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *sql = sqlite3_vmprintf(format, arguments);
  va_end(arguments);
  limited = db;
  out_of_time = 0;
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART}, NULL);
  alarm(isinf(limit) ? 0 : (unsigned)ceil(limit));

  sqlite3_stmt *stmt = NULL;
  double start = now();
  bool prepared = sqlite3_prepare_v2(db, sql, -1, &stmt, NULL) == SQLITE_OK;
  while (prepared && sqlite3_step(stmt) == SQLITE_ROW) continue;
  bool succeeded = prepared && sqlite3_finalize(stmt) == SQLITE_OK;
  double seconds = now() - start;
  alarm(0);
  if (!succeeded && !out_of_time) fail(db, sql);
  sqlite3_free(sql);
  return out_of_time ? INFINITY : seconds;
}

const char *bench_path(const char *name) {
  static char path[300];
  if (strchr(name, '/')) return name;
  if (!*folder) {
    const char *parent = getenv("TMPDIR");
    sqlite3_snprintf(sizeof folder, folder, "%s/mvmod-bench-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(folder) || atexit(remove_files) != 0) exit(2);
  }
  return sqlite3_snprintf(sizeof path, path, "%s/%s", folder, name);
}

void remove_files(void) {
  DIR *files = opendir(folder);
  for (struct dirent *entry; files && (entry = readdir(files));)
    unlinkat(dirfd(files), entry->d_name, 0);
  if (files) closedir(files);
  rmdir(folder);
}

sqlite3 *open_existing(const char *name) {
  sqlite3 *db = NULL;
  const char *extension = getenv("MVMOD_EXTENSION");
  sqlite3_open(bench_path(name), &db);
  sqlite3_enable_load_extension(db, 1);
  run(db, "SELECT load_extension(%Q); PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
      extension ? extension : "./mvmod");
  return db;
}

sqlite3 *open_empty(const char *name) {
  unlink(bench_path(name));
  return open_existing(name);
}

sqlite3 *open_copy(const char *original, const char *name) {
  static char block[1 << 20];
  FILE *source = fopen(bench_path(original), "rb");
  FILE *copy = fopen(bench_path(name), "wb");
  if (!source || !copy) exit(2);
  for (size_t size; (size = fread(block, 1, sizeof block, source)) > 0;)
    if (fwrite(block, 1, size, copy) != size) exit(2);
  if (fclose(source) != 0 || fclose(copy) != 0) exit(2);
  finish_file(open_existing(name));
  return open_existing(name);
}

void finish_file(sqlite3 *db) {
  int file = open(sqlite3_db_filename(db, "main"), O_RDONLY);
  if (sqlite3_close(db) != SQLITE_OK || fsync(file) != 0 || close(file) != 0) exit(2);
}

void side_by_side(void (*first)(void), void (*second)(void)) {
  bench_path(""); /* both need the same folder */
  (void)fflush(stdout);
  pid_t child = fork();
  if (child == 0) {
    first();
    _exit(0);
  }
  second();
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) exit(2);
}

void discard(sqlite3 *db) {
  char *path = sqlite3_mprintf("%s", sqlite3_db_filename(db, "main"));
  if (sqlite3_close(db) != SQLITE_OK) exit(2);
  unlink(path);
  sqlite3_free(path);
}

static int note_begin(unsigned event, void *unused, void *stmt, void *sql) {
  (void)event, (void)unused, (void)sql;
  if (strncmp(sqlite3_sql(stmt), "BEGIN", 5) == 0) lock_taken_at = now();
  return 0;
}

/* SQLite calls this once it has let go of the lock. It then checkpoints as the default hook does.
 */
static int note_commit(void *unused, sqlite3 *db, const char *schema, int pages) {
  (void)unused;
  lock_held_for += now() - lock_taken_at;
  if (pages >= 1000) sqlite3_wal_checkpoint(db, schema);
  return SQLITE_OK;
}

void watch_lock(sqlite3 *db) {
  lock_held_for = 0;
  sqlite3_trace_v2(db, SQLITE_TRACE_STMT, note_begin, NULL);
  sqlite3_wal_hook(db, note_commit, NULL);
}

double stop_watching_lock(sqlite3 *db) {
  sqlite3_trace_v2(db, 0, NULL, NULL);
  sqlite3_wal_autocheckpoint(db, 1000);
  return lock_held_for;
}
