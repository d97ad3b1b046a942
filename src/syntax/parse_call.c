/* Reads function calls, and the orderings and windows that they share with SELECT. */
#include "syntax/parser.h"

static MvOrderTerm parse_order_term(MvParser *parser, MvExpr *owner) {
  MvOrderTerm term = {.expr = mv_parse_expr(parser, owner)};
  term.descending = !mv_parser_accept(parser, "ASC") && mv_parser_accept(parser, "DESC");
  if (mv_parser_accept(parser, "NULLS")) {
    term.nulls = mv_parser_accept(parser, "FIRST") ? MV_NULLS_FIRST : MV_NULLS_LAST;
    if (term.nulls == MV_NULLS_LAST) mv_parser_expect(parser, "LAST");
  }
  return term;
}

void mv_parse_order(MvParser *parser, MvExpr *owner, MvOrderTerm **terms, int *count) {
  if (!mv_parser_accept(parser, "ORDER")) return;
  mv_parser_expect(parser, "BY");
  do {
    MvOrderTerm term = parse_order_term(parser, owner);
    MV_APPEND(parser->ctx, *terms, *count, term);
  } while (mv_parser_accept(parser, ","));
}

static void parse_frame_bound(MvParser *parser, MvExpr *owner, MvWindow *window) {
  if (mv_parser_accept(parser, "CURRENT")) {
    mv_parser_expect(parser, "ROW");
    return;
  }
  if (!mv_parser_accept(parser, "UNBOUNDED")) mv_parse_exprs(parser, owner, &window->offsets);
  if (!mv_parser_accept(parser, "PRECEDING")) mv_parser_expect(parser, "FOLLOWING");
}

static bool sees_frame(const MvParser *parser) {
  return mv_parser_sees(parser, "ROWS") || mv_parser_sees(parser, "RANGE") ||
         mv_parser_sees(parser, "GROUPS");
}

static void parse_frame(MvParser *parser, MvExpr *owner, MvWindow *window) {
  parser->at++;
  if (mv_parser_accept(parser, "BETWEEN")) {
    parse_frame_bound(parser, owner, window);
    mv_parser_expect(parser, "AND");
  }
  parse_frame_bound(parser, owner, window);
  if (!mv_parser_accept(parser, "EXCLUDE")) return;
  if (mv_parser_accept(parser, "NO"))
    mv_parser_expect(parser, "OTHERS");
  else if (mv_parser_accept(parser, "CURRENT"))
    mv_parser_expect(parser, "ROW");
  else if (!mv_parser_accept(parser, "GROUP"))
    mv_parser_expect(parser, "TIES");
}

static void parse_window_body(MvParser *parser, MvExpr *owner, MvWindow *window) {
  mv_parser_open(parser);
  if (mv_parser_sees_name(parser, 0) && !mv_parser_sees(parser, "PARTITION") && !sees_frame(parser))
    window->base = mv_parse_name(parser);
  if (mv_parser_accept(parser, "PARTITION")) {
    mv_parser_expect(parser, "BY");
    mv_parse_exprs(parser, owner, &window->partition);
  }
  mv_parse_order(parser, owner, &window->order, &window->order_count);
  window->frame.first = parser->at;
  if (sees_frame(parser)) parse_frame(parser, owner, window);
  window->frame.end = parser->at;
  mv_parser_close(parser);
}

static MvWindow *parse_window(MvParser *parser, MvExpr *owner) {
  MvWindow *window = mv_alloc(parser->ctx, sizeof *window);
  if (!window) return NULL;
  window->first = parser->at;
  if (owner && mv_parser_sees_name(parser, 0))
    window->base = mv_parse_name(parser);
  else
    parse_window_body(parser, owner, window);
  window->end = parser->at;
  return window;
}

/* The latest definition of a name counts. SQLite lets an unknown name pass where it has no effect,
 * so that is no error here. */
static void inherit_window(MvWindow *window, const MvCore *core) {
  for (int i = core->window_count - 1; window->base && i >= 0; i--) {
    const MvWindow *base = core->windows[i];
    if (!mv_same_name(base->name, window->base)) continue;
    if (!window->partition.count) window->partition = base->partition;
    if (!window->order_count) {
      window->order = base->order;
      window->order_count = base->order_count;
    }
    if (window->frame.first == window->frame.end) {
      window->frame = base->frame;
      window->offsets = base->offsets;
    }
    return;
  }
}

void mv_parse_window_clause(MvParser *parser, MvCore *core) {
  if (!mv_parser_sees_window_clause(parser)) return;
  parser->at++;
  do {
    const char *name = mv_parse_name(parser);
    mv_parser_expect(parser, "AS");
    MvWindow *window = parse_window(parser, NULL);
    if (!window) return;
    window->name = name;
    inherit_window(window, core);
    MV_APPEND(parser->ctx, core->windows, core->window_count, window);
  } while (mv_parser_accept(parser, ","));
}

void mv_resolve_windows(const MvCore *core) {
  for (int i = 0; i < core->calls.count; i++) {
    MvWindow *over = core->calls.items[i]->call->over;
    if (over) inherit_window(over, core);
  }
}

/* Each of these words can also be an alias, which only the tokens after it tell. */
static void parse_call_suffixes(MvParser *parser, MvExpr *expr) {
  MvFunctionCall *call = expr->call;
  if (mv_parser_sees(parser, "WITHIN") && mv_parser_sees_at(parser, 1, "GROUP") &&
      mv_parser_sees_at(parser, 2, "(")) {
    parser->at += 2;
    mv_parser_open(parser);
    mv_parse_order(parser, expr, &call->order, &call->order_count);
    mv_parser_close(parser);
  }
  if (mv_parser_sees(parser, "FILTER") && mv_parser_sees_at(parser, 1, "(")) {
    parser->at++;
    mv_parser_open(parser);
    mv_parser_expect(parser, "WHERE");
    call->filter = mv_parse_expr(parser, expr);
    mv_parser_close(parser);
  }
  if (mv_parser_sees(parser, "OVER") &&
      (mv_parser_sees_at(parser, 1, "(") || mv_parser_sees_name(parser, 1))) {
    parser->at++;
    call->over = parse_window(parser, expr);
  }
}

void mv_parse_call(MvParser *parser, MvExpr *expr) {
  MvFunctionCall *call = expr->call = mv_alloc(parser->ctx, sizeof *call);
  if (!call) return;
  MvCore *core = parser->core;
  if (core) MV_APPEND(parser->ctx, core->calls.items, core->calls.count, expr);
  call->modifiers = (MvSpan){parser->at, parser->at};
  if (!mv_parser_sees(parser, "(")) return; /* CURRENT_TIME and the like */

  mv_parser_open(parser);
  call->distinct = !mv_parser_accept(parser, "ALL") && mv_parser_accept(parser, "DISTINCT");
  call->star = mv_parser_accept(parser, "*");
  if (!call->star && !mv_parser_sees(parser, ")") && !mv_parser_sees(parser, "ORDER"))
    mv_parse_exprs(parser, expr, NULL);
  call->argument_count = expr->operands.count;
  call->modifiers.first = parser->at;
  mv_parse_order(parser, expr, &call->order, &call->order_count);
  mv_parser_close(parser);
  parse_call_suffixes(parser, expr);
  call->modifiers.end = parser->at;
}
