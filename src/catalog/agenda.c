#include "catalog/agenda.h"

#include "base/connection.h"
#include "base/sql.h"
#include "catalog/catalog.h"
#include "catalog/manual.h"
#include "catalog/transaction.h"

/* What an agenda was read from. A schema version can come back after a rollback, which the count
 * of recompilations gives away. */
typedef struct AgendaBasis {
  int64_t stamp;
  int64_t schema_version;
  int64_t schema_compiles;
} AgendaBasis;

typedef struct KeptAgenda {
  MvCtx memory;
  MvCtx derived; /* the cadences and skips */
  MvAgenda *agenda;
  AgendaBasis basis;
  MvOutlook outlook;
  bool has_outlook;
  int64_t outlook_from;
} KeptAgenda;

static MvAgenda *read_agenda(MvCtx *ctx) {
  MvAgenda *agenda = mv_alloc(ctx, sizeof *agenda);
  if (!agenda) return NULL;
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  agenda->settings = mv_settings(ctx);
  agenda->revision = mv_revision(ctx);
  if (mv_catalog_exists(ctx)) agenda->graph = mv_dependencies(ctx, NULL);
  mv_release(ctx, snapshot);
  if (!mv_graph_link(ctx, &agenda->graph)) return NULL;
  agenda->has_cycle = mv_graph_has_cycle(&agenda->graph);
  return agenda;
}

/* How often a view runs or a source is audited; 0 for not at all. */
static int64_t running_cadence(const MvAgenda *agenda, int node) {
  const MvVertex *at = &agenda->graph.nodes[node];
  const MvEntry *entry = at->data;
  if (at->kind != MV_VERTEX_VIEW)
    return entry && entry->has_enabled_checks ? entry->check_cadence : 0;
  if (at->fault == MV_FAULT_SUSPENDED || at->fault == MV_FAULT_BROKEN) return 0;
  return agenda->cadences[node].effective;
}

static MvNodeList watched_views(MvCtx *ctx, const MvAgenda *agenda) {
  MvNodeList views = {0};
  for (int i = 0; i < agenda->graph.count; i++) {
    int node = agenda->graph.order[i];
    const MvEntry *entry = mv_entry(&agenda->graph, node);
    if (agenda->graph.nodes[node].fault == MV_FAULT_BROKEN ||
        (entry && entry->is_watched && running_cadence(agenda, node)))
      MV_APPEND(ctx, views.items, views.count, node);
  }
  return views;
}

static void judge_manual_runs(MvCtx *ctx, MvAgenda *agenda) {
  MvCtx scratch = mv_child(ctx);
  int64_t *cadences = mv_alloc(&scratch, (size_t)agenda->graph.count * sizeof *cadences);
  for (int node = 0; cadences && node < agenda->graph.count; node++)
    cadences[node] = running_cadence(agenda, node);
  if (cadences) mv_judge_manual_runs(&scratch, &agenda->graph, cadences, agenda->settings.phase);
  mv_join(ctx, &scratch);
}

static bool derive_agenda(MvCtx *ctx, MvAgenda *agenda) {
  agenda->skips = mv_skips(ctx, &agenda->graph);
  agenda->cadences = mv_ok(ctx) ? mv_cadences(ctx, &agenda->graph) : NULL;
  if (!agenda->cadences) return false;
  agenda->watched = watched_views(ctx, agenda);
  judge_manual_runs(ctx, agenda);
  if (!mv_ok(ctx)) agenda->cadences = NULL;
  return mv_ok(ctx);
}

MvAgenda *mv_agenda_load(MvCtx *ctx) {
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  MvAgenda *agenda = read_agenda(ctx);
  bool is_loaded = agenda && derive_agenda(ctx, agenda);
  mv_release(ctx, snapshot);
  return is_loaded ? agenda : NULL;
}

static AgendaBasis read_agenda_basis(MvCtx *ctx) {
  AgendaBasis basis = {0};
  if (mv_catalog_exists(ctx))
    basis.stamp = mv_select_int(ctx, "SELECT stamp FROM main._mv_meta", NULL);
  basis.schema_version = mv_select_int(ctx, "PRAGMA main.schema_version", NULL);
  basis.schema_compiles = ctx->connection->schema_watch_compiles;
  return basis;
}

static void forget_agenda(void *object) {
  KeptAgenda *kept = object;
  mv_close(&kept->derived);
  mv_close(&kept->memory);
  kept->agenda = NULL;
  kept->has_outlook = false;
}

static KeptAgenda *attached_agenda(MvCtx *ctx) {
  static const char key = 0;
  return mv_attachment(ctx, &key, sizeof(KeptAgenda), forget_agenda);
}

/* The connection's agenda, if it has one that is up to date. With `load` it is made so. */
static KeptAgenda *kept_agenda(MvCtx *ctx, bool load) {
  KeptAgenda *kept = attached_agenda(ctx);
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  AgendaBasis basis = read_agenda_basis(ctx);
  if (kept && (!mv_ok(ctx) || memcmp(&basis, &kept->basis, sizeof basis) != 0)) forget_agenda(kept);
  if (kept && !kept->agenda && load && mv_ok(ctx)) {
    *kept = (KeptAgenda){mv_child(ctx), mv_child(ctx), .basis = basis};
    kept->agenda = read_agenda(&kept->memory);
    if (!kept->agenda) mv_join(ctx, &kept->memory);
  }
  mv_release(ctx, snapshot);
  return kept && kept->agenda ? kept : NULL;
}

