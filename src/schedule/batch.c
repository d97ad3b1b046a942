#include "schedule/batch.h"

#include "base/json.h"
#include "base/memo.h"
#include "base/sql.h"
#include "catalog/catalog.h"
#include "catalog/readers.h"
#include "modes/all.h"
#include "schedule/recovery.h"

enum { MOST_ERRORS_TOLD = 10 };

static MvResult result_of_no_run(MvCtx *ctx, const char *name, int64_t row_count) {
  MvRunRecord run = {.view_name = name,
                     .origin = "manual",
                     .kind = "unchanged",
                     .outcome = MV_OUTCOME_COMPLETED,
                     .reason = "nothing is pending",
                     .started_at = mv_now(ctx),
                     .rows = {.total = row_count}};
  return (MvResult){MV_OUTCOME_COMPLETED, .json = mv_unstaged_result(ctx, &run).json,
                    .made_no_run = true};
}

/* mv_refresh(), followed by what the missing_table setting asks for. */
static MvResult refresh_or_give_up(MvCtx *ctx, const MvRequest *request) {
  int64_t row_count = 0;
  if (request->if_pending && !request->refusal &&
      mv_pending(ctx, mv_mode_hooks, request->name, &row_count) == MV_NOT_PENDING)
    return result_of_no_run(ctx, request->name, row_count);
  MvResult result = mv_refresh(ctx, mv_mode_hooks, request);
  if (result.outcome != MV_OUTCOME_INPUT_MISSING || request->dry_run || !mv_ok(ctx) ||
      !mv_give_up(ctx, request->name))
    return result;
  result.error = mv_format(ctx, "%s (it is now a plain view, as missing_table is unmaterialize)",
                           result.error);
  result.json =
      mv_json_object(ctx, result.json, MV_FIELDS({"unmaterialized", mv_text("true"), true}));
  return result;
}

static void add_batch_error(MvBatch *batch, const MvResult *result) {
  if (batch->errors.count == 0) batch->rc = result->rc;
  MV_APPEND(batch->ctx, batch->errors.items, batch->errors.count,
            mv_copy(batch->ctx, result->error));
}

void mv_batch_add(MvBatch *batch, const MvResult *result) {
  if (!result->json || result->made_no_run) return;
  MV_ASSERT(result->outcome < MV_OUTCOME_RUNNING);
  bool lacks_input = result->outcome == MV_OUTCOME_INPUT_MISSING;
  batch->counts[lacks_input ? MV_OUTCOME_FAILED : result->outcome]++;
  MV_APPEND(batch->ctx, batch->runs.items, batch->runs.count, mv_copy(batch->ctx, result->json));
  if (result->error && result->outcome != MV_OUTCOME_SKIPPED) add_batch_error(batch, result);
}

const char *mv_batch_json(const MvBatch *batch) {
  const int *counts = batch->counts;
  return mv_json_object(
      batch->ctx, NULL,
      MV_FIELDS({"completed", mv_int(counts[MV_OUTCOME_COMPLETED])},
                {"failed", mv_int(counts[MV_OUTCOME_FAILED])},
                {"blocked", mv_int(counts[MV_OUTCOME_BLOCKED])},
                {"skipped", mv_int(counts[MV_OUTCOME_SKIPPED])},
                {"interrupted", mv_int(counts[MV_OUTCOME_INTERRUPTED])},
                {"runs", mv_text(mv_json_array(batch->ctx, &batch->runs)), true}));
}

static MvResult batch_result(const MvBatch *batch, const char *json) {
  MvCtx *ctx = batch->ctx;
  MvStrings told = batch->errors;
  if (told.count == 0) return (MvResult){MV_OUTCOME_COMPLETED, .json = json};
  if (told.count > MOST_ERRORS_TOLD) {
    told.items[MOST_ERRORS_TOLD] =
        mv_format(ctx, "and %d more; see mv_attention", told.count - MOST_ERRORS_TOLD);
    told.count = MOST_ERRORS_TOLD + 1;
  }
  return (MvResult){MV_OUTCOME_FAILED, batch->rc, mv_strings_join(ctx, &told, "%s", "\n"),
                    .json = json};
}

