#include "bind/term.h"

#include "schema/index.h"
#include "syntax/expr.h"

static bool is_in_primary_key(MvCtx *ctx, const MvObject *table, const char *column) {
  int is_key = 0;
  mv_check_rc(ctx, sqlite3_table_column_metadata(ctx->db, table->schema, table->name, column, NULL,
                                                 NULL, NULL, &is_key, NULL));
  return is_key;
}

MvBaseTable mv_base_table(MvCtx *ctx, const MvObject *object) {
  MvBaseTable table = {*object, mv_table_shape(ctx, object), -1};
  if (mv_table_has_option(ctx, object, "WITHOUT")) return table;
  table.rowid_column = MV_ROWID;
  /* A primary key is the rowid exactly when it needs no index. */
  MvTableIndexes indexes = mv_table_indexes(ctx, object);
  for (int i = 0; i < indexes.count; i++)
    if (indexes.items[i].primary) return table;
  for (int i = 0; i < table.shape.count && mv_ok(ctx); i++)
    if (is_in_primary_key(ctx, object, table.shape.columns[i].name)) table.rowid_column = i;
  return table;
}

bool mv_is_pure_function_table(const MvObject *object) {
  static const char *const pure[] = {"json_each", "json_tree", "jsonb_each", "jsonb_tree",
                                     "generate_series"};
  return object->kind == MV_OBJECT_MODULE && MV_IS_ONE_OF(object->name, pure);
}

MvNames mv_function_columns(const MvObject *object) {
  static const char *const json[] = {"key", "value",  "type",    "atom",
                                     "id",  "parent", "fullkey", "path"};
  static const char *const series[] = {"value"};
  return mv_has_prefix(object->name, "json") ? (MvNames){(const char **)json, MV_COUNT(json)}
                                             : (MvNames){(const char **)series, MV_COUNT(series)};
}

static const MvBaseTable *table_of(const MvBlock *block, const MvPart *part) {
  return &block->relation->tree->tables[part->table];
}

static bool is_in_outline(const MvBlock *block) {
  return block->relation->tree->is_outline;
}

const MvPart *mv_joined_by_name(const MvBlock *block, int position, const char *name) {
  int earlier = mv_scope_joined(&block->scope, position, name);
  for (int i = 0; i <= earlier; i++)
    if (block->from.items[i]->columns.count == 0) return NULL;
  return earlier < 0 ? NULL : block->from.items[earlier];
}

const MvPart *mv_resolve_column(const MvBlock *block, const MvExpr *expr, int *column) {
  *column = -1;
  if (expr->kind != MV_EXPR_COLUMN || !(block->has_known_names || is_in_outline(block)))
    return NULL;
  MvScopeColumn found = mv_scope_find(&block->scope, expr);
  if (found.item < 0) return NULL;
  const MvPart *part = block->from.items[found.item];
  *column = found.column < 0 ? table_of(block, part)->rowid_column : found.column;
  return part;
}

MvTerm mv_bare_term(const MvBlock *block, const MvExpr *expr) {
  MvTerm term = {.expr = expr};
  term.part = mv_resolve_column(block, expr, &term.column);
  term.plain = term.part != NULL;
  return term;
}

static bool may_have_column(const MvBlock *block, const MvPart *part, const char *name) {
  static const char *const hidden[] = {"json", "root", "start", "stop", "step"};
  if (part->columns.count == 0 || mv_names_find(&part->columns, name) >= 0) return true;
  if (part->is_virtual) return true;
  if (!mv_stands_alone(part)) return mv_is_rowid_name(name) || MV_IS_ONE_OF(name, hidden);
  return part->table >= 0 && mv_is_rowid_name(name) && table_of(block, part)->rowid_column != -1;
}

bool mv_may_be_own(const MvBlock *block, const MvExpr *expr) {
  for (int i = 0; i < block->from.count; i++) {
    const MvPart *part = block->from.items[i];
    if (expr->qualifier ? mv_same_name(expr->qualifier, part->alias)
                        : may_have_column(block, part, expr->name))
      return true;
  }
  for (int i = 0; i < block->core->column_count && !expr->qualifier; i++)
    if (mv_same_name(block->core->columns[i].alias, expr->name)) return true;
  return !block->has_known_names && block->core->rows.count == 0;
}

