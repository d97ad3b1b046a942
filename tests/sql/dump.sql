-- A restore from .dump renumbers rowids, here under changes that no view has seen yet.
CREATE TABLE t(day, kind TEXT, amount);
INSERT INTO t VALUES (1, 'a', 1), (1, 'gone', 2), (2, 'it''s' || char(10), 0.1), (2, x'00', 4);
DELETE FROM t WHERE kind = 'gone';
UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan';
SELECT mv_create('f', 'SELECT * FROM t') NOT NULL, mv_create('k', 'SELECT * FROM t', 'mode', 'tracked') NOT NULL;
SELECT mv_create('i', 'SELECT * FROM t', 'mode', 'incremental', 'incremental_column', 'day', 'unique_key', 'day, kind') NOT NULL;
INSERT INTO mv_checks(subject, type, column_name) SELECT name, 'not_null', 'amount' FROM mv_views;
UPDATE t SET amount = 5 WHERE amount = 4;
INSERT INTO t VALUES (3, 'b', 6);
.once build/dump-test.sql
.dump
.open
.read build/dump-test.sql
.load ./mvmod
SELECT json_extract(mv_refresh_all(), '$.completed');
UPDATE t SET amount = 7 WHERE day = 3;
SELECT json_extract(mv_refresh_all(), '$.completed');
SELECT mv_verify('f'), mv_verify('i'), mv_verify('k');
INSERT INTO t VALUES (4, 'c', NULL);
SELECT json_extract(mv_refresh_all('raise', 0), '$.blocked');
SELECT view_name, kind, status FROM mv_runs ORDER BY view_name, id;
