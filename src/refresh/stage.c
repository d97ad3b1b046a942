#include "refresh/stage.h"

#include "aggregate/execute.h"
#include "aggregate/plan.h"
#include "base/sql.h"
#include "check/pass.h"
#include "publish/cache.h"
#include "publish/overwrite.h"
#include "publish/pairing.h"
#include "refresh/check_counts.h"
#include "refresh/gate.h"
#include "refresh/mode.h"
#include "refresh/unique_key.h"

/* Shows each wanted row to all that must see it, on its way to the diff. */
typedef struct Tap {
  MvRows rows;
  MvRows *source;
  const MvShape *shape;
  int *native_types; /* for each column, the type that its affinity always keeps */
  char *untyped;
  bool found_untyped;
  MvPass *pass;
  MvKeyWatch *key_watch;
} Tap;

static bool next_tapped_row(MvRows *rows) {
  Tap *tap = (Tap *)rows;
  if (!mv_next(tap->source)) return false;
  MvValue *row = rows->row = tap->source->row;
  rows->id = tap->source->id;
  for (int i = 0; i < rows->width; i++) {
    if (row[i].type == tap->native_types[i] ||
        mv_affinity_keeps(rows->ctx, tap->shape->columns[i].affinity, &row[i]))
      continue;
    tap->untyped[i] = '1';
    tap->found_untyped = true;
  }
  if (tap->pass) mv_pass_row(tap->pass, row);
  if (tap->key_watch) mv_key_watch_row(tap->key_watch, row);
  return true;
}

static Tap *new_tap(MvRun *run) {
  static const int native_types[] = {SQLITE_NULL, SQLITE_TEXT, SQLITE_INTEGER, SQLITE_INTEGER,
                                     SQLITE_FLOAT};
  const MvShape *shape = &run->compiled.shape;
  Tap *tap = mv_rows_new(run->reading, sizeof *tap, shape->count, next_tapped_row);
  int *types = mv_alloc(run->reading, sizeof *types * (size_t)shape->count);
  char *untyped = mv_alloc(run->ctx, (size_t)shape->count + 1);
  if (!tap || !types || !untyped) return NULL;
  const char *known = run->view->untyped;
  for (int i = 0; i < shape->count; i++) {
    types[i] = native_types[shape->columns[i].affinity];
    untyped[i] = (char)(known && *known ? *known++ : '0');
  }
  MvRows *wanted = mv_deadline_rows(run->reading, &run->deadline, run->slice.wanted);
  *tap = (Tap){tap->rows, mv_progress_rows(run->reading, run->progress, wanted), shape, types,
               untyped};
  if (run->slice.whole)
    tap->pass = mv_pass_begin(&run->audit, run->view->name, shape, run->workspace);
  tap->key_watch = mv_key_watch(run);
  return tap;
}

static MvReloading reloading(const MvRun *run) {
  if (mv_target_is_watched(run->compiled.target) && run->compiled.target->rowid)
    return MV_RELOADS_NEVER;
  if (run->compiled.reshapes) return MV_RELOADS_SURELY;
  return run->slice.whole && !run->publication->other_cursors ? MV_RELOADS_PERHAPS
                                                              : MV_RELOADS_NEVER;
}

static MvRowOrder row_order(const MvRun *run) {
  if (run->slice.is_placed) return MV_AT_WANTED_IDS;
  return run->compiled.ordered && run->slice.whole ? MV_IN_WANTED_ORDER : MV_IN_ANY_ORDER;
}

static void diff_slice(MvRun *run) {
  MvSlice *slice = &run->slice;
  if (slice->whole && !slice->wanted)
    slice->wanted = mv_query_rows(run->reading, run->compiled.pinned, run->compiled.shape.count,
                                  run->workspace);
  if (slice->whole && !slice->stored && run->compiled.target->rowid)
    slice->stored = mv_target_rows(run->reading, run->compiled.target, &run->compiled.shape);
  Tap *tap = mv_ok(run->ctx) && mv_ok(run->reading) ? new_tap(run) : NULL;
  if (!tap) return;
  run->changes = mv_diff(run->workspace, run->compiled.shape.count, &tap->rows, slice->stored,
                         row_order(run), reloading(run));
  mv_progress_flush(run->ctx, run->progress);
  if (run->slice.errors && !mv_ok(run->slice.errors)) mv_join(run->ctx, run->slice.errors);
  if (!mv_ok(run->ctx) || !mv_ok(run->reading)) return;
  if (tap->found_untyped) {
    run->view->untyped = tap->untyped;
    run->must_retry = true;
    return;
  }
  mv_pass_end(tap->pass);
  mv_key_watch_end(tap->key_watch);
}

