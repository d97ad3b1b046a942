#define _POSIX_C_SOURCE 200809L
#include "support/trial.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FAILED_RUNS "SELECT 'a run failed', id, error FROM _mv_runs WHERE status = 'failed'"
#define ERRORED_CHECKS                                                                             \
  "SELECT 'a check errored', error FROM _mv_check_runs WHERE status = 'errored'"

enum { LONGEST_WRITE = 65536 };

static void require(Trial *trial, bool holds, const char *problem) {
  if (!holds && !*trial->problem)
    sqlite3_snprintf(sizeof trial->problem, trial->problem, "%s", problem);
}

static void require_to_run(Trial *trial, const char *sql) {
  bool ran = sqlite3_exec(trial->db, sql, NULL, NULL, NULL) == SQLITE_OK;
  require(trial, ran, sqlite3_errmsg(trial->db));
}

static int add_row_hash(void *sum, int count, char **values, char **names) {
  (void)names;
  uint64_t hash = 1;
  for (int i = 0; i < count; i++)
    for (const char *c = values[i] ? values[i] : "NULL"; *c; c++)
      hash = (hash ^ (uint8_t)*c) * 0x100000001b3U + (uint64_t)i;
  *(uint64_t *)sum += hash ^ hash >> 29;
  return 0;
}

/* Of the rows in any order. A missing table has none. */
static uint64_t digest(Trial *trial, const char *sql) {
  uint64_t sum = 0;
  if (sqlite3_exec(trial->db, sql, add_row_hash, &sum, NULL) != SQLITE_OK)
    require(trial, strstr(sqlite3_errmsg(trial->db), "no such table"), sqlite3_errmsg(trial->db));
  return sum;
}

static State read_state(Trial *trial) {
#define TABLE(name)                                                                                \
  "SELECT sql FROM sqlite_master WHERE tbl_name = '" name "' AND name NOT GLOB '_mv_*';"           \
  "SELECT * FROM " name ";"
  static const char *const parts[PARTS] = {
      host_rows, TABLE("v") "SELECT * FROM fired", TABLE("w"),
      "SELECT name, query FROM _mv_views; SELECT name, subject FROM _mv_checks"};
  State state;
  for (int i = 0; i < PARTS; i++) state.parts[i] = digest(trial, parts[i]);
  return state;
}

static bool is_state(State a, State b) {
  return memcmp(&a, &b, sizeof a) == 0;
}

/* Returns whether there was such a file beside the database. */
static bool remove_file(const Sweep *sweep, const char *suffix) {
  sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
  char path[400];
  sqlite3_snprintf(sizeof path, path, "%s%s", sweep->path, suffix);
  return vfs->xDelete(vfs, path, 0) == SQLITE_OK;
}

static void restore_image(const Sweep *sweep) {
  static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};
  for (int i = 0; i < 4; i++) remove_file(sweep, suffixes[i]);
  sqlite3 *db = open_plain(sweep->path);
  sqlite3_file *file = NULL;
  sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
  for (sqlite3_int64 at = 0, size = 0; at < sweep->image_size; at += size) {
    size = sweep->image_size - at < LONGEST_WRITE ? sweep->image_size - at : LONGEST_WRITE;
    assert_int_equal(file->pMethods->xWrite(file, sweep->image + at, (int)size, at), SQLITE_OK);
  }
  close_database(db);
}

static sqlite3 *open_host(const char *path) {
  sqlite3 *db = open_database(path);
  run(db, "PRAGMA foreign_keys = ON; PRAGMA cache_size = 30; SELECT mv_clock('2030-01-01')");
  return db;
}

static void act(Trial *trial) {
  const Sweep *sweep = trial->sweep;
  if (sweep->warm)
    sqlite3_exec(trial->db, "SELECT mv_refresh('v', 'dry_run', 1)", NULL, NULL, NULL);
  if (sweep->in_transaction) run(trial->db, "BEGIN; INSERT INTO pending VALUES (1)");
  sqlite3_set_last_insert_rowid(trial->db, 77);
  begin_fault(trial->db, sweep->fault);
  trial->succeeded = sqlite3_exec(trial->db, sweep->action, NULL, NULL, NULL) == SQLITE_OK;
  sqlite3_snprintf(sizeof trial->message, trial->message, "%s", sqlite3_errmsg(trial->db));
  trial->events = end_fault();
}

