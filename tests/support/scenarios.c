#include "support/scenarios.h"

#define FROM_SALES " FROM sales JOIN shops ON shops.id = shop GROUP BY day, name"
#define QUERY "SELECT day, name, sum(amount) AS total, max(amount) AS top" FROM_SALES
#define WIDER_QUERY "SELECT day, name, count(*) AS n, sum(amount) AS total" FROM_SALES
#define CREATE "SELECT mv_create('v', '" QUERY "', {mode});"
#define SETTING(key, value) "UPDATE mv_settings SET value = '" value "' WHERE key = '" key "';"
#define VIEW SETTING("tracked_plan", "incremental") SETTING("busy_timeout", "0") CREATE
#define READER "SELECT mv_create('w', 'SELECT name, total FROM v', 'mode', 'tracked');"
#define REFRESH "SELECT mv_refresh('v')"
#define RESHAPE "UPDATE mv_views SET query = '" WIDER_QUERY "' WHERE name = 'v';"

#define ADD_CHECKS "INSERT INTO mv_checks(subject, type, column_name, options, query) VALUES"
#define SQL_CHECK                                                                                  \
  ADD_CHECKS "('v', 'custom_sql', NULL, NULL, 'SELECT * FROM v WHERE total > 900000');"
#define ROW_CHECKS                                                                                 \
  ADD_CHECKS                                                                                       \
  "('v', 'unique', NULL, '{\"columns\": [\"day\", \"name\"], \"where\": \"total > 0\"}', NULL),"   \
  "('v', 'relationships', 'name', '{\"to\": \"shops\", \"to_column\": \"name\"}', NULL),"          \
  "('v', 'accepted_values', 'name', '{\"values\": [\"north\", \"south\"]}', NULL),"                \
  "('v', 'freshness', 'day', '{\"max_age\": \"100y\"}', NULL),"                                    \
  "('v', 'expression', NULL, NULL, 'total < 900000');"

#define INPUT_CHECKS                                                                                            \
  ADD_CHECKS                                                                                                    \
  "('sales', 'unique', 'day', '{\"tolerance\": 9}', NULL),"                                                     \
  "('sales', 'expression', NULL, NULL, 'date(day) > 0'),"                                                       \
  "('sales', 'relationships', 'amount', '{\"to\": \"sales\", \"to_column\": \"id\", \"tolerance\": 9}', NULL);" \
  "CREATE INDEX by_day ON sales(day);"

#define INDEX "CREATE UNIQUE INDEX by_total ON v(total);"
#define TRIGGER                                                                                    \
  "CREATE TRIGGER noted AFTER UPDATE ON v BEGIN INSERT INTO fired VALUES (new.total); END;"
#define CHILD                                                                                      \
  INDEX "DROP TABLE notes; CREATE TABLE notes(total INT REFERENCES v(total) ON DELETE CASCADE);"   \
        "INSERT INTO notes VALUES (20), (40);"

#define CHANGE                                                                                     \
  "UPDATE sales SET amount = amount + 1 WHERE id = 1; DELETE FROM sales WHERE id = 5;"             \
  "INSERT INTO sales VALUES (6, '2024-01-03', 1, 70);"
#define SWAP "UPDATE sales SET amount = 60 - amount WHERE id IN (2, 4);"
#define BAD_ROW "INSERT INTO sales VALUES (7, '2024-01-02', 1, 1000000);"
#define MANY_ROWS                                                                                  \
  "WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 2200)"                \
  " INSERT INTO sales SELECT i, date('2023-12-31', -i || ' days'), 1, 100 + i FROM n;"             \
  "UPDATE shops SET name = name || hex(zeroblob(12));"
#define CHANGE_ALL SETTING("memory", "64 KB") "UPDATE sales SET amount = amount + 5000;"
#define ALL_DUE "UPDATE _mv_views SET slot_used_at = 0;"

