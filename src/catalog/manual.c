#include "catalog/manual.h"

#include "base/sql.h"
#include "catalog/catalog.h"
#include "sql/schedule.h"

/* The runs that found some views all up to date: those from `from` until `until`, with an id above
 * `after_id`. */
typedef struct Lull {
  int64_t from;
  int64_t until;
  int64_t after_id;
} Lull;

static const Lull endless_lull = {.from = INT64_MIN, .until = INT64_MAX};

static Lull lull_of_both(Lull a, Lull b) {
  if (b.from > a.from) a.from = b.from;
  if (b.until < a.until) a.until = b.until;
  if (b.after_id > a.after_id) a.after_id = b.after_id;
  return a;
}

static Lull lull_of_slot(const MvSchedule *schedule, int64_t instant, int64_t taken_by) {
  int64_t start = mv_slot_start(schedule, instant);
  return (Lull){.from = start, .until = start + schedule->cadence, .after_id = taken_by};
}

static bool is_within_lull(Lull lull, int64_t instant) {
  return instant >= lull.from && instant < lull.until;
}

/* For each node, the id of the oldest manual run downstream that is still to be judged. */
static const int64_t *oldest_runs_downstream(MvCtx *ctx, const MvViewGraph *graph) {
  int64_t *oldest = mv_alloc(ctx, (size_t)graph->count * sizeof *oldest);
  for (int node = 0; oldest && node < graph->count; node++) oldest[node] = INT64_MAX;
  for (int i = graph->count - 1; oldest && i >= 0; i--) {
    int node = graph->order[i];
    const MvEntry *entry = mv_entry(graph, node);
    int64_t id = oldest[node];
    if (entry && entry->manual.id && entry->manual.id < id) id = entry->manual.id;
    MvNodeList inputs = mv_graph_neighbours(graph, node, MV_UPSTREAM);
    for (int j = 0; j < inputs.count; j++)
      if (id < oldest[inputs.items[j]]) oldest[inputs.items[j]] = id;
  }
  return oldest;
}

/* The id of a run of the view within the lull, or 0. The latest run usually answers that. The
 * history is searched for the first if the latest came too late, or if a reader ran before it. */
static int64_t run_within_lull(MvCtx *ctx, const MvEntry *view, Lull lull, int64_t oldest_reader) {
  if (view->manual.id <= lull.after_id || lull.from >= lull.until) return 0;
  int64_t latest = is_within_lull(lull, view->manual.at) ? view->manual.id : 0;
  if (latest && latest < oldest_reader) return latest;
  int64_t first = mv_select_int(
      ctx, MV_SQL_FIRST_RUN_WITHIN,
      MV_BIND(mv_int(view->id), mv_int(lull.after_id), mv_int(lull.from), mv_int(lull.until)));
  return first ? first : latest;
}

/* Returns the lull of the view itself, given that of the views upstream. */
static Lull judge_view(MvCtx *ctx, MvEntry *view, const MvSchedule *schedule, Lull upstream,
                       int64_t oldest_reader) {
  Lull taken = {0};
  if (view->use == MV_SLOT_TAKEN) taken = lull_of_slot(schedule, view->used_at, view->slot_run_id);
  if (!view->manual.id || is_within_lull(taken, view->manual.at)) return taken;
  Lull slot = lull_of_slot(schedule, view->manual.at, 0);
  slot.after_id = run_within_lull(ctx, view, lull_of_both(slot, upstream), oldest_reader);
  view->manual.counting_id = slot.after_id;
  return slot.after_id ? slot : taken;
}

void mv_judge_manual_runs(MvCtx *ctx, const MvViewGraph *graph, const int64_t *cadences,
                          int64_t phase) {
  MvCtx scratch = mv_child(ctx);
  const int64_t *oldest = oldest_runs_downstream(&scratch, graph);
  Lull *lulls = mv_alloc(&scratch, (size_t)graph->count * sizeof *lulls);
  for (int i = 0; oldest && lulls && i < graph->count; i++) {
    int node = graph->order[i];
    Lull upstream = endless_lull;
    MvNodeList inputs = mv_graph_neighbours(graph, node, MV_UPSTREAM);
    /* An input that comes later in the order closes a cycle. */
    for (int j = 0; j < inputs.count; j++)
      if (graph->position[inputs.items[j]] < i)
        upstream = lull_of_both(upstream, lulls[inputs.items[j]]);
    lulls[node] = upstream;
    MvSchedule schedule = {.cadence = cadences[node], .phase = phase};
    if (graph->nodes[node].kind != MV_VERTEX_VIEW) continue;
    MvEntry *view = mv_entry(graph, node);
    view->follows_schedule = upstream.until != endless_lull.until;
    view->manual.counting_id = 0;
    if (schedule.cadence > 0)
      lulls[node] =
          lull_of_both(upstream, judge_view(&scratch, view, &schedule, upstream, oldest[node]));
  }
  mv_join(ctx, &scratch);
}

void mv_confirm_manual_runs(MvCtx *ctx, const MvViewGraph *graph) {
  bool confirmed = false;
  for (int node = 0; node < graph->count; node++) {
    const MvEntry *view = mv_entry(graph, node);
    if (!view || !view->follows_schedule || !view->manual.counting_id) continue;
    mv_exec(ctx, MV_SQL_CONFIRM_MANUAL_RUN,
            MV_BIND(mv_int(view->id), mv_int(view->manual.id), mv_int(view->manual.counting_id)));
    confirmed = true;
  }
  if (confirmed) mv_restamp(ctx);
}
