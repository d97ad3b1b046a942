#include "report/mermaid.h"

#include "report/overview.h"

static bool is_label_letter(char c) {
  return mv_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80);
}

/* Even in quotes Mermaid reads Markdown, HTML, icons, formulas and a `direction` statement. */
static bool needs_entity(const char *name, const char *at) {
  if (strncmp(at, "direction", 9) == 0 && at[9] && at[9] != '_') return true;
  if (is_label_letter(*at)) return false;
  return !strchr("_ .-", *at) || at == name || !is_label_letter(at[-1]) || !is_label_letter(at[1]);
}

static void append_label(sqlite3_str *out, const char *name) {
  for (const char *at = name; *at; at++) {
    if (needs_entity(name, at))
      sqlite3_str_appendf(out, "#%d;", *at);
    else
      sqlite3_str_append(out, at, 1);
  }
}

static void append_mermaid_node(sqlite3_str *out, const MvOverview *overview, int node) {
  static const char *const brackets[][2] = {{"[", "]"}, {"[(", ")]"}, {"[/", "/]"}, {"([", "])"}};
  const MvVertex *shown = &overview->graph->nodes[node];
  MvTone tone = overview->states[node].tone;
  sqlite3_str_appendf(out, "  n%d%s\"", node, brackets[shown->kind][0]);
  append_label(out, *shown->name ? shown->name : " ");
  sqlite3_str_appendf(out, "\"%s:::%s\n", brackets[shown->kind][1], mv_tone_name(tone));
}

const char *mv_mermaid(MvCtx *ctx) {
  const MvOverview *overview = mv_overview(ctx);
  if (!overview) return NULL;
  const MvViewGraph *graph = overview->graph;
  sqlite3_str *out = sqlite3_str_new(NULL);
  sqlite3_str_appendall(out, "flowchart LR\n");
  for (int i = 0; i < graph->count; i++) append_mermaid_node(out, overview, graph->order[i]);
  for (int i = 0; i < graph->count; i++) {
    MvNodeList inputs = mv_graph_neighbours(graph, graph->order[i], MV_UPSTREAM);
    for (int j = 0; j < inputs.count; j++)
      sqlite3_str_appendf(out, "  n%d --> n%d\n", inputs.items[j], graph->order[i]);
  }
  if (graph->count > 0)
    sqlite3_str_appendall(out, "  classDef bad fill:#fde8e9,stroke:#b71c2b,color:#1c2128\n"
                               "  classDef warn fill:#fdf1cf,stroke:#875500,color:#1c2128\n"
                               "  classDef good fill:#e2f5e8,stroke:#17703a,color:#1c2128\n"
                               "  classDef idle fill:#eef0f3,stroke:#5b6470,color:#1c2128\n");
  return mv_finish(ctx, out);
}
