#include "check/shared.h"

#include "base/connection.h"
#include "base/sql.h"

typedef struct SharedResult {
  MvCheckRecord record; /* only its id, verdict and counts; the id is 0 once it is forgotten */
  MvMeasure measure;
  const char *sql;
  int64_t data_version;
} SharedResult;

typedef struct SharedResults {
  MvCtx memory;
  uint64_t action;
  SharedResult *items;
  int count;
} SharedResults;

static void close_shared_results(void *results) {
  mv_close(&((SharedResults *)results)->memory);
}

/* Those of the present action. NULL on error. */
static SharedResults *shared_results(MvCtx *ctx) {
  static const char key = 0;
  SharedResults *results = mv_attachment(ctx, &key, sizeof *results, close_shared_results);
  if (!results || results->action == ctx->connection->actions) return results;
  mv_close(&results->memory);
  *results = (SharedResults){.memory = mv_child(ctx), .action = ctx->connection->actions};
  return results;
}

/* data_version changes with any other connection's commit to its database. An attached one could
 * change unnoticed, so a check that reads one is not shared. */
static bool reads_only_main(MvCtx *ctx, const char *sql) {
  MvCtx trial = mv_child(ctx);
  MvObjects inputs = mv_all_inputs(&trial, sql);
  bool only_main = true;
  for (int i = 0; i < inputs.count; i++) only_main &= mv_same_name(inputs.items[i].schema, "main");
  return mv_tried(ctx, &trial) && only_main;
}

void mv_reuse_result(MvCtx *ctx, MvAudited *audited) {
  const SharedResults *results = shared_results(ctx);
  audited->data_version = mv_select_int(ctx, "PRAGMA main.data_version", NULL);
  for (int i = 0; results && i < results->count; i++) {
    const MvCheckRecord *earlier = &results->items[i].record;
    if (!earlier->id || earlier->check_id != audited->result.check_id ||
        results->items[i].data_version != audited->data_version)
      continue;
    audited->result.id = earlier->id;
    audited->result.status = earlier->status;
    audited->result.failures = earlier->failures;
    audited->result.observed = earlier->observed;
    audited->result.diagnostic_sql = earlier->diagnostic_sql;
    audited->result.error = earlier->error;
    audited->measure = results->items[i].measure;
    audited->is_reused = true;
    return;
  }
  audited->is_shareable = reads_only_main(ctx, mv_failing_sql(&audited->form));
}

void mv_share_result(MvCtx *ctx, const MvAudited *audited) {
  SharedResults *results = audited->result.id ? shared_results(ctx) : NULL;
  if (!results) return;
  MvCtx *memory = &results->memory;
  MvCheckForm form = audited->form;
  form.ctx = ctx;
  SharedResult shared = {.record = audited->result,
                         .measure = audited->measure,
                         .sql = mv_copy(memory, mv_failing_sql(&form)),
                         .data_version = audited->data_version};
  shared.record.diagnostic_sql = mv_copy(memory, audited->result.diagnostic_sql);
  shared.record.error = mv_copy(memory, audited->result.error);
  if (mv_ok(ctx) && mv_ok(memory)) MV_APPEND(memory, results->items, results->count, shared);
}

void mv_forget_results(MvCtx *ctx, const char *table) {
  SharedResults *results = shared_results(ctx);
  for (int i = 0; results && i < results->count; i++) {
    SharedResult *shared = &results->items[i];
    if (shared->record.id && (!table || mv_reads(ctx, shared->sql, table) || !mv_ok(ctx)))
      shared->record.id = 0;
  }
}