MvViewGraph *mv_agenda_graph(MvCtx *ctx) {
  KeptAgenda *kept = kept_agenda(ctx, true);
  return kept ? &kept->agenda->graph : NULL;
}

MvAgenda *mv_agenda(MvCtx *ctx) {
  KeptAgenda *kept = kept_agenda(ctx, true);
  if (!kept) return NULL;
  if (kept->agenda->cadences || derive_agenda(&kept->derived, kept->agenda)) return kept->agenda;
  mv_join(ctx, &kept->derived);
  return NULL;
}

/* Takes the agenda, changed as the catalog just was, to be up to date. */
static void note_amended(MvCtx *ctx, KeptAgenda *kept) {
  mv_close(&kept->derived);
  kept->agenda->cadences = NULL;
  kept->has_outlook = false;
  kept->basis = read_agenda_basis(ctx);
  if (!mv_ok(ctx)) forget_agenda(kept);
}

void mv_agenda_save_options(MvCtx *ctx, const MvView *view) {
  KeptAgenda *kept = kept_agenda(ctx, false);
  mv_view_save_options(ctx, view);
  int node = kept ? mv_graph_find(&kept->agenda->graph, view->name) : MV_NO_NODE;
  if (node == MV_NO_NODE) return;
  mv_dependencies_reread(ctx, &kept->agenda->graph, node);
  note_amended(ctx, kept);
}

void mv_agenda_save_source(MvCtx *ctx, int source, int64_t cadence, int64_t check_cadence) {
  KeptAgenda *kept = kept_agenda(ctx, true);
  if (!kept) return;
  const MvViewGraph *graph = &kept->agenda->graph;
  graph->nodes[source].cadence = cadence;
  mv_entry(graph, source)->check_cadence = check_cadence;
  mv_dependencies_save_source(ctx, graph, source);
  mv_revise(ctx);
  note_amended(ctx, kept);
}

MvSchedule mv_agenda_schedule(MvAgenda *agenda, int node) {
  const MvVertex *at = &agenda->graph.nodes[node];
  const MvEntry *entry = at->data;
  if (!entry) return (MvSchedule){0};
  MvSchedule schedule = {.cadence = running_cadence(agenda, node),
                         .phase = agenda->settings.phase,
                         .use = entry->use,
                         .used_at = entry->used_at};
  /* It takes an audit to announce that a checked source has gone or come back, so one is due. */
  if (entry->has_enabled_checks && entry->is_gone != entry->was_gone) {
    schedule.use = MV_SLOT_UNUSED;
    if (!schedule.cadence) schedule.cadence = MV_DEFAULT_CADENCE;
  }
  if (at->kind != MV_VERTEX_VIEW || !schedule.cadence) return schedule;
  if (mv_manual_run_counts(entry)) {
    schedule.use = MV_SLOT_TAKEN;
    schedule.used_at = entry->manual.at;
  }
  schedule.held = mv_skip_cause(&agenda->skips, node) != MV_NO_NODE;
  return schedule;
}

MvSchedule mv_agenda_digest(MvCtx *ctx, const MvAgenda *agenda) {
  MvSchedule schedule = {.phase = agenda->settings.phase};
  if (!agenda->settings.digest || !agenda->settings.notify) return schedule;
  for (int i = 0; i < agenda->graph.count; i++)
    if (agenda->graph.nodes[i].fault != MV_FAULT_NONE) schedule.cadence = MV_DAY;
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  sqlite3_stmt *row =
      mv_prepare(ctx, "SELECT digest_at FROM main._mv_meta WHERE digest_at NOT NULL", NULL);
  if (mv_step(ctx, row)) {
    schedule.use = MV_SLOT_TAKEN;
    schedule.used_at = mv_stored_time(row, 0);
  }
  mv_release(ctx, row);
  mv_release(ctx, snapshot);
  return schedule;
}

static MvOutlook work_out_outlook(MvCtx *ctx, MvAgenda *agenda, int64_t now) {
  MvSchedule digest = mv_agenda_digest(ctx, agenda);
  MvOutlook outlook = {mv_next_due_at(&digest, now)};
  for (int node = 0; node < agenda->graph.count; node++) {
    const MvEntry *entry = mv_entry(&agenda->graph, node);
    MvSchedule schedule = mv_agenda_schedule(agenda, node);
    int64_t due_at = mv_next_due_at(&schedule, now);
    if (due_at < outlook.next_due_at) outlook.next_due_at = due_at;
    outlook.has_chores |= entry && (entry->running_id || entry->unannounced);
  }
  return outlook;
}

MvOutlook mv_agenda_outlook(MvCtx *ctx, int64_t now) {
  KeptAgenda *kept = mv_agenda(ctx) ? attached_agenda(ctx) : NULL;
  if (!kept) return (MvOutlook){MV_NEVER_DUE};
  if (!kept->has_outlook || now < kept->outlook_from || now >= kept->outlook.next_due_at) {
    kept->outlook = work_out_outlook(ctx, kept->agenda, now);
    kept->outlook_from = now;
    kept->has_outlook = mv_ok(ctx);
    kept->agenda->is_calm = false;
  }
  /* A run can die without a trace in the catalog. */
  if (kept->outlook.has_chores) kept->agenda->is_calm = false;
  return kept->outlook;
}
