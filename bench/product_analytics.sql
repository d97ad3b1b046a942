-- For target G6. Queries in the manner of a software business: text keys, Unix times, JSON, ranges of validity and fewer indexes.
-- It was written after the engine had been tuned to the other two. suite.c describes the format.

-- == data
CREATE TABLE accounts(code TEXT PRIMARY KEY, name TEXT COLLATE NOCASE, region TEXT, owner TEXT, signed_up TEXT) WITHOUT ROWID;
CREATE TABLE users(id INTEGER PRIMARY KEY, account VARCHAR(12), email TEXT, invited_by INT, deleted_at TEXT);
CREATE TABLE events(id INTEGER PRIMARY KEY, user_id INT, kind TEXT, ts INTEGER, ms NUMERIC, props TEXT);
CREATE TABLE subscriptions(id INTEGER PRIMARY KEY, account TEXT, plan TEXT, mrr DECIMAL(10, 2), starts TEXT, ends TEXT);
CREATE TABLE tickets(id INTEGER PRIMARY KEY, user_id INT, agent TEXT, priority INT, state TEXT, opened DATETIME, closed DATETIME);
CREATE TABLE rates(day TEXT, currency TEXT, rate REAL, PRIMARY KEY (currency, day));
CREATE TABLE invoices(id INTEGER PRIMARY KEY, account TEXT, currency TEXT, total REAL, issued TEXT, paid TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 600000 /* scaled */)
INSERT INTO events SELECT i, abs(random()) % 40000 /* scaled */ + 1,
  CASE abs(random()) % 20 WHEN 0 THEN 'purchase' WHEN 1 THEN 'cart' WHEN 2 THEN 'cart' WHEN 3 THEN 'error' ELSE 'view' END,
  strftime('%s', 'now') + (i - 600000 /* scaled */) * 60, abs(random()) % 2000,
  json_object('page', '/p/' || (abs(random()) % 300), 'device', 'd' || (abs(random()) % 4)) FROM n;
INSERT INTO accounts SELECT printf('A%06d', id), 'Account ' || id, 'r' || (id % 12), 'o' || (id % 50), date('now', -(id % 700) || ' days')
  FROM events LIMIT 8000 /* scaled */;
INSERT INTO users SELECT id, printf('A%06d', abs(random()) % 8000 /* scaled */ + 1), 'User' || (abs(random()) % 400000 /* scaled */) || '@example.com',
  CASE WHEN id % 3 = 0 THEN id / 3 END, CASE WHEN id % 25 = 0 THEN date('now') END FROM events LIMIT 42000 /* scaled */;
INSERT INTO subscriptions SELECT id, printf('A%06d', id % 8000 /* scaled */ + 1), 'p' || (id % 5), (ms + 100) / 4.0,
  date('now', -(user_id % 700) || ' days'), CASE WHEN id % 3 THEN date('now', (180 - user_id % 700) || ' days') END FROM events LIMIT 30000 /* scaled */;
INSERT INTO tickets SELECT id, user_id, 'agent ' || (ms % 80), ms % 4, CASE WHEN ms % 10 THEN 'closed' ELSE 'open' END,
  datetime('now', ((id - 150000 /* scaled */) * 4) || ' minutes'),
  CASE WHEN ms % 10 THEN datetime('now', ((id - 150000 /* scaled */) * 4 + ms) || ' minutes') END FROM events LIMIT 150000 /* scaled */;
INSERT INTO rates SELECT date('now', -(id / 4 * 2) || ' days'), 'c' || (id % 4), 0.5 + ms / 2000.0 FROM events LIMIT 1600;
INSERT INTO invoices SELECT id, printf('A%06d', user_id % 8000 /* scaled */ + 1), 'c' || (id % 4), ms / 3.0,
  date('now', ((id - 200000 /* scaled */) * 700 / 200000 /* scaled */) || ' days'), CASE WHEN ms % 8 THEN date('now') END FROM events LIMIT 200000 /* scaled */;