/* A careless host: it commits whatever the action has left. */
static void finish_transaction(Trial *trial) {
  /* Older versions can start no statement, the tripwire included, after a DROP ran out of memory.
   * There the host has to roll back, as SQLite's manual advises. */
  if (sqlite3_libversion_number() < 3040000 && trial->sweep->fault.kind == FAULT_MEMORY &&
      strstr(trial->message, "out of memory"))
    sqlite3_exec(trial->db, "ROLLBACK", NULL, NULL, NULL);
  bool is_open = !sqlite3_get_autocommit(trial->db);
  if (trial->sweep->in_transaction)
    require(trial, is_open || !trial->succeeded, "the caller's transaction ended with no error");
  else
    require(trial, !is_open, "a transaction was left open");
  if (is_open) require_to_run(trial, "COMMIT");
  require(trial, (digest(trial, "SELECT * FROM pending") != 0) == is_open,
          "the caller's pending row did not share the fate of its transaction");
}

/* After these SQLite may compile nothing more within the call, so cache_size can be put back only
 * by the next refresh. */
static bool stops_compiling(Fault fault) {
  return fault.kind == FAULT_MEMORY || fault.kind == FAULT_INTERRUPT || fault.lasting;
}

static void require_cache_size(Trial *trial) {
  require(trial, select_int(trial->db, "PRAGMA cache_size") == 30, "cache_size changed");
}

static void require_host_as_it_was(Trial *trial) {
  require(trial,
          sqlite3_last_insert_rowid(trial->db) == 77 || !strncmp(trial->sweep->action, "INSERT", 6),
          "last_insert_rowid() changed");
  if (!stops_compiling(trial->sweep->fault)) require_cache_size(trial);
  require(trial, select_int(trial->db, "PRAGMA foreign_keys"), "foreign_keys changed");
  require(trial, !select_int(trial->db, "PRAGMA defer_foreign_keys"), "defer_foreign_keys changed");
  for (sqlite3_stmt *stmt = NULL; (stmt = sqlite3_next_stmt(trial->db, stmt));)
    require(trial, !sqlite3_stmt_busy(stmt), "a statement was left running");
}

static void require_no_blame(Trial *trial) {
  if (digest(trial, FAILED_RUNS) != trial->sweep->failed_runs)
    require(trial, false, select_text(trial->db, FAILED_RUNS));
  require(trial, !digest(trial, "SELECT 1 FROM _mv_views WHERE failures OR suspended"),
          "the fault counted against a view");
  /* With the gate off, a check that was cut short is recorded so, after the publish. */
  if (digest(trial, ERRORED_CHECKS) &&
      !digest(trial, "SELECT 1 FROM _mv_settings WHERE key = 'gate'"))
    require(trial, false, select_text(trial->db, ERRORED_CHECKS));
}

static bool is_tick(const Sweep *sweep) {
  return strstr(sweep->action, "mv_scheduler");
}

static void require_old_or_new(Trial *trial, State state) {
  static const char *const problems[PARTS] = {"the host's rows changed", "v is neither old nor new",
                                              "w is neither old nor new",
                                              "the definitions are neither old nor new"};
  const Sweep *sweep = trial->sweep;
  for (int i = 0; i < PARTS; i++)
    require(trial,
            state.parts[i] == sweep->before.parts[i] || state.parts[i] == sweep->after.parts[i],
            problems[i]);
  /* A tick reports the runs that were cut short, and raises no error. */
  if (trial->succeeded && !is_tick(sweep))
    require(trial, !sweep->scenario->error && is_state(state, sweep->after),
            "it reported a success that it did not have");
  require(trial, strcmp(select_text(trial->db, "PRAGMA integrity_check"), "ok") == 0,
          "integrity_check failed");
}

static void require_view_equals_query(Trial *trial, const char *name) {
  char sql[400];
  sqlite3_snprintf(sizeof sql, sql, "SELECT query FROM _mv_views WHERE name = %Q", name);
  if (!digest(trial, sql)) return;
  char *query = sqlite3_mprintf("%s", select_text(trial->db, "%s", sql));
  require_to_run(trial, sqlite3_snprintf(sizeof sql, sql, "SELECT mv_refresh(%Q)", name));
  sqlite3_snprintf(sizeof sql, sql, "SELECT * FROM %s", name);
  require(trial, *trial->problem || same_rows(trial->db, sql, query), "the next refresh is wrong");
  sqlite3_free(query);
}

