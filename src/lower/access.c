#include "lower/access.h"

#include "capture/source.h"
#include "rows/feed.h"

MvLink mv_link_towards(MvLink link, int input) {
  MvInputSet bit = mv_input_bit(input);
  if (mv_inputs_of(link.near) == bit) link = (MvLink){link.far, link.near, link.comparison};
  return mv_inputs_of(link.far) == bit && !(mv_inputs_of(link.near) & bit) ? link : (MvLink){0};
}

MvLookupKeys mv_far_keys(MvCtx *ctx, const MvLinks *links) {
  MvLookupKeys keys = {0};
  for (int i = 0; i < links->count && i < MV_FEED_KEYS; i++)
    MV_APPEND(
        ctx, keys.items, keys.count,
        (MvLookupKey){mv_moved_scalar(ctx, links->items[i].far, 0), links->items[i].comparison, i});
  return keys;
}

const char *mv_unqualified_sql(MvCtx *ctx, const MvNode *node, MvScalar key) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (int i = 0; i < key.count; i++) {
    if (key.pieces[i].text)
      sqlite3_str_appendall(sql, key.pieces[i].text);
    else
      sqlite3_str_appendf(sql, "\"%w\"", node->columns[key.pieces[i].column].name);
  }
  const char *text = mv_finish(ctx, sql);
  bool is_wrapped = *text == '(' && key.count > 1;
  return is_wrapped ? mv_trim(ctx, mv_copy_bytes(ctx, text + 1, strlen(text) - 2)) : text;
}

typedef enum KeyFit { KEY_UNFIT, KEY_FITS_WITHOUT_TEXT, KEY_FITS } KeyFit;

/* An index has the values as they are stored, not as a comparison converts them. */
static KeyFit key_fit(const MvLookupKey *key) {
  if (mv_is_unconverted(key->value.type, key->comparison.affinity)) return KEY_FITS;
  bool may_fit = key->comparison.affinity == MV_AFFINITY_NUMERIC && !key->value.type.never_number;
  return may_fit ? KEY_FITS_WITHOUT_TEXT : KEY_UNFIT;
}

static bool serves_term(MvCtx *ctx, const MvNode *node, const MvIndex *index, int term,
                        const MvLookupKey *key) {
  MvIndex rest = {.terms = {index->terms.items + term, 1},
                  .collations = {index->collations.items + term, 1},
                  .columns = {index->columns.items + term, 1},
                  .where = index->where};
  int column = mv_plain_column(key->value);
  MvSearchTerm wanted = {.collation = key->comparison.collation};
  if (column >= 0)
    wanted.column = node->columns[column].name;
  else
    wanted.expression = mv_unqualified_sql(ctx, node, key->value);
  return mv_index_serves(ctx, &rest, wanted);
}

static void try_table_index(MvCtx *ctx, MvAccess *access, const MvTableIndex *index) {
  MvLookupKeys served = {0};
  bool is_unique = index->unique && !access->is_range;
  for (int term = 0; term == served.count && term < index->parts.terms.count; term++) {
    for (int i = 0; term == served.count && i < access->keys.count; i++) {
      const MvLookupKey *key = &access->keys.items[i];
      if (key_fit(key) < (term == 0 ? KEY_FITS_WITHOUT_TEXT : KEY_FITS) ||
          !serves_term(ctx, access->node, &index->parts, term, key))
        continue;
      is_unique &= key_fit(key) == KEY_FITS && !key->comparison.null_safe;
      MV_APPEND(ctx, served.items, served.count, *key);
    }
  }
  if (served.count == 0) return;
  MvAccessCost cost =
      is_unique && served.count == index->parts.terms.count ? MV_BY_UNIQUE_INDEX : MV_BY_INDEX;
  if (cost < access->cost || (cost == access->cost && served.count <= access->indexed.count))
    return;
  access->cost = cost;
  access->indexed = served;
}

