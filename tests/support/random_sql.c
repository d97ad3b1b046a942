#include "support/random_sql.h"

#include "support/row_order.h"

#include <string.h>

enum { MOST_DEPTH = 2, MOST_QUERY_STEPS = 60000 };

typedef struct Writer {
  RandomSql *random;
  sqlite3 *db;
  bool is_selective; /* for random_selective_query() */
  sqlite3_str *ctes;
  int cte_count;
  RandomQuery query;
} Writer;

/* Beside the marks of a form: $I an id, $O a conflict policy, $B that a row is no ballast. */
static const char *const writes[] = {
    "INSERT $O INTO $T(id, a, b, c) VALUES ($I, $V, $V, $V)",
    "INSERT $O INTO $T(id, a, b, c) VALUES ($I, $V, $V, $V), ($I, $V, $V, $V), ($I, $V, $V, $V)",
    "INSERT $O INTO $T(a, b, c) VALUES ($V, $V, $V)",
    "INSERT $O INTO $T(a, c) VALUES ($V, $V), ($V, $V)",
    "REPLACE INTO $T(id, a, b, c) SELECT id, a, b, c FROM $T x WHERE $Bx AND $Px LIMIT 3",
    "INSERT INTO $T(id, a, b, c) VALUES ($I, $V, $V, $V) ON CONFLICT DO UPDATE SET $C = excluded.a",
    "UPDATE $O $T AS x SET $C = $V WHERE $Bx AND $Px",
    "UPDATE $O $T SET $C = $V, $C = $V WHERE id = $I",
    "UPDATE $O $T SET id = $I WHERE id = $I",
    "UPDATE $O $T AS x SET id = id + 1 WHERE $Bx AND $Px",
    "UPDATE $O $T SET rowid = $I WHERE rowid = $I",
    "UPDATE $O $T SET a = a",
    "DELETE FROM $T WHERE id = $I",
    "DELETE FROM $T AS x WHERE $Bx AND $Px AND $Px",
    "DELETE FROM t0 WHERE rowid = (SELECT max(rowid) FROM t0); DELETE FROM t1 AS x WHERE $Bx AND id > $I",
    "DELETE FROM $T WHERE $I = 3 AND $I > 8",
    "SAVEPOINT s; DELETE FROM $T; INSERT $O INTO $T(a) VALUES ($V); ROLLBACK TO s; RELEASE s",
};

static void expand(Writer *writer, sqlite3_str *out, const char *text, char alias, int depth);

static unsigned below(Writer *writer, unsigned bound) {
  return random_below(&writer->random->seed, bound);
}

bool has_right_joins(void) {
  return sqlite3_libversion_number() >= 3039000;
}

/* Whether this version of SQLite can be the oracle for the form. */
static bool has_oracle(const RandomSql *random, const RandomForm *form) {
  if (strstr(form->text, "RIGHT JOIN") || strstr(form->text, "FULL JOIN")) return has_right_joins();
  /* SQLite 3.40 can apply the wrong column's affinity to a row value in IN. */
  if (strstr(form->text, ") IN (SELECT"))
    return random->values == VALUES_INTEGER || sqlite3_libversion_number() >= 3053000;
  return true;
}

static const RandomForm *any_form(Writer *writer, unsigned traits) {
  for (;;) {
    const RandomForm *form = &random_forms[below(writer, random_form_count)];
    if ((form->traits & traits) == traits && has_oracle(writer->random, form)) return form;
  }
}

static char *expand_form(Writer *writer, const RandomForm *form, int depth) {
  sqlite3_str *out = sqlite3_str_new(NULL);
  writer->query.picks |= (form->traits & FORM_PICKS) != 0;
  expand(writer, out, form->text, 0, depth);
  return sqlite3_str_finish(out);
}

/* A subquery, a CTE or a plain view. */
static void expand_stacked(Writer *writer, sqlite3_str *out, int depth) {
  int ctes_before = writer->cte_count;
  const RandomForm *nested = any_form(writer, below(writer, 2) ? FORM_HANDS_ON : 0);
  char *query =
      sqlite3_mprintf(SHUFFLE_FROM "%z" SHUFFLE_TO, expand_form(writer, nested, depth + 1));
  unsigned form = below(writer, 4);
  writer->query.is_nested = true;
  if (form == 0 && writer->cte_count == ctes_before) {
    run(writer->db, "CREATE VIEW view%d AS %s", writer->random->views, query);
    sqlite3_str_appendf(out, "view%d", writer->random->views++);
  } else if (form <= 2) {
    sqlite3_str_appendf(writer->ctes, "%s cte%d%s AS (%s)", writer->cte_count ? "," : "WITH",
                        writer->cte_count, form == 2 ? "(id, a, b, c)" : "", query);
    sqlite3_str_appendf(out, "cte%d", writer->cte_count++);
  } else {
    sqlite3_str_appendf(out, "(%s)", query);
  }
  sqlite3_free(query);
}

