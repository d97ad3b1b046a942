-- The queries that people really materialize, for targets G1 to G4. suite.c describes the format.
-- A view's name is followed by its target: how many times faster than its plain query a tracked refresh is to be.

-- == data
CREATE TABLE categories(id INTEGER PRIMARY KEY, parent_id INT, name TEXT);
CREATE TABLE products(id INTEGER PRIMARY KEY, category_id INT, name TEXT, cost REAL);
CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, country TEXT);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer_id INT, product_id INT, status TEXT, amount REAL, tags TEXT, created_at TEXT);
CREATE TABLE payments(id INTEGER PRIMARY KEY, order_id INT, method TEXT, amount REAL, paid_at TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1000000 /* scaled */)
INSERT INTO orders SELECT i, abs(random()) % 50000 /* scaled */ + 1, abs(random()) % 2000 + 1,
  CASE abs(random()) % 10 WHEN 0 THEN 'new' WHEN 1 THEN 'returned' ELSE 'paid' END, (abs(random()) % 50000 + 1) / 100.0,
  json_array('t' || (abs(random()) % 30), 't' || (30 + abs(random()) % 30)), datetime('now', (i - 1000000 /* scaled */) || ' minutes') FROM n;
INSERT INTO payments SELECT NULL, id, 'm' || (id % 4), amount, created_at FROM orders WHERE status <> 'new';
INSERT INTO customers SELECT id, 'customer ' || id, 'c' || (id % 40) FROM orders LIMIT 52000 /* scaled */;
INSERT INTO products SELECT id, id % 60 + 1, 'product ' || id, amount / 3 FROM orders LIMIT 2000;
INSERT INTO categories SELECT id, CASE WHEN id > 5 THEN id / 3 END, 'category ' || id FROM orders LIMIT 60;
CREATE INDEX orders_customer ON orders(customer_id);
CREATE INDEX orders_product ON orders(product_id);
CREATE INDEX orders_created ON orders(created_at);
CREATE INDEX payments_order ON payments(order_id);
ANALYZE;

-- == change (about 100 rows)
INSERT INTO orders SELECT NULL, abs(random()) % 52000 /* scaled */ + 1, abs(random()) % 2000 + 1, 'paid', (abs(random()) % 50000 + 1) / 100.0,
  '["t1","t31"]', datetime('now') FROM products LIMIT 35;
INSERT INTO payments SELECT NULL, id, 'm1', amount, created_at FROM orders ORDER BY id DESC LIMIT 35;
UPDATE orders SET amount = amount + 1.01 WHERE id IN (SELECT abs(random()) % 1000000 /* scaled */ FROM products LIMIT 18);
DELETE FROM orders WHERE id IN (SELECT abs(random()) % 1000000 /* scaled */ FROM products LIMIT 10);
UPDATE customers SET country = 'c' || (abs(random()) % 40) WHERE id IN (SELECT abs(random()) % 50000 /* scaled */ FROM products LIMIT 2);

-- == views
CREATE VIEW revenue_by_country /* 200 */ AS
SELECT c.country, sum(o.amount) AS revenue, avg(o.amount) AS mean FROM orders o JOIN customers c ON c.id = o.customer_id GROUP BY 1;

CREATE VIEW headline /* 100 */ AS
SELECT count(*) AS n, total(amount) AS revenue, max(amount) AS largest, count(DISTINCT customer_id) AS buyers FROM orders;

CREATE VIEW leaderboard /* 100 */ AS
SELECT c.id, c.name, sum(o.amount) AS spend FROM orders o JOIN customers c ON c.id = o.customer_id
GROUP BY c.id ORDER BY spend DESC, c.id LIMIT 100;

CREATE VIEW largest_orders /* 30 */ AS
SELECT id, customer_id, amount FROM orders WHERE status = 'paid' ORDER BY amount DESC, id LIMIT 50 OFFSET 50;

CREATE VIEW sorted_listing /* 100 */ AS
SELECT o.id, c.name, o.amount FROM orders o JOIN customers c ON c.id = o.customer_id ORDER BY c.name, o.id;

CREATE VIEW last_year /* 100 */ AS
SELECT product_id, count(*) AS n, sum(amount) AS revenue FROM orders WHERE date(created_at) >= date('now', '-1 year') GROUP BY 1;

CREATE VIEW trending /* 30 */ AS
SELECT product_id, count(*) AS n FROM orders WHERE created_at > datetime('now', '-90 days') GROUP BY 1 ORDER BY n DESC, 1 LIMIT 20;

CREATE VIEW latest_order /* 100 */ AS
SELECT customer_id, id, amount FROM (
  SELECT *, row_number() OVER (PARTITION BY customer_id ORDER BY created_at DESC, id DESC) AS place FROM orders) WHERE place = 1;

