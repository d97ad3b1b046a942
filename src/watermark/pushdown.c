#include "watermark/pushdown.h"

#include "base/memo.h"
#include "base/sql.h"
#include "bind/lineage_nulls.h"
#include "rows/row.h"
#include "schema/index.h"

/* Views can double the work at each level, and a + b + ... has no bound. */
enum { MOST_NARROWING_STEPS = 2000, MOST_BUCKETS = 16 };

typedef struct Narrower {
  MvCtx *ctx;
  MvNarrowed result;
  int steps;
} Narrower;

static const char *narrow_select(Narrower *narrower, const MvLineage *lineage, int column,
                                 const MvBucket *bucket);

static const char *column_name(const MvOrigin *origin) {
  return origin->column < 0 ? origin->expr->name : origin->item->columns.items[origin->column];
}

/* The one table whose columns an expression is made of, or NULL. */
static const MvFromItem *sole_table(const MvBranch *branch, const MvOrigin *origin) {
  const MvFromItem *item = origin->item;
  for (const MvExpr *at = origin->expr; at; at = mv_expr_next(origin->expr, at)) {
    if (at->select || at->table) return NULL;
    if (at->kind != MV_EXPR_COLUMN) continue;
    const MvFromItem *owner = mv_origin(branch, at).item;
    if (!owner || (item && owner != item) || (branch->merges_columns && !at->qualifier))
      return NULL;
    item = owner;
  }
  return item && item->object.kind == MV_OBJECT_TABLE ? item : NULL;
}

static const char *term_sql(MvCtx *ctx, const MvBranch *branch, const MvOrigin *origin,
                            bool qualified) {
  const MvExpr *expr = origin->expr;
  if (origin->item && !qualified) return mv_format(ctx, "\"%w\"", column_name(origin));
  if (!expr)
    return origin->item ? mv_format(ctx, "\"%w\".\"%w\"", origin->item->name, column_name(origin))
                        : "";
  MvEdits edits = {0};
  for (const MvExpr *at = expr; at && !qualified; at = mv_expr_next(expr, at))
    if (at->kind == MV_EXPR_COLUMN && at->qualifier)
      mv_edit(ctx, &edits, at->first, at->end - 1, "");
  return mv_format(
      ctx, "(%s)",
      mv_tokens_edited(ctx, &branch->text->parsed->tokens, expr->first, expr->end, &edits));
}

static bool is_in_primary_key(MvCtx *ctx, const MvObject *table, const char *column) {
  int is_key = 0;
  mv_check_rc(ctx, sqlite3_table_column_metadata(ctx->db, table->schema, table->name, column, NULL,
                                                 NULL, NULL, &is_key, NULL));
  return is_key;
}

static const char *find_index(MvCtx *ctx, const MvSourceRange *range, const char *column,
                              const char *collation) {
  const MvObject *table = &range->table;
  MvSearchTerm term = {.column = column, .expression = range->table_term, .collation = collation};
  MvTableIndexes indexes = mv_table_indexes(ctx, table);
  bool key_has_index = false;
  for (int i = 0; i < indexes.count; i++) {
    if (mv_index_serves(ctx, &indexes.items[i].parts, term)) return indexes.items[i].name;
    key_has_index |= indexes.items[i].primary;
  }
  if (!column || key_has_index) return NULL;
  /* The only primary key without an index is the rowid. */
  return is_in_primary_key(ctx, table, column) ? "rowid" : NULL;
}

static MvColumn origin_column(MvCtx *ctx, const MvOrigin *origin) {
  MvColumn column = {NULL, "", MV_AFFINITY_NONE, "BINARY"};
  const MvExpr *expr = origin->expr;
  if (expr && expr->kind == MV_EXPR_CAST) column.affinity = mv_affinity_of(expr->name);
  if (!origin->item || origin->item->object.kind != MV_OBJECT_TABLE) return column;
  MvShape shape = mv_table_shape(ctx, &origin->item->object);
  int at = mv_shape_find(&shape, column_name(origin));
  return at >= 0 ? shape.columns[at] : (MvColumn){"rowid", "", MV_AFFINITY_INTEGER, "BINARY"};
}

static MvSourceRange range_on(MvCtx *ctx, const MvBranch *branch, const MvOrigin *origin,
                              const MvBucket *bucket) {
  const MvFromItem *table = sole_table(branch, origin);
  MvColumn column = origin_column(ctx, origin);
  const char *form = "%s";
  /* Text does not sort as the numbers that it spells. */
  if (mv_bucket_reads_number(bucket) &&
      (!table || column.affinity == MV_AFFINITY_TEXT || (!column.name && !column.affinity))) {
    form = "CAST(%s AS NUMERIC)";
    column = (MvColumn){NULL, "", MV_AFFINITY_NUMERIC, "BINARY"};
  }
  MvSourceRange range = {bucket, mv_format(ctx, form, term_sql(ctx, branch, origin, true)),
                         column.affinity};
  if (!table || mv_collation_of(column.collation) == MV_COLLATE_CUSTOM) return range;
  range.table = table->object;
  range.table_term = mv_format(ctx, form, term_sql(ctx, branch, origin, false));
  range.index = origin->item && origin->column < 0
                    ? "rowid"
                    : find_index(ctx, &range, column.name, column.collation);
  return range;
}

