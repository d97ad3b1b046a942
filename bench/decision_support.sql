-- Twenty-two decision-support queries, for target G5. suite.c describes the format.
-- The schema, distributions, questions and parameters follow the TPC Benchmark H Standard Specification of the Transaction
-- Processing Performance Council, at scale factor 0.1. The SQL is our own, and its figures are not TPC-H results.
-- Free text is filler of the specified length, with the phrases that the queries look for at about the specified rates.
-- Each ORDER BY before a LIMIT ends in a key, so that only one result is right.

-- == data
CREATE TABLE region(r_regionkey INTEGER PRIMARY KEY, r_name TEXT, r_comment TEXT);
CREATE TABLE nation(n_nationkey INTEGER PRIMARY KEY, n_name TEXT, n_regionkey INT, n_comment TEXT);
CREATE TABLE supplier(s_suppkey INTEGER PRIMARY KEY, s_name TEXT, s_address TEXT, s_nationkey INT, s_phone TEXT, s_acctbal REAL,
  s_comment TEXT);
CREATE TABLE customer(c_custkey INTEGER PRIMARY KEY, c_name TEXT, c_address TEXT, c_nationkey INT, c_phone TEXT, c_acctbal REAL,
  c_mktsegment TEXT, c_comment TEXT);
CREATE TABLE part(p_partkey INTEGER PRIMARY KEY, p_name TEXT, p_mfgr TEXT, p_brand TEXT, p_type TEXT, p_size INT, p_container TEXT,
  p_retailprice REAL, p_comment TEXT);
CREATE TABLE partsupp(ps_partkey INT, ps_suppkey INT, ps_availqty INT, ps_supplycost REAL, ps_comment TEXT,
  PRIMARY KEY (ps_partkey, ps_suppkey));
CREATE TABLE orders(o_orderkey INTEGER PRIMARY KEY, o_custkey INT, o_orderstatus TEXT, o_totalprice REAL, o_orderdate TEXT,
  o_orderpriority TEXT, o_clerk TEXT, o_shippriority INT, o_comment TEXT);
CREATE TABLE lineitem(l_orderkey INT, l_partkey INT, l_suppkey INT, l_linenumber INT, l_quantity REAL, l_extendedprice REAL,
  l_discount REAL, l_tax REAL, l_returnflag TEXT, l_linestatus TEXT, l_shipdate TEXT, l_commitdate TEXT, l_receiptdate TEXT,
  l_shipinstruct TEXT, l_shipmode TEXT, l_comment TEXT, PRIMARY KEY (l_orderkey, l_linenumber));

CREATE TEMP TABLE numbers(i INTEGER PRIMARY KEY);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 20000 /* scaled */) INSERT INTO numbers SELECT i FROM n;

INSERT INTO region SELECT key, value, hex(randomblob(36)) FROM json_each('["AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"]');
INSERT INTO nation SELECT NULL, n.value, r.key, hex(randomblob(36)) FROM json_each('[
  ["ALGERIA", "ETHIOPIA", "KENYA", "MOROCCO", "MOZAMBIQUE"], ["ARGENTINA", "BRAZIL", "CANADA", "PERU", "UNITED STATES"],
  ["CHINA", "INDIA", "INDONESIA", "JAPAN", "VIETNAM"], ["FRANCE", "GERMANY", "ROMANIA", "RUSSIA", "UNITED KINGDOM"],
  ["EGYPT", "IRAN", "IRAQ", "JORDAN", "SAUDI ARABIA"]]') r, json_each(r.value) n;

-- A telephone number starts with a code for the nation, from 10 to 34.
WITH drawn AS MATERIALIZED (SELECT i, 1 + abs(random() % 25) AS nation FROM numbers LIMIT 1000 /* scaled */)
INSERT INTO supplier SELECT i, printf('Supplier#%09d', i), hex(randomblob(5 + abs(random() % 16))), nation,
  printf('%d-%03d-%03d-%04d', nation + 9, abs(random() % 1000), abs(random() % 1000), abs(random() % 10000)),
  (abs(random() % 1099999) - 99999) / 100.0,
  hex(randomblob(12 + abs(random() % 39))) || iif(i % 2000 = 7, ' Customer has Complaints', '') FROM drawn;