static void access_table(MvCtx *ctx, MvAccess *access) {
  const MvBaseTable *base = access->node->table;
  int rowid = base->rowid_column == MV_ROWID ? base->shape.count : base->rowid_column;
  for (int i = 0; i < access->keys.count && rowid >= 0; i++) {
    MvLookupKey *key = &access->keys.items[i];
    if (mv_plain_column(key->value) != rowid || key_fit(key) != KEY_FITS) continue;
    access->indexed = (MvLookupKeys){key, 1};
    access->cost = access->is_range ? MV_BY_INDEX : MV_BY_UNIQUE_INDEX;
    return;
  }
  const MvTrackedTable *table = mv_tracked_table(ctx, base->object.name);
  for (int i = 0; table && i < table->index_count; i++)
    try_table_index(ctx, access, &table->indexes[i]);
}

static const MvLookupKey *key_on_column(const MvLookupKeys *keys, const MvNode *node, int column) {
  for (int i = 0; i < keys->count; i++)
    if (mv_plain_column(keys->items[i].value) == column &&
        mv_same_name(keys->items[i].comparison.collation, node->columns[column].type.collation))
      return &keys->items[i];
  return NULL;
}

static void access_state(MvCtx *ctx, MvAccess *access, bool may_add_index) {
  const MvNode *node = access->node;
  MvLookupKeys usable = {0};
  for (int fit = KEY_FITS_WITHOUT_TEXT; fit <= KEY_FITS; fit++)
    for (int i = 0; i < access->keys.count; i++)
      if ((int)key_fit(&access->keys.items[i]) == fit &&
          mv_plain_column(access->keys.items[i].value) >= 0 &&
          (fit == KEY_FITS || usable.count == 0))
        MV_APPEND(ctx, usable.items, usable.count, access->keys.items[i]);
  /* The table has an index on the node's own keys in any case. */
  MvLookupKeys own = {0};
  for (int i = 0; i == own.count && i < node->keys.count; i++) {
    const MvLookupKey *key = key_on_column(&usable, node, node->keys.items[i]);
    if (key && (i == 0 || key_fit(key) == KEY_FITS)) MV_APPEND(ctx, own.items, own.count, *key);
  }
  bool has_all = own.count == node->keys.count && !access->is_range;
  bool has_row_per_key = node->kind == MV_NODE_AGGREGATE ||
                         (node->aggregates && node->keys.count == node->groups.count);
  bool is_unique = has_all && has_row_per_key && (own.count == 0 || key_fit(own.items) == KEY_FITS);
  access->indexed = is_unique || own.count == usable.count || !may_add_index ? own : usable;
  if (access->indexed.count > 0) access->cost = MV_BY_INDEX;
  if (is_unique) access->cost = MV_BY_UNIQUE_INDEX;
}

/* The key as a scalar over the node's inputs; without pieces if that would change its meaning. */
static MvScalar key_over_inputs(MvCtx *ctx, const MvNode *node, int arm, MvScalar key) {
  int plain = mv_plain_column(key);
  if (plain >= 0 && node->kind != MV_NODE_UNION) return node->columns[plain].value;
  MvScalar pushed = {.type = key.type};
  for (int i = 0; i < key.count; i++) {
    MvPiece piece = key.pieces[i];
    if (!piece.text && node->kind == MV_NODE_UNION) {
      piece = (MvPiece){.input = arm, .column = node->inputs[arm].arm.items[piece.column]};
    } else if (!piece.text) {
      MvScalar value = node->columns[piece.column].value;
      if (mv_plain_column(value) < 0) return (MvScalar){0};
      piece = value.pieces[0];
    }
    MV_APPEND(ctx, pushed.pieces, pushed.count, piece);
  }
  return pushed;
}

static bool is_padded(const MvNode *node, int input) {
  return node->kind == MV_NODE_OUTER && node->inputs[!input].is_preserved;
}