static void add_condition(Narrower *narrower, MvEdits *edits, const MvCore *core,
                          MvSourceRange range) {
  MvCtx *ctx = narrower->ctx;
  MvNarrowed *result = &narrower->result;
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

/* Puts a narrowed copy of a subquery, CTE or view in its place, so its other uses stay whole. */
static bool narrow_item(Narrower *narrower, MvEdits *edits, const MvOrigin *origin,
                        const MvBucket *bucket) {
  MvCtx *ctx = narrower->ctx;
  const MvFromItem *item = origin->item;
  const MvSource *source = item->source;
  const MvCte *cte = source->table ? source->table->cte : NULL;
  if (!item->inner || (cte && !can_inline(source->table))) return false;
  const char *body = narrow_select(narrower, item->inner, origin->column, bucket);
  if (!body) return false;
  if (cte && cte->columns.count > 0)
    body =
        mv_format(ctx, "WITH _mv_named%d(%s) AS (%s) SELECT * FROM _mv_named%d", item->inner->index,
                  mv_names_join(ctx, &cte->columns, "\"%w\"", ", "), body, item->inner->index);
  if (source->select)
    mv_edit(ctx, edits, source->select->first, source->select->end, body);
  else
    mv_edit(ctx, edits, source->first, source->end,
            mv_format(ctx, "(%s) AS \"%w\"", body, item->name));
  return true;
}

/* Follows the column inwards, to an index or as far as it can, and puts the condition there. */
static void narrow_branch(Narrower *narrower, MvEdits *edits, const MvBranch *branch, int column,
                          const MvBucket *bucket) {
  MvCtx *ctx = narrower->ctx;
  if (mv_branch_aggregates(branch) && !mv_is_grouped_by(branch, column)) return;
  MvOrigin origin = branch->outputs[column];
  for (int i = 0; i < MOST_BUCKETS && !origin.item; i++) {
    const MvBucket *inner = mv_bucket(ctx, branch, origin.expr, bucket);
    if (!inner || range_on(ctx, branch, &origin, bucket).index) break;
    bucket = inner;
    origin = mv_origin(branch, inner->operand);
  }
  bool is_certain = !branch->merges_columns || (origin.expr && origin.expr->qualifier);
  /* An outer join would put NULLs in place of the rows left out, and NULL is in every window. So
   * there the condition stays outside, where SQLite has to join all rows to test it. */
  bool is_padded = origin.item && mv_is_padded_with_nulls(ctx, branch, origin.item);
  if (is_padded) narrower->result.indexed = false;
  if (origin.item && is_certain && !is_padded && narrow_item(narrower, edits, &origin, bucket))
    return;
  if (origin.item && !origin.expr && !(is_certain && origin.item->name)) return;
  MvSourceRange range = range_on(ctx, branch, &origin, bucket);
  range.skips_null = mv_rejects_null(ctx, branch, origin);
  add_condition(narrower, edits, branch->core, range);
}

/* NULL if no branch could be narrowed. */
static const char *narrow_select(Narrower *narrower, const MvLineage *lineage, int column,
                                 const MvBucket *bucket) {
  MvEdits edits = {0};
  const MvSelect *select = lineage->select;
  for (int i = 0; i < select->core_count; i++) {
    const MvBranch *branch = &lineage->branches[i];
    int edited = edits.count;
    if (narrower->steps++ < MOST_NARROWING_STEPS && column < branch->output_count &&
        branch->output_count == lineage->names.count && !branch->has_unknown_columns)
      narrow_branch(narrower, &edits, branch, column, bucket);
    narrower->result.indexed &= edits.count > edited || branch->scope.count == 0;
  }
  if (edits.count == 0) return NULL;
  return mv_tokens_edited(narrower->ctx, &lineage->text->parsed->tokens, select->first, select->end,
                          &edits);
}

MvNarrowed mv_narrow(MvCtx *ctx, const MvLineage *query, int column) {
  const char *whole_sql = query->text->parsed->tokens.sql;
  Narrower narrower = {ctx, .result = {.whole_sql = whole_sql, .indexed = true}};
  narrower.result.sql = narrow_select(&narrower, query, column, NULL);
  if (narrower.result.sql) {
    /* It can pass a limit of SQLite's, or name a view that it has replaced as main.view.column. */
    MvCtx trial = mv_child(ctx);
    mv_compile(&trial, narrower.result.sql);
    if (mv_tried(ctx, &trial)) return narrower.result;
  }
  return (MvNarrowed){.sql = whole_sql, .whole_sql = whole_sql};
}

static const void *narrow_first_column(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvNarrowed *narrowed = mv_alloc(ctx, sizeof *narrowed);
  MvLineages lineages = mv_lineages(ctx, sql, NULL);
  if (narrowed && lineages.count > 0) *narrowed = mv_narrow(ctx, lineages.items[0], 0);
  return narrowed;
}

MvNarrowed mv_narrow_first_column(MvCtx *ctx, const char *sql) {
  const MvNarrowed *narrowed = mv_memo(ctx, narrow_first_column, sql, NULL);
  return narrowed ? *narrowed : (MvNarrowed){.sql = sql, .whole_sql = sql};
}

bool mv_narrows_by_index(MvCtx *ctx, const MvLineage *query, int column) {
  Narrower narrower = {ctx, .result.indexed = true};
  return narrow_select(&narrower, query, column, NULL) && narrower.result.indexed;
}

sqlite3_stmt *mv_narrowed_prepare(MvCtx *ctx, const MvNarrowed *narrowed,
                                  const MvRunWindow *window) {
  if (!mv_window_has_start(window)) return mv_prepare(ctx, narrowed->whole_sql, NULL);
  sqlite3_stmt *stmt = mv_prepare(ctx, narrowed->sql, NULL);
  for (int i = 0; stmt && i < narrowed->range_count; i++)
    mv_range_bind(ctx, stmt, &narrowed->ranges[i], i, window);
  return stmt;
}
