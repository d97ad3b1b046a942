/* The entry point, built as for loading, refuses an old SQLite before it calls anything new. */
#undef SQLITE_CORE
#include "api/entry.c" // NOLINT(bugprone-suspicious-include)

#include "support/database.h"

#undef sqlite3_mprintf
#undef sqlite3_free

SQLITE_EXTENSION_INIT1

static int old_version_number(void) {
  return 3036000;
}

static const char *old_version(void) {
  return "3.36.0";
}

static void an_older_sqlite_is_refused(void **state) {
  /* Any other routine is NULL, as if it did not exist. */
  static const sqlite3_api_routines old = {.libversion_number = old_version_number,
                                           .libversion = old_version,
                                           .mprintf = sqlite3_mprintf};
  (void)state;
  char *error = NULL;
  assert_int_equal(sqlite3_mvmod_init(NULL, &error, &old), SQLITE_ERROR);
  assert_string_equal(error,
                      "mvmod needs SQLite 3.37 or later, and this is 3.36.0; upgrade SQLite");
  sqlite3_free(error);
  assert_int_equal(sqlite3_mvmod_init(NULL, NULL, &old), SQLITE_ERROR);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(an_older_sqlite_is_refused)};
  return cmocka_run_group_tests_name("old SQLite", tests, NULL, NULL);
}