MvTerm mv_column_term(MvCtx *ctx, const MvBlock *block, const MvPart *part, int column) {
  MvTerm term = {.type = mv_column_type(MV_AFFINITY_INTEGER, "BINARY")};
  if (part->relation) {
    term = part->relation->columns.items[column];
    term.type.claim = MV_CLAIMS_AS_COLUMN;
  } else if (part->table < 0) {
    bool is_function = !part->is_virtual && !part->name->cte;
    term.type = mv_column_type(MV_AFFINITY_NONE, is_function ? "BINARY" : NULL);
  } else if (column != MV_ROWID) {
    const MvColumn *declared = &table_of(block, part)->shape.columns[column];
    term.type = mv_column_type(declared->affinity, declared->collation);
  }
  term.expr = NULL;
  term.name = column == MV_ROWID ? mv_shape_rowid(&table_of(block, part)->shape)
                                 : part->columns.items[column];
  term.sql = mv_format(ctx, "\"%w\".\"%w\"", part->alias, term.name);
  term.part = part;
  term.column = column;
  term.plain = true;
  return term;
}

typedef struct TermReader {
  MvCtx *ctx;
  const MvBlock *block;
} TermReader;

static MvType own_column_type(void *data, const MvExpr *leaf) {
  const TermReader *reader = data;
  int column = -1;
  const MvPart *part = mv_resolve_column(reader->block, leaf, &column);
  if (!part || (reader->block->merges_columns && !leaf->qualifier)) return (MvType){0};
  return mv_column_term(reader->ctx, reader->block, part, column).type;
}

static bool is_truth_word(const MvTokens *tokens, const MvExpr *expr) {
  return !expr->qualifier && (mv_token_is(&tokens->items[expr->first], "TRUE") ||
                              mv_token_is(&tokens->items[expr->first], "FALSE"));
}

MvTerm mv_term(MvCtx *ctx, const MvBlock *block, const MvExpr *expr) {
  const MvTokens *tokens = block->relation->tokens;
  MvTerm term = {expr, .column = -1};
  term.type = mv_expr_type(ctx, tokens, expr, own_column_type, &(TermReader){ctx, block});
  MvEdits edits = {0};
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at)) {
    bool is_local = !at->select && !at->table && !mv_expr_is_window_call(at) &&
                    !mv_expr_is_aggregate(at, &block->relation->tree->aggregates);
    int column = -1;
    const MvPart *part = at->kind == MV_EXPR_COLUMN ? mv_resolve_column(block, at, &column) : NULL;
    if (!is_local || (at->kind == MV_EXPR_COLUMN && !part &&
                      (mv_may_be_own(block, at) || !is_truth_word(tokens, at))))
      return (MvTerm){expr, .column = -1, .type = term.type};
    if (!part) continue;
    term.column = edits.count == 0 || (term.part == part && term.column == column) ? column : -1;
    term.part = edits.count == 0 || term.part == part ? part : NULL;
    mv_edit(ctx, &edits, at->first, at->end, mv_column_term(ctx, block, part, column).sql);
  }
  term.plain = expr->kind == MV_EXPR_COLUMN && term.part;
  term.sql = mv_format(ctx, term.plain ? "%s" : "(%s)",
                       mv_tokens_edited(ctx, tokens, expr->first, expr->end, &edits));
  return term;
}

static bool same_plain_column(const MvTerm *a, const MvTerm *b) {
  return a->plain && b->plain && a->part == b->part && a->column == b->column;
}

static bool same_resolved_column(void *data, const MvExpr *a, const MvExpr *b) {
  const MvBlock *block = data;
  MvTerm left = mv_bare_term(block, a);
  MvTerm right = mv_bare_term(block, b);
  if (left.plain || right.plain) return same_plain_column(&left, &right);
  return is_in_outline(block) && mv_expr_equal(block->relation->tokens, a, b, NULL, NULL);
}

