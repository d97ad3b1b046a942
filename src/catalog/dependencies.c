#include "catalog/dependencies.h"

#include "base/sql.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "catalog/format.h"
#include "catalog/settings.h"
#include "policy/cadence.h"
#include "schema/object.h"
#include "sql/lineage.h"
#include "syntax/parse.h"

typedef struct Lineage {
  MvCtx *ctx;
  MvViewGraph graph;
  bool whole;
  MvViewGraph
      schema;   /* main's tables and plain views by name, since the schema table has no index */
  int expanded; /* the nodes before this have their inputs */
} Lineage;

static void read_view_state(sqlite3_stmt *row, MvVertex *node) {
  MvEntry *entry = node->data;
  MvFault latest = MV_FAULT_NONE;
  if (sqlite3_column_int(row, 7)) latest = MV_FAULT_BLOCKED;
  if (sqlite3_column_int(row, 6)) latest = MV_FAULT_FAILED;
  entry->id = sqlite3_column_int64(row, 1);
  node->cadence = mv_stored_duration(row, 2);
  node->pinned = node->cadence && sqlite3_column_int(row, 3);
  node->fault = mv_fault_of(sqlite3_column_int(row, 4), sqlite3_column_int(row, 5), latest);
  entry->use = sqlite3_column_int(row, 8) ? MV_SLOT_TAKEN : MV_SLOT_SKIPPED;
  if (sqlite3_column_type(row, 8) == SQLITE_NULL) entry->use = MV_SLOT_UNUSED;
  entry->used_at = mv_stored_time(row, 9);
  entry->run_count = sqlite3_column_int64(row, 10);
  entry->running_id = sqlite3_column_int64(row, 11);
  entry->ages_from = mv_stored_time(row, 12);
  entry->unannounced = sqlite3_column_int(row, 13);
  entry->slot_run_id = sqlite3_column_int64(row, 14);
  int64_t manual_id = sqlite3_column_int64(row, 16);
  if (manual_id != entry->manual.id)
    entry->manual = (MvManualRun){.id = manual_id, .at = mv_stored_time(row, 15)};
  entry->is_watched = sqlite3_column_int(row, 17);
}

static void read_source_state(sqlite3_stmt *row, MvVertex *node) {
  MvEntry *entry = node->data;
  node->cadence = sqlite3_column_int64(row, 0) < 0 ? MV_CADENCE_MANUAL : mv_stored_duration(row, 0);
  entry->check_cadence = mv_stored_duration(row, 1);
  entry->use = sqlite3_column_type(row, 2) == SQLITE_NULL ? MV_SLOT_UNUSED : MV_SLOT_TAKEN;
  entry->used_at = mv_stored_time(row, 2);
}

void mv_dependencies_reread(MvCtx *ctx, const MvViewGraph *graph, int node) {
  MvVertex *read = &graph->nodes[node];
  bool is_view = read->kind == MV_VERTEX_VIEW;
  sqlite3_stmt *row = is_view ? mv_catalog_prepare(ctx, MV_SQL_VIEW_NODES "WHERE name = ?1",
                                                   MV_BIND(mv_text(read->name)))
                              : mv_prepare(ctx, MV_SQL_LOAD_SOURCE, MV_BIND(mv_text(read->name)));
  if (mv_step(ctx, row)) (is_view ? read_view_state : read_source_state)(row, read);
  mv_release(ctx, row);
}

void mv_dependencies_save_source(MvCtx *ctx, const MvViewGraph *graph, int source) {
  const MvEntry *entry = mv_entry(graph, source);
  mv_exec(ctx, "REPLACE INTO main._mv_sources VALUES (?1, ?2, ?3, ?4)",
          MV_BIND(mv_text(graph->nodes[source].name), mv_int(graph->nodes[source].cadence),
                  mv_int(entry->check_cadence),
                  entry->use == MV_SLOT_UNUSED ? mv_null() : mv_int(entry->used_at)));
  mv_restamp(ctx);
}

static int lineage_add(Lineage *lineage, MvVertex node, MvEntry entry) {
  node.data = mv_alloc(lineage->ctx, sizeof entry);
  if (!node.data || !mv_ok(lineage->ctx)) return MV_NO_NODE;
  *(MvEntry *)node.data = entry;
  return mv_graph_add(lineage->ctx, &lineage->graph, node);
}

