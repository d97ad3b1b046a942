/* Reads table references and joins. */
#include "syntax/parser.h"

MvTableRef *mv_parse_table(MvParser *parser, MvExpr *owner) {
  MvTableRef *table = mv_alloc(parser->ctx, sizeof *table);
  if (!table) return NULL;
  MV_APPEND(parser->ctx, parser->parsed->tables, parser->parsed->table_count, table);
  table->select = parser->select;
  table->first = parser->at;
  table->name = mv_parse_name(parser);
  if (mv_parser_accept(parser, ".")) {
    table->schema = table->name;
    table->name = mv_parse_name(parser);
  }
  table->end = parser->at;
  table->has_arguments = mv_parser_sees(parser, "(");
  if (table->has_arguments) {
    mv_parser_open(parser);
    if (!mv_parser_sees(parser, ")")) mv_parse_exprs(parser, owner, &table->arguments);
    mv_parser_close(parser);
  }
  return table;
}

/* SQLite takes the words before JOIN in any order, and LEFT RIGHT as FULL. Returns false if no join
 * operator is next. */
static bool parse_join_operator(MvParser *parser, MvJoinKind *kind, bool *natural) {
  *kind = MV_JOIN_COMMA;
  *natural = false;
  if (mv_parser_accept(parser, ",")) return true;
  int first = parser->at;
  bool left = false;
  bool right = false;
  bool cross = false;
  for (;;) {
    if (mv_parser_accept(parser, "NATURAL"))
      *natural = true;
    else if (mv_parser_accept(parser, "LEFT"))
      left = true;
    else if (mv_parser_accept(parser, "RIGHT"))
      right = true;
    else if (mv_parser_accept(parser, "FULL"))
      left = right = true;
    else if (mv_parser_accept(parser, "CROSS"))
      cross = true;
    else if (!mv_parser_accept(parser, "INNER") && !mv_parser_accept(parser, "OUTER"))
      break;
  }
  if (parser->at == first && !mv_parser_sees(parser, "JOIN")) return false;
  mv_parser_expect(parser, "JOIN");
  if (left)
    *kind = right ? MV_JOIN_FULL : MV_JOIN_LEFT;
  else if (right)
    *kind = MV_JOIN_RIGHT;
  else
    *kind = cross ? MV_JOIN_CROSS : MV_JOIN_INNER;
  return true;
}

static void parse_source_body(MvParser *parser, MvSource *source) {
  if (mv_parser_sees_subquery(parser)) {
    source->select = mv_parse_subquery(parser);
    if (source->select) source->select->source = source;
  } else if (mv_parser_sees(parser, "(")) {
    mv_parser_open(parser);
    mv_parse_sources(parser, &source->nested);
    mv_parser_close(parser);
  } else {
    source->table = mv_parse_table(parser, NULL);
    if (source->table) source->table->source = source;
  }
}

static void parse_source(MvParser *parser, MvSource *source) {
  source->core = parser->core;
  source->first = parser->at;
  parse_source_body(parser, source);
  source->alias = mv_parse_alias(parser);

  source->indexing.first = parser->at;
  if (mv_parser_accept(parser, "INDEXED")) {
    mv_parser_expect(parser, "BY");
    mv_parse_name(parser);
  } else if (mv_parser_accept(parser, "NOT")) {
    mv_parser_expect(parser, "INDEXED");
  }
  source->end = source->indexing.end = source->constraint.first = parser->at;

  if (mv_parser_accept(parser, "ON"))
    source->on = mv_parse_expr(parser, NULL);
  else if (mv_parser_accept(parser, "USING"))
    source->using_columns = mv_parse_name_list(parser);
  source->constraint.end = parser->at;
}

void mv_parse_sources(MvParser *parser, MvSources *sources) {
  MvJoinKind join = MV_JOIN_NONE;
  bool natural = false;
  do {
    MvSource *source = mv_alloc(parser->ctx, sizeof *source);
    if (!source) return;
    MV_APPEND(parser->ctx, sources->items, sources->count, source);
    source->join = join;
    source->natural = natural;
    parse_source(parser, source);
  } while (parse_join_operator(parser, &join, &natural));
}