bool mv_same_expr(const MvBlock *block, const MvExpr *a, const MvExpr *b) {
  return a == b ||
         mv_expr_equal(block->relation->tokens, a, b, same_resolved_column, (void *)block);
}

bool mv_term_is(const MvBlock *block, const MvTerm *term, const MvExpr *expr) {
  MvTerm other = mv_bare_term(block, expr);
  if (term->plain) return same_plain_column(term, &other);
  return term->sql && mv_same_expr(block, term->expr, expr);
}

static bool same_term(const MvBlock *block, const MvTerm *a, const MvTerm *b) {
  if (a->plain || b->plain) return same_plain_column(a, b);
  return b->sql && mv_term_is(block, a, b->expr);
}

int mv_terms_find(const MvBlock *block, const MvTerms *terms, const MvTerm *term) {
  for (int i = 0; i < terms->count; i++)
    if (same_term(block, &terms->items[i], term)) return i;
  return -1;
}

/* Returns false if some of the columns are not known. */
static bool expand_star(MvCtx *ctx, MvBlock *block, const char *table) {
  for (int i = 0; i < block->from.count && !is_in_outline(block); i++) {
    const MvPart *part = block->from.items[i];
    if (part->columns.count == 0 && (!table || mv_same_name(table, part->alias))) return false;
  }
  for (MvScopeColumn at = {0, -1}; mv_scope_next(&block->scope, table, &at);)
    MV_APPEND(ctx, block->outputs.items, block->outputs.count,
              mv_column_term(ctx, block, block->from.items[at.item], at.column));
  for (int i = 0; i < block->outputs.count && block->merges_columns; i++)
    block->outputs.items[i].type = (MvType){0};
  return block->has_known_names || is_in_outline(block);
}

static void read_outputs(MvCtx *ctx, MvBlock *block) {
  bool known = true;
  for (int i = 0; i < block->core->column_count && known; i++) {
    const MvResultColumn *column = &block->core->columns[i];
    if (!column->expr) {
      known = expand_star(ctx, block, column->star_table);
      continue;
    }
    MvTerm term = mv_term(ctx, block, column->expr);
    term.name = mv_result_name(ctx, block->relation->tokens, column);
    MV_APPEND(ctx, block->outputs.items, block->outputs.count, term);
  }
  if (!known) block->outputs.count = 0;
  const MvExprs *rows = &block->core->rows;
  for (int i = 0; rows->count > 0 && i < rows->items[0]->operands.count; i++) {
    MvTerm term = {.name = mv_format(ctx, "column%d", i + 1), .column = -1};
    MV_APPEND(ctx, block->outputs.items, block->outputs.count, term);
  }
}

static bool block_has_column(void *data, const MvCore *core, const char *name) {
  (void)core;
  const MvBlock *block = data;
  if (is_in_outline(block))
    return mv_bare_term(block, &(MvExpr){.kind = MV_EXPR_COLUMN, .name = name}).plain;
  for (int i = 0; i < block->from.count; i++)
    if (may_have_column(block, block->from.items[i], name)) return true;
  return false;
}

const MvExpr *mv_aliased_expr(const MvBlock *block, const MvExpr *expr) {
  int column = mv_expr_alias(block->core, expr, block_has_column, (void *)block);
  return column < 0 ? NULL : block->core->columns[column].expr;
}

static MvTerm read_group(MvCtx *ctx, MvBlock *block, int index) {
  MvGroupTerm written =
      mv_group_term(block->relation->tokens, block->core, index, block_has_column, block);
  if (!written.collation && written.position > 0 && written.position <= block->outputs.count)
    return block->outputs.items[written.position - 1];
  return written.expr && !written.collation ? mv_term(ctx, block, written.expr)
                                            : (MvTerm){.column = -1};
}

static MvTerm term_without_collate(const MvBlock *block, const MvTerm *term) {
  return term->expr ? mv_bare_term(block, mv_without_collate(term->expr)) : *term;
}