static const char *any_value(RandomSql *random) {
  static const char *const integers[] = {"NULL", "0", "1", "1", "2", "2", "3", "4", "5", "-1"};
  static const char *const mixed[] = {"NULL", "1",   "1",   "2",   "3",    "1.0",   "2.5",
                                      "'1'",  "'a'", "'A'", "'b'", "'a '", "x'61'", "''"};
  /* Adding the large value and taking it away again leaves an error far above the tolerance. */
  static const char *const inexact[] = {"NULL", "1",   "2",   "0.1",  "0.1",
                                        "0.2",  "0.3", "0.7", "2.01", "1000000.1"};
  if (random->values == VALUES_MIXED) return random_of(&random->seed, mixed);
  if (random->values == VALUES_INEXACT) return random_of(&random->seed, inexact);
  return random_of(&random->seed, integers);
}

/* An id can end up in a sum, and the tolerance for inexact sums holds only if nothing cancels. */
static const char *any_id(RandomSql *random) {
  static const char *const ids[] = {"-1", "0", "1", "2",  "3",  "4",  "5", "6",
                                    "7",  "8", "9", "10", "12", "15", "20"};
  const char *id = random_of(&random->seed, ids);
  return random->values == VALUES_INEXACT && *id == '-' ? "0" : id;
}

/* A comparison or a grouping would turn the last digit of a sum into other rows, which no tolerance
 * covers. So a sum that the query goes on to use `is_operand`, and is rounded to the two decimals
 * of the data. An average is rounded to a value that adds exactly. */
static const char *any_aggregate(RandomSql *random, bool is_operand) {
  static const char *const others[] = {"count(*)",
                                       "count(@.$C)",
                                       "min(@.$C)",
                                       "max(@.$C)",
                                       "count(*) FILTER (WHERE $P@)",
                                       "max(@.$C) FILTER (WHERE $P@)",
                                       "count(DISTINCT @.$C)",
                                       "count(DISTINCT $K@) FILTER (WHERE $P@)"};
  static const char *const sums[] = {"sum(@.$C)", "sum(@.$C)", "total(@.$C)", "avg(@.$C)",
                                     "sum(@.$C) FILTER (WHERE $P@)"};
  static const char *const exact_sums[] = {"sum(@.$C)", "total(@.$C)", "round(avg(@.$C) * 4) / 4",
                                           "sum(@.$C) FILTER (WHERE $P@)"};
  uint64_t *seed = &random->seed;
  if (random_below(seed, 2)) return random_of(seed, others);
  if (!is_operand) return random_of(seed, sums);
  if (random->values == VALUES_INTEGER) return "sum(@.$C)";
  if (random->values == VALUES_INEXACT) return "round(sum(@.$C), 2)";
  return random_of(seed, exact_sums);
}

/* Leaves out what may rightly cost a scan: a key without an index, an extreme that a large group
 * can lose, and a condition that lures SQLite to an index of its own. NULL if any choice will do.
 */
static const char *selective_choice(uint64_t *seed, char mark) {
  static const char *const aggregates[] = {"count(*)", "count(@.$C)", "sum(@.$C)", "avg(@.$C)",
                                           "sum(@.$C) FILTER (WHERE $P@)"};
  switch (mark) {
  case 'K':
    return "@.$C";
  case 'P':
    return "@.$C % 7 <> 3";
  case 'A':
  case 'E':
    return random_of(seed, aggregates);
  default:
    return NULL;
  }
}

