/* Builds of SQLite that lack something which mvmod needs. */
#include "support/schedule.h"

#include "mvmod.h"

#include <string.h>

static int ignore_pragmas(void *data, int action, const char *a, const char *b, const char *c,
                          const char *d) {
  (void)data, (void)a, (void)b, (void)c, (void)d;
  return action == SQLITE_PRAGMA ? SQLITE_IGNORE : SQLITE_OK;
}

/* A pragma that is ignored compiles to nothing, as one does that the build leaves out. */
static void a_missing_feature_is_refused_at_load(void **state) {
  (void)state;
  char *error = NULL;
  sqlite3 *db = open_plain(":memory:");
  sqlite3_set_authorizer(db, ignore_pragmas, NULL);
  assert_int_equal(sqlite3_mvmod_init(db, &error, NULL), SQLITE_ERROR);
  assert_non_null(strstr(error, "SQLITE_OMIT_INTROSPECTION_PRAGMAS"));
  sqlite3_free(error);
  close_database(db);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_missing_feature_is_refused_at_load),
  };
  return cmocka_run_group_tests_name("features", tests, NULL, NULL);
}