bool mv_is_group_term(const MvBlock *block, int output, int term) {
  if (output >= block->outputs.count) return false;
  MvGroupTerm written =
      mv_group_term(block->relation->tokens, block->core, term, block_has_column, (void *)block);
  MvTerm grouped = {.expr = written.expr};
  if (!written.expr && written.position >= 1 && written.position <= block->outputs.count)
    grouped = block->outputs.items[written.position - 1];
  grouped = term_without_collate(block, &grouped);
  MvTerm selected = term_without_collate(block, &block->outputs.items[output]);
  return same_plain_column(&grouped, &selected) ||
         (grouped.expr && selected.expr && mv_same_expr(block, grouped.expr, selected.expr));
}

bool mv_is_grouped_by(const MvBlock *block, int output) {
  for (int i = 0; i < block->core->group.count; i++)
    if (mv_is_group_term(block, output, i)) return true;
  return false;
}

/* An aggregate over none but outer columns belongs to the outer query, which hides that it groups.
 */
static void read_calls(MvCtx *ctx, MvBlock *block) {
  block->aggregates = block->core->group.count > 0 || block->core->having;
  for (int i = 0; i < block->core->calls.count; i++) {
    const MvExpr *call = block->core->calls.items[i];
    block->has_windows |= mv_expr_is_window_call(call);
    if (!mv_expr_is_aggregate(call, &block->relation->tree->aggregates)) continue;
    block->aggregates = true;
    MvExprs columns = block->outer ? mv_expr_collect(ctx, call, MV_EXPR_COLUMN) : (MvExprs){0};
    bool is_own = columns.count == 0 &&
                  (!block->outer || mv_expr_collect(ctx, call, MV_EXPR_SUBQUERY).count == 0);
    for (int j = 0; j < columns.count; j++)
      is_own |= mv_resolve_column(block, columns.items[j], &(int){0}) != NULL;
    if (!is_own)
      mv_fail(ctx, "it has an aggregate in a subquery over the columns of an outer query");
  }
}

/* The arms of a compound must agree on a column's type, or SQLite's choice depends on its plan. */
static MvTerm column_across_blocks(MvCtx *ctx, const MvRelation *relation, int position) {
  MvTerm column = relation->blocks[0].outputs.items[position];
  /* Beside a window function, some versions of SQLite drop a column's COLLATE. */
  if (relation->blocks[0].has_windows &&
      mv_expr_collect(ctx, column.expr, MV_EXPR_COLLATE).count > 0)
    column.type.collation = NULL;
  for (int i = 1; i < relation->block_count; i++) {
    const MvTerms *outputs = &relation->blocks[i].outputs;
    const MvTerm *other = position < outputs->count ? &outputs->items[position] : &(MvTerm){0};
    if (other->type.affinity != column.type.affinity ||
        other->type.is_computed != column.type.is_computed ||
        !mv_same_name(other->type.collation, column.type.collation))
      column.type.collation = NULL;
    column.type.never_number &= other->type.never_number;
  }
  if (position < relation->renames.count) column.name = relation->renames.items[position];
  return column;
}

void mv_read_terms(MvCtx *ctx, MvRelation *relation) {
  for (int i = 0; i < relation->block_count; i++) {
    MvBlock *block = &relation->blocks[i];
    read_calls(ctx, block);
    read_outputs(ctx, block);
    for (int j = 0; j < block->core->group.count; j++)
      MV_APPEND(ctx, block->groups.items, block->groups.count, read_group(ctx, block, j));
    MvCompound compound = block->core->compound;
    relation->merges |= block->aggregates || block->core->distinct ||
                        (compound != MV_COMPOUND_NONE && compound != MV_COMPOUND_UNION_ALL);
    for (int j = 0; j < block->from.count; j++)
      relation->merges |= block->from.items[j]->relation && block->from.items[j]->relation->merges;
  }
  for (int i = 0; i < relation->blocks[0].outputs.count; i++)
    MV_APPEND(ctx, relation->columns.items, relation->columns.count,
              column_across_blocks(ctx, relation, i));
}
