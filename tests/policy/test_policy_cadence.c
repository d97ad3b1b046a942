/* Floors, ceilings and pins. In each table, the node in question is the first of its sketch. */
#include "policy/bounds.h"
#include "policy/cadence.h"
#include "support/sketch.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void effective_cadences_say_why(void **state) {
  (void)state;
  static const char *const cases[][3] = {
      {"view orders_clean 1d; view revenue_by_hour 1h <orders_clean", "1h",
       "view \"revenue_by_hour\" requires 1h; its own cadence is 1d"},
      {"view orders_clean 1d; view revenue_by_hour 1d <orders_clean", "1d",
       "its own cadence is 1d"},
      {"view v 1d; view b never <v; view c 1h <b", "1d", "its own cadence is 1d"},
      {"view v 1d; plain p <v; view b 1d <p; endpoint e 5m <b", "5m",
       "endpoint \"e\" requires 5m; its own cadence is 1d"},
      {"view v 1d <t; table t 6h; view b 1h <v", "6h",
       "slowed because source \"t\" is loaded every 6h; view \"b\" requires 1h; "
       "its own cadence is 1d"},
      {"view v 1h <p; plain p <a; view a 1d pinned", "1d",
       "slowed because view \"a\" is pinned at 1d; its own cadence is 1h"},
      {"view v 1h <p; plain p 6h <t; table t", "6h",
       "slowed because source \"p\" is loaded every 6h; its own cadence is 1h"},
      {"view v 1d; view b 6h pinned <v; view c 1h <b", "6h",
       "view \"b\" requires 6h; its own cadence is 1d"},
      {"view v 1h <a; view a 1d <t; table t manual", "1h",
       "its own cadence is 1h; source \"t\" has cadence manual, so its data is only as fresh as its "
       "last load"},
      {"view org_details 6h pinned; view signups 15m <org_details <t; table t", "6h",
       "pinned at 6h; view \"signups\" (15m) reads older data from it; unpinned it would run every "
       "15m"},
      {"view v 1h pinned <t; table t 6h", "1h",
       "pinned at 1h; nothing downstream needs it fresher; unpinned it would run every 6h"},
      {"view v 1d pinned; view a 1h <v; view b 1h <v; view c 1h <v; view d 1h <v; view e 1h <v; "
       "view f 1h <v; view g 1h <v",
       "1d",
       "pinned at 1d; view \"a\" (1h), view \"b\" (1h), view \"c\" (1h), view \"d\" (1h), "
       "view \"e\" (1h), and others read older data from it; unpinned it would run every 1h"},
      {"view v never; view b 1h <v", "never", "paused; set a cadence to run it on schedule"},
  };
  MvCtx ctx = {0};
  for (int i = 0; i < MV_COUNT(cases); i++) {
    MvViewGraph graph = sketch_graph(&ctx, cases[i][0]);
    const MvCadence *cadences = mv_cadences(&ctx, &graph);
    assert_string_equal(mv_cadence_reason(&ctx, &graph, cadences, 0), cases[i][2]);
    assert_int_equal(cadences[0].effective, mv_cadence_parse(&ctx, "cadence", cases[i][1]));
  }
  mv_close(&ctx);
}