/* Queries and definitions that take the analysis down its side roads. */
#define SIDE_TABLES                                                                                \
  "CREATE TABLE tags(shop INT, tag TEXT DEFAULT (lower('X')), size INT AS (length(tag)),"          \
  " PRIMARY KEY (shop, tag)) WITHOUT ROWID;"                                                       \
  "CREATE UNIQUE INDEX one_tag ON tags(lower(tag), size) WHERE shop > 0;"                          \
  "CREATE INDEX by_day ON sales(day); INSERT INTO tags VALUES (1, 'a'), (2, 'b');"                 \
  "CREATE VIEW named AS SELECT s.*, name FROM sales s LEFT JOIN shops ON shops.id = shop;"
#define NESTED_QUERY                                                                               \
  "WITH sums AS (SELECT shop, sum(amount) AS total FROM sales GROUP BY 1)"                         \
  " SELECT name, count(DISTINCT day) AS days, avg(amount) FILTER (WHERE amount > 10) AS mean,"     \
  " min(total) AS total FROM named JOIN sums USING (shop) WHERE shop IN (SELECT shop FROM tags)"   \
  " AND EXISTS (SELECT 1 FROM shops x WHERE x.id = named.shop) GROUP BY name HAVING days > 0"
#define COMPOUND_QUERY                                                                             \
  "WITH days AS (SELECT date(day) AS day, name, amount FROM named)"                                \
  " SELECT day, name, sum(amount) AS total FROM days GROUP BY 1, 2 UNION ALL"                      \
  " SELECT strftime(''%Y-%m-%d'', day), tag, max(amount) FROM sales NATURAL JOIN tags GROUP BY 1, 2"
#define WINDOW_QUERY                                                                               \
  "SELECT *, rank() OVER (PARTITION BY shop ORDER BY amount) AS place,"                            \
  " CASE \"day\" WHEN \"never\" THEN 0 END AS odd FROM (SELECT * FROM sales), (VALUES (1))"
#define STATEFUL_QUERY                                                                                                                              \
  "WITH RECURSIVE d(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM d WHERE n < 2),"                                                                    \
  " ranked AS (SELECT *, sum(amount * 0.5) OVER (ORDER BY id) AS running, rank() OVER (PARTITION BY shop ORDER BY amount DESC) AS place FROM sales" \
  " WHERE day < date(''now'')),"                                                                                                                    \
  " best AS (SELECT shop, amount, running FROM ranked WHERE place <= 2 ORDER BY amount DESC, id LIMIT 3)"                                           \
  " SELECT n, group_concat(DISTINCT n) AS ns, max(running) AS total, (SELECT max(day) FROM sales WHERE shop = n) AS last"                           \
  " FROM d LEFT JOIN best ON shop = n GROUP BY 1 ORDER BY count(*), 1"
#define VIEW_OF(query, options)                                                                    \
  SETTING("tracked_plan", "incremental")                                                           \
  SETTING("busy_timeout", "0") "SELECT mv_create('v', '" query "', " options ");"
#define BOUNDED_VIEW                                                                               \
  VIEW_OF("SELECT id FROM sales WHERE amount > (SELECT avg(amount) FROM sales)",                   \
          "'mode', 'tracked'")
#define LONG_PARTITION                                                                             \
  "WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 70) INSERT INTO sales SELECT i, '2024-01-02', 1, 100 + i FROM n;"
#define FRAMED_QUERY                                                                               \
  "SELECT id, sum(amount) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS near FROM sales"
#define BY_DAY "'incremental_column', 'day', 'lookback', '2d', 'unique_key', 'day, name'"
#define RARE_CHECKS                                                                                 \
  ADD_CHECKS                                                                                        \
  "('v', 'range', 'total', '{\"min\": 0, \"tolerance\": \"1%\", \"where\": \"v.top > 0\"}', NULL)," \
  "('v', 'row_count', NULL, '{\"max_change_percent\": 500}', NULL),"                                \
  "('v', 'not_null', 'name', '{\"time_column\": \"day\", \"recent\": \"99y\"}', NULL),"             \
  "('sales', 'custom_sql', NULL, '{\"gate\": true}', 'SELECT 1 FROM {subject}, shops WHERE 0');"