/* Adds the saved views, or only the one named. */
static void lineage_add_views(Lineage *lineage, const char *name) {
  MvCtx *ctx = lineage->ctx;
  sqlite3_stmt *row = mv_catalog_prepare(
      ctx, name ? MV_SQL_VIEW_NODES "WHERE name = ?1" : MV_SQL_VIEW_NODES "ORDER BY id",
      MV_BIND(mv_text(name)));
  while (mv_step(ctx, row)) {
    MvEntry entry = {0};
    MvVertex node = {mv_column_word(ctx, row, 0), MV_VERTEX_VIEW, .data = &entry};
    read_view_state(row, &node);
    lineage_add(lineage, node, entry);
  }
  mv_release(ctx, row);
}

static void lineage_read_schema(Lineage *lineage) {
  MvCtx *ctx = lineage->ctx;
  sqlite3_stmt *row = mv_prepare(
      ctx,
      "SELECT name, iif(type = 'view', sql, NULL) FROM main.sqlite_master WHERE type IN ('table', 'view')",
      NULL);
  while (mv_step(ctx, row))
    mv_graph_add(ctx, &lineage->schema,
                 (MvVertex){mv_column_word(ctx, row, 0), MV_VERTEX_TABLE,
                            .data = (void *)mv_column_text(ctx, row, 1)});
  mv_release(ctx, row);
}

static MvObject lineage_object(Lineage *lineage, const char *name) {
  int known = mv_graph_find(&lineage->schema, name);
  if (known == MV_NO_NODE) return mv_object(lineage->ctx, "main", name);
  const MvVertex *node = &lineage->schema.nodes[known];
  return (MvObject){node->data ? MV_OBJECT_VIEW : MV_OBJECT_TABLE, "main", node->name, node->data};
}

/* The node of an input, added if it is new. A table-valued function has none. What an attached
 * database holds counts as a table, so that the graph is the same on every connection. */
static int lineage_input(Lineage *lineage, const char *schema, const char *name) {
  MvCtx *ctx = lineage->ctx;
  MvObject object = {MV_OBJECT_TABLE, schema, name};
  bool in_main = mv_same_name(schema, "main");
  const char *label = mv_object_label(ctx, &object);
  if (!lineage->whole && mv_graph_find(&lineage->graph, label) == MV_NO_NODE)
    lineage_add_views(lineage, label);
  int node = mv_graph_find(&lineage->graph, label);
  if (node != MV_NO_NODE) return node;
  if (in_main) object = lineage_object(lineage, name);
  if (object.kind == MV_OBJECT_MODULE) return MV_NO_NODE;
  MvVertexKind kind = object.kind == MV_OBJECT_VIEW ? MV_VERTEX_PLAIN_VIEW : MV_VERTEX_TABLE;
  node = lineage_add(lineage, (MvVertex){mv_copy(ctx, in_main ? object.name : label), kind},
                     (MvEntry){.sql = object.sql,
                               .is_gone = object.kind == MV_OBJECT_NONE,
                               .check_cadence = MV_DEFAULT_CADENCE});
  if (node != MV_NO_NODE) mv_dependencies_reread(ctx, &lineage->graph, node);
  return node;
}

static void lineage_connect(Lineage *lineage, int reader, const char *schema, const char *name) {
  int input = lineage_input(lineage, schema, name);
  if (input == MV_NO_NODE) return;
  MvNodeList *inputs = &mv_entry(&lineage->graph, reader)->inputs;
  MV_APPEND(lineage->ctx, inputs->items, inputs->count, input);
  mv_graph_connect(lineage->ctx, &lineage->graph, reader, input, MV_EDGE_DATA);
}

static void lineage_connect_query(Lineage *lineage, int reader, const char *sql) {
  MvCtx scratch = mv_child(lineage->ctx);
  const MvParsed *parsed = mv_parse(&scratch, sql);
  for (int i = 0; parsed && i < parsed->table_count; i++) {
    const MvTableRef *table = parsed->tables[i];
    if (!table->cte)
      lineage_connect(lineage, reader, table->schema ? table->schema : "main", table->name);
  }
  mv_tried(lineage->ctx, &scratch);
}

static void lineage_connect_saved(Lineage *lineage, int view) {
  MvCtx scratch = mv_child(lineage->ctx);
  sqlite3_stmt *row = mv_prepare(&scratch, MV_SQL_VIEW_INPUTS,
                                 MV_BIND(mv_int(mv_entry(&lineage->graph, view)->id)));
  while (mv_step(&scratch, row))
    lineage_connect(lineage, view, mv_column_word(&scratch, row, 0),
                    mv_column_word(&scratch, row, 1));
  mv_join(lineage->ctx, &scratch);
}