WITH drawn AS MATERIALIZED (SELECT i, 1 + abs(random() % 25) AS nation FROM numbers LIMIT 15000 /* scaled */)
INSERT INTO customer SELECT i, printf('Customer#%09d', i), hex(randomblob(5 + abs(random() % 16))), nation,
  printf('%d-%03d-%03d-%04d', nation + 9, abs(random() % 1000), abs(random() % 1000), abs(random() % 10000)),
  (abs(random() % 1099999) - 99999) / 100.0,
  json_extract('["AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"]', printf('$[%d]', abs(random() % 5))),
  hex(randomblob(15 + abs(random() % 44))) FROM drawn;

-- A name is five of 92 colours. Only the two that the queries ask for are spelled out.
WITH drawn AS MATERIALIZED (SELECT i, 1 + abs(random() % 5) AS maker FROM numbers)
INSERT INTO part SELECT i,
  replace(replace(printf('hue%02d hue%02d hue%02d hue%02d hue%02d', abs(random() % 92), abs(random() % 92), abs(random() % 92),
                         abs(random() % 92), abs(random() % 92)), 'hue00', 'green'), 'hue01', 'forest'),
  'Manufacturer#' || maker, 'Brand#' || maker || (1 + abs(random() % 5)),
  json_extract('["ECONOMY", "LARGE", "MEDIUM", "PROMO", "SMALL", "STANDARD"]', printf('$[%d]', abs(random() % 6))) || ' ' ||
  json_extract('["ANODIZED", "BRUSHED", "BURNISHED", "PLATED", "POLISHED"]', printf('$[%d]', abs(random() % 5))) || ' ' ||
  json_extract('["BRASS", "COPPER", "NICKEL", "STEEL", "TIN"]', printf('$[%d]', abs(random() % 5))),
  1 + abs(random() % 50),
  json_extract('["JUMBO", "LG", "MED", "SM", "WRAP"]', printf('$[%d]', abs(random() % 5))) || ' ' ||
  json_extract('["BAG", "BOX", "CAN", "CASE", "DRUM", "JAR", "PACK", "PKG"]', printf('$[%d]', abs(random() % 8))),
  (90000 + i / 10 % 20001 + 100 * (i % 1000)) / 100.0, hex(randomblob(3 + abs(random() % 9))) FROM drawn;

-- Each part has four suppliers. At very small sizes two of them can be the same.
INSERT OR IGNORE INTO partsupp
SELECT p_partkey, 1 + (p_partkey + r_regionkey * (250 /* scaled */ + (p_partkey - 1) / 1000 /* scaled */)) % 1000 /* scaled */,
  1 + abs(random() % 9999), (100 + abs(random() % 99901)) / 100.0, hex(randomblob(25 + abs(random() % 75)))
FROM part CROSS JOIN region WHERE r_regionkey < 4;

-- The data and the change both draw from the next two views. Orders use 8 keys of every 32, and a third of the customers have none.
CREATE VIEW next_orders AS
WITH RECURSIVE n(i) AS (
  SELECT coalesce((SELECT max(o_orderkey) FROM orders) / 32 + 1, 0) * 8 UNION ALL SELECT i + 1 FROM n LIMIT 150000 /* scaled */)
SELECT i / 8 * 32 + i % 8 + 1, 3 * abs(random() % 5000 /* scaled */) + 1 + abs(random() % 2), 'P', 0.5,
  date('1992-01-01', abs(random() % 2406) || ' days'),
  json_extract('["1-URGENT", "2-HIGH", "3-MEDIUM", "4-NOT SPECIFIED", "5-LOW"]', printf('$[%d]', abs(random() % 5))),
  printf('Clerk#%09d', 1 + abs(random() % 100 /* scaled */)), 0,
  hex(randomblob(10 + abs(random() % 30))) || iif(random() % 93 = 0, ' special handling requests', '') FROM n;

-- One to seven lines for each order after the last that has any.
CREATE VIEW next_lines AS
WITH fresh AS MATERIALIZED (
  SELECT o_orderkey, o_orderdate, 1 + abs(random() % 7) AS lines FROM orders
  WHERE o_orderkey > coalesce((SELECT max(l_orderkey) FROM lineitem), 0)),
drawn AS MATERIALIZED (
  SELECT o_orderkey, o_orderdate, n_nationkey AS line, 1 + abs(random() % 20000 /* scaled */) AS item, 1 + abs(random() % 50) AS quantity,
    date(o_orderdate, (1 + abs(random() % 121)) || ' days') AS shipped, (1 + abs(random() % 30)) || ' days' AS transit
  FROM fresh CROSS JOIN nation WHERE n_nationkey <= lines)