CREATE INDEX events_user ON events(user_id, ts);
CREATE INDEX events_ts ON events(ts);
CREATE INDEX users_account ON users(account);
CREATE INDEX subscriptions_account ON subscriptions(account);
CREATE INDEX tickets_user ON tickets(user_id);
CREATE INDEX invoices_account ON invoices(account);

-- == change (about 100 rows)
INSERT INTO events SELECT NULL, abs(random()) % 42000 /* scaled */ + 1, CASE abs(random()) % 5 WHEN 0 THEN 'purchase' WHEN 1 THEN 'cart' ELSE 'view' END,
  strftime('%s', 'now'), abs(random()) % 2000, '{"page":"/p/7","device":"d1"}' FROM rates LIMIT 60;
DELETE FROM events WHERE id IN (SELECT abs(random()) % 600000 /* scaled */ FROM rates LIMIT 5);
INSERT INTO tickets SELECT NULL, abs(random()) % 40000 /* scaled */ + 1, 'agent ' || (abs(random()) % 80), 1, 'open', datetime('now'), NULL FROM rates LIMIT 8;
UPDATE tickets SET state = 'closed', closed = datetime('now') WHERE id IN (SELECT abs(random()) % 150000 /* scaled */ FROM rates LIMIT 8);
INSERT INTO invoices SELECT NULL, printf('A%06d', abs(random()) % 8000 /* scaled */ + 1), 'c1', abs(random()) % 900 / 7.0, date('now'), NULL FROM rates LIMIT 8;
UPDATE invoices SET paid = date('now') WHERE id IN (SELECT abs(random()) % 200000 /* scaled */ FROM rates LIMIT 5);
UPDATE subscriptions SET mrr = mrr + 5 WHERE id IN (SELECT abs(random()) % 30000 /* scaled */ FROM rates LIMIT 3);
UPDATE users SET account = printf('A%06d', abs(random()) % 8000 /* scaled */ + 1) WHERE id IN (SELECT abs(random()) % 40000 /* scaled */ FROM rates LIMIT 2);
UPDATE accounts SET owner = 'o' || (abs(random()) % 50) WHERE code = printf('A%06d', (SELECT abs(random()) % 8000 /* scaled */ + 1));

-- == views
CREATE VIEW daily_actives /* 0.8 */ AS
select date(ts, 'unixepoch') d, count(distinct user_id) dau, round(avg(ms), 1) ms from events group by d order by d desc;

CREATE VIEW funnel /* 0.8 */ AS
SELECT sum(viewed) AS viewed, sum(viewed AND carted) AS carted, sum(viewed AND carted AND bought) AS bought
FROM (SELECT max(kind = 'view') viewed, max(kind = 'cart') carted, max(kind = 'purchase') bought FROM events GROUP BY user_id);

CREATE VIEW pages_by_device /* 0.8 */ AS
SELECT json_extract(props, '$.page') AS page, count(*) FILTER (WHERE json_extract(props, '$.device') = 'd1') AS phones,
       sum(CASE WHEN json_extract(props, '$.device') <> 'd1' THEN 1 ELSE 0 END) AS others
FROM events WHERE kind IN ('view', 'cart') GROUP BY page HAVING count(*) > 10;

CREATE VIEW recent_errors /* 0.8 */ AS
SELECT a.region, count(*) AS n FROM events e, users u, accounts a
WHERE e.user_id = u.id AND u.account = a.code AND e.ts BETWEEN strftime('%s', 'now') - 86400 * 120 AND strftime('%s', 'now') + 0 GROUP BY a.region;

CREATE VIEW ticket_age /* 0.8 */ AS
SELECT agent, count(*) AS n, avg(julianday(closed) - julianday(opened)) AS days FROM tickets
WHERE julianday('now') - julianday(opened) <= 180 GROUP BY agent;

CREATE VIEW aging_buckets /* 0.8 */ AS
SELECT account, sum(CASE WHEN issued >= date('now', '-30 days') THEN total ELSE 0 END) AS current,
       sum(CASE WHEN issued < date('now', '-30 days') THEN total ELSE 0 END) AS overdue