/* Gives each new node its inputs, and those theirs. */
static void lineage_expand(Lineage *lineage) {
  for (; lineage->expanded < lineage->graph.count && mv_ok(lineage->ctx); lineage->expanded++) {
    MvVertex node = lineage->graph.nodes[lineage->expanded];
    if (!lineage->whole && mv_cadence_is_fixed(&node)) continue;
    if (node.kind == MV_VERTEX_VIEW) lineage_connect_saved(lineage, lineage->expanded);
    if (node.kind != MV_VERTEX_PLAIN_VIEW) continue;
    MvObject view = {MV_OBJECT_VIEW, "main", node.name, ((const MvEntry *)node.data)->sql};
    MvCtx scratch = mv_child(lineage->ctx);
    lineage_connect_query(lineage, lineage->expanded, mv_view_query(&scratch, &view));
    mv_join(lineage->ctx, &scratch);
  }
}

static void lineage_add_read(Lineage *lineage, const MvView *proposed) {
  if (proposed)
    lineage_add(lineage,
                (MvVertex){proposed->name, MV_VERTEX_VIEW, proposed->cadence, proposed->pinned},
                (MvEntry){0});
  if (lineage->whole) lineage_add_views(lineage, NULL);
  if (proposed && mv_ok(lineage->ctx)) lineage_connect_query(lineage, 0, proposed->settled_query);
  lineage->expanded = proposed != NULL;
  lineage_expand(lineage);
  for (int i = 0; i < lineage->graph.count; i++)
    mv_entry(&lineage->graph, i)->listed = lineage->graph.nodes[i].kind != MV_VERTEX_VIEW;
}

static void lineage_add_subjects(Lineage *lineage) {
  MvCtx *ctx = lineage->ctx;
  sqlite3_stmt *row = mv_catalog_prepare(ctx, MV_SQL_CHECKED_SUBJECTS, NULL);
  while (mv_step(ctx, row)) {
    int node = lineage_input(lineage, "main", mv_column_word(ctx, row, 0));
    if (node == MV_NO_NODE || lineage->graph.nodes[node].kind == MV_VERTEX_VIEW) continue;
    mv_entry(&lineage->graph, node)->listed = true;
    mv_entry(&lineage->graph, node)->has_enabled_checks = sqlite3_column_int(row, 1);
    mv_entry(&lineage->graph, node)->was_gone = sqlite3_column_int(row, 2);
  }
  mv_release(ctx, row);
}

/* Leads check edges from `view` to `target`, or to the views below it if it is a plain view.
 * `visitors` has for each node the view that last reached it, plus one. */
static void lineage_connect_check(Lineage *lineage, int view, int target, int *visitors) {
  MvCtx *ctx = lineage->ctx;
  MvCtx scratch = mv_child(ctx);
  MvNodeList *checked = &mv_entry(&lineage->graph, view)->checked;
  MvNodeList queue = {0};
  MV_APPEND(&scratch, queue.items, queue.count, target);
  for (int i = 0; i < queue.count; i++) {
    int node = queue.items[i];
    if (node == view || visitors[node] == view + 1) continue;
    visitors[node] = view + 1;
    if (lineage->graph.nodes[node].kind == MV_VERTEX_VIEW) {
      mv_graph_connect(ctx, &lineage->graph, view, node, MV_EDGE_CHECK);
      MV_APPEND(ctx, checked->items, checked->count, node);
      continue;
    }
    MvNodeList inputs = mv_entry(&lineage->graph, node)->inputs;
    for (int j = 0; j < inputs.count; j++)
      MV_APPEND(&scratch, queue.items, queue.count, inputs.items[j]);
  }
  mv_join(ctx, &scratch);
}

/* Damaged options say nothing; the check's own run reports them. */
static MvGateOption stored_gate_option(MvCtx *ctx, const char *options) {
  MvCtx trial = mv_child(ctx);
  const char *gate = mv_select_text(&trial, MV_SQL_GATE_OPTION, MV_BIND(mv_text(options)));
  MvGateOption option = MV_GATE_UNSAID;
  if (gate) option = mv_boolean(&trial, "gate", gate) ? MV_GATE_ALWAYS : MV_GATE_NEVER;
  return mv_tried(ctx, &trial) ? option : MV_GATE_UNSAID;
}

