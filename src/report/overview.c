#include "report/overview.h"

#include "base/sql.h"
#include "catalog/transaction.h"
#include "sql/report.h"

const char *mv_tone_name(MvTone tone) {
  static const char *const names[] = {"bad", "warn", "good", "idle"};
  return names[tone];
}

const char *mv_node_kind_name(MvVertexKind kind) {
  static const char *const names[] = {"materialized view", "table", "plain view", "endpoint"};
  return names[kind];
}

static void read_node_states(MvCtx *ctx, MvOverview *overview) {
  sqlite3_stmt *row = mv_prepare(ctx, MV_SQL_REPORT_STATES, NULL);
  while (mv_step(ctx, row)) {
    int node = mv_graph_find(overview->graph, mv_column_word(ctx, row, 0));
    if (node == MV_NO_NODE) continue;
    const char *word = mv_column_word(ctx, row, 1);
    bool is_subject = !mv_same_text(word, "missing");
    overview->states[node] = (MvNodeState){word, (MvTone)sqlite3_column_int(row, 2), is_subject};
    if (is_subject) MV_APPEND(ctx, overview->subjects.items, overview->subjects.count, node);
  }
}

/* A plain view has an edge for each time that it names an input. NULL on error. */
static const MvViewGraph *without_repeated_edges(MvCtx *ctx, const MvViewGraph *whole) {
  MvViewGraph *graph = mv_alloc(ctx, sizeof *graph);
  int *last_reader = mv_alloc(ctx, sizeof *last_reader * (size_t)whole->count); /* plus one */
  if (!graph || !last_reader) return NULL;
  for (int node = 0; node < whole->count; node++) mv_graph_add(ctx, graph, whole->nodes[node]);
  for (int node = 0; node < whole->count; node++) {
    MvNodeList inputs = mv_graph_neighbours(whole, node, MV_UPSTREAM);
    for (int i = 0; i < inputs.count; i++) {
      if (last_reader[inputs.items[i]] != node + 1)
        mv_graph_connect(ctx, graph, node, inputs.items[i], MV_EDGE_DATA);
      last_reader[inputs.items[i]] = node + 1;
    }
  }
  return mv_ok(ctx) && mv_graph_link(ctx, graph) ? graph : NULL;
}

const MvOverview *mv_overview(MvCtx *ctx) {
  mv_snapshot(ctx);
  const MvAgenda *agenda = mv_agenda_load(ctx);
  const MvViewGraph *graph = agenda ? without_repeated_edges(ctx, &agenda->graph) : NULL;
  if (!graph) return NULL;
  MvOverview *overview = mv_alloc(ctx, sizeof *overview);
  MvNodeState *states = mv_alloc(ctx, sizeof *states * (size_t)graph->count);
  if (!overview || !states) return NULL;
  *overview = (MvOverview){graph, agenda->cadences, states};
  for (int i = 0; i < graph->count; i++)
    states[i] = (MvNodeState){mv_node_kind_name(graph->nodes[i].kind), MV_TONE_IDLE};
  read_node_states(ctx, overview);
  return mv_ok(ctx) ? overview : NULL;
}