/* Redefining a plain view can close a cycle that no definition of a view was there to refuse. */
static const char *cycle_refusal(MvCtx *ctx, const MvAgenda *agenda, int view) {
  MvCtx trial = mv_child(ctx);
  if (agenda->has_cycle) mv_graph_refuse_cycle(&trial, &agenda->graph, view);
  const char *refusal = mv_ok(&trial) ? NULL : mv_copy(ctx, mv_error(&trial));
  mv_tried(ctx, &trial);
  return refusal;
}

static const void *find_any_cycle(MvCtx *ctx, const char *revision, const void *unused) {
  (void)unused;
  MvCtx scratch = mv_child(ctx);
  const MvAgenda *agenda = mv_agenda(&scratch);
  bool has_cycle = agenda && agenda->has_cycle;
  mv_join(ctx, &scratch);
  return has_cycle ? revision : NULL;
}

/* The key is the revision, a space and the view's name. A view that nothing reads is on no cycle.
 */
static const void *suspect_cycle(MvCtx *ctx, const char *key, const void *name) {
  MvCtx scratch = mv_child(ctx);
  bool is_read = mv_readers(&scratch, name, false).count > 0;
  mv_join(ctx, &scratch);
  return is_read ? mv_memo(ctx, find_any_cycle, mv_copy_bytes(ctx, key, strcspn(key, " ")), NULL)
                 : NULL;
}

/* The graph is read once for each state of the schema and the definitions, and not for each run. */
MvResult mv_refresh_alone(MvCtx *ctx, MvRequest request) {
  const char *key = mv_format(ctx, "%lld %s", (sqlite3_int64)mv_revision(ctx), request.name);
  const MvAgenda *agenda = mv_memo(ctx, suspect_cycle, key, request.name) ? mv_agenda(ctx) : NULL;
  int view = agenda ? mv_graph_find(&agenda->graph, request.name) : MV_NO_NODE;
  if (view != MV_NO_NODE) request.refusal = cycle_refusal(ctx, agenda, view);
  return refresh_or_give_up(ctx, &request);
}

MvResult mv_batch_run(MvCtx *ctx, MvAgenda *agenda, int view, MvRequest request) {
  MvVertex *node = &agenda->graph.nodes[view];
  request.name = node->name;
  request.refusal = cycle_refusal(ctx, agenda, view);
  MvResult result = refresh_or_give_up(ctx, &request);
  if ((result.rc & 0xff) == SQLITE_INTERRUPT) mv_raise(ctx, &result);
  if (result.outcome == MV_OUTCOME_INTERRUPTED && !(request.claim && request.claim->lost))
    return result;
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  mv_dependencies_reread(ctx, &agenda->graph, view);
  mv_release(ctx, snapshot);
  /* It has no row to read if it was unmaterialized. */
  if (result.outcome == MV_OUTCOME_INPUT_MISSING) node->fault = MV_FAULT_BROKEN;
  return result;
}

MvResult mv_unstaged_result(MvCtx *ctx, const MvRunRecord *run) {
  return (MvResult){run->outcome, SQLITE_ERROR,
                    mv_format(ctx, "cannot refresh '%s': %s", run->view_name, run->error),
                    run->error,
                    mv_json_object(ctx, mv_run_json(ctx, run),
                                   MV_FIELDS({"checks", mv_text("[]"), true},
                                             {"warnings", mv_text("[]"), true}))};
}

MvResult mv_batch_skip(MvCtx *ctx, MvAgenda *agenda, int view, const char *origin) {
  const MvViewGraph *graph = &agenda->graph;
  MvRunRecord run = {.view_name = graph->nodes[view].name,
                     .origin = origin,
                     .outcome = MV_OUTCOME_SKIPPED,
                     .started_at = mv_now(ctx),
                     .error = mv_skip_text(ctx, graph, mv_skip_cause(&agenda->skips, view))};
  mv_run_save_unstaged(ctx, &run, mv_entry(graph, view)->id, agenda->settings.history);
  return mv_unstaged_result(ctx, &run);
}

