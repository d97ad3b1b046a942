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
-- Format 1 had _mv_side_* and _mv_check_counts, and an upgrade may run where no table can be dropped.
SELECT type, name FROM main.sqlite_master
WHERE name GLOB '_mv_side_[0-9]*' AND type = 'table'
    AND name NOT IN (SELECT side_table FROM main._mv_plans WHERE side_table NOT NULL)
  OR name GLOB '_mv_state_[0-9]*' AND type = 'table'
    AND rtrim(name, '0123456789') NOT IN (SELECT side_table || '_' FROM main._mv_plans WHERE side_table NOT NULL)
  OR name GLOB '_mv_log_[0-9]*' AND CAST(substr(name, 9) AS INTEGER) NOT IN (SELECT id FROM main._mv_logs)
  OR name GLOB '_mv_track_[0-9]*' AND CAST(substr(name, 11) AS INTEGER) NOT IN (SELECT id FROM main._mv_logs)
  OR name = '_mv_check_counts'
ORDER BY type <> 'trigger'

-- name: count_user_objects
-- Takes a query for the names of the materialized views.
SELECT count(*) FROM main.sqlite_master
WHERE name NOT GLOB '_mv_*' AND name NOT GLOB 'sqlite_*'
  AND name COLLATE NOCASE NOT IN (%s)

-- name: receipt
SELECT group_concat(log_id || ':' || last_entry || ':' || next_rowid || ':' || row_count)
FROM main._mv_positions WHERE view_id = ?1
