/* A tick makes passes over the agenda. Each visits the views in dependency order, and then the
 * sources that have checks.
 *
 * Other ticks and edits go on meanwhile, so the agenda only suggests. What is to be done with a
 * view is decided again under the write lock, and a claim made there keeps other ticks away from
 * it.
 *
 * A view uses at most one slot in a tick, and none while an input is running elsewhere. A pass ends
 * as soon as a definition changes, and the next reads the agenda anew. */
#include "schedule/tick.h"

#include "base/json.h"
#include "base/sql.h"
#include "catalog/catalog.h"
#include "catalog/manual.h"
#include "catalog/orphans.h"
#include "catalog/outbox.h"
#include "catalog/streak.h"
#include "check/subject_audit.h"
#include "schedule/attention.h"
#include "schedule/batch.h"
#include "schedule/recovery.h"

/* Passes that do nothing but find that others have changed the catalog. */
enum { MOST_IDLE_PASSES = 4 };

typedef struct Tick {
  MvBatch batch;
  /* Only what is due at the start runs. A view that fell due since would otherwise use up its slot
   * ahead of an input that the tick has already passed. */
  int64_t started_at;
  int64_t budget_ends_at;
  MvViewGraph done; /* the names that it has dealt with, each at most once */
  /* Views whose run met a passing fault. Their readers stay due with them, and do not spend a slot
   * on the old rows. */
  MvNames interrupted;
  MvStrings audits;
  const char *stopped; /* why it ended early, or NULL */
  bool locked_out;
  const char *damage; /* see catalog/orphans.h */
} Tick;

/* One walk through the views in order. */
typedef struct TickPass {
  Tick *tick;
  MvAgenda *agenda;
  bool *awaited; /* for each node: it is running elsewhere or was interrupted, or waits for such a
                    one */
  bool waited;
  bool reaped;
  bool has_confirmed_manual_runs;
  bool outdated; /* a definition has changed since the agenda was read */
} TickPass;

static void mark_done(Tick *tick, const char *name) {
  MvCtx *ctx = tick->batch.ctx;
  mv_graph_add(ctx, &tick->done, (MvVertex){mv_copy(ctx, name)});
}

static bool is_wanted(const TickPass *pass, int node) {
  return mv_agenda_action(pass->agenda, node, pass->tick->started_at) != MV_SLOT_WAIT &&
         mv_graph_find(&pass->tick->done, pass->agenda->graph.nodes[node].name) == MV_NO_NODE;
}

static bool has_time(Tick *tick) {
  if (tick->done.count > 0 && mv_wall_clock() >= tick->budget_ends_at)
    tick->stopped = "the budget is spent";
  return !tick->stopped;
}

static void await_node(TickPass *pass, int node) {
  pass->awaited[node] = pass->waited = true;
}

static bool awaits_any(const TickPass *pass, MvNodeList nodes) {
  for (int i = 0; i < nodes.count; i++)
    if (pass->awaited[nodes.items[i]]) return true;
  return false;
}

/* What is to be done with the node as the catalog stands now. */
static MvSlotAction confirm_action(MvCtx *ctx, TickPass *pass, int node) {
  MvAgenda *agenda = pass->agenda;
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  pass->outdated |= mv_revision(ctx) != agenda->revision;
  if (!pass->outdated) mv_dependencies_reread(ctx, &agenda->graph, node);
  mv_release(ctx, snapshot);
  if (mv_entry(&agenda->graph, node)->running_id) await_node(pass, node);
  if (!mv_ok(ctx) || pass->outdated || pass->awaited[node]) return MV_SLOT_WAIT;
  return mv_agenda_action(agenda, node, mv_now(ctx));
}

/* A run that died is tried again only in the next pass, after the views that do not need it, so
 * that one which always kills the process cannot starve them. */
