#include "aggregate/execute.h"

#include "aggregate/plan.h"
#include "base/sql.h"
#include "rows/feed.h"

/* Data that made hashing give up after this many rows will probably do so again. */
enum { COSTLY_SCAN_ROWS = 10000, RUNS_BEFORE_RETRY = 16 };

/* The query's statement over hashed groups, or NULL. */
static sqlite3_stmt *hashed_statement(MvCtx *ctx, const MvHashPlan *plan, MvWorkspace *workspace) {
  if (*plan->runs_to_skip > 0) {
    --*plan->runs_to_skip;
    return NULL;
  }
  sqlite3_stmt *stmt = mv_prepare(ctx, plan->result, NULL);
  int64_t scanned = 0;
  for (int i = 0; i < plan->count && mv_ok(ctx); i++) {
    const MvGrouping *grouping = plan->aggregations[i].grouping;
    MvSpool *groups = mv_aggregate(ctx, &plan->aggregations[i], workspace, &scanned);
    if (!groups) {
      if (mv_ok(ctx) && scanned >= COSTLY_SCAN_ROWS) *plan->runs_to_skip = RUNS_BEFORE_RETRY;
      mv_release(ctx, stmt);
      return NULL;
    }
    int width = grouping->keys.count + grouping->aggregate_count;
    mv_feed_bind(ctx, stmt, i + 1, mv_spool_rows(ctx, groups, width, 0));
  }
  return stmt;
}

MvRows *mv_query_rows(MvCtx *ctx, const char *sql, int width, MvWorkspace *workspace) {
  const MvHashPlan *plan = workspace ? mv_hash_plan(ctx, sql) : NULL;
  sqlite3_stmt *stmt = plan && plan->count ? hashed_statement(ctx, plan, workspace) : NULL;
  return mv_statement_rows(ctx, stmt ? stmt : mv_prepare(ctx, sql, NULL), width);
}