FROM invoices WHERE paid IS NULL GROUP BY account;

CREATE VIEW windows_of_activity /* 0.8 */ AS
SELECT kind, count(*) FILTER (WHERE ts > strftime('%s', 'now', '-1 day') + 0) AS day, count(*) FILTER (WHERE ts > strftime('%s', 'now', '-7 days') + 0) AS week,
       count(*) AS ever FROM events GROUP BY kind;

CREATE VIEW churned /* 0.8 */ AS
SELECT u.id, u.email, max(e.ts) AS last_seen FROM users u JOIN events e ON e.user_id = u.id WHERE u.deleted_at IS NULL
GROUP BY u.id HAVING max(e.ts) < strftime('%s', 'now', '-90 days') + 0;

CREATE VIEW mrr_by_month /* 0.8 */ AS
WITH RECURSIVE months(month) AS (VALUES (date('now', 'start of month', '-23 months'))
                                 UNION ALL SELECT date(month, '+1 month') FROM months WHERE month < date('now', 'start of month'))
SELECT month, plan, sum(mrr) AS mrr, count(DISTINCT account) AS accounts FROM months
LEFT JOIN subscriptions s ON s.starts <= month AND (s.ends IS NULL OR s.ends > month) GROUP BY 1, 2;

CREATE VIEW converted_revenue /* 0.8 */ AS
SELECT strftime('%Y-%m', issued) AS month,
       sum(total * (SELECT rate FROM rates r WHERE r.currency = i.currency AND r.day <= i.issued ORDER BY r.day DESC LIMIT 1)) AS revenue
FROM invoices i GROUP BY month;

CREATE VIEW account_overview /* 0.8 */ AS
SELECT a.code, a.name, a.owner, (SELECT count(*) FROM users WHERE account = a.code) AS seats,
       (SELECT sum(total) FROM invoices WHERE account = a.code AND paid IS NULL) AS owed,
       (SELECT count(*) FROM tickets t JOIN users u ON u.id = t.user_id WHERE u.account = a.code AND t.state = 'open') AS open_tickets,
       EXISTS (SELECT 1 FROM subscriptions s WHERE s.account = a.code AND s.ends IS NULL) AS is_paying
FROM accounts a ORDER BY a.name;

CREATE VIEW last_event /* 0.8 */ AS
SELECT e.user_id, e.kind, e.ts FROM events e WHERE e.id = (SELECT max(id) FROM events WHERE user_id = e.user_id);

CREATE VIEW last_ticket /* 0.8 */ AS
SELECT t.* FROM tickets t LEFT JOIN tickets later ON later.user_id = t.user_id AND later.id > t.id WHERE later.id IS NULL;

CREATE VIEW never_bought /* 0.8 */ AS
SELECT id, email FROM users WHERE id NOT IN (SELECT user_id FROM events WHERE kind = 'purchase');

CREATE VIEW quiet_buyers /* 0.8 */ AS
SELECT user_id FROM events WHERE kind = 'purchase' EXCEPT SELECT user_id FROM tickets WHERE state = 'open';

CREATE VIEW duplicate_emails /* 0.8 */ AS
SELECT lower(trim(email)) AS email, count(*) AS n, count(DISTINCT account) AS accounts FROM users GROUP BY 1 HAVING n > 1;

CREATE VIEW kinds_of_user /* 0.8 */ AS
SELECT user_id, length(group_concat(DISTINCT kind)) AS letters FROM events GROUP BY user_id;

CREATE VIEW next_day_retention /* 0.8 */ AS
WITH active AS (SELECT DISTINCT user_id, date(ts, 'unixepoch') AS day FROM events)
SELECT a.day, count(*) AS users, 1.0 * count(b.user_id) / count(*) AS retained
FROM active a LEFT JOIN active b ON b.user_id = a.user_id AND b.day = date(a.day, '+1 day') GROUP BY a.day;

CREATE VIEW running_balance /* 0.8 */ AS
SELECT id, account, round(sum(total) OVER (PARTITION BY account ORDER BY issued, id), 4) AS billed FROM invoices;

