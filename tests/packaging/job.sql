-- The main job, for every way of getting mvmod: define a view in each mode, be blocked by a check,
-- fix the data, and publish on schedule. What happened goes to the table `transcript`.
PRAGMA journal_mode = WAL;
SELECT mv_clock('2030-01-02 00:00:00');
CREATE TABLE transcript(line TEXT);
CREATE TABLE orders(id INTEGER PRIMARY KEY, day TEXT, città TEXT, amount REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
INSERT INTO orders SELECT i, date('2029-12-01', (i % 30) || ' days'), '東京' || (i % 7), i / 10.0 FROM n;

UPDATE mv_settings SET value = '64 KB' WHERE key = 'memory'; -- so that `copy` spills to a file
UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan';
SELECT mv_create('copy', 'SELECT * FROM orders');
SELECT mv_create('by_day', 'SELECT day, count(*) AS n FROM orders GROUP BY day',
                 'mode', 'incremental', 'incremental_column', 'day', 'unique_key', 'day');
SELECT mv_create('per città', 'SELECT città, sum(amount) AS total FROM orders GROUP BY 1',
                 'mode', 'tracked');
INSERT INTO mv_checks(subject, type, column_name) VALUES ('per città', 'not_null', 'città');

INSERT INTO orders VALUES (20001, '2030-01-01', NULL, 0.5);
SELECT mv_refresh('per città', 'raise', 0);
INSERT INTO transcript SELECT 'still serving ' || count(*) FROM "per città";
INSERT INTO transcript SELECT row FROM mv_failing_rows((SELECT max(id) FROM mv_check_runs));

UPDATE orders SET città = 'Zürich' WHERE città IS NULL;
SELECT mv_clock('2030-01-03 00:00:00');
SELECT mv_scheduler('raise', 1);
INSERT INTO transcript
SELECT printf('%s: %s %s %s, %d rows', view_name, origin, kind, status, row_count) FROM mv_runs ORDER BY id;
INSERT INTO transcript SELECT title FROM mv_notifications;
INSERT INTO transcript SELECT printf('%s %.1f', città, total) FROM "per città" ORDER BY città LIMIT 2;
INSERT INTO transcript SELECT 'differing rows ' || count(*) FROM (
  SELECT città, round(sum(amount), 4) FROM orders GROUP BY 1 EXCEPT SELECT città, round(total, 4) FROM "per città");
