#include "bind/grouping.h"

#include "bind/subtype.h"
#include "bind/term.h"
#include "syntax/expr.h"

typedef struct GroupReader {
  MvCtx *ctx;
  const MvBlock *block;
  const MvTokens *tokens;
  MvGrouping *grouping;
} GroupReader;

static const char *const aggregate_names[] = {"count", "sum", "total", "avg", "min", "max"};

const char *mv_aggregate_name(MvAggregateKind kind) {
  return aggregate_names[kind];
}

static MvTerm require_term(const GroupReader *reader, const MvExpr *expr) {
  MvTerm term = mv_term(reader->ctx, reader->block, expr);
  if (!term.sql || !term.type.collation)
    mv_fail(reader->ctx, "it aggregates over a subquery, an alias or a value of uncertain type");
  return term;
}

/* The position of the call's argument, with its FILTER folded in. */
static int add_argument(const GroupReader *reader, const MvExpr *call) {
  MvCtx *ctx = reader->ctx;
  MvTerms *arguments = &reader->grouping->arguments;
  if (call->call->argument_count == 0 && !call->call->filter) return -1;
  MvTerm argument = call->call->argument_count ? require_term(reader, call->operands.items[0])
                                               : (MvTerm){.sql = "1", .type = mv_computed_type()};
  const char *filter =
      call->call->filter ? mv_term(ctx, reader->block, call->call->filter).sql : "";
  if (!filter) mv_fail(ctx, "it has a subquery or an alias in a FILTER");
  if (!mv_ok(ctx)) return -1;
  const char *sql = call->call->filter ? mv_format(ctx, "(CASE WHEN %s THEN %s END COLLATE \"%w\")",
                                                   filter, argument.sql, argument.type.collation)
                                       : argument.sql;
  for (int i = 0; i < arguments->count; i++)
    if (mv_same_text(arguments->items[i].sql, sql)) return i;
  if (call->call->filter)
    argument = (MvTerm){.sql = sql, .column = -1, .type.collation = argument.type.collation};
  MV_APPEND(ctx, arguments->items, arguments->count, argument);
  return arguments->count - 1;
}

static int add_aggregate(const GroupReader *reader, const MvExpr *call) {
  MvGrouping *grouping = reader->grouping;
  int kind = mv_names_find(&(MvNames){(const char **)aggregate_names, MV_COUNT(aggregate_names)},
                           call->name);
  if (kind < 0 || (call->call->distinct && kind != MV_COUNT_OF) || call->call->order_count > 0 ||
      reader->block->relation->tree->overrides)
    mv_fail(reader->ctx, "%s(%s) needs all the rows of a group", call->name,
            call->call->distinct ? "DISTINCT ..." : "");
  if (!mv_ok(reader->ctx)) return 0;
  MvAggregate aggregate = {(MvAggregateKind)kind, add_argument(reader, call), call->call->distinct};
  for (int i = 0; i < grouping->aggregate_count; i++)
    if (grouping->aggregates[i].kind == aggregate.kind &&
        grouping->aggregates[i].argument == aggregate.argument &&
        grouping->aggregates[i].distinct == aggregate.distinct)
      return i;
  MV_APPEND(reader->ctx, grouping->aggregates, grouping->aggregate_count, aggregate);
  return grouping->aggregate_count - 1;
}

/* Inside a larger expression, a value carries more than a column can: an explicit collation, or
 * being JSON. */
static bool carries_more_than_value(const GroupReader *reader, const MvExpr *expr) {
  return mv_expr_collect(reader->ctx, expr, MV_EXPR_COLLATE).count > 0 ||
         mv_needs_json_mark(reader->ctx, reader->block, expr);
}

/* A key must compare as its expression did: + hides the affinity of the groups' column, and
 * ifnull() its collation too. */