const char host_tables[] =
    "CREATE TABLE shops(id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE UNIQUE);"
    "CREATE TABLE sales(id INTEGER PRIMARY KEY, day TEXT, shop INT, amount INT);"
    "CREATE TABLE notes(total); CREATE TABLE fired(total); CREATE TABLE pending(x);"
    "INSERT INTO shops VALUES (1, 'north'), (2, 'south');"
    "INSERT INTO sales VALUES (1, '2024-01-01', 1, 10), (2, '2024-01-01', 2, 20),"
    " (3, '2024-01-02', 1, 30), (4, '2024-01-02', 2, 40), (5, '2024-01-02', 1, 50);";

const char host_rows[] = "SELECT * FROM shops; SELECT * FROM sales; SELECT * FROM notes";

const char later_write[] = "DELETE FROM sales WHERE id = 7;"
                           "INSERT INTO sales VALUES (8, '2024-01-04', 2, 99);";

static const Scenario scenarios[] = {
    {"first create", "", CREATE, .group = GROUP_CORE},
    {"materialize", "CREATE VIEW v AS " QUERY ";" SETTING("busy_timeout", "0") SQL_CHECK,
     "SELECT mv_materialize('v', {mode})"},
    {"unchanged", VIEW SQL_CHECK, REFRESH},
    {"refresh", VIEW SQL_CHECK ROW_CHECKS TRIGGER READER REFRESH ";" CHANGE, REFRESH,
     .group = GROUP_CORE},
    {"ordered",
     SETTING("busy_timeout", "0") "SELECT mv_create('v', 'SELECT \"id\", amount FROM sales"
                                  " ORDER BY amount DESC', 'unique_key', 'id');" SWAP CHANGE,
     REFRESH},
    {"rebuild", VIEW SQL_CHECK CHANGE, "SELECT mv_refresh('v', 'rebuild', 1)"},
    {"swap", VIEW CHILD SWAP, REFRESH},
    {"gate off", VIEW SQL_CHECK SETTING("gate", "off") CHANGE, REFRESH},
    {"dry run", VIEW SQL_CHECK CHANGE, "SELECT mv_refresh('v', 'dry_run', 1)"},
    {"reload", MANY_ROWS VIEW SQL_CHECK INDEX CHANGE_ALL, REFRESH, .group = GROUP_LARGE},
    {"blocked by rows", VIEW ROW_CHECKS CHANGE BAD_ROW, REFRESH, "blocked"},
    {"blocked by SQL", VIEW SQL_CHECK TRIGGER CHANGE BAD_ROW, REFRESH, "blocked"},
    {"blocked reload", MANY_ROWS VIEW SQL_CHECK INDEX CHANGE_ALL BAD_ROW, REFRESH, "blocked",
     GROUP_LARGE},
    {"reshape", VIEW SQL_CHECK INDEX READER RESHAPE CHANGE, REFRESH, .group = GROUP_CORE},
    {"reshape a parent", VIEW SQL_CHECK CHILD TRIGGER RESHAPE CHANGE, REFRESH},
    {"blocked reshape", VIEW SQL_CHECK INDEX RESHAPE BAD_ROW, REFRESH, "blocked"},
    {"tick",
     VIEW SQL_CHECK READER ADD_CHECKS "('sales', 'not_null', 'day', NULL, NULL);" CHANGE ALL_DUE,
     "SELECT mv_scheduler()", .group = GROUP_CORE},
    {"blocked tick", VIEW SQL_CHECK READER BAD_ROW ALL_DUE, "SELECT mv_scheduler()"},
    {"healing tick",
     VIEW READER "ALTER TABLE shops RENAME TO away; SELECT mv_refresh('v', 'raise', 0);"
                 "ALTER TABLE away RENAME TO shops;"
                 "INSERT INTO mv_endpoints VALUES ('board', 'w', '1h');" CHANGE ALL_DUE,
     "SELECT mv_scheduler()"},
    {"refresh all", VIEW READER CHANGE, "SELECT mv_refresh_all()"},
    {"drop", VIEW SQL_CHECK READER, "SELECT mv_drop('v', 'cascade', 1)", .group = GROUP_CORE},
    {"rename", VIEW SQL_CHECK INDEX, "SELECT mv_rename('v', 'w')"},
    {"unmaterialize", VIEW, "SELECT mv_unmaterialize('v')"},
    {"uninstall", VIEW, "SELECT mv_uninstall()"},
    {"redefine", VIEW SQL_CHECK READER, RESHAPE},
    {"nested", SIDE_TABLES VIEW_OF(NESTED_QUERY, "'mode', 'tracked'") CHANGE, REFRESH},
    {"build state", SETTING("busy_timeout", "0"),
     "SELECT mv_create('v', '" STATEFUL_QUERY "', 'mode', 'tracked')"},
    {"step state", VIEW_OF(STATEFUL_QUERY, "'mode', 'tracked'") CHANGE, REFRESH},
    {"fill band", BOUNDED_VIEW CHANGE, REFRESH},
    {"step band",
     BOUNDED_VIEW CHANGE REFRESH "; UPDATE sales SET amount = amount + 12 WHERE id < 3;", REFRESH},
    {"window parts",
     LONG_PARTITION VIEW_OF(FRAMED_QUERY, "'mode', 'tracked'") CHANGE
     "DELETE FROM sales WHERE id = 40;",
     REFRESH},
    {"if pending", VIEW_OF(STATEFUL_QUERY, "'mode', 'tracked'") CHANGE,
     "SELECT mv_refresh('v', 'if_pending', 1), mv_refresh('v', 'if_pending', 1), (SELECT pending FROM mv_views)"},
    {"compound", SIDE_TABLES VIEW_OF(COMPOUND_QUERY, "'mode', 'incremental', " BY_DAY) CHANGE,
     REFRESH},
    {"window", SETTING("busy_timeout", "0"),
     "SELECT mv_create('v', '" WINDOW_QUERY "', 'mode', 'tracked')"},
    {"rare checks", VIEW RARE_CHECKS CHANGE ALL_DUE, "SELECT mv_scheduler()"},
    {"input checks", VIEW_OF(QUERY, "'mode', 'tracked'") INPUT_CHECKS REFRESH ";" CHANGE, REFRESH},
    {"rename checks", VIEW RARE_CHECKS ROW_CHECKS, "SELECT mv_rename('v', 'w')"},
    {"add checks", VIEW, ROW_CHECKS},
    {"inspect", VIEW SQL_CHECK BAD_ROW "SELECT mv_refresh('v', 'raise', 0)",
     "SELECT mv_audit('v'), mv_verify('v'), mv_explain('v'), (SELECT count(*) FROM mv_views,"
     " mv_health, mv_sources, mv_attention, mv_cadence_options('v'), mv_failing_rows(1))"},
    {"verify ties",
     "CREATE TABLE tied AS VALUES (1, 0.5), (2, 0.5); CREATE VIEW recent AS SELECT column1 AS k, sum(column2) AS s"
     " FROM tied WHERE date(coalesce(column1, 'now')) < CURRENT_DATE GROUP BY 1 ORDER BY 2 LIMIT 1;"
     "SELECT mv_create('v', 'SELECT * FROM recent'); UPDATE v SET s = 0.6",
     "SELECT mv_verify('v')"},
    {"report", VIEW SQL_CHECK READER BAD_ROW "SELECT mv_refresh('v', 'raise', 0)",
     "SELECT mv_report(), mv_graph(), (SELECT count(*) FROM mv_help)"},
};

const Scenario *scenario_at(int index) {
  return index < (int)(sizeof scenarios / sizeof *scenarios) ? &scenarios[index] : NULL;
}