static const char *choice_for(Writer *writer, char mark, int depth) {
  static const char *const tables[] = {"t0", "t1", "t2"};
  static const char *const columns[] = {"id", "a", "a", "b", "b", "c"};
  static const char *const policies[] = {"",          "",        "OR REPLACE", "OR REPLACE",
                                         "OR IGNORE", "OR FAIL", "OR ABORT",   "OR ROLLBACK"};
  static const char *const conditions[] = {"1",
                                           "@.$C > $V",
                                           "@.$C = $V",
                                           "@.$C IS NOT $V",
                                           "@.$C IS NULL",
                                           "@.a < @.b",
                                           "(@.$C = $V OR @.id % 2)",
                                           "@.$C IN ($V, $V)",
                                           "@.$C >= $N"};
  static const char *const clocks[] = {"(strftime('%s', 'now') % 7 - 1)",
                                       "CAST(strftime('%S', 'now') / 12 AS INT)",
                                       "nullif(strftime('%s', CURRENT_TIMESTAMP) % 5, 2)"};
  static const char *const keys[] = {"@.$C",
                                     "@.$C",
                                     "@.$C",
                                     "(@.$C % 2)",
                                     "(@.a + @.b)",
                                     "CAST(@.$C AS INT)",
                                     "ifnull(@.$C, 0)",
                                     "substr(@.$C, 1, 1)"};
  static const char *const converting_keys[] = {
      "@.$C COLLATE NOCASE", "@.$C COLLATE BINARY", "+@.$C",
      "CAST(@.$C AS TEXT)",  "CAST(@.$C AS REAL)",  "CAST(@.$C AS NUMERIC)"};
  static const char *const window_operands[] = {"count(@.$C)", "min(@.$C)", "max(@.$C)",
                                                "sum(CAST(@.$C AS INT))"};
  RandomSql *random = writer->random;
  uint64_t *seed = &random->seed;
  const char *selective = writer->is_selective ? selective_choice(seed, mark) : NULL;
  if (selective) return selective;
  switch (mark) {
  case 'C':
    return random_of(seed, columns);
  case 'V':
    return any_value(random);
  case 'N':
    return random_of(seed, clocks);
  case 'I':
    return any_id(random);
  case 'O':
    return random_of(seed, policies);
  case 'B':
    return "(@.id BETWEEN 1000 AND 99999) IS NOT 1";
  case 'P':
    return random_of(seed, conditions);
  case 'K':
    if (random->values == VALUES_MIXED && below(writer, 3) == 0)
      return random_of(seed, converting_keys);
    return random_of(seed, keys);
  case 'A':
    return any_aggregate(random, depth > 0);
  case 'E':
    return any_aggregate(random, true);
  case 'W':
    return depth == 0 && below(writer, 2) ? "sum(@.$C)" : random_of(seed, window_operands);
  default:
    return random_of(seed, tables);
  }
}

static void expand(Writer *writer, sqlite3_str *out, const char *text, char alias, int depth) {
  for (const char *at = text; *at; at++) {
    if (*at != '$') {
      sqlite3_str_appendchar(out, 1, (char)(*at == '@' ? alias : *at));
      continue;
    }
    char mark = *++at;
    char next_alias = (char)(strchr("PKAEWB", mark) && *++at != '@' ? *at : alias);
    bool may_nest = mark == 'S' && !writer->is_selective && depth < MOST_DEPTH;
    if (may_nest && below(writer, 2 + (unsigned)depth) == 0)
      expand_stacked(writer, out, depth);
    else
      expand(writer, out, choice_for(writer, mark, depth), next_alias, depth);
  }
}

static RandomQuery write_query(Writer *writer, const RandomForm *form) {
  writer->ctes = sqlite3_str_new(NULL);
  writer->query.is_ordered = (form->traits & FORM_ORDERED) != 0;
  char *body = expand_form(writer, form, 0);
  writer->query.sql = sqlite3_mprintf("%z %z", sqlite3_str_finish(writer->ctes), body);
  return writer->query;
}

RandomQuery random_selective_query(RandomSql *random, const RandomForm *form) {
  return write_query(&(Writer){.random = random, .is_selective = true}, form);
}

static int stop(void *unused) {
  (void)unused;
  return 1;
}

static bool is_quick(sqlite3 *db, const char *sql) {
  sqlite3_progress_handler(db, MOST_QUERY_STEPS, stop, NULL);
  int rc = sqlite3_exec(db, sql, NULL, NULL, NULL);
  sqlite3_progress_handler(db, 0, NULL, NULL);
  /* SQLite 3.40 refuses some valid queries once it has flattened a RIGHT JOIN into them. */
  bool is_refused = strstr(sqlite3_errmsg(db), "ON clause references tables to its right") != NULL;
  if (rc != SQLITE_OK && rc != SQLITE_INTERRUPT && !is_refused)
    fail_msg("%s failed: %s", sql, sqlite3_errmsg(db));
  return rc == SQLITE_OK;
}

RandomQuery random_query(RandomSql *random, sqlite3 *db) {
  for (;;) {
    Writer writer = {.random = random, .db = db};
    RandomQuery query = write_query(&writer, any_form(&writer, 0));
    if (is_quick(db, query.sql)) return query;
    sqlite3_free(query.sql);
  }
}