static const char *key_reference(const GroupReader *reader, int key) {
  MvCtx *ctx = reader->ctx;
  const MvTerm *term = &reader->grouping->keys.items[key];
  if (term->type.claim != MV_CLAIMS_NONE)
    return mv_format(ctx, term->type.is_computed ? "(+_mv_groups.k%d)" : "_mv_groups.k%d", key);
  const char *value = mv_format(ctx, "ifnull(_mv_groups.k%d, NULL)", key);
  return term->expr->kind == MV_EXPR_CAST
             ? mv_format(ctx, "CAST(%s AS %s)", value, term->expr->name)
             : value;
}

/* What stands for the expression in the projection, or NULL if its operands must be looked at. */
static const char *replacement_for(const GroupReader *reader, const MvExpr *expr) {
  const MvTerms *keys = &reader->grouping->keys;
  for (int i = 0; i < keys->count; i++)
    if (mv_term_is(reader->block, &keys->items[i], expr) && expr->kind != MV_EXPR_LITERAL)
      return key_reference(reader, i);
  if (!mv_expr_is_aggregate(expr, &reader->block->relation->tree->aggregates)) return NULL;
  return mv_format(reader->ctx, "ifnull(_mv_groups.a%d, NULL)", add_aggregate(reader, expr));
}

static const MvExpr *aliased_expr(const GroupReader *reader, const MvExpr *column) {
  const MvCore *core = reader->block->core;
  for (int i = 0; i < core->column_count && column->kind == MV_EXPR_COLUMN && !column->qualifier;
       i++)
    if (mv_same_name(core->columns[i].alias, column->name)) return core->columns[i].expr;
  return NULL;
}

/* TRUE and FALSE are read as columns. */
static bool is_constant(const GroupReader *reader, const MvExpr *column) {
  MvTerm term = mv_term(reader->ctx, reader->block, column);
  return term.sql && !term.part;
}

static void project(const GroupReader *reader, const MvExpr *expr, bool sees_aliases, bool compared,
                    MvEdits *edits) {
  MvCtx *ctx = reader->ctx;
  for (const MvExpr *at = expr; at && mv_ok(ctx);) {
    const char *replacement = replacement_for(reader, at);
    if (replacement && (at != expr || compared) && carries_more_than_value(reader, at))
      mv_fail(ctx, "it computes on a group's COLLATE or JSON value");
    bool is_column = !replacement && at->kind == MV_EXPR_COLUMN;
    const MvExpr *aliased =
        is_column && sees_aliases && !mv_resolve_column(reader->block, at, &(int){0})
            ? aliased_expr(reader, at)
            : NULL;
    if (aliased) {
      MvEdits inner = {0};
      project(reader, aliased, false, true, &inner);
      replacement = mv_format(
          ctx, "(%s)", mv_tokens_edited(ctx, reader->tokens, aliased->first, aliased->end, &inner));
    } else if (is_column && !is_constant(reader, at)) {
      mv_fail(ctx, "the column %s is neither grouped nor aggregated", at->name);
    } else if (!replacement && (at->select || at->table)) {
      mv_fail(ctx, "it has a subquery outside FROM and WHERE");
    }
    if (replacement) mv_edit(ctx, edits, at->first, at->end, replacement);
    at = replacement ? mv_expr_skip(expr, at) : mv_expr_next(expr, at);
  }
}

