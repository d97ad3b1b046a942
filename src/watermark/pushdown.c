#include "watermark/pushdown.h"

#include "base/memo.h"
#include "base/sql.h"
#include "bind/nulls.h"
#include "rows/row.h"
#include "schema/index.h"
#include "syntax/expr.h"

/* Views can double the work at each level, and a + b + ... has no bound. */
enum { MOST_WINDOW_PUSHDOWN_STEPS = 2000, MOST_BUCKETS = 16 };

typedef struct WindowPusher {
  MvCtx *ctx;
  MvWindowQuery result;
  int steps;
} WindowPusher;

static const char *push_window_into_select(WindowPusher *pusher, const MvRelation *relation,
                                           int column, const MvBucket *bucket);

/* For a plain term: whether it is written as rowid, oid or _rowid_, and means that. */
static bool is_written_as_rowid(const MvTerm *origin) {
  return origin->expr && mv_names_find(&origin->part->columns, origin->expr->name) < 0;
}

static const char *column_name(const MvTerm *origin) {
  return is_written_as_rowid(origin) ? origin->expr->name
                                     : origin->part->columns.items[origin->column];
}

/* The one table whose columns an expression is made of, or NULL. */
static const MvBaseTable *sole_table(const MvBlock *block, const MvTerm *origin) {
  for (const MvExpr *at = origin->expr; at; at = mv_expr_next(origin->expr, at))
    if (at->kind == MV_EXPR_COLUMN && block->merges_columns && !at->qualifier) return NULL;
  return mv_part_table(block, origin->part);
}

static const char *term_sql(MvCtx *ctx, const MvBlock *block, const MvTerm *origin,
                            bool qualified) {
  const MvExpr *expr = origin->expr;
  if (origin->plain && !qualified) return mv_format(ctx, "\"%w\"", column_name(origin));
  if (!expr) return origin->sql;
  MvEdits edits = {0};
  for (const MvExpr *at = expr; at && !qualified; at = mv_expr_next(expr, at))
    if (at->kind == MV_EXPR_COLUMN && at->qualifier)
      mv_edit(ctx, &edits, at->first, at->end - 1, "");
  return mv_format(ctx, "(%s)",
                   mv_tokens_edited(ctx, block->relation->tokens, expr->first, expr->end, &edits));
}

static const char *find_index(MvCtx *ctx, const MvSourceRange *range, const MvColumn *column) {
  MvSearchTerm term = {
      .column = column->name, .expression = range->table_term, .collation = column->collation};
  MvTableIndexes indexes = mv_table_indexes(ctx, &range->table);
  for (int i = 0; i < indexes.count; i++)
    if (mv_index_serves(ctx, &indexes.items[i].parts, term)) return indexes.items[i].name;
  return NULL;
}

/* It has a name only if the term is a table's column. */
static MvColumn origin_column(const MvBlock *block, const MvTerm *origin) {
  MvColumn column = {NULL, "", MV_AFFINITY_NONE, "BINARY"};
  const MvExpr *expr = origin->expr;
  if (expr && expr->kind == MV_EXPR_CAST) column.affinity = mv_affinity_of(expr->name);
  const MvBaseTable *table = mv_part_table(block, origin->part);
  if (!origin->plain || !table) return column;
  if (is_written_as_rowid(origin)) return (MvColumn){"rowid", "", MV_AFFINITY_INTEGER, "BINARY"};
  return table->shape.columns[origin->column];
}

static MvSourceRange range_on(MvCtx *ctx, const MvBlock *block, const MvTerm *origin,
                              const MvBucket *bucket) {
  const MvBaseTable *table = sole_table(block, origin);
  MvColumn column = origin_column(block, origin);
  const char *form = "%s";
  /* Text does not sort as the numbers that it spells. */
  if (mv_bucket_reads_number(bucket) &&
      (!table || column.affinity == MV_AFFINITY_TEXT || (!column.name && !column.affinity))) {
    form = "CAST(%s AS NUMERIC)";
    column = (MvColumn){NULL, "", MV_AFFINITY_NUMERIC, "BINARY"};
  }
  MvSourceRange range = {bucket, mv_format(ctx, form, term_sql(ctx, block, origin, true)),
                         column.affinity};
  if (!table || mv_collation_of(column.collation) == MV_COLLATE_CUSTOM) return range;
  range.table = table->object;
  range.table_term = mv_format(ctx, form, term_sql(ctx, block, origin, false));
  bool is_rowid = origin->plain && origin->column == table->rowid_column;
  if (!is_rowid || !is_written_as_rowid(origin)) range.index = find_index(ctx, &range, &column);
  if (is_rowid && !range.index) range.index = "rowid";
  return range;
}

static void add_condition(WindowPusher *pusher, MvEdits *edits, const MvCore *core,
                          MvSourceRange range) {
  MvCtx *ctx = pusher->ctx;
  MvWindowQuery *result = &pusher->result;
  const char *condition = mv_range_sql(ctx, &range, result->range_count);
  mv_edit_where(ctx, edits, core, mv_format(ctx, "(%s)", condition));
  result->indexed &= range.index != NULL;
  MV_APPEND(ctx, result->ranges, result->range_count, range);
}

/* Whether the CTE's text means the same where it is used, with no other WITH in between. */
static bool can_inline(const MvTableRef *use) {
  const MvSelect *at = use->select;
  while (at && at != use->cte->select->parent && at->cte_count == 0) at = at->parent;
  return at == use->cte->select->parent && !use->cte->recursive;
}

