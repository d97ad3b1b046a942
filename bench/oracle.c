/* Compares stored rows with the plain query's. Each side is read in a process of its own. */
#define _POSIX_C_SOURCE 200809L
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Checksum {
  pid_t process;
  int answer; /* the reading end of a pipe */
} Checksum;

static uint64_t hash_row(sqlite3_stmt *stmt) {
  uint64_t hash = 14695981039346656037U;
  for (int i = 0, count = sqlite3_column_count(stmt); i < count; i++) {
    sqlite3_value *value = sqlite3_column_value(stmt, i);
    int type = sqlite3_value_type(value);
    hash = (hash ^ (uint64_t)type) * 1099511628211U;
    if (type == SQLITE_INTEGER) {
      hash = (hash ^ (uint64_t)sqlite3_value_int64(value)) * 1099511628211U;
      continue;
    }
    const unsigned char *bytes = sqlite3_value_blob(value);
    for (int at = 0, size = sqlite3_value_bytes(value); at < size; at++)
      hash = (hash ^ bytes[at]) * 1099511628211U;
  }
  return hash ^ hash >> 29;
}

/* The sum of the rows' hashes, over types and bytes, which no order changes. A forked process must
 * keep off its parent's locks, so the file is opened as immutable. */
static bool write_checksum(const char *path, const char *sql, int output) {
  sqlite3 *db = NULL;
  sqlite3_stmt *stmt = NULL;
  uint64_t sum = 0;
  sqlite3_open_v2(sqlite3_mprintf("file:%s?immutable=1", path), &db,
                  SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
  sqlite3_exec(db, "PRAGMA cache_size = -20000; PRAGMA mmap_size = 2000000000", NULL, NULL, NULL);
  if (sqlite3_prepare_v2(db, sql, -1, &stmt, NULL) != SQLITE_OK) return false;
  while (sqlite3_step(stmt) == SQLITE_ROW) sum += hash_row(stmt);
  return sqlite3_finalize(stmt) == SQLITE_OK && write(output, &sum, sizeof sum) == sizeof sum;
}

static Checksum begin_checksum(sqlite3 *db, const char *sql) {
  int ends[2];
  if (pipe(ends) != 0) exit(2);
  pid_t process = fork();
  if (process == 0) _exit(!write_checksum(sqlite3_db_filename(db, "main"), sql, ends[1]));
  close(ends[1]);
  return (Checksum){process, ends[0]};
}

static uint64_t end_checksum(Checksum checksum) {
  uint64_t sum = 0;
  if (read(checksum.answer, &sum, sizeof sum) != sizeof sum) exit(2);
  close(checksum.answer);
  waitpid(checksum.process, NULL, 0);
  return sum;
}

static void verify_each(sqlite3 *db, const Workload *const *views, const char *const *names,
                        int count) {
  Checksum stored[VIEW_COUNT];
  Checksum queried[VIEW_COUNT];
  run(db, "PRAGMA wal_checkpoint(RESTART)");
  for (int i = 0; i < count; i++) {
    char sql[100];
    stored[i] =
        begin_checksum(db, sqlite3_snprintf(sizeof sql, sql, "SELECT * FROM \"%w\"", names[i]));
    queried[i] = begin_checksum(db, views[i]->query);
  }
  for (int i = 0; i < count; i++) {
    if (end_checksum(stored[i]) == end_checksum(queried[i])) continue;
    (void)fprintf(stderr, "%s differs from its query\n", names[i]);
    exit(2);
  }
}

void verify(sqlite3 *db, const Workload *workload, const char *name) {
  verify_each(db, &workload, &name, 1);
}

void verify_views(sqlite3 *db) {
  verify_each(db, workloads, (const char *[]){wide.name, daily.name, by_country.name}, VIEW_COUNT);
}
