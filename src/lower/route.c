#include "lower/route.h"

#include "capture/source.h"
#include "rows/feed.h"

typedef struct Router {
  MvCtx *ctx;
  MvGraph *graph;
} Router;

static bool starts_index(const MvSortKeys *index, const MvSortKeys *wanted) {
  for (int i = 0; i < wanted->count; i++) {
    bool found = false;
    for (int j = 0; j < wanted->count && j < index->count; j++)
      found |= index->items[j].column == wanted->items[i].column &&
               mv_same_name(index->items[j].collation, wanted->items[i].collation);
    if (!found) return false;
  }
  return true;
}

static void add_state_index(MvCtx *ctx, MvNode *node, MvSortKeys wanted) {
  for (int i = 0; i < node->index_count; i++)
    if (starts_index(&node->indexes[i], &wanted)) return;
  if (wanted.count > 0) MV_APPEND(ctx, node->indexes, node->index_count, wanted);
}

static void index_own_keys(MvCtx *ctx, MvNode *node) {
  MvSortKeys index = {0};
  for (int i = 0; i < node->keys.count; i++) {
    int column = node->keys.items[i];
    MV_APPEND(ctx, index.items, index.count,
              (MvSortKey){.column = column, .collation = node->columns[column].type.collation});
  }
  if (node->sequence.count > 0) MV_APPEND(ctx, index.items, index.count, node->sequence.items[0]);
  add_state_index(ctx, node, index);
}

static void advise_index(const Router *router, const MvAccess *access) {
  MvCtx *ctx = router->ctx;
  MvStrings terms = {0};
  MvNames names = {0};
  for (int i = 0; i < access->keys.count; i++) {
    const MvLookupKey *key = &access->keys.items[i];
    if (!mv_is_unconverted(key->value.type, key->comparison.affinity) &&
        key->value.type.never_number)
      continue;
    const char *term = mv_unqualified_sql(ctx, access->node, key->value);
    if (!mv_same_name(key->comparison.collation, key->value.type.collation))
      term = mv_format(ctx, "%s COLLATE \"%w\"", term, key->comparison.collation);
    mv_strings_add(ctx, &terms, term);
    int column = mv_plain_column(key->value);
    mv_names_add(ctx, &names, column < 0 ? "expr" : access->node->columns[column].name);
  }
  const char *table = access->node->table->object.name;
  if (terms.count > 0)
    mv_strings_add(ctx, &router->graph->missing_indexes,
                   mv_format(ctx, "CREATE INDEX \"%w_%w\" ON \"%w\"(%s)", table,
                             mv_names_join(ctx, &names, "%s", "_"), table,
                             mv_strings_join(ctx, &terms, "%s", ", ")));
}

/* Takes an access into the plan. Only one that most changes need is worth the user's index. */
static void adopt_access(const Router *router, const MvAccess *access, bool is_usual) {
  if (!access) return;
  MvNode *node = access->node;
  for (int i = 0; access->through && i < node->input_count; i++)
    adopt_access(router, access->through[i], is_usual);
  if (node->kind == MV_NODE_TABLE && access->cost == MV_BY_SCAN && is_usual)
    advise_index(router, access);
  MvSortKeys index = {0};
  for (int i = 0; mv_has_state(node) && i < access->indexed.count; i++) {
    const MvLookupKey *key = &access->indexed.items[i];
    MV_APPEND(
        router->ctx, index.items, index.count,
        (MvSortKey){.column = mv_plain_column(key->value), .collation = key->comparison.collation});
  }
  add_state_index(router->ctx, node, index);
}

static MvHop hop_by_links(MvCtx *ctx, const MvNode *node, int input, const MvLinks *links) {
  MvLookupKeys keys = mv_far_keys(ctx, links);
  MvHop hop = {.input = input,
               .access = mv_access(ctx, node->inputs[input].node, keys, false, true)};
  for (int i = 0; i < links->count; i++)
    MV_APPEND(ctx, hop.arguments.items, hop.arguments.count, links->items[i].near);
  return hop;
}

/* A hop to the input by every equality with those that are reached. */
static MvHop hop_from(MvCtx *ctx, const MvNode *node, const MvLinks *equalities, MvInputSet reached,
                      int input) {
  MvLinks links = {0};
  for (int i = 0; i < equalities->count; i++) {
    MvLink link = mv_link_towards(equalities->items[i], input);
    if (link.far.count > 0 && !(mv_inputs_of(link.near) & ~reached))
      MV_APPEND(ctx, links.items, links.count, link);
  }
  return hop_by_links(ctx, node, input, &links);
}