/* The access to one input by those of the keys that are on it; NULL if there are none. */
static const MvAccess *access_input(MvCtx *ctx, const MvAccess *access, int input,
                                    bool may_add_index) {
  const MvNode *node = access->node;
  MvNode *below = node->inputs[input].node;
  if (node->inputs[input].is_probe || below->kind == MV_NODE_FUNCTION) return NULL;
  bool is_arm = node->kind == MV_NODE_UNION;
  MvLookupKeys keys = {0};
  for (int i = 0; i < access->keys.count; i++) {
    MvLookupKey key = access->keys.items[i];
    /* An expression can make something of the NULLs that an outer join pads with. */
    if (is_padded(node, input) && mv_plain_column(key.value) < 0) continue;
    key.value = key_over_inputs(ctx, node, input, key.value);
    if (!is_arm && mv_inputs_of(key.value) != mv_input_bit(input)) continue;
    key.value = mv_moved_scalar(ctx, key.value, 0);
    MV_APPEND(ctx, keys.items, keys.count, key);
  }
  return keys.count > 0 ? mv_access(ctx, below, keys, access->is_range, may_add_index) : NULL;
}

static void access_arms(MvCtx *ctx, MvAccess *access, bool may_add_index) {
  access->cost = MV_BY_INDEX;
  for (int i = 0; i < access->node->input_count; i++) {
    access->through[i] = access_input(ctx, access, i, may_add_index);
    if (!access->through[i] || access->through[i]->cost == MV_BY_SCAN) access->cost = MV_BY_SCAN;
  }
}

static void access_best_input(MvCtx *ctx, MvAccess *access, bool may_add_index) {
  const MvNode *node = access->node;
  const MvAccess *best = NULL;
  int chosen = 0;
  for (int i = 0; i < node->input_count; i++) {
    const MvAccess *found = access_input(ctx, access, i, may_add_index);
    if (!found || (best && found->cost <= best->cost)) continue;
    best = found;
    chosen = i;
  }
  if (!best) {
    access->through = NULL;
    return;
  }
  access->through[chosen] = best;
  access->pads = is_padded(node, chosen);
  bool may_multiply = node->kind != MV_NODE_SUBQUERY && node->input_count > 1;
  access->cost = best->cost == MV_BY_UNIQUE_INDEX && may_multiply ? MV_BY_INDEX : best->cost;
}

const MvAccess *mv_access(MvCtx *ctx, MvNode *node, MvLookupKeys keys, bool is_range,
                          bool may_add_index) {
  MvAccess *access = mv_ok(ctx) ? mv_alloc(ctx, sizeof *access) : NULL;
  if (!access) return NULL;
  *access = (MvAccess){.node = node, .is_range = is_range};
  for (int i = 0; i < keys.count; i++) {
    MvLookupKey key = keys.items[i];
    key.value = mv_bare_value(key.value);
    if (mv_plain_column(key.value) >= 0)
      key.value.type = node->columns[mv_plain_column(key.value)].type;
    MV_APPEND(ctx, access->keys.items, access->keys.count, key);
  }
  if (node->kind == MV_NODE_TABLE) {
    access_table(ctx, access);
  } else if (mv_has_state(node)) {
    access_state(ctx, access, may_add_index);
  } else if (keys.count > 0) {
    access->through = mv_alloc(ctx, sizeof(MvAccess *) * (size_t)node->input_count);
    if (access->through && node->kind == MV_NODE_UNION)
      access_arms(ctx, access, may_add_index);
    else if (access->through)
      access_best_input(ctx, access, may_add_index);
  }
  access->must_hold_no_text =
      access->indexed.count > 0 && key_fit(access->indexed.items) != KEY_FITS;
  return mv_ok(ctx) ? access : NULL;
}

MvAccessCost mv_lookup_cost(MvCtx *ctx, const MvNode *node, const MvLinks *links) {
  const MvAccess *access = mv_access(ctx, (MvNode *)node, mv_far_keys(ctx, links), false, true);
  return access ? access->cost : MV_BY_SCAN;
}
