/* Compares stored rows with the plain query's. For an exact comparison, each side is read in a
 * process of its own. */
#define _POSIX_C_SOURCE 200809L
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Checksum {
  pid_t process;
  int answer; /* the reading end of a pipe */
} Checksum;

/* A row, with its REALs kept out of the hash. */
typedef struct Digest {
  uint64_t hash;
  double reals;
} Digest;

typedef struct Digests {
  Digest *rows;
  size_t count;
} Digests;

/* With `reals`, the REALs are added up there and only their types are hashed. They are added on a
 * logarithmic scale, so that a large column hides no error in a small one, and with a weight for
 * each column, so that two cannot trade places. */
static uint64_t hash_row(sqlite3_stmt *stmt, double *reals) {
  uint64_t hash = 14695981039346656037U;
  for (int i = 0, count = sqlite3_column_count(stmt); i < count; i++) {
    sqlite3_value *value = sqlite3_column_value(stmt, i);
    int type = sqlite3_value_type(value);
    hash = (hash ^ (uint64_t)type) * 1099511628211U;
    if (type == SQLITE_INTEGER) {
      hash = (hash ^ (uint64_t)sqlite3_value_int64(value)) * 1099511628211U;
      continue;
    }
    if (type == SQLITE_FLOAT && reals) {
      *reals += asinh(sqlite3_value_double(value)) * (1 + (double)i / count);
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
  while (sqlite3_step(stmt) == SQLITE_ROW) sum += hash_row(stmt, NULL);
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

static void fail_as_different(const char *name) {
  (void)fprintf(stderr, "%s differs from its query\n", name);
  exit(2);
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
  for (int i = 0; i < count; i++)
    if (end_checksum(stored[i]) != end_checksum(queried[i])) fail_as_different(names[i]);
}

void verify(sqlite3 *db, const Workload *workload, const char *name) {
  verify_each(db, &workload, &name, 1);
}

void verify_views(sqlite3 *db) {
  verify_each(db, workloads, (const char *[]){wide.name, daily.name, by_country.name}, VIEW_COUNT);
}

static int compare_digests(const void *first, const void *second) {
  const Digest *a = first;
  const Digest *b = second;
  if (a->hash != b->hash) return a->hash < b->hash ? -1 : 1;
  return (a->reals > b->reals) - (a->reals < b->reals);
}

static Digests sorted_digests(sqlite3 *db, const char *sql) {
  size_t capacity = 1024;
  Digests digests = {.rows = malloc(capacity * sizeof(Digest))};
  sqlite3_stmt *stmt = NULL;
  if (!digests.rows || sqlite3_prepare_v2(db, sql, -1, &stmt, NULL) != SQLITE_OK) exit(2);
  while (sqlite3_step(stmt) == SQLITE_ROW) {
    if (digests.count == capacity) {
      capacity *= 2;
      Digest *grown = realloc(digests.rows, capacity * sizeof(Digest));
      if (!grown) exit(2);
      digests.rows = grown;
    }
    double reals = 0;
    uint64_t hash = hash_row(stmt, &reals);
    digests.rows[digests.count++] = (Digest){.hash = hash, .reals = reals};
  }
  if (sqlite3_finalize(stmt) != SQLITE_OK) exit(2);
  qsort(digests.rows, digests.count, sizeof(Digest), compare_digests);
  return digests;
}

/* SQLite rounds a sum at each row and a tracked view rounds it once, so REALs need only agree to
 * about ten digits. */
void verify_closely(sqlite3 *db, const Query *query) {
  char *sql = sqlite3_mprintf("SELECT * FROM \"%w\"", query->name);
  Digests stored = sorted_digests(db, sql);
  Digests queried = sorted_digests(db, query->sql);
  if (stored.count != queried.count) fail_as_different(query->name);
  for (size_t i = 0; i < stored.count; i++)
    if (stored.rows[i].hash != queried.rows[i].hash ||
        fabs(stored.rows[i].reals - queried.rows[i].reals) > 1e-10)
      fail_as_different(query->name);
  free(stored.rows);
  free(queried.rows);
  sqlite3_free(sql);
}