static void look_into_claim(MvCtx *ctx, TickPass *pass, int view) {
  const MvEntry *entry = mv_entry(&pass->agenda->graph, view);
  await_node(pass, view);
  if (mv_lease_is_held(ctx, entry->id)) return;
  MvLock lock = {0};
  mv_lock(ctx, &lock);
  confirm_action(ctx, pass, view);
  if (entry->running_id && !pass->outdated)
    mv_claim_reap(ctx, entry->id, entry->running_id, pass->agenda->settings.history);
  mv_unlock(ctx, &lock);
  pass->reaped = true;
}

static void look_into_breakage(MvCtx *ctx, TickPass *pass, int view) {
  const char *name = pass->agenda->graph.nodes[view].name;
  if (mv_heal(ctx, name)) {
    confirm_action(ctx, pass, view);
  } else if (mv_give_up(ctx, name)) {
    mark_done(pass->tick, name);
    pass->outdated = true;
  }
}

static void run_claimed(MvCtx *ctx, TickPass *pass, int view, MvClaim *claim) {
  MvCtx *outer = pass->tick->batch.ctx;
  bool in_transaction = !sqlite3_get_autocommit(ctx->db);
  MvResult result =
      mv_batch_run(ctx, pass->agenda, view, (MvRequest){.scheduled = true, .claim = claim});
  mv_claim_end(claim);
  if (!claim->lost) mv_batch_add(&pass->tick->batch, &result);
  if (!claim->lost && mv_is_transient(result.rc)) {
    mv_names_add(outer, &pass->tick->interrupted,
                 mv_copy(outer, pass->agenda->graph.nodes[view].name));
    pass->awaited[view] = true;
  }
  /* Another connection may have dropped or renamed it since the claim. */
  if (ctx->rc == SQLITE_ERROR && !in_transaction && mv_revision(outer) != pass->agenda->revision) {
    mv_clear_error(ctx);
    pass->outdated = true;
  }
}

static void use_slot(MvCtx *ctx, TickPass *pass, int view) {
  MV_ASSERT(!pass->outdated && !pass->awaited[view]);
  MvAgenda *agenda = pass->agenda;
  const MvEntry *entry = mv_entry(&agenda->graph, view);
  MvLock lock = {0};
  mv_lock(ctx, &lock);
  if (!pass->has_confirmed_manual_runs) mv_confirm_manual_runs(ctx, &agenda->graph);
  pass->has_confirmed_manual_runs = true;
  MvClaim claim = {entry->id, .started_at = mv_now(ctx)};
  MvSlotAction action = confirm_action(ctx, pass, view);
  claim.runs_before = entry->run_count;
  MvResult skip = {0};
  if (action == MV_SLOT_RECORD_SKIP) skip = mv_batch_skip(ctx, agenda, view, "schedule");
  if (action == MV_SLOT_RUN && lock.own_transaction)
    mv_claim_begin(ctx, &claim, agenda->settings.history);
  mv_unlock(ctx, &lock);
  if (action == MV_SLOT_WAIT || !mv_ok(ctx)) return;
  mark_done(pass->tick, agenda->graph.nodes[view].name);
  if (action == MV_SLOT_RUN)
    run_claimed(ctx, pass, view, &claim);
  else
    mv_batch_add(&pass->tick->batch, &skip);
}

static void visit_view(MvCtx *ctx, TickPass *pass, int node) {
  const MvVertex *view = &pass->agenda->graph.nodes[node];
  const MvEntry *entry = view->data;
  if (!entry) return;
  bool must_wait = awaits_any(pass, entry->inputs) || awaits_any(pass, entry->checked);
  if (view->kind != MV_VERTEX_VIEW) {
    pass->awaited[node] = must_wait;
    return;
  }
  if (entry->running_id) look_into_claim(ctx, pass, node);
  if (view->fault == MV_FAULT_BROKEN) look_into_breakage(ctx, pass, node);
  if (mv_names_find(&pass->tick->interrupted, view->name) >= 0) pass->awaited[node] = true;
  if (!is_wanted(pass, node)) return;
  if (must_wait) await_node(pass, node);
  if (!pass->awaited[node] && confirm_action(ctx, pass, node) != MV_SLOT_WAIT &&
      has_time(pass->tick))
    use_slot(ctx, pass, node);
}