static void require_recovery(Trial *trial, State state) {
  if (is_tick(trial->sweep) || !is_state(state, trial->sweep->after)) {
    require_to_run(trial, trial->sweep->action);
    require(trial, is_state(read_state(trial), trial->sweep->after), "a second try fell short");
  }
  require_to_run(trial, later_write);
  require_view_equals_query(trial, "v");
  require_view_equals_query(trial, "w");
  require_cache_size(trial);
  require(trial, !digest(trial, "SELECT 1 FROM _mv_runs WHERE status = 'running'"),
          "a run is still marked as running");
  int leases = remove_file(trial->sweep, "-mvrun1") + remove_file(trial->sweep, "-mvrun2");
  require(trial, !leases || trial->sweep->fault.kind == FAULT_IO, "a lease was left");
}

static void act_and_die(Trial *trial) {
  pid_t child = fork();
  if (child == 0) {
    trial->db = open_host(trial->sweep->path);
    act(trial);
    _exit(0);
  }
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  if (WIFSIGNALED(status)) trial->events = trial->sweep->fault.nth;
  require(trial, status == 0 || WTERMSIG(status) == SIGKILL, "the process crashed");
}

static bool dies(const Sweep *sweep) {
  return sweep->fault.kind == FAULT_KILL;
}

Trial begin_trial(const Sweep *sweep) {
  Trial trial = {sweep, .memory = sqlite3_memory_used(), .files = open_file_count()};
  restore_image(sweep);
  if (dies(sweep)) act_and_die(&trial);
  trial.db = open_host(sweep->path);
  if (!dies(sweep)) act(&trial);
  return trial;
}

void judge_trial(Trial *trial) {
  if (!dies(trial->sweep)) {
    require_host_as_it_was(trial);
    finish_transaction(trial);
  }
  State state = read_state(trial);
  require_old_or_new(trial, state);
  require_no_blame(trial);
  require_recovery(trial, state);
  require(trial, sqlite3_close(trial->db) == SQLITE_OK, "the connection does not close");
  require(trial, sqlite3_memory_used() == trial->memory, "memory leaked");
  require(trial, open_file_count() == trial->files, "a file was left open");
}

/* Finds the old state, the new, and the number of events between them. */
static long rehearse(Sweep *sweep) {
  restore_image(sweep);
  Trial trial = {sweep, open_host(sweep->path)};
  sweep->before = read_state(&trial);
  sweep->failed_runs = digest(&trial, FAILED_RUNS);
  long temporary_files = temporary_file_count();
  act(&trial);
  const char *error = sweep->scenario->error;
  require(&trial, error ? strstr(trial.message, error) != NULL : trial.succeeded, trial.message);
  require(&trial, sweep->scenario->group != GROUP_LARGE || temporary_file_count() > temporary_files,
          "nothing spilled");
  finish_transaction(&trial);
  sweep->after = read_state(&trial);
  require(&trial, !error || is_state(sweep->before, sweep->after), "a blocked run published");
  close_database(trial.db);
  if (*trial.problem) fail_msg("%s, undisturbed: %s", sweep->name, trial.problem);
  return trial.events;
}

static char *with_mode(sqlite3 *db, const char *sql, const char *mode) {
  const char *options =
      strcmp(mode, "incremental") == 0 ? ", 'incremental_column', 'day', 'lookback', '9000d'" : "";
  return sqlite3_mprintf("%s",
                         select_text(db, "SELECT replace(%Q, '{mode}', '''mode'', ''%s''%q%q')",
                                     sql, mode, ", 'unique_key', 'day, name'", options));
}

static void make_image(Sweep *sweep) {
  enum { FORMAT_VERSIONS_AT = 18, WAL_FORMAT = 2 };
  sqlite3 *db = open_host(":memory:");
  char *set_up = with_mode(db, sweep->scenario->set_up, sweep->mode);
  int page_size = sweep->scenario->group == GROUP_LARGE ? 4096 : 1024;
  run(db, "PRAGMA page_size = %d; %s; %s", page_size, host_tables, set_up);
  sqlite3_free(set_up);
  sweep->action = with_mode(db, sweep->scenario->action, sweep->mode);
  sweep->image = sqlite3_serialize(db, "main", &sweep->image_size, 0);
  if (sweep->wal) memset(sweep->image + FORMAT_VERSIONS_AT, WAL_FORMAT, 2);
  close_database(db);
}

long prepare_sweep(Sweep *sweep) {
  make_image(sweep);
  return rehearse(sweep);
}

void free_sweep(Sweep *sweep) {
  sqlite3_free(sweep->action);
  sqlite3_free(sweep->image);
}
