#include "maintain/delta.h"

#include "maintain/pushdown.h"
#include "rows/multiset.h"

enum { MOST_SUMMANDS = 250 };

/* A query whose rows are added or taken away. */
typedef struct Summand {
  const char *sql;
  int sign;
} Summand;

typedef struct Summands {
  Summand *items;
  int count;
} Summands;

/* Works through each way to put changes in the places of a block's parts. */
typedef struct Expansion {
  MvTrace *trace;
  const MvBlock *block;
  const MvGrouping *grouping; /* or NULL for the block's own result */
  Summands *changes;          /* of each item of FROM */
  MvRewrite rewrite;
  Summands *sum;
} Expansion;

MvTableSet mv_nonlinear_in_block(const MvBlock *block) {
  MvTableSet tables = block->understood ? 0 : block->tables;
  for (int i = 0; i < block->subqueries.count; i++) tables |= block->subqueries.items[i]->tables;
  for (int i = 0; i < block->from.count; i++) {
    const MvPart *part = block->from.items[i];
    tables |= part->nullable   ? part->tables
              : part->relation ? mv_nonlinear_in_relation(part->relation)
                               : 0;
  }
  return tables;
}

MvTableSet mv_nonlinear_in_relation(const MvRelation *relation) {
  bool is_root = relation == relation->tree->root;
  bool adds_up = !relation->select->limit && (is_root || relation->columns.count > 0);
  /* One arm alone must have the types of them all. */
  for (int i = 0; i < relation->columns.count && relation->block_count > 1 && !is_root; i++)
    adds_up &= relation->columns.items[i].type.collation != NULL;
  MvTableSet tables = 0;
  for (int i = 0; i < relation->block_count; i++) {
    const MvBlock *block = &relation->blocks[i];
    adds_up &= i == 0 || block->core->compound == MV_COMPOUND_UNION_ALL;
    tables |= block->aggregates || block->has_windows || block->core->distinct
                  ? block->tables
                  : mv_nonlinear_in_block(block);
  }
  return adds_up ? tables : relation->tables;
}

static void add_summand(MvCtx *ctx, Summands *sum, const char *sql, int sign) {
  if (sum->count == MOST_SUMMANDS) mv_fail(ctx, "too many of the joined tables changed at once");
  MV_APPEND(ctx, sum->items, sum->count, (Summand){sql, sign});
}

/* LIMIT lets SQLite index the rows if it has to join to them, and tells it roughly how many there
 * are. */
static void add_images(MvTrace *trace, Summands *sum, int table, const MvSpool *images, int sign) {
  MvCtx *ctx = trace->binder.ctx;
  sqlite3_int64 limit = 16;
  while (limit < images->count) limit *= 16;
  if (images->count > 0)
    add_summand(ctx, sum,
                mv_format(ctx, "SELECT * FROM %s LIMIT %lld",
                          mv_bound(&trace->binder, images, &trace->tree->tables[table].shape, 0),
                          limit),
                sign);
}

static void expand(Expansion *expansion, int position, int sign, bool any) {
  MvCtx *ctx = expansion->trace->binder.ctx;
  const MvBlock *block = expansion->block;
  while (position < block->from.count && expansion->changes[position].count == 0) position++;
  if (!mv_ok(ctx) || (position == block->from.count && !any)) return;
  if (position == block->from.count) {
    add_summand(ctx, expansion->sum,
                expansion->grouping
                    ? mv_grouping_rows_sql(ctx, expansion->grouping, expansion->rewrite)
                    : mv_block_sql(ctx, block, expansion->rewrite),
                sign);
    return;
  }
  const Summands *changes = &expansion->changes[position];
  const char **query = &expansion->rewrite.parts[block->from.items[position]->index];
  for (int i = 0; i < changes->count; i++) {
    *query = changes->items[i].sql;
    expand(expansion, position + 1, -sign * changes->items[i].sign, true);
  }
  *query = NULL;
  expand(expansion, position + 1, sign, any);
}

/* The item of FROM that has changed, if there is just one. */
static const MvPart *only_changed_part(const MvTrace *trace, const MvBlock *block) {
  const MvPart *only = NULL;
  for (int i = 0; i < block->from.count; i++) {
    if (!(block->from.items[i]->tables & trace->changed)) continue;
    if (only) return NULL;
    only = block->from.items[i];
  }
  return only;
}

static Summands relation_change(MvTrace *trace, const MvRelation *relation);

static void add_block_change(MvTrace *trace, const MvBlock *block, const MvGrouping *grouping,
                             Summands *sum) {
  MvCtx *ctx = trace->binder.ctx;
  Summands *changes = mv_alloc(ctx, sizeof *changes * (size_t)block->from.count);
  for (int i = 0; changes && i < block->from.count; i++) {
    const MvPart *part = block->from.items[i];
    if (!(part->tables & trace->changed)) continue;
    if (part->relation) {
      changes[i] = relation_change(trace, part->relation);
    } else {
      add_images(trace, &changes[i], part->table, trace->tables[part->table].after, 1);
      add_images(trace, &changes[i], part->table, trace->tables[part->table].before, -1);
    }
  }
  Expansion expansion = {trace, block, grouping, changes, mv_rewrite(ctx, block), sum};
  if (!changes || !expansion.rewrite.parts) return;
  const MvPart *only = only_changed_part(trace, block);
  if (only && block->relation->parts.count > 1)
    mv_narrow_around(trace, block, only, expansion.rewrite.parts);
  expand(&expansion, 0, -1, false);
}

static Summands relation_change(MvTrace *trace, const MvRelation *relation) {
  Summands sum = {0};
  for (int i = 0; i < relation->block_count; i++)
    add_block_change(trace, &relation->blocks[i], NULL, &sum);
  for (int i = 0; i < sum.count && relation != relation->tree->root &&
                  (relation->block_count > 1 || relation->renames.count > 0);
       i++)
    sum.items[i].sql = mv_relation_named(trace->binder.ctx, relation, sum.items[i].sql);
  return sum;
}

static MvDelta add_up(MvTrace *trace, const Summands *sum, int width) {
  MvBinder *binder = &trace->binder;
  MvDelta delta = {mv_spool_new(binder->workspace, false), mv_spool_new(binder->workspace, false),
                   width};
  for (int i = 0; i < sum->count; i++)
    mv_fill(binder, sum->items[i].sign > 0 ? delta.gained : delta.lost, sum->items[i].sql, width);
  if (!delta.gained || !delta.lost) return delta;
  mv_spool_add_marks(delta.gained);
  mv_spool_add_marks(delta.lost);
  mv_mark_pairs(delta.lost, delta.gained, MV_CANCELLED);
  return delta;
}

MvDelta mv_query_delta(MvTrace *trace, int width) {
  Summands sum = relation_change(trace, trace->tree->root);
  return add_up(trace, &sum, width);
}

MvDelta mv_grouping_delta(MvTrace *trace, const MvGrouping *grouping) {
  Summands sum = {0};
  add_block_change(trace, grouping->block, grouping, &sum);
  int width = grouping->keys.count + grouping->arguments.count;
  return add_up(trace, &sum, width ? width : 1);
}