/* Returns whether the SQL ran. */
static bool try_template(RandomSql *random, sqlite3 *db, const char *text) {
  sqlite3_str *out = sqlite3_str_new(NULL);
  expand(&(Writer){random, db}, out, text, 0, 0);
  char *sql = sqlite3_str_finish(out);
  int rc = sqlite3_exec(db, sql, NULL, NULL, NULL);
  /* A write may break a constraint, or name a rowid that its table lacks. Nothing else may stop it.
   */
  bool is_own_fault = rc == SQLITE_CONSTRAINT || rc == SQLITE_MISMATCH ||
                      strstr(sqlite3_errmsg(db), "no such column: rowid");
  if (rc != SQLITE_OK && !is_own_fault) fail_msg("%s failed: %s", sql, sqlite3_errmsg(db));
  if (setting_or("MVMOD_TRACE", 0)) print_message("%s;\n", sql);
  sqlite3_free(sql);
  return rc == SQLITE_OK;
}

static void add_random_rows(RandomSql *random, sqlite3 *db, int count) {
  for (int i = 0; i < count; i++)
    try_template(random, db, "INSERT OR IGNORE INTO $T(id, a, b, c) VALUES ($I, $V, $V, $V)");
}

void write_at_random(RandomSql *random, sqlite3 *db) {
  if (!try_template(random, db, random_of(&random->seed, writes)) && !sqlite3_get_autocommit(db))
    run(db, "ROLLBACK");
}

static const char *column_type(RandomSql *random) {
  static const char *const numeric[] = {"REAL", "REAL", "NUMERIC", ""};
  static const char *const mixed[] = {
      "INT", "TEXT", "", "NUMERIC", "REAL", "TEXT COLLATE NOCASE", "COLLATE RTRIM"};
  if (random->values == VALUES_INTEGER) return "INT";
  if (random->values == VALUES_INEXACT) return random_of(&random->seed, numeric);
  const char *type = random_of(&random->seed, mixed);
  /* SQLite 3.40 loses rows of a join under RTRIM in some plans, so the plain query is no oracle. */
  bool is_reliable =
      sqlite3_libversion_number() < 3038000 || sqlite3_libversion_number() >= 3053000;
  return is_reliable || !strstr(type, "RTRIM") ? type : "COLLATE NOCASE";
}

void add_ballast(sqlite3 *db, int table, int rows) {
  run(db,
      "WITH RECURSIVE n(i) AS (SELECT %d UNION ALL SELECT i - 1 FROM n LIMIT %d) "
      "INSERT OR IGNORE INTO t%d(id, a, b, c) SELECT i, i - i %% 2, i - %d, i - i %% 3 FROM n",
      LAST_BALLAST_ID, rows, table, table);
}

void create_random_tables(RandomSql *random, sqlite3 *db) {
  static const char *const layouts[][2] = {
      {"INTEGER PRIMARY KEY", ")"},
      {"INTEGER PRIMARY KEY", ")"},
      {"INTEGER PRIMARY KEY AUTOINCREMENT", ")"},
      {"INT", ")"},
      {"INT UNIQUE ON CONFLICT REPLACE", ")"},
      {"INT DEFAULT 11 PRIMARY KEY", ") WITHOUT ROWID"},
      {"INT DEFAULT 11", ", PRIMARY KEY (a, id)) WITHOUT ROWID"}};
  static const char *const indexes[] = {
      "INDEX i%d_%d ON t%d(a)",
      "INDEX i%d_%d ON t%d(b, c)",
      "INDEX i%d_%d ON t%d(c)",
      "UNIQUE INDEX i%d_%d ON t%d(a, b)",
      "UNIQUE INDEX i%d_%d ON t%d(c COLLATE NOCASE DESC, b)",
      "UNIQUE INDEX i%d_%d ON t%d(b) WHERE a > 2",
      "UNIQUE INDEX i%d_%d ON t%d(lower(c), a)",
      "UNIQUE INDEX i%d_%d ON t%d(json(c), a) WHERE typeof(c) = 'integer'"};
  uint64_t *seed = &random->seed;
  for (int table = 0; table < 3; table++) {
    const char *const *layout = random_of(seed, layouts);
    const char *a = column_type(random);
    const char *b = column_type(random);
    const char *c = column_type(random);
    run(db, "CREATE TABLE t%d(id %s, a %s, b %s%s, c %s%s", table, layout[0], a, b,
        random_below(seed, 4) ? "" : " NOT NULL DEFAULT 2", c, layout[1]);
    for (int i = (int)random_below(seed, 4); i > 0; i--) {
      char *index = sqlite3_mprintf(random_of(seed, indexes), table, i, table);
      run(db, "CREATE %z", index);
    }
    add_ballast(db, table, random->ballast);
  }
  if (random_below(seed, 3) == 0)
    try_template(
        random, db,
        "CREATE TRIGGER echo AFTER INSERT ON t0 WHEN NEW.a = 2 BEGIN UPDATE $T SET b = $V WHERE id = NEW.id; SELECT RAISE(IGNORE); END");
  add_random_rows(random, db, 45);
}
