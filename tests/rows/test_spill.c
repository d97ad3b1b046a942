/* Rows reach a temporary file only where those of SQLite's own sorter would. */
#include "support/schedule.h"

#define COUNT_TO(n) "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT " n ") "

/* The default VFS, but it counts temporary files. */
static sqlite3_vfs *real_vfs;
static int temporary_files;

static int open_counted(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                        int *out) {
  (void)vfs;
  temporary_files += !name;
  return real_vfs->xOpen(real_vfs, name, file, flags, out);
}

static int count_temporary_files(void **state) {
  static sqlite3_vfs counting;
  (void)state;
  real_vfs = sqlite3_vfs_find(NULL);
  counting = *real_vfs;
  counting.zName = "counting";
  counting.xOpen = open_counted;
  return sqlite3_vfs_register(&counting, 1);
}

static void rows_spill_only_where_the_sorter_would(void **state) {
  sqlite3 *db = *state;
  run(db, "PRAGMA temp_store = MEMORY; UPDATE mv_settings SET value = '64 KB' WHERE key = 'memory';"
          "CREATE TABLE t AS " COUNT_TO("20000") "SELECT i, 'row ' || i AS s FROM n");
  temporary_files = 0;
  run(db, "SELECT mv_create('v', 'SELECT * FROM t');"
          "INSERT INTO mv_checks(subject, type, column_name) VALUES ('v', 'unique', 's');"
          "UPDATE t SET i = -i; SELECT mv_verify('v'), mv_refresh('v'), mv_audit('v')");
  assert_int_equal(temporary_files, 0);
  expect_view_equals(db, "v", "SELECT * FROM t");
  run(db, "PRAGMA temp_store = FILE; UPDATE t SET i = -i");
  temporary_files = 0;
  expect(db, "40000", "SELECT mv_verify('v')");
  assert_true(temporary_files > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(rows_spill_only_where_the_sorter_would),
  };
  return cmocka_run_group_tests_name("spill", tests, count_temporary_files, NULL);
}
