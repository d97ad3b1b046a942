#include "catalog/history.h"

#include "base/json.h"
#include "base/privacy.h"
#include "base/sql.h"
#include "base/time.h"
#include "catalog/catalog.h"
#include "sql/history.h"

static MvValue count_value(int64_t count) {
  return count == MV_NO_COUNT ? mv_null() : mv_int(count);
}

static MvValue id_value(int64_t id) {
  return id ? mv_int(id) : mv_null();
}

static MvValue check_status_value(const MvCheckRecord *result) {
  static const char *const statuses[] = {"errored", "passed", "failed", "errored", "skipped"};
  return mv_text(statuses[result->status]);
}

static MvValue severity_value(const MvCheckRecord *result) {
  return mv_text(result->is_warning ? "warning" : "error");
}

/* What the run does to its view's slot; NULL for nothing. */
static const char *slot_use_of(const MvRunRecord *run) {
  bool is_scheduled = mv_same_text(run->origin, "schedule");
  if (run->outcome == MV_OUTCOME_INTERRUPTED || run->outcome == MV_OUTCOME_RUNNING) return NULL;
  if (run->outcome == MV_OUTCOME_SKIPPED) return is_scheduled ? "skipped" : NULL;
  return is_scheduled ? "taken" : "manual";
}

static MvValue stored_warnings(MvCtx *ctx, const MvRunRecord *run) {
  MvStrings stored = {0};
  for (int i = 0; i < run->warnings.count; i++)
    MV_APPEND(ctx, stored.items, stored.count, mv_withhold_values(ctx, run->warnings.items[i]));
  return stored.count ? mv_text(mv_json_strings(ctx, &stored)) : mv_null();
}

void mv_run_save(MvCtx *ctx, const MvRunRecord *run, int64_t view_id, int64_t keep) {
  const MvRowCounts *rows = &run->rows;
  MvValue status = mv_text(mv_outcome_status(run->outcome));
  MvValue error = mv_text(mv_withhold_values(ctx, run->error));
  mv_exec(ctx, MV_SQL_NOTE_RUN,
          MV_BIND(mv_int(view_id), mv_int(run->id), status, error, mv_int(run->started_at),
                  mv_text(slot_use_of(run))));
  mv_exec(ctx, MV_SQL_INSERT_RUN,
          MV_BIND(mv_int(run->id), mv_int(view_id), mv_text(run->origin), mv_text(run->kind),
                  status, mv_text(run->reason), mv_int(run->started_at),
                  mv_int(run->duration / MV_MILLISECOND), mv_int(run->lock_time / MV_MILLISECOND),
                  count_value(rows->total), mv_int(rows->written), mv_int(rows->inserted),
                  mv_int(rows->updated), mv_int(rows->deleted), mv_text(run->blocking_checks),
                  error, stored_warnings(ctx, run)));
  mv_exec(ctx, MV_SQL_PRUNE_RUNS, MV_BIND(mv_int(view_id), mv_int(keep)));
}

void mv_run_save_unstaged(MvCtx *ctx, MvRunRecord *run, int64_t view_id, int64_t keep) {
  if (!run->id) run->id = mv_next_ids(ctx, "run", 1);
  run->rows.total = MV_NO_COUNT;
  mv_run_save(ctx, run, view_id, keep);
  mv_restamp(ctx);
}

void mv_check_run_save(MvCtx *ctx, const MvCheckRecord *result, int64_t run_id, int64_t keep) {
  MvValue check_id = mv_int(result->check_id);
  MvValue status = check_status_value(result);
  /* A connection that has found mv_attention empty looks again only once the stamp has changed. */
  if (!result->is_warning && result->status != MV_CHECK_PASSED) mv_restamp(ctx);
  mv_exec(ctx, MV_SQL_NOTE_CHECK_RUN,
          MV_BIND(check_id, mv_int(result->id), status, count_value(result->failures),
                  count_value(result->observed)));
  if (!mv_ok(ctx) || sqlite3_changes(ctx->db) == 0) return; /* it was deleted while it ran */
  mv_exec(ctx, MV_SQL_INSERT_CHECK_RUN,
          MV_BIND(mv_int(result->id), check_id, mv_text(result->name), mv_text(result->subject),
                  mv_int(run_id), status, severity_value(result), count_value(result->failures),
                  count_value(result->observed), mv_text(result->diagnostic_sql),
                  mv_text(mv_withhold_values(ctx, result->error)), mv_int(result->checked_at)));
  mv_exec(ctx, MV_SQL_PRUNE_CHECK_RUNS, MV_BIND(check_id, mv_int(keep)));
}

const char *mv_run_json(MvCtx *ctx, const MvRunRecord *run) {
  const MvRowCounts *rows = &run->rows;
  return mv_json_object(
      ctx, NULL,
      MV_FIELDS(
          {"id", id_value(run->id)}, {"view_name", mv_text(run->view_name)},
          {"origin", mv_text(run->origin)}, {"kind", mv_text(run->kind)},
          {"status", mv_text(mv_outcome_status(run->outcome))}, {"reason", mv_text(run->reason)},
          {"started_at", mv_text(mv_time_text(ctx, run->started_at - run->started_at % MV_SECOND))},
          {"duration_ms", mv_int(run->duration / MV_MILLISECOND)},
          {"lock_ms", mv_int(run->lock_time / MV_MILLISECOND)},
          {"row_count", count_value(rows->total)}, {"rows_written", mv_int(rows->written)},
          {"rows_inserted", mv_int(rows->inserted)}, {"rows_updated", mv_int(rows->updated)},
          {"rows_deleted", mv_int(rows->deleted)},
          {"blocking_checks", mv_text(run->blocking_checks), true},
          {"error", mv_text(run->error)}));
}

const char *mv_check_run_json(MvCtx *ctx, const MvCheckRecord *result) {
  return mv_json_object(
      ctx, NULL,
      MV_FIELDS({"id", id_value(result->id)}, {"check_name", mv_text(result->name)},
                {"subject", mv_text(result->subject)}, {"status", check_status_value(result)},
                {"severity", severity_value(result)}, {"failures", count_value(result->failures)},
                {"observed", count_value(result->observed)}, {"error", mv_text(result->error)}));
}