static void refusals_name_who_is_responsible(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"view v 15m <t; table t 6h",
       "view \"v\" cannot have cadence 15m: source \"t\" is loaded every 6h*use 6h or slower*"},
      {"view v 15m <t <live; table t 6h; table live", NULL},
      {"view v 15m <t; table t manual", NULL},
      {"view v 6h <t; table t 6h; view r 6h <v", NULL},
      {"view v 15m pinned <t; table t 6h", "*be pinned at 15m: source \"t\"*"},
      {"view v 1h <a; view a 6h pinned", "*view \"a\" is pinned at 6h*unpin \"a\""},
      {"view v 6h; view b 1d <v; view r 1h <b", "*view \"r\" downstream needs 1h*pinned*"},
      {"view v 6h; view b never <v; view r 1h <b", "*view \"r\" downstream needs 1h*"},
      {"view v 6h; view b 1d pinned <v; view r 1h <b", NULL},
      {"view v 6h; endpoint e 1h <v", "*endpoint \"e\" downstream needs 1h*"},
      {"view v 6h pinned; endpoint e 1h <v", NULL},
      {"view v 1h <t; table t 12h; view r 1h <v", "*no cadence works*\"t\"*12h*\"r\" needs 1h*"},
      {"view v 1d <t; table t 12h; view r 1h <v", "*no cadence works*\"t\"*12h*\"r\" needs 1h*"},
      {"view v 1d pinned <t; table t 12h; view r 1h <v", "*no cadence works*\"t\"*\"r\"*"},
      {"view org_details 6h pinned; view signups 15m <org_details <events; table events", NULL},
      {"view org_details 6h pinned; view signups 15m <org_details",
       "*pinned at 6h: view \"signups\" needs 15m*nothing fresh enough*"},
      {"view v 6h pinned; plain p <v; view b 1d <p; view r 1h <b", "*\"r\" needs 1h*"},
      {"view v 6h pinned; view b 1d pinned <v; view r 1h <b", NULL},
      {"view v never; view r 1h <v", NULL},
      {"view v never pinned", "*paused*pick a cadence"},
      {"endpoint e 1h <v; view v 1d <t; table t 6h", "endpoint \"e\" cannot*source \"t\"*"},
      {"endpoint e 1h <v; view v 1d pinned", "endpoint \"e\" cannot*\"v\" is pinned at 1d*"},
      {"endpoint e 6h <v; view v 1d <t; table t 6h", NULL},
  };
  for (int i = 0; i < MV_COUNT(cases); i++) {
    MvCtx ctx = {0};
    MvViewGraph graph = sketch_graph(&ctx, cases[i][0]);
    mv_cadence_validate(&ctx, &graph, 0);
    if (cases[i][1] ? sqlite3_strglob(cases[i][1], mv_error(&ctx)) != 0 : !mv_ok(&ctx))
      fail_msg("%s: %s", cases[i][0], mv_error(&ctx));
    mv_close(&ctx);
  }
}

static void options_show_bounds_pins_and_effects(void **state) {
  (void)state;
  static const char *const rows[MV_CADENCE_OPTIONS] = {
      "15m 0 0 () source \"t\"*", "30m 1 0 (a) ",          "1h 1 0 () ",
      "6h 1 1 (a) *pin*\"r\"*",   "12h 1 1 (a) *pin*",     "1d 1 1 (a) *pin*",
      "7d 0 0 () view \"s\"*",    "30d 0 0 () view \"s\"*"};
  MvCtx ctx = {0};
  MvViewGraph graph = sketch_graph(&ctx, "view v 1h <a; view a 1d <t; table t 30m; table live; "
                                         "view r 1h <v <live; view s 1d <v");
  const MvCadenceOption *options = mv_cadence_options(&ctx, &graph, 0);
  for (int i = 0; i < MV_CADENCE_OPTIONS; i++) {
    const MvCadenceOption *option = &options[i];
    const char *row = mv_format(&ctx, "%s %d %d (%s) %s", mv_duration_text(&ctx, option->cadence),
                                option->allowed, option->needs_pin,
                                mv_names_join(&ctx, &option->affects, "%s", ","), option->reason);
    if (sqlite3_strglob(rows[i], row) != 0) fail_msg("%s", row);
  }
  mv_close(&ctx);
}