SELECT o_orderkey, item, 1 + (item + abs(random() % 4) * (250 /* scaled */ + (item - 1) / 1000 /* scaled */)) % 1000 /* scaled */,
  line, quantity, round(quantity * p_retailprice, 2), abs(random() % 11) / 100.0, abs(random() % 9) / 100.0,
  CASE WHEN date(shipped, transit) > '1995-06-17' THEN 'N' WHEN random() % 2 THEN 'R' ELSE 'A' END,
  iif(shipped > '1995-06-17', 'O', 'F'), shipped, date(o_orderdate, (30 + abs(random() % 61)) || ' days'), date(shipped, transit),
  json_extract('["COLLECT COD", "DELIVER IN PERSON", "NONE", "TAKE BACK RETURN"]', printf('$[%d]', abs(random() % 4))),
  json_extract('["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"]', printf('$[%d]', abs(random() % 7))),
  hex(randomblob(5 + abs(random() % 17)))
FROM drawn CROSS JOIN part ON p_partkey = item;

-- The orders start as wide as they will end, so that filling in their totals splits no page.
INSERT INTO orders SELECT * FROM next_orders;
INSERT INTO lineitem SELECT * FROM next_lines;
UPDATE orders SET (o_orderstatus, o_totalprice) = (
  SELECT iif(min(l_linestatus) = max(l_linestatus), min(l_linestatus), 'P'), round(sum(l_extendedprice * (1 + l_tax) * (1 - l_discount)), 2)
  FROM lineitem WHERE l_orderkey = o_orderkey);

CREATE INDEX nation_region ON nation(n_regionkey);
CREATE INDEX supplier_nation ON supplier(s_nationkey);
CREATE INDEX customer_nation ON customer(c_nationkey);
CREATE INDEX partsupp_supplier ON partsupp(ps_suppkey);
CREATE INDEX orders_customer ON orders(o_custkey);
CREATE INDEX lineitem_part ON lineitem(l_partkey, l_suppkey);
CREATE INDEX lineitem_supplier ON lineitem(l_suppkey);
ANALYZE;

-- == change (about 100 rows)
INSERT INTO orders SELECT * FROM next_orders LIMIT 8;
INSERT INTO lineitem SELECT * FROM next_lines;
UPDATE orders SET (o_orderstatus, o_totalprice) = (
  SELECT iif(min(l_linestatus) = max(l_linestatus), min(l_linestatus), 'P'), round(sum(l_extendedprice * (1 + l_tax) * (1 - l_discount)), 2)
  FROM lineitem WHERE l_orderkey = o_orderkey)
WHERE o_orderkey > (SELECT max(o_orderkey) - 8 FROM orders);
-- The newest key picks the orders to delete, so that both statements pick the same.
DELETE FROM lineitem WHERE l_orderkey IN (
  SELECT o_orderkey FROM orders WHERE o_orderkey >= (SELECT max(o_orderkey) FROM orders) * 7919 % 600000 /* scaled */ ORDER BY 1 LIMIT 4);
DELETE FROM orders WHERE o_orderkey IN (
  SELECT o_orderkey FROM orders WHERE o_orderkey >= (SELECT max(o_orderkey) FROM orders) * 7919 % 600000 /* scaled */ ORDER BY 1 LIMIT 4);
UPDATE lineitem SET l_discount = abs(random() % 11) / 100.0, l_quantity = 1 + abs(random() % 50)
WHERE rowid IN (SELECT 1 + abs(random() % 600000 /* scaled */) FROM nation LIMIT 14);
UPDATE orders SET o_orderpriority = iif(o_orderpriority = '1-URGENT', '5-LOW', '1-URGENT')
WHERE o_orderkey IN (SELECT 32 * abs(random() % 18750 /* scaled */) + 1 + abs(random() % 8) FROM nation LIMIT 4);
INSERT INTO customer SELECT NULL, printf('Customer#%09d', (SELECT max(c_custkey) + 1 FROM customer)), c_address, c_nationkey, c_phone,
  c_acctbal, c_mktsegment, c_comment FROM customer WHERE c_custkey = (SELECT 1 + abs(random() % 15000 /* scaled */));
