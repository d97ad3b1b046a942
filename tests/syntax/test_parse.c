#include "support/reader_oracle.h"
#include "support/spider.h"
#include "syntax/expr.h"

#include <stdio.h>
#include <stdlib.h>

static MvCtx context;
static MvCtx *const ctx = &context;

static int set_up(void **state) {
  (void)state;
  context = (MvCtx){.db = open_reader_database()};
  return 0;
}

static int tear_down(void **state) {
  (void)state;
  mv_close(ctx);
  return sqlite3_close(ctx->db);
}

static const MvParsed *parse(const char *sql) {
  const MvParsed *parsed = mv_parse(ctx, sql);
  if (parsed) return parsed;
  fail_msg("%s: %.200s", mv_error(ctx), sql);
  abort();
}

static void assert_refused(const char *sql, const char *message) {
  assert_null(mv_parse(ctx, sql));
  if (!strstr(mv_error(ctx), message)) fail_msg("%.200s gave: %s", sql, mv_error(ctx));
  mv_clear_error(ctx);
}

#define assert_text(parsed, node, expected)                                                        \
  assert_string_equal(mv_tokens_text(ctx, &(parsed)->tokens, (node)->first, (node)->end), expected)

static const char *repeat(const char *text, int times) {
  sqlite3_str *out = sqlite3_str_new(NULL);
  while (times-- > 0) sqlite3_str_appendall(out, text);
  return mv_finish(ctx, out);
}

/* Each query, and the tables that it lists, with CTEs marked by a star. */
static const char *const table_cases[][2] = {
    {"\xef\xbb\xbf;SELECT/* FROM u */'FROM v'FROM\"t\"-- , u\n;;", "t "},
    {"SELECT 1 FROM 'main'.'t' 'x', [u] AS 'y', `v`NOT INDEXED", "main.t u v "},
    {"SELECT 'x'.a, main.u.c FROM t x INDEXED BY i, u", "t u "},
    {"SELECT 1 IN v, 2 NOT IN main.'v', (1, 2) IN u", "v main.v u "},
    {"SELECT (1, 2) IN pragma_collation_list(), 1 FROM pragma_table_info((SELECT a FROM v))",
     "pragma_collation_list pragma_table_info v "},
    {"SELECT * FROM ((t) NATURAL LEFT OUTER JOIN ((SELECT * FROM u) CROSS JOIN v) AS j)", "t u v "},
    {"SELECT b FROM t, u ON c = (SELECT a FROM v)", "t u v "},
    {"SELECT 1 IS NOT (SELECT a FROM t) ORDER BY (SELECT c FROM u) LIMIT 1, (SELECT a FROM v)",
     "t u v "},
    {"VALUES (1), ((SELECT a FROM t)) EXCEPT SELECT CASE WHEN 1 THEN 1 IN v END", "t v "},
    {"SELECT sum(1) FILTER (WHERE 1 IN v) OVER w FROM t WINDOW w AS (ORDER BY (SELECT c FROM u))",
     "v t u "},
    {"WITH t(a) AS (SELECT a FROM main.t) SELECT a IN t FROM T", "main.t t* T* "},
    {"WITH x AS (SELECT a FROM t), t AS MATERIALIZED (SELECT a FROM u) SELECT a FROM x",
     "t* u x* "},
    {"WITH t(a) AS (SELECT 1 UNION SELECT a FROM t) SELECT a FROM t", "t* t* "},
    {"SELECT t.a FROM (WITH t(z) AS (SELECT 1) SELECT z FROM t), t", "t* t "},
    {"WITH x AS (SELECT a FROM t) SELECT (WITH t(a) AS (SELECT 1) SELECT a FROM x)", "t x* "},
    {"WITH t(a) AS (SELECT 1) SELECT 1 UNION SELECT 2 ORDER BY 1 LIMIT (SELECT a FROM t)", "t* "},
    {"WITH t(a) AS (SELECT 1) SELECT rank() OVER w WINDOW w AS (ORDER BY (SELECT a FROM t))",
     "t* "},
    {"SELECT left, over over, with filter, abs(1) over, abs(with) filter FROM end window", "end "},
    {"SELECT CASE end.left WHEN 1 THEN end.over END end FROM end LEFT JOIN v offset LIMIT 1",
     "end v "},
    {"WITH replace AS (SELECT a AS rows FROM t) SELECT max(rows) within FROM replace GROUP BY 'a'",
     "t replace* "},
};