static bool should_reload(const MvRun *run) {
  enum { FEWEST_WRITES = 2000 };
  if (reloading(run) != MV_RELOADS_PERHAPS) return reloading(run) == MV_RELOADS_SURELY;
  return mv_changes_writes(&run->changes) >= FEWEST_WRITES &&
         mv_changes_favour_reload(&run->changes, 0);
}

static void count_rows(MvRun *run) {
  const MvChanges *changes = &run->changes;
  int64_t added = mv_changes_added(changes);
  int64_t removed = mv_changes_removed(changes);
  int64_t wanted = changes->matched + changes->fresh->count;
  run->record.rows = (MvRowCounts){
      .total = run->slice.whole ? wanted : run->view->row_count + added - removed,
      .written = run->slice.counts_reread ? wanted : added + mv_changes_moved(changes),
      .inserted = added - changes->updated,
      .updated = changes->updated,
      .deleted = removed - changes->updated,
  };
}

static void plan_writes(MvRun *run) {
  run->changes.reloads = should_reload(run);
  MvWriter writer = mv_run_writer(run);
  mv_pair_by_key(run->reading, &writer);
  if (!run->publication->other_cursors)
    mv_pair_overwrites(&writer, run->publication->settings.memory);
  count_rows(run);
}

static bool query_rereads(const MvRun *run) {
  const MvHashPlan *plan = mv_hash_plan(run->ctx, run->compiled.pinned);
  return plan && plan->rereads;
}

static bool is_staging(const MvRun *run) {
  return mv_ok(run->ctx) && mv_ok(run->reading) && !run->must_retry;
}

static void tell_modes(MvRun *run) {
  for (int i = 0; i < MV_MODE_COUNT && is_staging(run); i++) {
    const MvModeHooks *mode = run->publication->hooks_of((MvMode)i);
    if (mode->any_staged) mode->any_staged(run);
  }
  if (is_staging(run) && run->mode->staged) run->mode->staged(run);
}

void mv_stage(MvRun *run) {
  mv_progress_stage(run->ctx, run->progress, "query");
  if (!mv_ok(run->ctx)) return;
  mv_deadline_arm(&run->deadline);
  run->total_changes = sqlite3_total_changes64(run->ctx->db);
  mv_checks_gather(run);
  run->slice.whole = true;
  if (is_staging(run) && run->mode->plan) run->mode->plan(run);
  if (is_staging(run)) mv_checks_find_baselines(run);

  bool is_full = run->slice.kind == MV_RUN_FULL;
  MV_ASSERT(!is_staging(run) || is_full || !run->rebuild_reason);
  MV_ASSERT(!is_staging(run) || !is_full || run->slice.whole);
  if (is_staging(run) && is_full && query_rereads(run))
    mv_enlarge_cache(run->ctx, run->publication->settings.memory);
  if (is_staging(run)) diff_slice(run);
  if (is_staging(run) && is_full) mv_enlarge_cache(run->ctx, run->publication->settings.memory);
  if (is_staging(run)) plan_writes(run);
  if (is_staging(run)) mv_update_check_counts(run);
  tell_modes(run);
  if (is_staging(run)) mv_progress_stage(run->ctx, run->progress, "check");
  if (is_staging(run)) mv_checks_run_unlocked(run);
  if (is_staging(run)) mv_review_check_counts(run);
  run->wrote_while_staging = mv_run_has_written(run);
  mv_join(run->ctx, run->reading);
  mv_deadline_disarm(run->ctx, &run->deadline);
}