UPDATE customer SET c_acctbal = (abs(random() % 1099999) - 99999) / 100.0
WHERE c_custkey IN (SELECT 1 + abs(random() % 15000 /* scaled */) FROM nation LIMIT 5);
UPDATE partsupp SET ps_availqty = 1 + abs(random() % 9999), ps_supplycost = (100 + abs(random() % 99901)) / 100.0
WHERE rowid IN (SELECT 1 + abs(random() % 80000 /* scaled */) FROM nation LIMIT 8);
UPDATE part SET p_size = 1 + abs(random() % 50) WHERE p_partkey IN (SELECT 1 + abs(random() % 20000 /* scaled */) FROM nation LIMIT 3);
UPDATE supplier SET s_acctbal = (abs(random() % 1099999) - 99999) / 100.0
WHERE s_suppkey IN (SELECT 1 + abs(random() % 1000 /* scaled */) FROM nation LIMIT 2);

-- == views
CREATE VIEW q01 /* 0.8 */ AS
SELECT l_returnflag, l_linestatus, sum(l_quantity) AS quantity, sum(l_extendedprice) AS gross,
  sum(l_extendedprice * (1 - l_discount)) AS net, sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charged,
  avg(l_quantity) AS mean_quantity, avg(l_extendedprice) AS mean_price, avg(l_discount) AS mean_discount, count(*) AS lines
FROM lineitem WHERE l_shipdate <= date('1998-12-01', '-90 days') GROUP BY 1, 2 ORDER BY 1, 2;

CREATE VIEW q02 /* 0.8 */ AS
SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
FROM part JOIN partsupp ON ps_partkey = p_partkey JOIN supplier ON s_suppkey = ps_suppkey
JOIN nation ON n_nationkey = s_nationkey JOIN region ON r_regionkey = n_regionkey
WHERE r_name = 'EUROPE' AND p_size = 15 AND p_type LIKE '%BRASS' AND ps_supplycost = (
  SELECT min(offer.ps_supplycost) FROM partsupp offer JOIN supplier s ON s.s_suppkey = offer.ps_suppkey
  JOIN nation n ON n.n_nationkey = s.s_nationkey JOIN region r ON r.r_regionkey = n.n_regionkey
  WHERE offer.ps_partkey = p_partkey AND r.r_name = 'EUROPE')
ORDER BY s_acctbal DESC, n_name, s_name, p_partkey LIMIT 100;

CREATE VIEW q03 /* 0.8 */ AS
SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority
FROM customer JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey
WHERE c_mktsegment = 'BUILDING' AND o_orderdate < '1995-03-15' AND l_shipdate > '1995-03-15'
GROUP BY 1, 3, 4 ORDER BY revenue DESC, o_orderdate, l_orderkey LIMIT 10;

CREATE VIEW q04 /* 0.8 */ AS
SELECT o_orderpriority, count(*) AS late_orders FROM orders
WHERE o_orderdate >= '1993-07-01' AND o_orderdate < '1993-10-01'
  AND EXISTS (SELECT 1 FROM lineitem WHERE l_orderkey = o_orderkey AND l_receiptdate > l_commitdate)
GROUP BY 1 ORDER BY 1;

CREATE VIEW q05 /* 0.8 */ AS
SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM customer JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey
JOIN supplier ON s_suppkey = l_suppkey AND s_nationkey = c_nationkey
JOIN nation ON n_nationkey = s_nationkey JOIN region ON r_regionkey = n_regionkey
WHERE r_name = 'ASIA' AND o_orderdate >= '1994-01-01' AND o_orderdate < '1995-01-01' GROUP BY 1 ORDER BY revenue DESC;

CREATE VIEW q06 /* 0.8 */ AS
SELECT sum(l_extendedprice * l_discount) AS forgone FROM lineitem
WHERE l_shipdate >= '1994-01-01' AND l_shipdate < '1995-01-01' AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24;

CREATE VIEW q07 /* 0.8 */ AS
SELECT seller, buyer, year, sum(net) AS revenue FROM (
  SELECT origin.n_name AS seller, destination.n_name AS buyer, substr(l_shipdate, 1, 4) AS year, l_extendedprice * (1 - l_discount) AS net
  FROM supplier JOIN lineitem ON l_suppkey = s_suppkey JOIN orders ON o_orderkey = l_orderkey JOIN customer ON c_custkey = o_custkey
  JOIN nation origin ON origin.n_nationkey = s_nationkey JOIN nation destination ON destination.n_nationkey = c_nationkey
  WHERE l_shipdate BETWEEN '1995-01-01' AND '1996-12-31'
    AND (origin.n_name = 'FRANCE' AND destination.n_name = 'GERMANY' OR origin.n_name = 'GERMANY' AND destination.n_name = 'FRANCE'))
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;