static void lists_tables_as_the_authorizer_does(void **state) {
  (void)state;
  for (int c = 0; c < MV_COUNT(table_cases); c++) {
    const char *sql = table_cases[c][0];
    ReaderVerdict verdict = judge_reader(ctx, sql);
    if (!verdict.compiled || verdict.fault || verdict.unread)
      fail_msg("%s: %s", sql,
               mv_format(ctx, "%d %s %s", verdict.compiled, verdict.fault, verdict.unread));
    const MvParsed *parsed = parse(sql);
    const char *listed = "";
    for (int i = 0; i < parsed->table_count; i++) {
      const MvTableRef *table = parsed->tables[i];
      listed = mv_format(ctx, "%s%s%s%s%s ", listed, table->schema, table->schema ? "." : "",
                         table->name, table->cte ? "*" : "");
    }
    assert_string_equal(listed, table_cases[c][1]);
  }
}

static void takes_keywords_as_names_where_sqlite_does(void **state) {
  (void)state;
  static const char *const forms[] = {"@",
                                      "1 @",
                                      "1 AS @",
                                      "@.@",
                                      "@.*",
                                      "@(@)",
                                      "f() @",
                                      "f() OVER @",
                                      "f() OVER (@)",
                                      "1 IN @",
                                      "1 COLLATE @",
                                      "CAST(1 AS @ @)",
                                      "1 FROM @",
                                      "1 FROM t @",
                                      "1 FROM t @ JOIN u",
                                      "1 FROM (@)",
                                      "1 FROM t JOIN u USING (@)",
                                      "1 WINDOW @ AS ()",
                                      "1 ORDER BY @ @",
                                      "1 GROUP BY 1 @",
                                      "(WITH @(@) AS (SELECT 1) SELECT 1)",
                                      "f() OVER (ROWS @ PRECEDING)",
                                      "1 @ 1",
                                      "1 NOT @ 1"};
  int compiled = 0;
  for (int k = 0; k < sqlite3_keyword_count(); k++) {
    const char *word = NULL;
    int size = 0;
    sqlite3_keyword_name(k, &word, &size);
    for (int f = 0; f < MV_COUNT(forms); f++) {
      /* SQLite resolves no names in an unused CTE. */
      const char *sql = "WITH unused AS (SELECT ";
      for (const char *at = forms[f]; *at; at++)
        sql = mv_format(ctx, "%s%.*s", sql, *at == '@' ? size : 1, *at == '@' ? word : at);
      ReaderVerdict verdict = judge_reader(ctx, mv_format(ctx, "%s) SELECT 1", sql));
      if (verdict.fault) fail_msg("%s: %s", sql, verdict.fault);
      compiled += verdict.compiled;
    }
  }
  assert_true(compiled > 1000);
}

static void reads_every_spider_query(void **state) {
  (void)state;
  FILE *file = fopen(data_path("spider/queries.jsonl"), "r");
  assert_non_null(file);
  sqlite3_stmt *fields = NULL;
  sqlite3_prepare_v2(ctx->db, "SELECT json_extract(?1, '$.db'), json_extract(?1, '$.sql')", -1,
                     &fields, NULL);
  int count = 0;
  for (char line[8192]; fgets(line, sizeof line, file); count++) {
    sqlite3_bind_text(fields, 1, line, -1, SQLITE_STATIC);
    assert_int_equal(sqlite3_step(fields), SQLITE_ROW);
    const char *sql = (const char *)sqlite3_column_text(fields, 1);
    MvCtx one = {0};
    const char *path =
        data_path(mv_format(&one, "spider/db/%s.db", sqlite3_column_text(fields, 0)));
    assert_int_equal(sqlite3_open_v2(path, &one.db, SQLITE_OPEN_READONLY, NULL), SQLITE_OK);
    ReaderVerdict verdict = judge_reader(&one, sql);
    if (!verdict.compiled || !mv_ok(&one) || verdict.fault || verdict.unread)
      fail_msg("%s: %s", sql,
               mv_format(ctx, "%d %s %s", verdict.compiled, verdict.fault, verdict.unread));
    mv_close(&one);
    sqlite3_close(one.db);
    sqlite3_reset(fields);
  }
  sqlite3_finalize(fields);
  fclose(file);
  assert_true(count > 0);
  print_message("%d queries\n", count);
}