/* Fills in `check_inputs`. Returns whether any node has some. */
static bool lineage_read_check_inputs(Lineage *lineage) {
  MvCtx *ctx = lineage->ctx;
  MvGate gate = mv_settings(ctx).gate;
  bool found = false;
  sqlite3_stmt *row = mv_prepare(ctx, MV_SQL_CHECK_INPUTS, NULL);
  while (mv_step(ctx, row)) {
    int subject = mv_graph_find(&lineage->graph, mv_column_word(ctx, row, 2));
    if (subject == MV_NO_NODE) continue;
    MvGateOption option = stored_gate_option(ctx, mv_column_text(ctx, row, 3));
    if (lineage->graph.nodes[subject].kind != MV_VERTEX_VIEW &&
        !mv_holds_back_readers(gate, option, sqlite3_column_int(row, 4)))
      continue;
    int input = lineage_input(lineage, mv_column_word(ctx, row, 0), mv_column_word(ctx, row, 1));
    if (input == MV_NO_NODE) continue;
    MvNodeList *inputs = &mv_entry(&lineage->graph, subject)->check_inputs;
    MV_APPEND(ctx, inputs->items, inputs->count, input);
    found = true;
  }
  mv_release(ctx, row);
  return found;
}

/* A view's run includes the checks of the sources that it reads, also through plain views. So it
 * comes after the views that those checks read, as it does for its own. */
static void lineage_connect_checks_of(Lineage *lineage, int view, int *subject_visitors,
                                      int *input_visitors) {
  MvCtx scratch = mv_child(lineage->ctx);
  MvNodeList subjects = {0};
  MV_APPEND(&scratch, subjects.items, subjects.count, view);
  for (int i = 0; i < subjects.count; i++) {
    const MvEntry *subject = mv_entry(&lineage->graph, subjects.items[i]);
    for (int j = 0; j < subject->check_inputs.count; j++)
      lineage_connect_check(lineage, view, subject->check_inputs.items[j], input_visitors);
    for (int j = 0; j < subject->inputs.count; j++) {
      int input = subject->inputs.items[j];
      if (lineage->graph.nodes[input].kind == MV_VERTEX_VIEW || subject_visitors[input] == view + 1)
        continue;
      subject_visitors[input] = view + 1;
      MV_APPEND(&scratch, subjects.items, subjects.count, input);
    }
  }
  mv_join(lineage->ctx, &scratch);
}

static void lineage_add_check_edges(Lineage *lineage) {
  bool has_edges = lineage_read_check_inputs(lineage);
  lineage_expand(lineage);
  int count = lineage->graph.count;
  int *visitors = has_edges ? mv_alloc(lineage->ctx, 2 * (size_t)count * sizeof *visitors) : NULL;
  for (int node = 0; visitors && node < count; node++)
    if (lineage->graph.nodes[node].kind == MV_VERTEX_VIEW)
      lineage_connect_checks_of(lineage, node, visitors, visitors + count);
}

static void lineage_add_endpoints(Lineage *lineage) {
  MvCtx *ctx = lineage->ctx;
  sqlite3_stmt *row = mv_prepare(ctx, MV_SQL_ENDPOINT_NODES, NULL);
  while (mv_step(ctx, row)) {
    MvVertex endpoint = {mv_column_word(ctx, row, 0), MV_VERTEX_ENDPOINT,
                         mv_stored_duration(row, 1)};
    int view = mv_graph_find(&lineage->graph, mv_column_word(ctx, row, 2));
    mv_graph_connect(ctx, &lineage->graph, mv_graph_add(ctx, &lineage->graph, endpoint), view,
                     MV_EDGE_DATA);
  }
  mv_release(ctx, row);
}

MvViewGraph mv_dependencies(MvCtx *ctx, const MvView *proposed) {
  Lineage lineage = {ctx, .whole = true};
  lineage_read_schema(&lineage);
  lineage_add_read(&lineage, proposed);
  lineage_add_subjects(&lineage);
  lineage_add_check_edges(&lineage);
  lineage_add_endpoints(&lineage);
  return lineage.graph;
}

MvViewGraph mv_dependencies_above(MvCtx *ctx, const MvView *view) {
  Lineage lineage = {ctx};
  lineage_add_read(&lineage, view);
  return lineage.graph;
}
