#include "maintain/key.h"

#include "bind/term.h"

/* Surveying a key costs far more than looking up its index, so a wide result has only its most
 * promising columns surveyed. */
enum { MOST_SURVEYS = 12 };

typedef struct KeySearch {
  MvCtx *ctx;
  const MvBlock *blocks;
  int block_count;
  MvKey *candidates;
  int count;
} KeySearch;

void mv_trace_key(MvTrace *trace, const MvBlock *blocks, int count, const MvKey *key,
                  MvValueSet *set) {
  for (int i = 0; i < count && set; i++) mv_trace_block(trace, &blocks[i], key->terms[i], set);
}

static int count_tables(MvTableSet tables) {
  int count = 0;
  for (; tables; tables &= tables - 1) count++;
  return count;
}

int mv_compare_keys(const MvKey *a, const MvKey *b) {
  if (!a->terms || !b->terms) return (a->terms != NULL) - (b->terms != NULL);
  if (count_tables(a->opaque) != count_tables(b->opaque))
    return count_tables(b->opaque) - count_tables(a->opaque);
  return (int)a->lookup.cost + a->identifying - (int)b->lookup.cost - b->identifying;
}

static bool is_identifying(MvCtx *ctx, const MvBlock *block, const MvTerm *term) {
  if (block->aggregates) return block->groups.count == 1;
  if (!term->part || mv_lookup(ctx, block, term, term->type.collation).cost != MV_BY_UNIQUE_INDEX)
    return false;
  MvLinks links = mv_links(ctx, block, term->part);
  for (int i = 0; i < links.count; i++)
    if (links.items[i].kind == MV_LINK_JOIN &&
        mv_lookup(ctx, block, &links.items[i].far, links.items[i].collation).cost !=
            MV_BY_UNIQUE_INDEX)
      return false;
  return true;
}

static void survey_key(const KeySearch *search, MvKey *key) {
  MvCtx scratch = mv_child(search->ctx);
  MvTrace survey = {{&scratch}, search->blocks->relation->tree, .changed = ~(MvTableSet)0};
  mv_trace_key(&survey, search->blocks, search->block_count, key,
               mv_value_set(&survey, MV_AFFINITY_NONE));
  key->opaque = survey.opaque;
  key->identifying = key->lookup.cost > MV_BY_SCAN;
  for (int i = 0; i < search->block_count && key->identifying; i++)
    key->identifying = is_identifying(&scratch, &search->blocks[i], key->terms[i]);
  mv_join(search->ctx, &scratch);
}

/* Takes one term of each block, unless they differ in collation. */
static void add_candidate(KeySearch *search, const MvTerm **terms, int column) {
  MvKey key = {terms, column};
  for (int i = 0; terms && i < search->block_count; i++) {
    if (!mv_same_name(terms[i]->type.collation, terms[0]->type.collation)) return;
    MvLookup lookup =
        mv_lookup(search->ctx, &search->blocks[i], terms[i], terms[i]->type.collation);
    /* A nullable key's NULL rows are computed again in every run, and no index finds them. */
    if (terms[i]->part && terms[i]->part->nullable) lookup = (MvLookup){MV_BY_SCAN};
    if (i == 0 || lookup.cost < key.lookup.cost) key.lookup = lookup;
    key.mixed |= terms[i]->type.affinity != terms[0]->type.affinity;
  }
  if (key.mixed) key.lookup = (MvLookup){MV_BY_SCAN};
  if (terms) MV_APPEND(search->ctx, search->candidates, search->count, key);
}

static void add_single(KeySearch *search, MvTerm term, int column) {
  MvTerm *copy = mv_alloc(search->ctx, sizeof *copy);
  const MvTerm **terms = mv_alloc(search->ctx, sizeof *terms);
  if (!copy || !terms) return;
  *copy = term;
  terms[0] = copy;
  add_candidate(search, terms, column);
}