static void describes_clauses(void **state) {
  (void)state;
  const MvParsed *parsed =
      parse("WITH r(n) AS NOT MATERIALIZED (VALUES (1) UNION ALL SELECT n FROM r) "
            "SELECT DISTINCT x.*, (a) 'it''s' FROM t x INDEXED BY i NATURAL FULL JOIN r "
            "LEFT JOIN (SELECT 1) AS s USING (a, [b]) JOIN f(1, 2) ON a = 1 "
            "GROUP BY a HAVING max(b) ORDER BY abs(a) DESC NULLS FIRST LIMIT 5, 7");
  const MvSelect *select = parsed->select;
  const MvCte *cte = select->ctes[0];
  assert_true(cte->recursive && cte->reference_count == 2 && cte->select->cte == cte);
  assert_int_equal(cte->materialization, MV_CTE_NOT_MATERIALIZED);
  assert_int_equal(cte->select->cores[1]->compound, MV_COMPOUND_UNION_ALL);
  assert_text(parsed, cte->select->cores[0]->rows.items[0], "(1)");
  assert_true(select->order[0].descending && select->order[0].nulls == MV_NULLS_FIRST);
  assert_text(parsed, select->limit, "7");
  assert_text(parsed, select->offset, "5");

  const MvCore *core = select->cores[0];
  assert_true(core->distinct && core->calls.count == 2 && core->expressions.count == 7);
  assert_string_equal(core->columns[0].star_table, "x");
  assert_string_equal(core->columns[1].alias, "it's");
  assert_text(parsed, &core->columns[1], "(a) 'it''s'");
  assert_text(parsed, &core->group_clause, "GROUP BY a");
  assert_int_equal(core->where_clause.first, core->group_clause.first);
  MvSource **sources = core->sources.items;
  assert_text(parsed, sources[0], "t x INDEXED BY i");
  assert_true(sources[1]->natural && sources[1]->join == MV_JOIN_FULL);
  assert_int_equal(sources[2]->join, MV_JOIN_LEFT);
  assert_string_equal(sources[2]->using_columns.items[1], "b");
  assert_true(sources[2]->select == parsed->selects[2] && parsed->selects[2]->outer == core);
  assert_true(sources[3]->table->arguments.count == 2 && mv_expr_is_binary(sources[3]->on, "="));
}

static void describes_calls_and_windows(void **state) {
  (void)state;
  const MvParsed *parsed =
      parse("SELECT max(DISTINCT a ORDER BY b) FILTER (WHERE c), max(a, b), CURRENT_DATE, "
            "max(a) OVER w2, count(*) OVER (w1 ORDER BY d), p(1) WITHIN GROUP (ORDER BY e) "
            "WINDOW w1 AS (PARTITION BY a), w2 AS (w1 ORDER BY b ROWS 2 PRECEDING)");
  MvExpr **calls = parsed->select->cores[0]->calls.items;
  MvNames aggregates = {(const char *[]){"MAX", "count", "p"}, 3};
  for (int i = 0; i < 6; i++) {
    assert_int_equal(mv_expr_is_aggregate(calls[i], &aggregates), i == 0 || i == 5);
    assert_int_equal(mv_expr_is_window_call(calls[i]), i == 3 || i == 4);
  }
  assert_true(calls[0]->call->distinct && calls[0]->call->argument_count == 1);
  assert_int_equal(mv_expr_collect(ctx, calls[0], MV_EXPR_COLUMN).count, 3);
  assert_text(parsed, calls[0]->call->filter, "c");
  assert_text(parsed, calls[3]->call->over->partition.items[0], "a");
  assert_text(parsed, &calls[3]->call->over->frame, "ROWS 2 PRECEDING");
  assert_text(parsed, calls[4]->call->over->partition.items[0], "a");
  assert_text(parsed, calls[4]->call->over->order[0].expr, "d");
}