static void visit_source(MvCtx *ctx, TickPass *pass, int node) {
  Tick *tick = pass->tick;
  const MvVertex *source = &pass->agenda->graph.nodes[node];
  if (source->kind == MV_VERTEX_VIEW || !is_wanted(pass, node) ||
      confirm_action(ctx, pass, node) == MV_SLOT_WAIT || !has_time(tick))
    return;
  const char *json = mv_audit_if_due(ctx, pass->agenda, node);
  mark_done(tick, source->name);
  if (json && mv_ok(ctx))
    MV_APPEND(tick->batch.ctx, tick->audits.items, tick->audits.count,
              mv_copy(tick->batch.ctx, json));
}

/* Closes the context of one step. Being locked out ends the tick but is no error, since what is
 * left stays due; in the caller's transaction only the caller can cure it. */
static void end_step(Tick *tick, MvCtx *step, const char *view) {
  MvCtx *ctx = tick->batch.ctx;
  if ((step->rc & 0xff) == SQLITE_BUSY && !mv_in_transaction(ctx)) {
    tick->stopped = mv_copy(ctx, mv_error(step));
    tick->locked_out = true;
    mv_clear_error(step);
    MvRunRecord run = {.view_name = view,
                       .origin = "schedule",
                       .outcome = MV_OUTCOME_INTERRUPTED,
                       .started_at = mv_now(ctx),
                       .rows.total = MV_NO_COUNT,
                       .error = tick->stopped};
    MvResult result = view ? mv_unstaged_result(ctx, &run) : (MvResult){0};
    mv_batch_add(&tick->batch, &result);
  }
  mv_join(ctx, step);
}

static void walk_agenda(TickPass *pass, void (*visit)(MvCtx *, TickPass *, int)) {
  Tick *tick = pass->tick;
  const MvViewGraph *graph = &pass->agenda->graph;
  for (int i = 0; i < graph->count && mv_ok(tick->batch.ctx) && !tick->stopped && !pass->outdated;
       i++) {
    const MvVertex *node = &graph->nodes[graph->order[i]];
    MvCtx step = mv_child(tick->batch.ctx);
    visit(&step, pass, graph->order[i]);
    bool is_unrun =
        node->kind == MV_VERTEX_VIEW && mv_graph_find(&tick->done, node->name) == MV_NO_NODE;
    end_step(tick, &step, is_unrun ? node->name : NULL);
  }
}

static bool is_digest_due(MvCtx *ctx, const MvAgenda *agenda) {
  MvSchedule digest = mv_agenda_digest(ctx, agenda);
  return mv_slot_action(&digest, mv_now(ctx)) == MV_SLOT_RUN;
}

static void announce_failures(Tick *tick, const MvAgenda *agenda) {
  MvCtx ctx = mv_child(tick->batch.ctx);
  bool has_news = false;
  for (int i = 0; i < agenda->graph.count; i++)
    has_news |= mv_entry(&agenda->graph, i) && mv_entry(&agenda->graph, i)->unannounced;
  if (has_news || is_digest_due(&ctx, agenda)) {
    MvLock lock = {0};
    mv_lock(&ctx, &lock);
    if (has_news) mv_announce_waiting(&ctx);
    if (is_digest_due(&ctx, agenda)) mv_notify_digest(&ctx);
    mv_unlock(&ctx, &lock);
  }
  end_step(tick, &ctx, NULL);
}

/* Returns whether another pass is called for. What waited for another connection gets one as long
 * as this tick finds work, so that whichever tick finishes last leaves nothing undone. */
