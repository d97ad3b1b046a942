/* Order, cycles, closures and skips. */
#include "policy/bounds.h"
#include "policy/cadence.h"
#include "policy/skip.h"
#include "support/sketch.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const char *listed(MvCtx *ctx, const MvViewGraph *graph, MvNodeList list) {
  const char *text = "";
  for (int i = 0; i < list.count; i++)
    text = mv_format(ctx, "%s%s", text, graph->nodes[list.items[i]].name);
  return text;
}

static void inputs_and_check_targets_come_first(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"", ""},
      {"view a <b; view b <t; table t", "tba"},
      {"view a <p; plain p <q; plain q <b; view b", "bqpa"},
      {"view a ?b; view b", "ba"},
      {"view a ?p; plain p <b; view b", "bpa"},
      {"view a ?a", "a"},
      {"view a ?b; view b <a", "ab"},
      {"view b <a; view a ?b ?c; view c", "cab"},
      {"view x ?a; view a ?b; view b ?a", "bax"},
      {"view c <a; view a <b; view b <a", "abc"},
  };
  MvCtx ctx = {0};
  for (int i = 0; i < MV_COUNT(cases); i++) {
    MvViewGraph graph = sketch_graph(&ctx, cases[i][0]);
    assert_true(mv_ok(&ctx));
    assert_string_equal(listed(&ctx, &graph, (MvNodeList){graph.order, graph.count}), cases[i][1]);
  }
  mv_close(&ctx);
}

static void names_ignore_case_and_endpoints_have_their_own(void **state) {
  (void)state;
  MvCtx ctx = {0};
  MvViewGraph graph = {0};
  assert_int_equal(mv_graph_find(&graph, "sales"), MV_NO_NODE);
  assert_int_equal(mv_graph_add(&ctx, &graph, (MvVertex){"sales", MV_VERTEX_ENDPOINT}), 0);
  assert_int_equal(mv_graph_add(&ctx, &graph, (MvVertex){"Sales", MV_VERTEX_VIEW}), 1);
  assert_int_equal(mv_graph_add(&ctx, &graph, (MvVertex){"SALES", MV_VERTEX_TABLE}), 1);
  assert_int_equal(mv_graph_add(&ctx, &graph, (MvVertex){"Sales", MV_VERTEX_ENDPOINT}), 2);
  assert_int_equal(mv_graph_find(&graph, "sales"), 1);
  assert_int_equal(mv_graph_find(&graph, "sale"), MV_NO_NODE);
  mv_close(&ctx);
}

static void a_cycle_is_refused_with_its_path(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"view a <a", "cycle \"a\" -> \"a\";"},
      {"view a <p; view b <a; plain p <b", "cycle \"a\" -> \"p\" -> \"b\" -> \"a\";"},
      {"view a <c <b; view b <a; view c <b", "cycle \"a\" -> \"b\" -> \"a\";"},
      {"view a ?b; view b <a", "not an error"},
      {"view a <b; view b <c; view c <b", "not an error"},
  };
  for (int i = 0; i < MV_COUNT(cases); i++) {
    MvCtx ctx = {0};
    MvViewGraph graph = sketch_graph(&ctx, cases[i][0]);
    mv_graph_refuse_cycle(&ctx, &graph, 0);
    if (!strstr(mv_error(&ctx), cases[i][1])) fail_msg("%s: %s", cases[i][0], mv_error(&ctx));
    mv_close(&ctx);
  }
}

static void closures_hold_views_in_order(void **state) {
  (void)state;
  MvCtx ctx = {0};
  MvViewGraph graph = sketch_graph(&ctx, "view c <p ?x; view e <d <c; view d <c; plain p <b; "
                                         "view b <a; view a <t; table t; view x <a; endpoint z <e");
  assert_string_equal(listed(&ctx, &graph, mv_graph_closure(&ctx, &graph, 0, MV_UPSTREAM)), "abc");
  assert_string_equal(listed(&ctx, &graph, mv_graph_closure(&ctx, &graph, 0, MV_DOWNSTREAM)),
                      "cde");
  mv_close(&ctx);
}

static void skips_name_the_root_cause(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"view v 1h <a; view a 1h failed", "\"a\" failed"},
      {"view v 1h <p; plain p <b; view b 1h <a; view a 1h blocked", "\"a\" was blocked"},
      {"view v 1h <b; view b 1h failed <a; view a 1h suspended", "\"a\" is suspended"},
      {"view v 1h <b; view b 1h broken <a; view a 1h failed", "\"b\" is broken"},
      {"view v 1h <b; view b never <a; view a 1h failed", "\"a\" failed"},
      {"view v 1h <a; view a never broken", "\"a\" is broken"},
      {"view v 1h <a <b; view a never failed; view b never blocked", "runs"},
      {"view v 1h ?a; view a 1h failed", "runs"},
      {"view v 1h failed <v", "runs"},
  };
  MvCtx ctx = {0};
  for (int i = 0; i < MV_COUNT(cases); i++) {
    MvViewGraph graph = sketch_graph(&ctx, cases[i][0]);
    MvSkips skips = mv_skips(&ctx, &graph);
    int cause = mv_skip_cause(&skips, 0);
    const char *text = cause == MV_NO_NODE ? "runs" : mv_skip_text(&ctx, &graph, cause);
    if (!strstr(text, cases[i][1])) fail_msg("%s: %s", cases[i][0], text);
  }
  mv_close(&ctx);
}