static const char *evaluate(const char *sql) {
  sqlite3_stmt *stmt = NULL;
  sqlite3_prepare_v2(ctx->db, sql, -1, &stmt, NULL);
  const char *result = NULL;
  if (sqlite3_step(stmt) == SQLITE_ROW)
    result = mv_format(ctx, "%d %s", sqlite3_column_type(stmt, 0), sqlite3_column_text(stmt, 0));
  sqlite3_finalize(stmt);
  return result;
}

static const char *pick(uint32_t *seed, const char *const *choices, int count) {
  *seed = *seed * 1664525U + 1013904223U;
  return choices[(*seed >> 8) % (uint32_t)count];
}

/* Parentheses around every node change the value if the tree has the wrong shape. */
static void binds_operators_as_sqlite_does(void **state) {
  (void)state;
  static const char *const values[] = {"0", "1", "2", "3", "0", "1", "'a'", "'A'", "NULL"};
  static const char *const prefixes[] = {"", "", "", "", "", "NOT", "-", "~"};
  static const char *const suffixes[] = {"",        "",          "",           "",
                                         "",        "",          "ISNULL",     "NOT NULL",
                                         "NOTNULL", "IN (1, 2)", "NOT IN (0)", "COLLATE nocase"};
  static const char *const infixes[] = {"OR",
                                        "AND",
                                        "=",
                                        "!=",
                                        "IS",
                                        "IS NOT",
                                        "<",
                                        ">=",
                                        "&",
                                        "|",
                                        "<<",
                                        "+",
                                        "-",
                                        "*",
                                        "/",
                                        "%",
                                        "||",
                                        "LIKE",
                                        "NOT GLOB",
                                        "LIKE 1 < 2 ESCAPE",
                                        "BETWEEN 1 = 1 AND",
                                        "NOT BETWEEN 0 AND",
                                        "IS DISTINCT FROM"};
  uint32_t seed = 1;
  int compared = 0;
  for (int round = 0; round < 10000; round++, mv_close(ctx)) {
    const char *sql = "SELECT";
    for (int i = 0; i < 2 + round % 3; i++) {
      if (i) sql = mv_format(ctx, "%s %s", sql, pick(&seed, infixes, MV_COUNT(infixes)));
      sql = mv_format(ctx, "%s %s", sql, pick(&seed, prefixes, MV_COUNT(prefixes)));
      sql = mv_format(ctx, "%s %s", sql, pick(&seed, values, MV_COUNT(values)));
      sql = mv_format(ctx, "%s %s", sql, pick(&seed, suffixes, MV_COUNT(suffixes)));
    }
    const char *expected = evaluate(sql);
    if (!expected) continue;
    const MvParsed *parsed = parse(sql);
    const MvExpr *root = parsed->select->cores[0]->columns[0].expr;
    MvEdits edits = {0};
    for (const MvExpr *at = root; at; at = mv_expr_next(root, at)) {
      mv_edit(ctx, &edits, at->first, at->first, "(");
      mv_edit(ctx, &edits, at->end, at->end, ")");
    }
    const char *grouped = mv_tokens_edited(ctx, &parsed->tokens, 0, parsed->tokens.count, &edits);
    if (!mv_same_text(expected, evaluate(grouped))) fail_msg("%s is not %s", sql, grouped);
    compared++;
  }
  assert_true(compared > 8000);
}

static bool same_name_only(void *data, const MvExpr *a, const MvExpr *b) {
  (void)data;
  return mv_same_name(a->name, b->name);
}