static void project_columns(const GroupReader *reader, MvEdits *edits) {
  MvCtx *ctx = reader->ctx;
  const MvBlock *block = reader->block;
  bool compared = block->relation->select->order_count > 0 ||
                  block->relation != block->relation->tree->root ||
                  (block->aggregates && block->core->distinct);
  MvStrings columns = {0};
  for (int i = 0; i < block->outputs.count && mv_ok(ctx); i++) {
    const MvTerm *output = &block->outputs.items[i];
    int key = mv_terms_find(block, &reader->grouping->keys, output);
    if (key < 0 && !output->expr) {
      mv_fail(ctx, "the column %s is neither grouped nor aggregated", output->name);
      return;
    }
    MvEdits inner = {0};
    if (key < 0) project(reader, output->expr, false, compared, &inner);
    bool is_read_above = block->relation != block->relation->tree->root;
    if (key >= 0 && is_read_above && output->expr && mv_needs_json_mark(ctx, block, output->expr))
      mv_fail(ctx, "it computes on a group's COLLATE or JSON value");
    /* Under a window function, SQLite drops a key's COLLATE. */
    if (key >= 0 && output->expr && compared && block->has_windows &&
        mv_expr_collect(ctx, output->expr, MV_EXPR_COLLATE).count > 0)
      mv_fail(ctx, "it has both a window function and a key with COLLATE");
    const char *value = key >= 0 ? key_reference(reader, key)
                                 : mv_tokens_edited(ctx, reader->tokens, output->expr->first,
                                                    output->expr->end, &inner);
    MV_APPEND(ctx, columns.items, columns.count,
              mv_format(ctx, "%s AS \"%w\"", value, output->name));
  }
  mv_edit(ctx, edits, block->core->column_list.first, block->core->column_list.end,
          mv_strings_join(ctx, &columns, "%s", ", "));
}

/* HAVING, named windows and ORDER BY. A whole ORDER BY term that is an alias stays one. */
static void project_clauses(const GroupReader *reader, MvEdits *edits) {
  const MvCore *core = reader->block->core;
  if (core->having)
    mv_edit(reader->ctx, edits, core->having_clause.first, core->having_clause.first + 1, "WHERE");
  for (int i = 0; i < core->expressions.count; i++) {
    const MvExpr *expr = core->expressions.items[i];
    const MvExpr *bare = mv_without_collate(expr);
    if (expr->first >= core->having_clause.first &&
        !(expr->first >= core->end && aliased_expr(reader, bare)))
      project(reader, expr, true, true, edits);
  }
}

/* The rows are read without the select list, where a double-quoted alias that is not written out
 * would become a string. */
static void refuse_quoted_aliases(const GroupReader *reader) {
  MvCtx *ctx = reader->ctx;
  MvTokens rows = mv_tokenize(ctx, mv_block_rows_sql(ctx, reader->block));
  for (int i = 1; i < rows.count; i++) {
    const MvToken *token = &rows.items[i];
    if (token->text[0] != '"' || mv_token_is(token - 1, ".") || mv_token_is(token - 1, "AS") ||
        mv_token_is(token + 1, "."))
      continue;
    MvExpr column = {MV_EXPR_COLUMN, .name = mv_token_name(ctx, token)};
    if (aliased_expr(reader, &column) && !mv_resolve_column(reader->block, &column, &(int){0}))
      mv_fail(ctx, "it uses the alias %s before grouping", column.name);
  }
}

static bool is_key_or_aggregate(const MvBlock *block, const MvExpr *expr) {
  for (int i = 0; i < block->groups.count; i++)
    if (mv_term_is(block, &block->groups.items[i], expr)) return true;
  return mv_expr_is_aggregate(expr, &block->relation->tree->aggregates);
}

static bool is_grouped_by_rowid(const MvBlock *block, const MvPart *part) {
  for (int i = 0; part->table >= 0 && i < block->groups.count; i++) {
    const MvTerm *key = &block->groups.items[i];
    if (key->plain && key->part == part &&
        key->column == block->relation->tree->tables[part->table].rowid_column)
      return true;
  }
  return false;
}

static bool is_arbitrary(const MvBlock *block, MvTerm term) {
  return term.plain && !is_grouped_by_rowid(block, term.part) &&
         mv_terms_find(block, &block->groups, &term) < 0;
}

bool mv_has_arbitrary_column(const MvBlock *block) {
  const MvCore *core = block->core;
  for (int i = 0; i < block->outputs.count; i++)
    if (!block->outputs.items[i].expr && is_arbitrary(block, block->outputs.items[i])) return true;
  for (int i = 0; i < core->expressions.count; i++) {
    const MvExpr *expr = core->expressions.items[i];
    if (expr->first >= core->from_clause.first && expr->first < core->group_clause.end) continue;
    for (const MvExpr *at = expr; at;) {
      bool is_settled = is_key_or_aggregate(block, at);
      if (!is_settled && is_arbitrary(block, mv_bare_term(block, at))) return true;
      at = is_settled ? mv_expr_skip(expr, at) : mv_expr_next(expr, at);
    }
  }
  return false;
}