static MvResult run_unless_held(MvCtx *ctx, MvAgenda *agenda, int view, MvRequest request) {
  if (mv_skip_cause(&agenda->skips, view) == MV_NO_NODE)
    return mv_batch_run(ctx, agenda, view, request);
  MvLock lock = {0};
  mv_lock(ctx, &lock);
  mv_view_require(ctx, agenda->graph.nodes[view].name);
  MvResult result = mv_batch_skip(ctx, agenda, view, "manual");
  mv_unlock(ctx, &lock);
  return result;
}

/* Runs the listed views but `except`, passing over paused and suspended ones. Returns their runs.
 */
static const char *run_listed(MvBatch *batch, MvAgenda *agenda, MvNodeList nodes, int except,
                              MvRequest request) {
  int first = batch->runs.count;
  for (int i = 0; i < nodes.count && mv_ok(batch->ctx); i++) {
    const MvVertex *node = &agenda->graph.nodes[nodes.items[i]];
    if (nodes.items[i] == except || node->kind != MV_VERTEX_VIEW || !node->cadence ||
        node->fault == MV_FAULT_SUSPENDED)
      continue;
    MvCtx ctx = mv_child(batch->ctx);
    MvResult result = run_unless_held(&ctx, agenda, nodes.items[i], request);
    mv_batch_add(batch, &result);
    mv_join(batch->ctx, &ctx);
  }
  int count = batch->runs.count - first;
  return mv_json_array(batch->ctx, &(MvStrings){count ? batch->runs.items + first : NULL, count});
}

MvResult mv_refresh_all(MvCtx *ctx, MvRequest request) {
  MvBatch batch = {ctx};
  MvAgenda *agenda = mv_agenda_load(ctx);
  if (agenda)
    run_listed(&batch, agenda, (MvNodeList){agenda->graph.order, agenda->graph.count}, MV_NO_NODE,
               request);
  return batch_result(&batch, mv_batch_json(&batch));
}

/* Only the named view is rebuilt or forced: a rebuild can cost an incremental view its oldest rows.
 */
static const char *run_relatives(MvBatch *batch, MvAgenda *agenda, int view, MvDirection direction,
                                 bool if_pending) {
  return run_listed(batch, agenda, mv_graph_closure(batch->ctx, &agenda->graph, view, direction),
                    view, (MvRequest){.if_pending = if_pending});
}

MvResult mv_refresh_related(MvCtx *ctx, const MvRequest *request, bool upstream, bool downstream) {
  if (request->dry_run)
    mv_fail(
        ctx,
        "cannot refresh '%s': a dry run publishes nothing for the next view to read; leave out dry_run, or upstream and downstream",
        request->name);
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  MvAgenda *agenda = mv_view_require(ctx, request->name) ? mv_agenda_load(ctx) : NULL;
  mv_release(ctx, snapshot);
  if (!agenda) return (MvResult){MV_OUTCOME_FAILED};
  MvBatch batch = {ctx};
  int view = mv_graph_find(&agenda->graph, request->name);
  const char *above =
      upstream ? run_relatives(&batch, agenda, view, MV_UPSTREAM, request->if_pending) : "[]";
  MvResult own = upstream ? run_unless_held(ctx, agenda, view, *request)
                          : mv_batch_run(ctx, agenda, view, *request);
  if (own.error) add_batch_error(&batch, &own);
  const char *below =
      downstream ? run_relatives(&batch, agenda, view, MV_DOWNSTREAM, request->if_pending) : "[]";
  return batch_result(&batch, mv_json_object(ctx, own.json,
                                             MV_FIELDS({"upstream", mv_text(above), true},
                                                       {"downstream", mv_text(below), true})));
}