static MvKey best_candidate(const KeySearch *search) {
  MvKey best = {0};
  int surveys = 0;
  for (int cost = MV_BY_UNIQUE_INDEX; cost >= MV_BY_SCAN; cost--) {
    for (int i = 0; i < search->count && surveys < MOST_SURVEYS && mv_ok(search->ctx); i++) {
      MvKey *key = &search->candidates[i];
      if ((int)key->lookup.cost != cost) continue;
      survey_key(search, key);
      surveys++;
      if (mv_compare_keys(key, &best) > 0) best = *key;
      if (best.identifying && !best.opaque) return best;
    }
  }
  return best;
}

static MvKey unless_useless(MvKey key, const MvRelation *root) {
  return root->select->limit || (key.opaque == root->tables && root->tables) ? (MvKey){0} : key;
}

MvKey mv_visible_key(MvCtx *ctx, const MvTree *tree) {
  const MvRelation *root = tree->root;
  KeySearch search = {ctx, root->blocks, root->block_count};
  for (int column = 0; column < root->columns.count && mv_ok(ctx); column++) {
    const MvTerm **terms = mv_alloc(ctx, sizeof *terms * (size_t)root->block_count);
    for (int i = 0; terms && i < root->block_count; i++) {
      const MvBlock *block = &root->blocks[i];
      if (column < block->outputs.count && mv_is_separable(block, &block->outputs.items[column]))
        terms[i] = &block->outputs.items[column];
      else
        terms = NULL;
    }
    add_candidate(&search, terms, column);
  }
  return unless_useless(best_candidate(&search), root);
}

static void add_if_separable(KeySearch *search, MvTerm term) {
  if (term.part && mv_is_separable(search->blocks, &term)) add_single(search, term, 0);
}

static MvKey hidden_key_of(MvCtx *ctx, const MvBlock *block) {
  KeySearch search = {ctx, block, 1};
  for (int i = 0; i < block->groups.count; i++) add_if_separable(&search, block->groups.items[i]);
  for (int i = 0; i < block->core->calls.count && !block->aggregates; i++) {
    const MvWindow *window = block->core->calls.items[i]->call->over;
    for (int j = 0; window && j < window->partition.count; j++)
      add_if_separable(&search, mv_term(ctx, block, window->partition.items[j]));
  }
  for (int i = 0;
       i < block->from.count && block->understood && !block->aggregates && !block->has_windows;
       i++) {
    const MvPart *part = block->from.items[i];
    bool has_bare_rowid =
        part->table >= 0 && block->relation->tree->tables[part->table].rowid_column == MV_ROWID;
    if (has_bare_rowid) add_if_separable(&search, mv_column_term(ctx, block, part, MV_ROWID));
    for (int j = 0; j < part->columns.count; j++)
      add_if_separable(&search, mv_column_term(ctx, block, part, j));
  }
  return best_candidate(&search);
}

MvKey mv_hidden_key(MvCtx *ctx, const MvTree *tree) {
  const MvRelation *root = tree->root;
  KeySearch search = {ctx, root->blocks, root->block_count};
  const MvTerm **terms = mv_alloc(ctx, sizeof *terms * (size_t)root->block_count);
  for (int i = 0; terms && i < root->block_count; i++) {
    const MvCore *core = root->blocks[i].core;
    /* One more column would change what these take for the same row. */
    bool merges_rows = core->distinct || (i > 0 && core->compound != MV_COMPOUND_UNION_ALL);
    MvKey key = merges_rows ? (MvKey){0} : hidden_key_of(ctx, &root->blocks[i]);
    if (!key.terms) return key;
    terms[i] = key.terms[0];
  }
  add_candidate(&search, terms, 0);
  return unless_useless(best_candidate(&search), root);
}

MvKey mv_group_key(MvCtx *ctx, const MvGrouping *grouping) {
  KeySearch search = {ctx, grouping->block, 1};
  for (int i = 0; i < grouping->keys.count; i++) add_single(&search, grouping->keys.items[i], i);
  return best_candidate(&search);
}