static bool pair_is_equal(const char *pair, MvSameColumn *same_column) {
  const MvParsed *parsed = parse(mv_format(ctx, "SELECT %s", pair));
  const MvResultColumn *columns = parsed->select->cores[0]->columns;
  return mv_expr_equal(&parsed->tokens, columns[0].expr, columns[1].expr, same_column, NULL);
}

static void compares_expressions(void **state) {
  (void)state;
  static const char *const equal[] = {"DATE(t.a) == 1, (date([T].\"A\") = (1))",
                                      "a IS b, a IS NOT DISTINCT FROM b", "a NOTNULL, a NOT NULL",
                                      "(SELECT 1), (select/**/1)"};
  static const char *const different[] = {
      "'a', 'A'",
      "\"a\", \"A\"",
      "true, \"true\"",
      "1, 1.0",
      "?, ?",
      "a, t.a",
      "a - b - c, a - (b - c)",
      "f(a), f(DISTINCT a)",
      "a IN t, a IN u",
      "f(a ORDER BY b), f(a ORDER BY b DESC)",
      "f(a, b), f(a) FILTER (WHERE b)",
      "f(g(a), b), f(g(a, b))",
      "a LIKE b, a NOT LIKE b",
      "CAST(a AS int), CAST(a AS text)",
      "(SELECT 1), (SELECT 2)",
      "CASE a WHEN b THEN c END, CASE WHEN a THEN b ELSE c END"};
  for (int i = 0; i < MV_COUNT(equal); i++)
    if (!pair_is_equal(equal[i], NULL)) fail_msg("%s", equal[i]);
  for (int i = 0; i < MV_COUNT(different); i++)
    if (pair_is_equal(different[i], NULL)) fail_msg("%s", different[i]);
  assert_true(pair_is_equal("a + 1, t.a + 1", same_name_only));
}

static void splits_conjuncts(void **state) {
  (void)state;
  const MvParsed *parsed =
      parse("SELECT 1 WHERE a BETWEEN 1 AND 2 AND ((b) + 1 AND (c OR d AND e))");
  MvExprs terms = mv_expr_conjuncts(ctx, parsed->select->cores[0]->where);
  assert_int_equal(terms.count, 3);
  assert_text(parsed, terms.items[0], "a BETWEEN 1 AND 2");
  assert_text(parsed, terms.items[1], "(b) + 1");
  assert_text(parsed, terms.items[2], "c OR d AND e");
}

static bool is_column_a(void *data, const MvCore *core, const char *name) {
  (void)data, (void)core;
  return mv_same_name(name, "a");
}

static void resolves_group_terms(void **state) {
  (void)state;
  const MvParsed *parsed = parse("SELECT f(b) a, g(b) k, *, b FROM t "
                                 "GROUP BY 1, (- -0x2) COLLATE nocase, \"K\", a, t.k, 1.0, 4, 0");
  const char *expected[] = {"f(b)", "g(b)", "g(b)", "a", "t.k", "1.0", NULL, NULL};
  const int columns[] = {0, 1, 1, -1, -1, -1, -1, -1};
  for (int i = 0; i < MV_COUNT(expected); i++) {
    MvGroupTerm term =
        mv_group_term(&parsed->tokens, parsed->select->cores[0], i, is_column_a, NULL);
    if (expected[i])
      assert_text(parsed, term.expr, expected[i]);
    else
      assert_null(term.expr);
    assert_int_equal(term.column, columns[i]);
    assert_true(mv_same_text(term.collation, i == 1 ? "nocase" : NULL));
  }
}

static void refuses_other_text(void **state) {
  (void)state;
  assert_refused("", "expected SELECT at its end");
  assert_refused("SELECT 1; SELECT 2", "a single SELECT near \"SELECT\"");
  assert_refused("WITH x AS (SELECT 1) DELETE FROM t", "near \"DELETE\"");
  assert_refused("SELECT 'open", "an expression near \"'open\"");
  assert_refused("SELECT 1 FROM t LEFT", "expected JOIN");
  assert_refused("WITH t(a) AS (SELECT 1) SELECT 1 UNION SELECT 2 "
                 "ORDER BY 1 COLLATE nocase LIMIT (SELECT a FROM t)",
                 "\"t\" is ambiguous");
}

