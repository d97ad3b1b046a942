#include "define/cadences.h"

#include "base/sql.h"
#include "catalog/agenda.h"
#include "catalog/catalog.h"
#include "catalog/readers.h"
#include "policy/bounds.h"
#include "sql/schedule.h"

typedef struct Endpoint {
  int64_t id; /* 0 until it is saved */
  const char *name;
  const char *view_name;
  int64_t cadence;
} Endpoint;

static bool may_be_below_floor(MvCtx *ctx, int64_t cadence) {
  return cadence && cadence < mv_select_int(ctx, MV_SQL_SLOWEST_FLOOR, NULL);
}

static void check_in_saved_graph(MvCtx *ctx, const MvView *view) {
  MvViewGraph *graph = mv_agenda_graph(ctx);
  int node = graph ? mv_graph_find(graph, view->name) : MV_NO_NODE;
  if (node == MV_NO_NODE) return;
  MvVertex saved = graph->nodes[node];
  graph->nodes[node].cadence = view->cadence;
  graph->nodes[node].pinned = view->pinned;
  mv_cadence_validate(ctx, graph, node);
  graph->nodes[node] = saved;
}

/* Reads no more of the graph than could bound the cadence, so that defining many views does not
 * take quadratic time. */
void mv_view_check_bounds(MvCtx *ctx, const MvView *view, bool new_query) {
  bool has_catalog = mv_catalog_exists(ctx);
  bool has_floor = has_catalog && may_be_below_floor(ctx, view->cadence);
  bool has_ceiling =
      has_catalog && mv_select_int(ctx, MV_SQL_HAS_FASTER_CADENCE, MV_BIND(mv_int(view->cadence)));
  MvViewGraph graph = {0};
  if (!has_floor && !has_ceiling) {
    mv_graph_add(ctx, &graph, (MvVertex){view->name, MV_VERTEX_VIEW, view->cadence, view->pinned});
  } else if (!new_query) {
    check_in_saved_graph(ctx, view);
  } else if (view->id || mv_readers(ctx, view->name, false).count > 0) {
    graph = mv_dependencies(ctx, view);
  } else if (has_floor) {
    graph = mv_dependencies_above(ctx, view);
  }
  if (graph.count > 0 && mv_graph_link(ctx, &graph)) mv_cadence_validate(ctx, &graph, 0);
}

void mv_source_update(MvCtx *ctx, int64_t rowid, const MvOptions *columns) {
  const MvViewGraph *graph = mv_agenda_graph(ctx);
  if (!graph || rowid < 0 || rowid >= graph->count) return;
  int source = (int)rowid;
  const char *name = mv_copy(ctx, graph->nodes[source].name);
  const MvOption *loads = mv_option(columns, "cadence");
  const MvOption *audits = mv_option(columns, "check_cadence");
  int64_t cadence =
      loads ? mv_source_cadence_parse(ctx, "cadence", loads->text) : graph->nodes[source].cadence;
  int64_t check_cadence = audits ? mv_cadence_parse(ctx, "check_cadence", audits->text)
                                 : mv_entry(graph, source)->check_cadence;
  if (mv_ok(ctx)) mv_agenda_save_source(ctx, source, cadence, check_cadence);
  mv_reword(ctx, "cannot change the source '%s': %s", name, mv_error(ctx));
}

/* Its id is 0 if there is none. */
static Endpoint load_endpoint(MvCtx *ctx, int64_t id) {
  Endpoint endpoint = {0};
  sqlite3_stmt *row = id ? mv_prepare(ctx, MV_SQL_LOAD_ENDPOINT, MV_BIND(mv_int(id))) : NULL;
  if (mv_step(ctx, row))
    endpoint = (Endpoint){id, mv_column_word(ctx, row, 1), mv_column_word(ctx, row, 2),
                          mv_stored_duration(row, 3)};
  mv_release(ctx, row);
  return endpoint;
}

static int64_t endpoint_named(MvCtx *ctx, const char *name) {
  return mv_select_int(ctx, "SELECT id FROM main._mv_endpoints WHERE name = ?1",
                       MV_BIND(mv_text(name)));
}