static bool is_function(const MvNode *node, int input) {
  return node->inputs[input].node->kind == MV_NODE_FUNCTION;
}

/* How many more inputs a row then reaches without being multiplied. */
static int count_unique_hops(MvCtx *ctx, const MvNode *node, MvInputSet reached) {
  enum { MOST_INPUTS_TO_LOOK_AHEAD = 12 };
  int count = 0;
  for (int i = 0; i < node->input_count && node->input_count <= MOST_INPUTS_TO_LOOK_AHEAD; i++) {
    if (reached & mv_input_bit(i) || is_function(node, i)) continue;
    const MvAccess *access = hop_from(ctx, node, &node->equalities, reached, i).access;
    if (!access || access->cost != MV_BY_UNIQUE_INDEX) continue;
    reached |= mv_input_bit(i);
    count++;
    i = -1;
  }
  return count;
}

static bool has_own_condition(const MvNode *node, int input) {
  for (int i = 0; i < node->conditions.count; i++)
    if (mv_inputs_of(node->conditions.items[i]) == mv_input_bit(input)) return true;
  return false;
}

/* The higher the sooner: a hop that cannot multiply the rows, above all if it filters them; then
 * one by an index, above all if the rest then hangs on it; then one scan; and last a cross product.
 */
static int rank_hop(MvCtx *ctx, const MvNode *node, MvInputSet reached, const MvHop *hop) {
  enum { CLASS = 4 * MV_MOST_INPUTS };
  const MvAccess *access = hop->access;
  if (!access || (access->keys.count == 0 && access->cost == MV_BY_SCAN)) return 0;
  int rank = ((int)access->cost + 1) * CLASS + has_own_condition(node, hop->input);
  if (access->cost == MV_BY_UNIQUE_INDEX) return rank;
  return rank + 2 * count_unique_hops(ctx, node, reached | mv_input_bit(hop->input));
}

static MvHop next_hop(MvCtx *ctx, const MvNode *node, MvInputSet reached) {
  MvCtx scratch = mv_child(ctx);
  int best = -1;
  int best_rank = -1;
  for (int i = 0; i < node->input_count; i++) {
    const MvInput *input = &node->inputs[i];
    if (reached & mv_input_bit(i)) continue;
    int rank = -1;
    if (!is_function(node, i)) {
      MvHop hop = hop_from(&scratch, node, &node->equalities, reached, i);
      rank = rank_hop(&scratch, node, reached, &hop);
    } else if (!((mv_inputs_of(input->call) | mv_inputs_of(input->left_on)) & ~reached &
                 ~mv_input_bit(i))) {
      rank = 1;
    }
    if (rank <= best_rank) continue;
    best = i;
    best_rank = rank;
  }
  mv_join(ctx, &scratch);
  MV_ASSERT(best >= 0);
  return is_function(node, best) ? (MvHop){.input = best}
                                 : hop_from(ctx, node, &node->equalities, reached, best);
}

static bool can_change(const MvNode *node) {
  bool can = node->tables || node->is_volatile;
  for (int i = 0; i < node->input_count && !can; i++)
    can = node->inputs[i].is_live && can_change(node->inputs[i].node);
  return can;
}

static void route_join(const Router *router, MvNode *node) {
  MvCtx *ctx = router->ctx;
  for (int i = 0; i < node->input_count; i++) {
    MvRoute *route = is_function(node, i) ? NULL : mv_alloc(ctx, sizeof *route);
    MvInputSet reached = mv_input_bit(i);
    while (route && route->count < node->input_count - 1 && mv_ok(ctx)) {
      MvHop hop = next_hop(ctx, node, reached);
      MV_ASSERT(hop.input >= 0 || !mv_ok(ctx));
      if (hop.input < 0) return;
      adopt_access(router, hop.access, can_change(node->inputs[i].node));
      reached |= mv_input_bit(hop.input);
      MV_APPEND(ctx, route->hops, route->count, hop);
    }
    node->inputs[i].route = route;
  }
}

static const MvHop *adopt_hop(const Router *router, MvHop hop, bool is_usual) {
  MvHop *kept = mv_alloc(router->ctx, sizeof *kept);
  if (kept) *kept = hop;
  adopt_access(router, hop.access, is_usual);
  return kept;
}