static void cadences_are_a_second_or_more(void **state) {
  (void)state;
  static const struct {
    const char *text;
    int64_t cadence;
    bool valid;
  } cases[] = {{NULL, 0, true}, {" Never ", 0, true}, {"1", MV_SECOND, true},
               {"0", 0, false}, {"999ms", 0, false},  {"manual", 0, false},
               {"", 0, false},  {"-1h", 0, false}};
  for (int i = 0; i < MV_COUNT(cases); i++) {
    MvCtx ctx = {0};
    assert_int_equal(mv_cadence_parse(&ctx, "cadence", cases[i].text), cases[i].cadence);
    assert_int_equal(mv_ok(&ctx), cases[i].valid);
    mv_close(&ctx);
  }
}

/* The rules again, as they are stated, by recursion over the list of edges. */

#define UNBOUNDED INT64_MAX

static int64_t least(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static int64_t greatest(int64_t a, int64_t b) {
  return a > b ? a : b;
}

typedef int64_t Rule(const MvViewGraph *graph, int node);

static int64_t least_of(const MvViewGraph *graph, int node, MvDirection direction, Rule *rule) {
  int64_t result = UNBOUNDED;
  for (int i = 0; i < graph->edge_count; i++) {
    MvEdge edge = graph->edges[i];
    if (edge.kind == MV_EDGE_DATA && (direction == MV_UPSTREAM ? edge.reader : edge.input) == node)
      result = least(result, rule(graph, direction == MV_UPSTREAM ? edge.input : edge.reader));
  }
  return result;
}

static int64_t naive_floor(const MvViewGraph *graph, int node);

static int64_t naive_offer(const MvViewGraph *graph, int node) {
  MvVertex own = graph->nodes[node];
  bool declares = own.pinned || (own.kind != MV_VERTEX_VIEW && own.cadence);
  return declares ? greatest(own.cadence, 0) : naive_floor(graph, node);
}

static int64_t naive_floor(const MvViewGraph *graph, int node) {
  int64_t floor = least_of(graph, node, MV_UPSTREAM, naive_offer);
  return floor == UNBOUNDED ? 0 : floor;
}

static int64_t naive_effective(const MvViewGraph *graph, int node) {
  MvVertex own = graph->nodes[node];
  int64_t readers = least_of(graph, node, MV_DOWNSTREAM, naive_effective);
  if (own.kind == MV_VERTEX_PLAIN_VIEW) return greatest(readers, own.cadence);
  if (!own.cadence) return UNBOUNDED;
  if (own.pinned || own.kind == MV_VERTEX_ENDPOINT) return own.cadence;
  return greatest(least(own.cadence, readers), naive_floor(graph, node));
}

static int64_t naive_declared(const MvViewGraph *graph, int node) {
  MvVertex own = graph->nodes[node];
  if (own.pinned) return own.cadence;
  int64_t below = least_of(graph, node, MV_DOWNSTREAM, naive_declared);
  return own.kind == MV_VERTEX_PLAIN_VIEW || !own.cadence ? below : least(own.cadence, below);
}

/* 0 if the node or one that it passes its data to has nothing fresh enough to read. */
static int64_t naive_fed(const MvViewGraph *graph, int node) {
  MvVertex own = graph->nodes[node];
  if (own.kind != MV_VERTEX_VIEW && own.cadence) return 1;
  if (own.cadence && own.cadence < naive_floor(graph, node)) return 0;
  return own.pinned ? 1 : least_of(graph, node, MV_DOWNSTREAM, naive_fed);
}

static bool naive_allowed(const MvViewGraph *graph, int view) {
  MvVertex own = graph->nodes[view];
  if (own.cadence < naive_floor(graph, view)) return false;
  if (own.pinned) return least_of(graph, view, MV_DOWNSTREAM, naive_fed) != 0;
  return own.cadence <= least_of(graph, view, MV_DOWNSTREAM, naive_declared);
}

static bool validates(MvViewGraph *graph, int view, int64_t cadence, bool pinned) {
  MvCtx ctx = {0};
  MvVertex before = graph->nodes[view];
  graph->nodes[view].cadence = cadence;
  graph->nodes[view].pinned = pinned;
  mv_cadence_validate(&ctx, graph, view);
  bool allowed = mv_ok(&ctx);
  assert_int_equal(allowed, naive_allowed(graph, view));
  graph->nodes[view] = before;
  mv_close(&ctx);
  return allowed;
}

static void expect_naive_view(MvCtx *ctx, MvViewGraph *graph, const MvCadence *cadences, int view) {
  int64_t effective = cadences[view].effective;
  assert_int_equal(cadences[view].floor.cadence, naive_floor(graph, view));
  assert_int_equal(effective ? effective : UNBOUNDED, naive_effective(graph, view));
  const MvCadenceOption *options = mv_cadence_options(ctx, graph, view);
  for (int i = 0; i < MV_CADENCE_OPTIONS; i++) {
    bool plainly = validates(graph, view, options[i].cadence, false);
    bool pinned = validates(graph, view, options[i].cadence, true);
    assert_int_equal(options[i].allowed, plainly || pinned);
    assert_int_equal(options[i].needs_pin, !plainly && pinned);
    assert_true(plainly || options[i].reason);
  }
  if (!graph->nodes[view].pinned) return;
  const char *reason = mv_cadence_reason(ctx, graph, cadences, view);
  graph->nodes[view].pinned = false;
  const char *unpinned = mv_duration_text(ctx, naive_effective(graph, view));
  graph->nodes[view].pinned = true;
  assert_non_null(strstr(reason, mv_format(ctx, "would run every %s", unpinned)));
}

static void random_graphs_agree_with_the_stated_rules(void **state) {
  (void)state;
  uint64_t seed = 2;
  for (int round = 0; round < 2000; round++) {
    MvCtx ctx = {0};
    MvViewGraph graph = sketch_random_graph(&ctx, &seed);
    const MvCadence *cadences = mv_cadences(&ctx, &graph);
    for (int node = 0; node < graph.count; node++)
      if (graph.nodes[node].kind == MV_VERTEX_VIEW) expect_naive_view(&ctx, &graph, cadences, node);
    assert_true(mv_ok(&ctx));
    mv_close(&ctx);
  }
}

static void use_everything(MvCtx *ctx) {
  MvViewGraph graph = sketch_graph(ctx, "view v 6h pinned <t; table t manual; view r 1h <v <t; "
                                        "endpoint e 15m <v; view s 6h <v");
  if (!mv_ok(ctx)) return;
  mv_graph_refuse_cycle(ctx, &graph, 0);
  mv_graph_closure(ctx, &graph, 0, MV_DOWNSTREAM);
  mv_cadence_validate(ctx, &graph, 0);
  mv_cadence_options(ctx, &graph, 0);
  const MvCadence *cadences = mv_cadences(ctx, &graph);
  if (cadences) mv_cadence_reason(ctx, &graph, cadences, 0);
}

static void running_out_of_memory_is_an_error(void **state) {
  (void)state;
  int rc = SQLITE_NOMEM;
  int failures = -1;
  for (int room = 8; rc == SQLITE_NOMEM; room += 8, failures++) {
    MvCtx ctx = {0};
    int64_t before = sqlite3_memory_used();
    sqlite3_hard_heap_limit64(before + room);
    use_everything(&ctx);
    sqlite3_hard_heap_limit64(0);
    rc = ctx.rc;
    mv_close(&ctx);
    assert_int_equal(sqlite3_memory_used(), before);
  }
  assert_int_equal(rc, SQLITE_OK);
  if (failures == 0) skip(); /* this SQLite does not count its memory */
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(effective_cadences_say_why),
      cmocka_unit_test(refusals_name_who_is_responsible),
      cmocka_unit_test(options_show_bounds_pins_and_effects),
      cmocka_unit_test(cadences_are_a_second_or_more),
      cmocka_unit_test(random_graphs_agree_with_the_stated_rules),
      cmocka_unit_test(running_out_of_memory_is_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
