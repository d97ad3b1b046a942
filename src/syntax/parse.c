/* Reads the clauses of SELECT, and finds the CTE that each table reference names. */
#include "syntax/parser.h"

static MvResultColumn parse_result_column(MvParser *parser) {
  MvResultColumn column = {.first = parser->at};
  if (mv_parser_sees_at(parser, 1, ".") && mv_parser_sees_at(parser, 2, "*")) {
    column.star_table = mv_parse_name(parser);
    mv_parser_expect(parser, ".");
  }
  if (!mv_parser_accept(parser, "*")) {
    column.expr = mv_parse_expr(parser, NULL);
    column.alias = mv_parse_alias(parser);
  }
  column.end = parser->at;
  return column;
}

static void parse_core_clauses(MvParser *parser, MvCore *core) {
  mv_parser_expect(parser, "SELECT");
  core->distinct = !mv_parser_accept(parser, "ALL") && mv_parser_accept(parser, "DISTINCT");
  core->column_list.first = parser->at;
  do {
    MvResultColumn column = parse_result_column(parser);
    MV_APPEND(parser->ctx, core->columns, core->column_count, column);
  } while (mv_parser_accept(parser, ","));

  core->column_list.end = core->from_clause.first = parser->at;
  if (mv_parser_accept(parser, "FROM")) mv_parse_sources(parser, &core->sources);

  core->from_clause.end = core->where_clause.first = parser->at;
  if (mv_parser_accept(parser, "WHERE")) core->where = mv_parse_expr(parser, NULL);

  core->where_clause.end = core->group_clause.first = parser->at;
  if (mv_parser_accept(parser, "GROUP")) {
    mv_parser_expect(parser, "BY");
    mv_parse_exprs(parser, NULL, &core->group);
  }

  core->group_clause.end = core->having_clause.first = parser->at;
  if (mv_parser_accept(parser, "HAVING")) core->having = mv_parse_expr(parser, NULL);

  core->having_clause.end = core->window_clause.first = parser->at;
  mv_parse_window_clause(parser, core);
  core->window_clause.end = parser->at;
}

static void parse_core(MvParser *parser, MvSelect *select, MvCompound compound) {
  MvCore *core = mv_alloc(parser->ctx, sizeof *core);
  if (!core) return;
  MV_APPEND(parser->ctx, select->cores, select->core_count, core);
  parser->core = core;
  core->select = select;
  core->compound = compound;
  core->first = parser->at;
  if (mv_parser_accept(parser, "VALUES")) {
    do {
      MvExpr *row = mv_parse_values_row(parser);
      MV_APPEND(parser->ctx, core->rows.items, core->rows.count, row);
    } while (mv_parser_accept(parser, ","));
  } else {
    parse_core_clauses(parser, core);
  }
  core->end = parser->at;
}

static MvCompound parse_compound_operator(MvParser *parser) {
  if (mv_parser_accept(parser, "UNION"))
    return mv_parser_accept(parser, "ALL") ? MV_COMPOUND_UNION_ALL : MV_COMPOUND_UNION;
  if (mv_parser_accept(parser, "INTERSECT")) return MV_COMPOUND_INTERSECT;
  return mv_parser_accept(parser, "EXCEPT") ? MV_COMPOUND_EXCEPT : MV_COMPOUND_NONE;
}

static void parse_cte(MvParser *parser, MvSelect *owner) {
  MvCte *cte = mv_alloc(parser->ctx, sizeof *cte);
  if (!cte) return;
  MV_APPEND(parser->ctx, owner->ctes, owner->cte_count, cte);
  cte->first = parser->at;
  cte->name = mv_parse_name(parser);
  if (mv_parser_sees(parser, "(")) cte->columns = mv_parse_name_list(parser);
  mv_parser_expect(parser, "AS");
  if (mv_parser_accept(parser, "NOT")) {
    mv_parser_expect(parser, "MATERIALIZED");
    cte->materialization = MV_CTE_NOT_MATERIALIZED;
  } else if (mv_parser_accept(parser, "MATERIALIZED")) {
    cte->materialization = MV_CTE_MATERIALIZED;
  }
  cte->select = mv_parse_subquery(parser);
  if (cte->select) cte->select->cte = cte;
  cte->end = parser->at;
}

static void parse_limit(MvParser *parser, MvSelect *select) {
  select->limit = mv_parse_expr(parser, NULL);
  if (mv_parser_accept(parser, "OFFSET")) {
    select->offset = mv_parse_expr(parser, NULL);
  } else if (mv_parser_accept(parser, ",")) {
    select->offset = select->limit;
    select->limit = mv_parse_expr(parser, NULL);
  }
}