static void route_probe(const Router *router, MvNode *node, int position) {
  MvCtx *ctx = router->ctx;
  MvInput *probe = &node->inputs[position];
  probe->forward = adopt_hop(router, hop_by_links(ctx, node, position, &probe->links), true);
  MvHop back = hop_from(ctx, node, &probe->links, mv_input_bit(position), 0);
  if (!can_change(probe->node) || back.arguments.count > 0) probe->threshold_count = 0;
  if (can_change(probe->node)) probe->back = adopt_hop(router, back, true);
  for (int i = 0; i < probe->threshold_count; i++) {
    MvThreshold *threshold = &probe->thresholds[i];
    MvLookupKey key = {threshold->link.near, threshold->link.comparison};
    threshold->access = mv_access(ctx, node->inputs[0].node, (MvLookupKeys){&key, 1}, true, true);
    adopt_access(router, threshold->access, true);
  }
}

static bool has_bare_columns(const MvNode *node) {
  for (int i = 0; i < node->passed; i++)
    if (node->columns[i].is_live && !mv_column_list_has(&node->keys, i)) return true;
  return false;
}

/* A Partition reads the rows of every affected key. An Aggregate seldom has to. */
static void route_keys(const Router *router, MvNode *node) {
  MvCtx *ctx = router->ctx;
  MvLookupKeys keys = {0};
  for (int i = 0; i < node->keys.count; i++) {
    const MvNodeColumn *key = &node->columns[node->keys.items[i]];
    MV_APPEND(ctx, keys.items, keys.count,
              (MvLookupKey){key->value, {.collation = key->type.collation, .null_safe = true}, i});
  }
  bool is_usual = node->kind == MV_NODE_PARTITION || (node->last_extreme && has_bare_columns(node));
  node->by_keys = mv_access(ctx, node->inputs[0].node, keys, false, is_usual);
  adopt_access(router, node->by_keys, is_usual);
}

static void add_band_column(MvCtx *ctx, MvNode *band, MvScalar value, const char *collation) {
  int position = band->column_count++;
  MvNodeColumn column = {.name = mv_format(ctx, "c%d", position),
                         .type = {.collation = collation},
                         .value = value,
                         .is_live = true,
                         .slot = position};
  band->columns[position] = column;
  MV_APPEND(ctx, band->live.items, band->live.count, position);
  MV_APPEND(ctx, band->shape.columns, band->shape.count,
            (MvColumn){column.name, "", MV_AFFINITY_NONE, collation});
}

/* Its columns are the input's, the value that is compared, and the zone. NULL if it needs none. */
static MvNode *new_band(MvCtx *ctx, const MvAccess *access) {
  MvNode *input = access->node;
  int width = input->shape.count;
  if (access->cost != MV_BY_SCAN ||
      width + 2 + MV_FEED_HIDDEN_COLUMNS > sqlite3_limit(ctx->db, SQLITE_LIMIT_COLUMN, -1))
    return NULL;
  MvNode *band = mv_alloc(ctx, sizeof *band);
  MvNodeColumn *columns = mv_alloc(ctx, sizeof *columns * (size_t)(width + 2));
  if (!band || !columns) return NULL;
  *band =
      (MvNode){.kind = MV_NODE_BAND, .columns = columns, .is_live = true, .tables = input->tables};
  MV_APPEND(ctx, band->inputs, band->input_count, (MvInput){.node = input, .is_live = true});
  for (int i = 0; i < width; i++) add_band_column(ctx, band, (MvScalar){0}, "BINARY");
  const MvLookupKey *key = access->keys.items;
  add_band_column(ctx, band, key->value, key->comparison.collation);
  add_band_column(ctx, band, (MvScalar){0}, "BINARY");
  MV_APPEND(ctx, band->sequence.items, band->sequence.count,
            (MvSortKey){.column = width, .collation = key->comparison.collation});
  MV_APPEND(ctx, band->keys.items, band->keys.count, width + 1);
  index_own_keys(ctx, band);
  return band;
}

/* Each comes just before the node whose threshold it serves. */
static void add_bands(MvCtx *ctx, MvGraph *graph) {
  MvNode **nodes = NULL;
  int count = 0;
  for (int i = 0; i < graph->count; i++) {
    MvNode *node = graph->nodes[i];
    for (int j = 0; j < node->input_count; j++) {
      for (int k = 0; k < node->inputs[j].threshold_count && mv_ok(ctx); k++) {
        MvThreshold *threshold = &node->inputs[j].thresholds[k];
        if (threshold->access) threshold->band = new_band(ctx, threshold->access);
        if (threshold->band) MV_APPEND(ctx, nodes, count, threshold->band);
      }
    }
    MV_APPEND(ctx, nodes, count, node);
  }
  for (int i = 0; i < count; i++) nodes[i]->number = i;
  graph->nodes = nodes;
  graph->count = count;
}