/* Puts a filtered copy of a subquery, CTE or view in its place, so its other uses stay whole. */
static bool push_window_into_part(WindowPusher *pusher, MvEdits *edits, const MvTerm *origin,
                                  const MvBucket *bucket) {
  MvCtx *ctx = pusher->ctx;
  const MvPart *part = origin->part;
  const MvSource *source = part->source;
  const MvCte *cte = source->table ? source->table->cte : NULL;
  if (!part->relation || (cte && !can_inline(source->table))) return false;
  const char *body = push_window_into_select(pusher, part->relation, origin->column, bucket);
  if (!body) return false;
  if (cte && cte->columns.count > 0)
    body = mv_format(ctx, "WITH _mv_named%d(%s) AS (%s) SELECT * FROM _mv_named%d",
                     part->relation->index, mv_names_join(ctx, &cte->columns, "\"%w\"", ", "), body,
                     part->relation->index);
  if (source->select)
    mv_edit(ctx, edits, source->select->first, source->select->end, body);
  else
    mv_edit(ctx, edits, source->first, source->end,
            mv_format(ctx, "(%s) AS \"%w\"", body, part->alias));
  return true;
}

/* Follows the column inwards, to an index or as far as it can, and puts the condition there. */
static void push_window_into_block(WindowPusher *pusher, MvEdits *edits, const MvBlock *block,
                                   int column, const MvBucket *bucket) {
  MV_ASSERT(column >= 0 && column < block->outputs.count && !block->is_guessed);
  MvCtx *ctx = pusher->ctx;
  /* A filter on anything but a GROUP BY term would take rows out of groups that stay. */
  if (block->aggregates && !mv_is_grouped_by(block, column)) return;
  MvTerm origin = block->outputs.items[column];
  for (int i = 0; i < MOST_BUCKETS && !origin.plain; i++) {
    const MvBucket *inner = mv_bucket(ctx, block, origin.expr, bucket);
    if (!inner || range_on(ctx, block, &origin, bucket).index) break;
    bucket = inner;
    origin = mv_term(ctx, block, inner->operand);
  }
  bool is_certain = !block->merges_columns || (origin.expr && origin.expr->qualifier);
  /* An outer join would put NULLs in place of the rows left out, and NULL is in every window. So
   * there the condition stays outside, where SQLite has to join all rows to test it. */
  bool is_padded = origin.plain && mv_is_padded_with_nulls(ctx, block, origin.part);
  if (is_padded) pusher->result.indexed = false;
  if (origin.plain && is_certain && !is_padded &&
      push_window_into_part(pusher, edits, &origin, bucket))
    return;
  /* A column that a star stands for has no text, so the condition must be able to qualify it. */
  if (!origin.expr && !(is_certain && (origin.part->name || origin.part->source->alias))) return;
  MvSourceRange range = range_on(ctx, block, &origin, bucket);
  range.skips_null = mv_rejects_null(ctx, block, origin);
  add_condition(pusher, edits, block->core, range);
}

/* NULL if no block could take the condition. */
static const char *push_window_into_select(WindowPusher *pusher, const MvRelation *relation,
                                           int column, const MvBucket *bucket) {
  MvEdits edits = {0};
  const MvSelect *select = relation->select;
  for (int i = 0; i < select->core_count; i++) {
    const MvBlock *block = &relation->blocks[i];
    int edited = edits.count;
    if (pusher->steps++ < MOST_WINDOW_PUSHDOWN_STEPS && column < block->outputs.count &&
        block->outputs.count == relation->columns.count && !block->is_guessed &&
        block->core->rows.count == 0)
      push_window_into_block(pusher, &edits, block, column, bucket);
    pusher->result.indexed &= edits.count > edited || block->from.count == 0;
  }
  if (edits.count == 0) return NULL;
  return mv_tokens_edited(pusher->ctx, relation->tokens, select->first, select->end, &edits);
}

MvWindowQuery mv_push_down_window(MvCtx *ctx, const MvRelation *query, int column) {
  const char *whole_sql = query->tokens->sql;
  WindowPusher pusher = {ctx, .result = {.whole_sql = whole_sql, .indexed = true}};
  pusher.result.sql = push_window_into_select(&pusher, query, column, NULL);
  if (pusher.result.sql) {
    /* It can pass a limit of SQLite's, or name a view that it has replaced as main.view.column. */
    MvCtx trial = mv_child(ctx);
    mv_compile(&trial, pusher.result.sql);
    if (mv_tried(ctx, &trial)) return pusher.result;
  }
  return (MvWindowQuery){.sql = whole_sql, .whole_sql = whole_sql};
}

static const void *push_down_first_column(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvWindowQuery *windowed = mv_alloc(ctx, sizeof *windowed);
  const MvTree *tree = mv_outline(ctx, sql, NULL);
  if (windowed && tree) *windowed = mv_push_down_window(ctx, tree->root, 0);
  return windowed;
}

MvWindowQuery mv_push_down_first_column(MvCtx *ctx, const char *sql) {
  const MvWindowQuery *windowed = mv_memo(ctx, push_down_first_column, sql, NULL);
  return windowed ? *windowed : (MvWindowQuery){.sql = sql, .whole_sql = sql};
}

bool mv_pushdown_is_indexed(MvCtx *ctx, const MvRelation *query, int column) {
  WindowPusher pusher = {ctx, .result.indexed = true};
  return push_window_into_select(&pusher, query, column, NULL) && pusher.result.indexed;
}

sqlite3_stmt *mv_window_query_prepare(MvCtx *ctx, const MvWindowQuery *windowed,
                                      const MvRunWindow *window) {
  if (!mv_window_has_start(window)) return mv_prepare(ctx, windowed->whole_sql, NULL);
  sqlite3_stmt *stmt = mv_prepare(ctx, windowed->sql, NULL);
  for (int i = 0; stmt && i < windowed->range_count; i++)
    mv_range_bind(ctx, stmt, &windowed->ranges[i], i, window);
  return stmt;
}