static void limits_nesting(void **state) {
  (void)state;
  static const char *const forms[][3] = {{"(", "1", ")"},
                                         {"(SELECT ", "1", ")"},
                                         {"- ", "1", ""},
                                         {"NOT ", "1", ""},
                                         {"f(", "1", ")"},
                                         {"CASE WHEN ", "1", " THEN 1 END"},
                                         {"1 BETWEEN ", "1", " AND 1"},
                                         {"1 IN f(", "1", ")"},
                                         {"* FROM (SELECT ", "1", ")"},
                                         {"f() OVER (ORDER BY ", "1", ")"},
                                         {"1 OR 1 AND 1 = 1 < 1 & 1 + 1 * 1 || (", "1", ")"}};
  const int depths[] = {MV_MAX_NESTING, MV_MAX_NESTING + 1, 20000};
  for (int f = 0; f < MV_COUNT(forms); f++) {
    for (int d = 0; d < MV_COUNT(depths); d++, mv_close(ctx)) {
      const char *sql = mv_format(ctx, "SELECT %s%s%s", repeat(forms[f][0], depths[d]), forms[f][1],
                                  repeat(forms[f][2], depths[d]));
      if (d == 0)
        parse(sql);
      else
        assert_refused(sql, "more than 200 levels");
    }
  }
  assert_refused(mv_format(ctx, "SELECT 1 FROM %s", repeat("(", 20000)), "200 levels");
  assert_refused(repeat("WITH x AS (", 20000), "200 levels");
}

static void reads_long_lists_and_chains(void **state) {
  (void)state;
  enum { LONG = 100000 };
  const MvParsed *parsed = parse(mv_format(ctx, "SELECT 1 WHERE a%s", repeat(" AND a", LONG)));
  const MvExpr *where = parsed->select->cores[0]->where;
  assert_int_equal(mv_expr_conjuncts(ctx, where).count, LONG + 1);
  assert_true(mv_expr_equal(&parsed->tokens, where, where, NULL, NULL));
  mv_close(ctx);
  parsed = parse(mv_format(ctx, "SELECT 1 WHERE a IN (1%s)", repeat(",1", LONG)));
  where = parsed->select->cores[0]->where;
  assert_int_equal(mv_expr_collect(ctx, where, MV_EXPR_LITERAL).count, LONG + 1);
  mv_close(ctx);
  parsed =
      parse(mv_format(ctx, "VALUES (1)%s%s", repeat(",(1)", LONG), repeat(" UNION SELECT 1", 500)));
  assert_int_equal(parsed->select->cores[0]->rows.count, LONG + 1);
  assert_int_equal(parsed->select->core_count, 501);
}

/* Raises the heap limit a little at a time, so that each allocation fails in turn. */
static void survives_running_out_of_memory(void **state) {
  (void)state;
  for (int c = 0; c < MV_COUNT(table_cases); c++) {
    const MvParsed *parsed = NULL;
    int64_t before = sqlite3_memory_used();
    for (int room = 8; !parsed; room += 8) {
      sqlite3_hard_heap_limit64(before + room);
      parsed = mv_parse(ctx, table_cases[c][0]);
      sqlite3_hard_heap_limit64(0);
      assert_int_equal(ctx->rc, parsed ? SQLITE_OK : SQLITE_NOMEM);
      mv_close(ctx);
      assert_true(sqlite3_memory_used() <= before);
    }
  }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(lists_tables_as_the_authorizer_does),
      TEST(takes_keywords_as_names_where_sqlite_does),
      TEST(reads_every_spider_query),
      TEST(describes_clauses),
      TEST(describes_calls_and_windows),
      TEST(binds_operators_as_sqlite_does),
      TEST(compares_expressions),
      TEST(splits_conjuncts),
      TEST(resolves_group_terms),
      TEST(refuses_other_text),
      TEST(limits_nesting),
      TEST(reads_long_lists_and_chains),
      TEST(survives_running_out_of_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