static void parse_select_clauses(MvParser *parser, MvSelect *select) {
  parser->core = NULL;
  select->with_clause.first = parser->at;
  if (mv_parser_accept(parser, "WITH")) {
    mv_parser_accept(parser, "RECURSIVE");
    do parse_cte(parser, select);
    while (mv_parser_accept(parser, ","));
  }
  select->with_clause.end = parser->at;

  MvCompound compound = MV_COMPOUND_NONE;
  do parse_core(parser, select, compound);
  while ((compound = parse_compound_operator(parser)) != MV_COMPOUND_NONE);

  if (select->core_count > 1) parser->core = NULL;
  select->order_clause.first = parser->at;
  mv_parse_order(parser, NULL, &select->order, &select->order_count);

  parser->core = NULL;
  select->order_clause.end = select->limit_clause.first = parser->at;
  if (mv_parser_accept(parser, "LIMIT")) parse_limit(parser, select);
  select->limit_clause.end = parser->at;
}

static MvSelect *parse_select(MvParser *parser) {
  MvSelect *select = mv_ok(parser->ctx) ? mv_alloc(parser->ctx, sizeof *select) : NULL;
  if (!select) return NULL;
  MvSelect *parent = parser->select;
  MvCore *outer = parser->core;
  select->index = parser->parsed->select_count;
  MV_APPEND(parser->ctx, parser->parsed->selects, parser->parsed->select_count, select);
  select->parent = parent;
  select->outer = outer;
  select->first = parser->at;
  parser->select = select;
  parse_select_clauses(parser, select);
  select->end = parser->at;
  for (int i = 0; i < select->core_count; i++) mv_resolve_windows(select->cores[i]);
  parser->select = parent;
  parser->core = outer;
  return select;
}

MvSelect *mv_parse_subquery(MvParser *parser) {
  mv_parser_open(parser);
  MvSelect *select = parse_select(parser);
  mv_parser_close(parser);
  return select;
}

static MvCte *find_visible_cte(const MvSelect *select, const char *name) {
  for (; select; select = select->parent)
    for (int i = 0; i < select->cte_count; i++)
      if (mv_same_name(select->ctes[i]->name, name)) return select->ctes[i];
  return NULL;
}

/* SQLite runs a compound that has COLLATE in its ORDER BY as a subquery, and the WITH clause goes
 * with it. So in ORDER BY and LIMIT, the name of one of its CTEs may mean a table after all. */
static bool may_lose_cte(const MvTokens *tokens, const MvSelect *owner, const MvTableRef *table) {
  if (owner->core_count == 1 || table->first < owner->order_clause.first) return false;
  for (int i = owner->order_clause.first; i < owner->order_clause.end; i++)
    if (mv_token_is(&tokens->items[i], "COLLATE")) return true;
  return false;
}

static void resolve_cte(MvCtx *ctx, const MvTokens *tokens, MvTableRef *table) {
  MvCte *cte = table->schema ? NULL : find_visible_cte(table->select, table->name);
  if (!cte) return;
  if (may_lose_cte(tokens, cte->select->parent, table))
    mv_fail(ctx,
            "\"%w\" is ambiguous after the ORDER BY ... COLLATE of a compound query, where SQLite "
            "may not see the CTE; move the compound into a subquery",
            table->name);
  table->cte = cte;
  cte->reference_count++;
  if (table->first >= cte->first && table->first < cte->end) cte->recursive = true;
}

static void skip_semicolons(MvParser *parser) {
  while (mv_parser_sees(parser, ";")) parser->at++;
}

const MvParsed *mv_parse(MvCtx *ctx, const char *sql) {
  MvParsed *parsed = mv_alloc(ctx, sizeof *parsed);
  if (!parsed) return NULL;
  parsed->tokens = mv_tokenize(ctx, sql);
  MvParser parser = {.ctx = ctx, .parsed = parsed};
  skip_semicolons(&parser);
  parsed->select = parse_select(&parser);
  skip_semicolons(&parser);
  if (parser.at < parsed->tokens.count) mv_parser_fail(&parser, "the end of a single SELECT");
  for (int i = 0; mv_ok(ctx) && i < parsed->table_count; i++)
    resolve_cte(ctx, &parsed->tokens, parsed->tables[i]);
  return mv_ok(ctx) ? parsed : NULL;
}
