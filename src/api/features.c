#include "api/features.h"

#include "base/cause.h"
#include "base/sql.h"

typedef struct Feature {
  const char *name;
  const char *remedy;
  const char *probe; /* compiles, and has a column, if the feature is there */
} Feature;

/* An authorizer's refusal says nothing about the build, and may be lifted later. */
static bool lacks_feature(const MvCtx *ctx, const Feature *feature) {
  MvCtx trial = mv_child(ctx);
  sqlite3_stmt *probe = mv_compile(&trial, feature->probe);
  bool lacks = trial.rc == SQLITE_ERROR && mv_cause(&trial) != MV_CAUSE_AUTHORIZER;
  if (probe) lacks = sqlite3_column_count(probe) == 0;
  mv_close(&trial);
  return lacks;
}

void mv_require_features(MvCtx *ctx) {
  static const Feature features[] = {
      {"the JSON functions", "without SQLITE_OMIT_JSON (before 3.38, with SQLITE_ENABLE_JSON1)",
       "SELECT json_quote(1)"},
      {"the date functions", "without SQLITE_OMIT_DATETIME_FUNCS", "SELECT datetime(1)"},
      {"window functions", "without SQLITE_OMIT_WINDOWFUNC", "SELECT count(*) OVER ()"},
      {"the introspection pragmas",
       "without SQLITE_OMIT_INTROSPECTION_PRAGMAS or SQLITE_OMIT_VIRTUALTABLE",
       "PRAGMA module_list"},
  };
  for (int i = 0; i < MV_COUNT(features) && mv_ok(ctx); i++)
    if (lacks_feature(ctx, &features[i]))
      mv_fail(ctx, "mvmod needs %s, which this SQLite lacks; use one built %s", features[i].name,
              features[i].remedy);
}