CREATE VIEW q08 /* 0.8 */ AS
SELECT year, sum(CASE seller WHEN 'BRAZIL' THEN net ELSE 0 END) / sum(net) AS share FROM (
  SELECT substr(o_orderdate, 1, 4) AS year, l_extendedprice * (1 - l_discount) AS net, origin.n_name AS seller
  FROM part JOIN lineitem ON l_partkey = p_partkey JOIN supplier ON s_suppkey = l_suppkey JOIN orders ON o_orderkey = l_orderkey
  JOIN customer ON c_custkey = o_custkey JOIN nation destination ON destination.n_nationkey = c_nationkey
  JOIN region ON r_regionkey = destination.n_regionkey JOIN nation origin ON origin.n_nationkey = s_nationkey
  WHERE r_name = 'AMERICA' AND p_type = 'ECONOMY ANODIZED STEEL' AND o_orderdate BETWEEN '1995-01-01' AND '1996-12-31')
GROUP BY 1 ORDER BY 1;

CREATE VIEW q09 /* 0.8 */ AS
SELECT seller, year, sum(margin) AS profit FROM (
  SELECT n_name AS seller, substr(o_orderdate, 1, 4) AS year, l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity AS margin
  FROM part JOIN lineitem ON l_partkey = p_partkey JOIN partsupp ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey
  JOIN supplier ON s_suppkey = l_suppkey JOIN nation ON n_nationkey = s_nationkey JOIN orders ON o_orderkey = l_orderkey
  WHERE p_name LIKE '%green%')
GROUP BY 1, 2 ORDER BY 1, 2 DESC;

CREATE VIEW q10 /* 0.8 */ AS
SELECT c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)) AS lost, c_acctbal, n_name, c_address, c_phone, c_comment
FROM customer JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey JOIN nation ON n_nationkey = c_nationkey
WHERE l_returnflag = 'R' AND o_orderdate >= '1993-10-01' AND o_orderdate < '1994-01-01'
GROUP BY 1, 2, 4, 5, 6, 7, 8 ORDER BY lost DESC, c_custkey LIMIT 20;

CREATE VIEW q11 /* 0.8 */ AS
SELECT ps_partkey, sum(ps_supplycost * ps_availqty) AS worth
FROM partsupp JOIN supplier ON s_suppkey = ps_suppkey JOIN nation ON n_nationkey = s_nationkey WHERE n_name = 'GERMANY'
GROUP BY 1 HAVING sum(ps_supplycost * ps_availqty) > (
  SELECT sum(ps_supplycost * ps_availqty) / 1000 /* scaled */
  FROM partsupp JOIN supplier ON s_suppkey = ps_suppkey JOIN nation ON n_nationkey = s_nationkey WHERE n_name = 'GERMANY')
ORDER BY worth DESC;

CREATE VIEW q12 /* 0.8 */ AS
SELECT l_shipmode, sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 1 ELSE 0 END) AS pressing,
  sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 0 ELSE 1 END) AS others
FROM orders JOIN lineitem ON l_orderkey = o_orderkey
WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_shipdate < l_commitdate AND l_commitdate < l_receiptdate
  AND l_receiptdate >= '1994-01-01' AND l_receiptdate < '1995-01-01'
GROUP BY 1 ORDER BY 1;

CREATE VIEW q13 /* 0.8 */ AS
SELECT placed, count(*) AS customers FROM (
  SELECT c_custkey, count(o_orderkey) AS placed
  FROM customer LEFT JOIN orders ON o_custkey = c_custkey AND o_comment NOT LIKE '%special%requests%' GROUP BY 1)
GROUP BY 1 ORDER BY customers DESC, placed DESC;

CREATE VIEW q14 /* 0.8 */ AS
SELECT 100.0 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN l_extendedprice * (1 - l_discount) ELSE 0 END)
  / sum(l_extendedprice * (1 - l_discount)) AS percent
FROM lineitem JOIN part ON p_partkey = l_partkey WHERE l_shipdate >= '1995-09-01' AND l_shipdate < '1995-10-01';

CREATE VIEW q15 /* 0.8 */ AS
WITH earned AS (
  SELECT l_suppkey, sum(l_extendedprice * (1 - l_discount)) AS revenue FROM lineitem
  WHERE l_shipdate >= '1996-01-01' AND l_shipdate < '1996-04-01' GROUP BY 1)
SELECT s_suppkey, s_name, s_address, s_phone, revenue FROM supplier JOIN earned ON l_suppkey = s_suppkey
WHERE revenue = (SELECT max(revenue) FROM earned) ORDER BY 1;

