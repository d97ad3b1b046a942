#include "maintain/reads.h"

#include "bind/term.h"
#include "capture/unique.h"
#include "syntax/expr.h"

static bool star_covers(const MvBlock *block, const MvPart *part) {
  for (int i = 0; i < block->core->column_count; i++) {
    const MvResultColumn *column = &block->core->columns[i];
    if (!column->expr && (!column->star_table || !block->understood ||
                          mv_same_name(column->star_table, part->alias)))
      return true;
  }
  return false;
}

/* The tables whose columns a block can use without naming them. `exposed`: all of its own columns
 * count, named or not. */
static MvTableSet tables_used_whole(const MvBlock *block, bool exposed) {
  const MvRelation *relation = block->relation;
  /* These use columns by their position. */
  exposed |= relation->block_count > 1 || relation->renames.count > 0 || block->core->distinct ||
             block->aggregates;
  for (int i = 0; i < relation->select->order_count; i++)
    exposed |= mv_without_collate(relation->select->order[i].expr)->kind != MV_EXPR_COLUMN;
  bool natural = false;
  for (int i = 0; i < block->from.count; i++) natural |= block->from.items[i]->source->natural;
  /* A join in parentheses is flattened, which loses its NATURAL. */
  for (int i = block->core->from_clause.first; i < block->core->from_clause.end; i++)
    natural |= !block->understood && mv_token_is(&relation->tokens->items[i], "NATURAL");
  MvTableSet tables = 0;
  for (int i = 0; i < block->from.count; i++) {
    const MvPart *part = block->from.items[i];
    bool whole = natural || (exposed && star_covers(block, part));
    if (whole && !part->relation) tables |= part->tables;
    for (int j = 0; part->relation && j < part->relation->block_count; j++)
      tables |= tables_used_whole(&part->relation->blocks[j], whole);
  }
  return tables;
}

/* The same for the subqueries in expressions, at any depth. EXISTS looks at no column. */
static MvTableSet used_whole_in_subqueries(const MvRelation *relation) {
  MvTableSet tables = 0;
  for (int i = 0; i < relation->parts.count; i++) {
    const MvPart *part = relation->parts.items[i];
    if (part->relation) tables |= used_whole_in_subqueries(part->relation);
    if (part->source) continue;
    if (!part->relation) tables |= part->tables;
    bool exposed = !part->expr || part->expr->kind != MV_EXPR_EXISTS;
    for (int j = 0; part->relation && j < part->relation->block_count; j++)
      tables |= tables_used_whole(&part->relation->blocks[j], exposed);
  }
  return tables;
}

static bool is_used_whole(const MvTree *tree, int position) {
  MvTableSet tables = used_whole_in_subqueries(tree->root);
  for (int i = 0; i < tree->root->block_count; i++)
    tables |= tables_used_whole(&tree->root->blocks[i], true);
  return tables >> position & 1;
}

/* Whether the column that is named at token `at` stands where its bytes make no difference. */
static bool ignores_content(MvCtx *ctx, const MvTokens *tokens, int at) {
  static const char *const measures[] = {"length", "octet_length", "typeof", "count"};
  static const char *const openers[] = {"SELECT", "WHERE", "AND", "OR", "WHEN", "ON", "(", ","};
  const MvToken *next = &tokens->items[at + 1];
  while (at >= 2 && mv_token_is(&tokens->items[at - 1], ".")) at -= 2;
  if (at < 1) return false;
  const MvToken *previous = &tokens->items[at - 1];
  if (at >= 2 && mv_token_is(previous, "(") && mv_token_is(next, ")"))
    return MV_IS_ONE_OF(mv_token_name(ctx, previous - 1), measures);
  if (!MV_IS_ONE_OF(mv_token_name(ctx, previous), openers)) return false;
  if (mv_token_is(next, "ISNULL") || mv_token_is(next, "NOTNULL")) return true;
  const MvToken *first = next;
  if (mv_token_is(next, "IS")) next++;
  if (mv_token_is(next, "NOT")) next++;
  return next != first && mv_token_is(next, "NULL");
}

bool mv_is_streamable(const MvTrackedTable *table, int column) {
  const char *name = table->base.shape.columns[column].name;
  if (!table->rowid || column == table->base.rowid_column) return false;
  for (int i = 0; i < table->index_count; i++) {
    const MvNames *columns = &table->indexes[i].parts.columns;
    /* SQLite does not ask which columns an expression reads. */
    for (int j = 0; j < columns->count; j++)
      if (!columns->items[j] || mv_same_name(columns->items[j], name)) return false;
  }
  return true;
}

static void note_named_columns(MvCtx *ctx, const char *sql, const MvShape *shape, char *columns,
                               MvNames *contents) {
  MvTokens tokens = mv_tokenize(ctx, sql);
  for (int at = 1; at < tokens.count; at++) {
    const MvToken *token = &tokens.items[at];
    bool may_be_column = token->kind == MV_TOKEN_WORD || token->kind == MV_TOKEN_QUOTED ||
                         token->kind == MV_TOKEN_STRING;
    if (!may_be_column || mv_token_is(token - 1, "AS") || mv_token_is(token + 1, ".")) continue;
    int column = mv_shape_find(shape, mv_token_name(ctx, token));
    if (column < 0) continue;
    columns[column] = MV_COLUMN_READ;
    if (!ignores_content(ctx, &tokens, at))
      mv_names_add(ctx, contents, shape->columns[column].name);
  }
}

MvReads mv_reads_of(MvCtx *ctx, const MvTree *tree, int position, const MvTrackedTable *table) {
  const MvShape *shape = &table->base.shape;
  bool whole = !tree || is_used_whole(tree, position);
  MvReads reads = {mv_column_set(ctx, shape->count, whole ? MV_COLUMN_READ : MV_COLUMN_UNREAD)};
  if (!reads.columns) return reads;
  MvNames contents = {0};
  for (int i = 0; i < shape->count && whole; i++)
    MV_APPEND(ctx, contents.items, contents.count, shape->columns[i].name);
  if (!whole) note_named_columns(ctx, tree->root->sql, shape, reads.columns, &contents);
  mv_add_generating_columns(ctx, table, &contents);
  for (int i = 0; i < contents.count; i++)
    if (mv_is_streamable(table, mv_shape_find(shape, contents.items[i])))
      MV_APPEND(ctx, reads.streamable.items, reads.streamable.count, contents.items[i]);
  return reads;
}