void mv_choose_accesses(MvCtx *ctx, MvGraph *graph) {
  Router router = {ctx, graph};
  for (int i = 0; i < graph->count && mv_ok(ctx); i++) {
    MvNode *node = graph->nodes[i];
    if (mv_has_state(node)) index_own_keys(ctx, node);
    if (node->kind == MV_NODE_JOIN || node->kind == MV_NODE_OUTER) route_join(&router, node);
    if (node->kind == MV_NODE_AGGREGATE || node->kind == MV_NODE_PARTITION)
      route_keys(&router, node);
    for (int j = 0; j < node->input_count; j++)
      if (node->inputs[j].is_probe && node->inputs[j].is_live) route_probe(&router, node, j);
  }
  if (mv_ok(ctx)) add_bands(ctx, graph);
}

static bool add_table_key(MvCtx *ctx, const MvNode *node, MvColumnList *key) {
  const MvBaseTable *base = node->table;
  int rowid = base->rowid_column == MV_ROWID ? base->shape.count : base->rowid_column;
  if (rowid >= 0 && rowid < node->column_count && node->columns[rowid].is_live) {
    MV_APPEND(ctx, key->items, key->count, rowid);
    return true;
  }
  const MvTrackedTable *table = mv_tracked_table(ctx, base->object.name);
  for (int i = 0; table && i < table->index_count; i++) {
    const MvNames *names = &table->indexes[i].parts.columns;
    *key = (MvColumnList){0};
    for (int j = 0; table->indexes[i].unique && j < names->count; j++) {
      int column = names->items[j] ? mv_shape_find(&base->shape, names->items[j]) : -1;
      if (column >= 0 && node->columns[column].is_live)
        MV_APPEND(ctx, key->items, key->count, column);
    }
    if (key->count == names->count) return true;
  }
  return false;
}

static bool is_input_column(const MvNode *node, int own, int input, int column) {
  MvScalar value = node->columns[own].value;
  if (node->kind == MV_NODE_UNION) return node->inputs[input].arm.items[own] == column;
  return mv_plain_column(value) == column && value.pieces[0].input == input;
}

/* Adds the node's columns that are the key of that input. Returns false if it lacks one. */
static bool add_input_key(MvCtx *ctx, const MvNode *node, int input, MvColumnList *key) {
  MvColumnList below = {0};
  if (is_function(node, input) || !mv_likely_key(ctx, node->inputs[input].node, &below))
    return false;
  for (int i = 0; i < below.count; i++) {
    int slot = 0;
    while (slot < node->live.count &&
           !is_input_column(node, node->live.items[slot], input, below.items[i]))
      slot++;
    if (slot == node->live.count) return false;
    if (!mv_column_list_has(key, node->live.items[slot]))
      MV_APPEND(ctx, key->items, key->count, node->live.items[slot]);
  }
  return true;
}

static bool keeps_rows_apart(const MvRoute *route) {
  for (int i = 0; route && i < route->count; i++)
    if (!route->hops[i].access || route->hops[i].access->cost != MV_BY_UNIQUE_INDEX) return false;
  return true;
}

bool mv_likely_key(MvCtx *ctx, const MvNode *node, MvColumnList *key) {
  *key = (MvColumnList){0};
  if (node->kind == MV_NODE_TABLE) return add_table_key(ctx, node, key);
  if (node->kind == MV_NODE_WHOLE) return false;
  if (node->kind == MV_NODE_AGGREGATE || node->aggregates) {
    *key = node->groups;
    return true;
  }
  for (int i = 0; i < node->input_count && node->kind != MV_NODE_UNION; i++) {
    const MvInput *input = &node->inputs[i];
    bool is_padded = node->kind == MV_NODE_OUTER && node->inputs[!i].is_preserved;
    *key = (MvColumnList){0};
    if (!input->is_probe && !is_padded && keeps_rows_apart(input->route) &&
        add_input_key(ctx, node, i, key))
      return true;
  }
  *key = (MvColumnList){0};
  for (int i = 0; i < node->input_count; i++)
    if (!node->inputs[i].is_probe && !add_input_key(ctx, node, i, key)) return false;
  return true;
}