CREATE VIEW q16 /* 0.8 */ AS
SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) AS suppliers FROM partsupp JOIN part ON p_partkey = ps_partkey
WHERE p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%' AND p_size IN (3, 9, 14, 19, 23, 36, 45, 49)
  AND ps_suppkey NOT IN (SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%')
GROUP BY 1, 2, 3 ORDER BY suppliers DESC, 1, 2, 3;

CREATE VIEW q17 /* 0.8 */ AS
SELECT sum(l_extendedprice) / 7.0 AS yearly FROM lineitem JOIN part ON p_partkey = l_partkey
WHERE p_brand = 'Brand#23' AND p_container = 'MED BOX'
  AND l_quantity < (SELECT 0.2 * avg(other.l_quantity) FROM lineitem other WHERE other.l_partkey = p_partkey);

CREATE VIEW q18 /* 0.8 */ AS
SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity) AS quantity
FROM customer JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey
WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY 1 HAVING sum(l_quantity) > 300)
GROUP BY 1, 2, 3, 4, 5 ORDER BY o_totalprice DESC, o_orderdate, o_orderkey LIMIT 100;

CREATE VIEW q19 /* 0.8 */ AS
SELECT sum(l_extendedprice * (1 - l_discount)) AS revenue FROM lineitem JOIN part ON p_partkey = l_partkey
WHERE l_shipmode IN ('AIR', 'AIR REG') AND l_shipinstruct = 'DELIVER IN PERSON' AND (
  p_brand = 'Brand#12' AND p_size BETWEEN 1 AND 5 AND l_quantity BETWEEN 1 AND 11
    AND p_container IN ('SM BOX', 'SM CASE', 'SM PACK', 'SM PKG')
  OR p_brand = 'Brand#23' AND p_size BETWEEN 1 AND 10 AND l_quantity BETWEEN 10 AND 20
    AND p_container IN ('MED BAG', 'MED BOX', 'MED PACK', 'MED PKG')
  OR p_brand = 'Brand#34' AND p_size BETWEEN 1 AND 15 AND l_quantity BETWEEN 20 AND 30
    AND p_container IN ('LG BOX', 'LG CASE', 'LG PACK', 'LG PKG'));

CREATE VIEW q20 /* 0.8 */ AS
SELECT s_name, s_address FROM supplier JOIN nation ON n_nationkey = s_nationkey
WHERE n_name = 'CANADA' AND s_suppkey IN (
  SELECT ps_suppkey FROM partsupp WHERE ps_partkey IN (SELECT p_partkey FROM part WHERE p_name LIKE 'forest%') AND ps_availqty > (
    SELECT 0.5 * sum(l_quantity) FROM lineitem
    WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey AND l_shipdate >= '1994-01-01' AND l_shipdate < '1995-01-01'))
ORDER BY 1;

CREATE VIEW q21 /* 0.8 */ AS
SELECT s_name, count(*) AS kept_waiting
FROM supplier JOIN lineitem late ON late.l_suppkey = s_suppkey JOIN orders ON o_orderkey = late.l_orderkey
JOIN nation ON n_nationkey = s_nationkey
WHERE n_name = 'SAUDI ARABIA' AND o_orderstatus = 'F' AND late.l_receiptdate > late.l_commitdate
  AND EXISTS (SELECT 1 FROM lineitem other WHERE other.l_orderkey = late.l_orderkey AND other.l_suppkey <> late.l_suppkey)
  AND NOT EXISTS (SELECT 1 FROM lineitem other WHERE other.l_orderkey = late.l_orderkey AND other.l_suppkey <> late.l_suppkey
                  AND other.l_receiptdate > other.l_commitdate)
GROUP BY 1 ORDER BY kept_waiting DESC, s_name LIMIT 100;

CREATE VIEW q22 /* 0.8 */ AS
SELECT code, count(*) AS customers, sum(c_acctbal) AS balance FROM (
  SELECT substr(c_phone, 1, 2) AS code, c_acctbal FROM customer
  WHERE substr(c_phone, 1, 2) IN ('13', '17', '18', '23', '29', '30', '31')
    AND c_acctbal > (SELECT avg(c_acctbal) FROM customer
                     WHERE c_acctbal > 0 AND substr(c_phone, 1, 2) IN ('13', '17', '18', '23', '29', '30', '31'))
    AND NOT EXISTS (SELECT 1 FROM orders WHERE o_custkey = c_custkey))
GROUP BY 1 ORDER BY 1;