/* Applies the columns, and returns the endpoint's view; NULL on error. */
static const MvView *read_endpoint(MvCtx *ctx, Endpoint *endpoint, const MvOptions *columns) {
  const MvOption *cadence = mv_option(columns, "cadence");
  mv_option_read_filled(ctx, columns, "name", &endpoint->name);
  mv_option_read_filled(ctx, columns, "view_name", &endpoint->view_name);
  if (!endpoint->name) mv_fail(ctx, "name is missing; name the outside reader");
  if (!endpoint->view_name) mv_fail(ctx, "view_name is missing; name a materialized view");
  const MvView *view = mv_ok(ctx) ? mv_view_require(ctx, endpoint->view_name) : NULL;
  if (cadence) endpoint->cadence = mv_cadence_parse(ctx, "cadence", cadence->text);
  return mv_ok(ctx) ? view : NULL;
}

static bool same_demand(const Endpoint *a, const Endpoint *b) {
  return mv_same_name(a->view_name, b->view_name) && a->cadence == b->cadence;
}

static void check_endpoint_floor(MvCtx *ctx, const Endpoint *endpoint, const MvView *view) {
  if (!may_be_below_floor(ctx, endpoint->cadence)) return;
  MvViewGraph graph = mv_dependencies_above(ctx, view);
  int node =
      mv_graph_add(ctx, &graph, (MvVertex){endpoint->name, MV_VERTEX_ENDPOINT, endpoint->cadence});
  mv_graph_connect(ctx, &graph, node, 0, MV_EDGE_DATA);
  if (mv_ok(ctx) && mv_graph_link(ctx, &graph)) mv_cadence_validate(ctx, &graph, node);
}

static void save_endpoint(MvCtx *ctx, const Endpoint *endpoint, const Endpoint *before,
                          const MvView *view) {
  if (!same_demand(endpoint, before)) check_endpoint_floor(ctx, endpoint, view);
  mv_exec(ctx, "REPLACE INTO main._mv_endpoints VALUES (nullif(?1, 0), ?2, ?3, nullif(?4, 0))",
          MV_BIND(mv_int(before->id), mv_text(endpoint->name), mv_int(view->id),
                  mv_int(endpoint->cadence)));
  mv_revise(ctx);
}

static void name_the_endpoint(MvCtx *ctx, const char *name) {
  mv_reword(ctx, "cannot save the endpoint%s: %s", name ? mv_format(ctx, " '%s'", name) : "",
            mv_error(ctx));
}

int64_t mv_endpoint_insert(MvCtx *ctx, const MvOptions *columns, const MvInsert *insert) {
  Endpoint endpoint = {0};
  const MvView *view = read_endpoint(ctx, &endpoint, columns);
  Endpoint saved = load_endpoint(ctx, endpoint_named(ctx, endpoint.name));
  if (saved.id && same_demand(&saved, &endpoint)) return saved.id;
  if (saved.id && insert->replaces && mv_has_inserted(insert, saved.id))
    mv_fail(ctx, "this statement gives that name to two different endpoints; give each its own");
  else if (saved.id && !insert->replaces)
    mv_fail_code(
        ctx, SQLITE_CONSTRAINT,
        "a different endpoint already has that name; give this one another name, or use INSERT OR REPLACE");
  if (view) save_endpoint(ctx, &endpoint, &saved, view);
  name_the_endpoint(ctx, endpoint.name);
  return endpoint_named(ctx, endpoint.name);
}

void mv_endpoint_update(MvCtx *ctx, int64_t id, const MvOptions *columns) {
  Endpoint saved = load_endpoint(ctx, id);
  if (!saved.id) return;
  Endpoint endpoint = saved;
  const MvView *view = read_endpoint(ctx, &endpoint, columns);
  int64_t namesake = endpoint_named(ctx, endpoint.name);
  if (namesake && namesake != id)
    mv_fail(ctx, "another endpoint is named '%s'; choose another name", endpoint.name);
  if (view) save_endpoint(ctx, &endpoint, &saved, view);
  name_the_endpoint(ctx, saved.name);
}

void mv_endpoint_delete(MvCtx *ctx, int64_t id) {
  mv_exec(ctx, "DELETE FROM main._mv_endpoints WHERE id = ?1", MV_BIND(mv_int(id)));
  mv_revise(ctx);
}