static bool make_pass(Tick *tick, bool is_last) {
  MvCtx memory = mv_child(tick->batch.ctx);
  TickPass pass = {tick, mv_agenda_load(&memory)};
  if (pass.agenda) pass.awaited = mv_alloc(&memory, (size_t)pass.agenda->graph.count);
  bool again = false;
  if (pass.awaited) {
    int done_before = tick->done.count;
    walk_agenda(&pass, visit_view);
    walk_agenda(&pass, visit_source);
    again = pass.outdated || pass.reaped || (pass.waited && tick->done.count > done_before);
    again = again && !is_last && !tick->stopped;
    if (!again && !tick->locked_out && mv_ok(tick->batch.ctx)) announce_failures(tick, pass.agenda);
  }
  end_step(tick, &memory, NULL);
  return again;
}

/* Makes due the views whose trouble may be over. While none is, this writes nothing, and its cost
 * is in their number alone. */
static void look_into_watched(Tick *tick) {
  MvCtx *ctx = tick->batch.ctx;
  MvNames names = {0};
  const MvAgenda *agenda = mv_agenda(ctx);
  for (int i = 0; agenda && i < agenda->watched.count; i++)
    MV_APPEND(ctx, names.items, names.count,
              mv_copy(ctx, agenda->graph.nodes[agenda->watched.items[i]].name));
  for (int i = 0; i < names.count && mv_ok(ctx) && !tick->stopped; i++) {
    MvCtx step = mv_child(ctx);
    if (!mv_heal(&step, names.items[i])) mv_give_up(&step, names.items[i]);
    end_step(tick, &step, names.items[i]);
  }
}

static void take_damage(Tick *tick) {
  MvCtx step = mv_child(tick->batch.ctx);
  const char *damage = mv_take_damage(&step);
  if (mv_ok(&step)) tick->damage = mv_copy(tick->batch.ctx, damage);
  end_step(tick, &step, NULL);
}

static void raise_trouble(MvCtx *ctx, const Tick *tick) {
  if (tick->damage) mv_fail(ctx, "attention is needed: %s", tick->damage);
  if (tick->locked_out) mv_fail_code(ctx, SQLITE_BUSY, "the tick was cut short: %s", tick->stopped);
  mv_raise_attention(ctx);
}

const char *mv_tick(MvCtx *ctx, int64_t budget, bool raise) {
  Tick tick = {{ctx}, mv_now(ctx), mv_wall_clock() + budget};
  take_damage(&tick);
  look_into_watched(&tick);
  MvOutlook outlook = mv_agenda_outlook(ctx, tick.started_at);
  bool is_idle = tick.stopped || (outlook.next_due_at > tick.started_at && !outlook.has_chores);
  for (int idle_passes = 0, again = !is_idle; again && mv_ok(ctx);) {
    int done_before = tick.done.count;
    again = make_pass(&tick, idle_passes == MOST_IDLE_PASSES);
    idle_passes += tick.done.count == done_before;
  }
  if (!is_idle && !tick.locked_out) outlook = mv_agenda_outlook(ctx, mv_now(ctx));
  mv_reword(ctx, "the tick was cut short: %s", mv_error(ctx));
  if (tick.damage) mv_reword(ctx, "%s (%s)", mv_error(ctx), tick.damage);
  if (!tick.locked_out) mv_outbox_deliver(ctx);
  if (raise) raise_trouble(ctx, &tick);
  const char *next_due_at =
      outlook.next_due_at == MV_NEVER_DUE ? NULL : mv_time_text(ctx, outlook.next_due_at);
  const char *json = mv_batch_json(&tick.batch);
  if (tick.damage) json = mv_json_object(ctx, json, MV_FIELDS({"damage", mv_text(tick.damage)}));
  return mv_json_object(ctx, json,
                        MV_FIELDS({"audits", mv_text(mv_json_array(ctx, &tick.audits)), true},
                                  {"stopped", mv_text(tick.stopped)},
                                  {"next_due_at", mv_text(next_due_at)}));
}
