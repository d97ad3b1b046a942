-- name: fingerprint
SELECT group_concat(rowid || ' ' || rootpage || ' ' || sql, char(10)) FROM main.sqlite_master
WHERE tbl_name = ?2 OR tbl_name = ?1 COLLATE NOCASE
  AND (type = 'table' OR sql LIKE 'CREATE UNIQUE%' OR name GLOB '_mv_track_*')

-- name: load_position
SELECT l.id, l.columns, l.fingerprint,
  p.columns, p.last_entry, p.next_rowid, p.has_minus_one, p.row_count
FROM main._mv_logs l LEFT JOIN main._mv_positions p ON p.view_id = ?2 AND p.log_id = l.id
WHERE l.source = ?1

-- name: unused_tracking_objects
SELECT type, name FROM main.sqlite_master
WHERE name GLOB '_mv_side_[0-9]*' AND type = 'table'
    AND name NOT IN (SELECT side_table FROM main._mv_plans WHERE side_table NOT NULL)
  OR name GLOB '_mv_log_[0-9]*' AND CAST(substr(name, 9) AS INTEGER) NOT IN (SELECT id FROM main._mv_logs)
  OR name GLOB '_mv_track_[0-9]*' AND CAST(substr(name, 11) AS INTEGER) NOT IN (SELECT id FROM main._mv_logs)
ORDER BY type <> 'trigger'

-- name: change_in_repeats
-- Takes the stored rows' keys, their equality with k, the key list, the added and the removed rows'
-- keys with d = 1 and -1, the key list, and that no key is NULL. LIMIT keeps n from being computed
-- twice.
SELECT ifnull(sum((n + d > 1) - (n > 1)), 0) FROM (
  SELECT d, (SELECT count(*) FROM (%s) AS s WHERE %s) AS n
  FROM (SELECT %s, sum(d) AS d FROM (%s UNION ALL %s) GROUP BY %s) AS k
  WHERE d <> 0 AND %s LIMIT -1)

-- name: change_in_distinct
-- Takes the select list and its id; the keys and the value; the present, gained and lost rows; the
-- value's number; the keys and the value; and GROUP BY the keys.
SELECT %s, %d FROM (
  SELECT %s, sum(now) AS now, sum(change) AS change
  FROM (SELECT *, 1 AS now, 0 AS change FROM %s
    UNION ALL SELECT *, 0, 1 FROM %s UNION ALL SELECT *, 0, -1 FROM %s)
  WHERE v%d NOT NULL GROUP BY %s)
WHERE change <> 0%s

-- name: count_user_objects
-- Takes a query for the names of the materialized views.
SELECT count(*) FROM main.sqlite_master
WHERE name NOT GLOB '_mv_*' AND name NOT GLOB 'sqlite_*'
  AND name COLLATE NOCASE NOT IN (%s)

-- name: receipt
SELECT group_concat(log_id || ':' || last_entry || ':' || next_rowid || ':' || row_count)
FROM main._mv_positions WHERE view_id = ?1