CREATE VIEW best_in_category /* 10 */ AS
WITH sold AS (SELECT product_id, count(*) AS n FROM orders GROUP BY 1),
ranked AS (SELECT p.category_id, p.id, n, rank() OVER (PARTITION BY p.category_id ORDER BY n DESC) AS place
           FROM sold JOIN products p ON p.id = product_id)
SELECT * FROM ranked WHERE place <= 3;

CREATE VIEW rolling_week /* 50 */ AS
SELECT day, revenue, avg(revenue) OVER (ORDER BY day ROWS 6 PRECEDING) AS smoothed
FROM (SELECT date(created_at) AS day, sum(amount) AS revenue FROM orders GROUP BY 1);

CREATE VIEW every_day /* 100 */ AS
WITH RECURSIVE days(day) AS (SELECT date('now', '-2 years') UNION ALL SELECT date(day, '+1 day') FROM days WHERE day < date('now')),
daily AS (SELECT date(created_at) AS day, count(*) AS n FROM orders GROUP BY 1)
SELECT day, coalesce(n, 0) AS n FROM days LEFT JOIN daily USING (day);

CREATE VIEW share_of_total /* 100 */ AS
SELECT status, 100.0 * sum(amount) / (SELECT sum(amount) FROM orders) AS percent FROM orders GROUP BY 1;

CREATE VIEW frequent_buyers /* 20 */ AS
WITH counts AS (SELECT customer_id, count(*) AS n FROM orders GROUP BY 1)
SELECT * FROM counts WHERE n > (SELECT 1.5 * avg(n) FROM counts);

CREATE VIEW cohorts /* 100 */ AS
WITH firsts AS (SELECT customer_id, min(substr(created_at, 1, 7)) AS cohort FROM orders GROUP BY 1)
SELECT cohort, substr(created_at, 1, 7) AS month, count(DISTINCT customer_id) AS active FROM orders JOIN firsts USING (customer_id) GROUP BY 1, 2;

CREATE VIEW sessions_by_day /* 100 */ AS
WITH gaps AS (SELECT created_at, julianday(created_at) - julianday(lag(created_at) OVER (PARTITION BY customer_id ORDER BY created_at, id)) AS gap
              FROM orders)
SELECT date(created_at) AS day, count(*) AS sessions FROM gaps WHERE gap IS NULL OR gap > 7 GROUP BY 1;

CREATE VIEW customer_mart /* 100 */ AS
WITH placed AS (SELECT customer_id, min(created_at) AS first_at, max(created_at) AS last_at, count(*) AS n FROM orders GROUP BY 1),
paid AS (SELECT o.customer_id, sum(p.amount) AS value FROM payments p LEFT JOIN orders o ON o.id = p.order_id GROUP BY 1)
SELECT c.*, first_at, last_at, n, value FROM customers c
LEFT JOIN placed ON placed.customer_id = c.id LEFT JOIN paid ON paid.customer_id = c.id;

CREATE VIEW reconciliation /* 100; needs SQLite 3.39 */ AS
SELECT coalesce(a.day, b.day) AS day, billed, received
FROM (SELECT date(created_at) AS day, sum(amount) AS billed FROM orders GROUP BY 1) a
FULL JOIN (SELECT date(paid_at) AS day, sum(amount) AS received FROM payments GROUP BY 1) b ON a.day = b.day;

CREATE VIEW order_histogram /* 100 */ AS
SELECT n, count(*) AS customers FROM (
  SELECT c.id, count(o.id) AS n FROM customers c LEFT JOIN orders o ON o.customer_id = c.id AND o.status = 'paid' GROUP BY 1) GROUP BY 1;

CREATE VIEW tag_counts /* 100 */ AS
SELECT t.value AS tag, count(*) AS n FROM orders, json_each(orders.tags) t GROUP BY 1;

CREATE VIEW unpaid /* 80 */ AS
SELECT count(*) AS n, sum(amount) AS owed FROM orders o WHERE NOT EXISTS (SELECT 1 FROM payments p WHERE p.order_id = o.id);

CREATE VIEW metrics /* 50 */ AS
SELECT 'revenue' AS metric, sum(amount) AS value FROM orders WHERE status = 'paid'
UNION ALL SELECT 'received', sum(amount) FROM payments
UNION ALL SELECT 'buyers', count(DISTINCT customer_id) FROM orders;

CREATE VIEW ledger /* 100 */ AS
SELECT id, method, count(*) OVER (PARTITION BY method ORDER BY id) AS number FROM payments;

CREATE VIEW category_tree /* 100 */ AS
WITH RECURSIVE under(root, id) AS (SELECT id, id FROM categories UNION ALL SELECT root, c.id FROM under JOIN categories c ON c.parent_id = under.id)
SELECT root, sum(o.amount - p.cost) AS margin FROM under JOIN products p ON p.category_id = under.id JOIN orders o ON o.product_id = p.id GROUP BY 1;

CREATE VIEW stamped /* 100 */ AS
SELECT status, count(*) AS n, sum(amount) AS revenue, datetime('now') AS computed_at FROM orders GROUP BY 1;