static void skips_see_the_runs_of_the_same_tick(void **state) {
  (void)state;
  MvCtx ctx = {0};
  MvViewGraph graph = sketch_graph(&ctx, "view a 1h failed; view b 1h <a; view c 1h <b");
  MvSkips skips = mv_skips(&ctx, &graph);
  assert_int_equal(mv_skip_cause(&skips, 0), MV_NO_NODE);
  graph.nodes[0].fault = MV_FAULT_NONE;
  assert_int_equal(mv_skip_cause(&skips, 1), MV_NO_NODE);
  graph.nodes[1].fault = MV_FAULT_BLOCKED;
  assert_int_equal(mv_skip_cause(&skips, 2), 1);
  mv_close(&ctx);
}

/* Bit j of reads[i]: node i reads node j, at any distance. */
static void close_edges(const MvViewGraph *graph, bool with_checks, unsigned *reads) {
  for (int round = 0; round < graph->count; round++)
    for (const MvEdge *edge = graph->edges; edge != graph->edges + graph->edge_count; edge++)
      if (with_checks || edge->kind == MV_EDGE_DATA)
        reads[edge->reader] |= 1U << edge->input | reads[edge->input];
}

static void expect_skips(MvCtx *ctx, const MvViewGraph *graph) {
  unsigned reads[12] = {0};
  close_edges(graph, false, reads);
  unsigned faulty = 0;
  for (int i = 0; i < graph->count; i++) {
    const MvVertex *node = &graph->nodes[i];
    if (node->fault >= MV_FAULT_SUSPENDED || (node->fault && node->cadence)) faulty |= 1U << i;
  }
  MvSkips skips = mv_skips(ctx, graph);
  for (int i = 0; i < graph->count; i++) {
    int cause = mv_skip_cause(&skips, i);
    assert_true(cause == MV_NO_NODE ? !(reads[i] & faulty) : (reads[i] & faulty) >> cause & 1);
  }
}

static void random_graphs_keep_the_order_and_skip_rules(void **state) {
  (void)state;
  uint64_t seed = 1;
  for (int round = 0; round < 5000; round++) {
    MvCtx ctx = {0};
    MvViewGraph graph = sketch_random_graph(&ctx, &seed);
    if (graph.edge_count > 0) {
      unsigned reads[12] = {0};
      close_edges(&graph, true, reads);
      for (const MvEdge *edge = graph.edges; edge != graph.edges + graph.edge_count; edge++)
        if (edge->kind == MV_EDGE_DATA || !(reads[edge->input] >> edge->reader & 1))
          assert_true(graph.position[edge->input] < graph.position[edge->reader]);
      expect_skips(&ctx, &graph);
    }
    mv_close(&ctx);
  }
}

static void ten_thousand_views_deep_or_wide(void **state) {
  (void)state;
  enum { VIEWS = 10000, BASE = VIEWS - 1 };
  for (int deep = 0; deep < 2; deep++) {
    MvCtx ctx = {0};
    MvViewGraph graph = {0};
    for (int i = 0; i < VIEWS; i++) {
      MvVertex node = {mv_format(&ctx, "v%d", i), MV_VERTEX_VIEW, i ? MV_DAY : MV_HOUR};
      node.fault = i == BASE ? MV_FAULT_FAILED : MV_FAULT_NONE;
      assert_int_equal(mv_graph_add(&ctx, &graph, node), i);
      if (i != BASE) mv_graph_connect(&ctx, &graph, i, deep ? i + 1 : BASE, MV_EDGE_DATA);
    }
    assert_true(mv_graph_link(&ctx, &graph));
    mv_graph_refuse_cycle(&ctx, &graph, BASE);
    assert_int_equal(mv_graph_find(&graph, "V77"), 77);
    assert_int_equal(graph.position[BASE], 0);
    assert_int_equal(mv_graph_closure(&ctx, &graph, BASE, MV_DOWNSTREAM).count, VIEWS);
    assert_int_equal(mv_cadences(&ctx, &graph)[BASE].effective, MV_HOUR);
    assert_false(mv_cadence_options(&ctx, &graph, BASE)[3].allowed);
    MvSkips skips = mv_skips(&ctx, &graph);
    assert_int_equal(mv_skip_cause(&skips, 0), BASE);
    assert_true(mv_ok(&ctx));
    mv_close(&ctx);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(inputs_and_check_targets_come_first),
      cmocka_unit_test(names_ignore_case_and_endpoints_have_their_own),
      cmocka_unit_test(a_cycle_is_refused_with_its_path),
      cmocka_unit_test(closures_hold_views_in_order),
      cmocka_unit_test(skips_name_the_root_cause),
      cmocka_unit_test(skips_see_the_runs_of_the_same_tick),
      cmocka_unit_test(random_graphs_keep_the_order_and_skip_rules),
      cmocka_unit_test(ten_thousand_views_deep_or_wide),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