CREATE VIEW growth /* 0.8 */ AS
SELECT strftime('%Y-%m', issued) AS month, count(*) AS n, count(*) - lag(count(*)) OVER w AS more, sum(count(*)) OVER w AS so_far,
       100.0 * count(*) / sum(count(*)) OVER () AS percent
FROM invoices GROUP BY month WINDOW w AS (ORDER BY strftime('%Y-%m', issued));

CREATE VIEW account_quartiles /* 0.8 */ AS
SELECT account, n, ntile(4) OVER (ORDER BY n DESC, account) AS quartile
FROM (SELECT u.account, count(*) AS n FROM events JOIN users u ON u.id = user_id GROUP BY 1);

CREATE VIEW median_latency /* 0.8 */ AS
SELECT kind, avg(ms) AS median FROM (
  SELECT kind, ms, row_number() OVER (PARTITION BY kind ORDER BY ms) AS place, count(*) OVER (PARTITION BY kind) AS n FROM events)
WHERE place IN ((n + 1) / 2, (n + 2) / 2) GROUP BY kind;

CREATE VIEW slower_than_usual /* 0.8 */ AS
SELECT e.kind, count(*) AS n FROM events e JOIN (SELECT kind, avg(ms) AS mean FROM events GROUP BY kind) k USING (kind)
WHERE e.ms > 1.9 * k.mean GROUP BY 1;

CREATE VIEW activity_feed /* 0.8 */ AS
SELECT 'event' AS source, id, datetime(ts, 'unixepoch') AS at FROM events WHERE kind = 'purchase'
UNION ALL SELECT 'ticket', id, opened FROM tickets ORDER BY at DESC, source, id LIMIT 200;

CREATE VIEW sessions /* 0.8 */ AS
WITH marked AS (SELECT id, user_id, ts, coalesce(ts - lag(ts) OVER (PARTITION BY user_id ORDER BY ts, id) > 86400 * 20, 1) AS is_first FROM events),
numbered AS (SELECT *, sum(is_first) OVER (PARTITION BY user_id ORDER BY ts, id) AS session FROM marked)
SELECT user_id, session, min(ts) AS began, max(ts) - min(ts) AS seconds, count(*) AS n FROM numbered GROUP BY 1, 2;

CREATE VIEW cart_then_purchase /* 0.8 */ AS
SELECT date(c.ts, 'unixepoch', 'start of month') AS month, count(*) AS carts,
       sum(EXISTS (SELECT 1 FROM events p WHERE p.user_id = c.user_id AND p.kind = 'purchase' AND p.ts BETWEEN c.ts AND c.ts + 86400 * 7)) AS bought
FROM events c WHERE c.kind = 'cart' GROUP BY 1;

CREATE VIEW top_owners /* 0.8 */ AS
SELECT owner, count(*) AS n FROM accounts JOIN invoices ON account = code
WHERE code IN (SELECT account FROM subscriptions GROUP BY 1 ORDER BY sum(mrr) DESC, 1 LIMIT 2000) GROUP BY owner;

CREATE VIEW rollup_by_hand /* 0.8 */ AS
WITH base AS (SELECT a.region, t.priority FROM tickets t JOIN users u ON u.id = t.user_id JOIN accounts a ON a.code = u.account)
SELECT region, priority, count(*) AS n FROM base GROUP BY 1, 2
UNION ALL SELECT region, NULL, count(*) FROM base GROUP BY 1 UNION ALL SELECT 'all', NULL, count(*) FROM base ORDER BY 1, 2;

CREATE VIEW active_subscriptions /* 0.8 */ AS
SELECT a.region, s.plan, sum(s.mrr) AS mrr FROM subscriptions s JOIN accounts a ON a.code = s.account
WHERE date('now') BETWEEN s.starts AND coalesce(s.ends, '9999-12-31') GROUP BY 1, 2;

CREATE VIEW days_since_seen /* 0.8 */ AS
SELECT user_id, CAST(julianday('now') - julianday(max(ts), 'unixepoch') AS INT) AS days FROM events GROUP BY user_id;