static const MvGrouping *read_grouping(MvCtx *ctx, const MvRelation *relation, MvTerms groups) {
  const MvBlock *block = &relation->blocks[0];
  MvGrouping *grouping = mv_alloc(ctx, sizeof *grouping);
  if (relation->block_count > 1 || block->outputs.count == 0 || !block->understood ||
      block->from.count == 0 || !(block->aggregates || block->core->distinct))
    mv_fail(ctx, "it is not one SELECT that groups");
  if (!grouping || !mv_ok(ctx)) return NULL;
  *grouping = (MvGrouping){block, block->aggregates ? groups : block->outputs};
  for (int i = 0; i < grouping->keys.count; i++)
    if (!grouping->keys.items[i].sql || !grouping->keys.items[i].type.collation)
      mv_fail(ctx, "it groups by a subquery, an alias or a value of uncertain type");
  if (relation->parts.count > block->from.count + block->subqueries.count)
    mv_fail(ctx, "it has a subquery outside FROM and WHERE");
  GroupReader reader = {ctx, block, relation->tokens, grouping};
  refuse_quoted_aliases(&reader);
  project_columns(&reader, &grouping->projection);
  project_clauses(&reader, &grouping->projection);
  return mv_ok(ctx) ? grouping : NULL;
}

const MvGrouping *mv_grouping(MvCtx *ctx, const MvRelation *relation) {
  return read_grouping(ctx, relation, relation->blocks[0].groups);
}

const char *mv_grouping_columns_sql(MvCtx *ctx, const MvGrouping *grouping) {
  MvStrings columns = {0};
  for (int i = 0; i < grouping->keys.count; i++)
    MV_APPEND(ctx, columns.items, columns.count, grouping->keys.items[i].sql);
  for (int i = 0; i < grouping->arguments.count; i++)
    MV_APPEND(ctx, columns.items, columns.count, grouping->arguments.items[i].sql);
  return columns.count ? mv_strings_join(ctx, &columns, "%s", ", ") : "1";
}

MvShape mv_grouping_shape(MvCtx *ctx, const MvGrouping *grouping) {
  MvShape shape = {0};
  for (int i = 0; i < grouping->keys.count; i++) {
    const MvTerm *key = &grouping->keys.items[i];
    MV_APPEND(ctx, shape.columns, shape.count,
              (MvColumn){mv_format(ctx, "k%d", i), "", key->type.affinity, key->type.collation});
  }
  for (int i = 0; i < grouping->aggregate_count; i++) {
    const MvAggregate *aggregate = &grouping->aggregates[i];
    const char *collation = aggregate->kind >= MV_MIN_OF && aggregate->argument >= 0
                                ? grouping->arguments.items[aggregate->argument].type.collation
                                : "BINARY";
    MV_APPEND(ctx, shape.columns, shape.count,
              (MvColumn){mv_format(ctx, "a%d", i), "", MV_AFFINITY_NONE, collation});
  }
  return shape;
}

const char *mv_grouping_result_sql(MvCtx *ctx, const MvGrouping *grouping, const char *groups) {
  const MvRelation *relation = grouping->block->relation;
  const MvCore *core = grouping->block->core;
  MvEdits edits = {0};
  for (int i = 0; i < grouping->projection.count; i++)
    MV_APPEND(ctx, edits.items, edits.count, grouping->projection.items[i]);
  mv_edit(ctx, &edits, core->from_clause.first, core->group_clause.end,
          mv_format(ctx, "FROM %s AS _mv_groups", groups));
  const char *sql =
      mv_tokens_edited(ctx, relation->tokens, core->first, relation->select->end, &edits);
  return relation->renames.count ? mv_relation_named(ctx, relation, sql) : sql;
}
