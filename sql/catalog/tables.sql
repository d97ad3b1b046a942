-- The queries behind the virtual tables. Each gives a rowid, then the table's columns in order.

-- name: health_of_checks
-- An aggregate over the enabled checks `c` of a subject `s`.
CASE WHEN s.blocked OR max(c.status = 'failed' AND c.severity = 'error') THEN 'failing'
  WHEN max(c.status = 'errored') THEN 'erroring'
  WHEN max(c.status = 'failed') THEN 'warning'
  WHEN max(c.status = 'passed') THEN 'healthy'
  ELSE 'unknown' END

-- name: health_table
SELECT s.id, s.name AS subject, @health_of_checks AS health, count(c.id) AS checks,
  count(nullif(c.status = 'passed', 0)), count(nullif(c.status = 'failed', 0)),
  count(nullif(c.status = 'errored', 0)), count(nullif(c.status = 'skipped', 0))
FROM (
  SELECT 2 * id AS id, name, blocked FROM main._mv_views
  UNION ALL
  SELECT 2 * min(id) + 1, subject, 0 FROM main._mv_checks
  WHERE subject NOT IN (SELECT name FROM main._mv_views) GROUP BY subject
) s LEFT JOIN main._mv_checks c ON c.subject = s.name AND c.enabled
GROUP BY s.name

-- name: checks_table
SELECT id, id, subject, name, type, column_name, options, query, severity, enabled, description,
  tags, status, failures
FROM main._mv_checks

-- name: runs_table
SELECT r.id, r.id, v.name, origin, kind, r.status, reason,
  datetime(started_at / 1000000, 'unixepoch'), duration_ms, lock_ms, r.row_count, rows_written,
  rows_inserted, rows_updated, rows_deleted, blocking_checks, error, r.warnings
FROM main._mv_runs r JOIN main._mv_views v ON v.id = r.view_id

-- name: check_runs_table
SELECT id, id, check_id, check_name, subject, run_id, status, severity, failures, observed,
  diagnostic_sql, error, datetime(checked_at / 1000000, 'unixepoch')
FROM main._mv_check_runs

-- name: views_table
SELECT id, name, query, mode, _mv_duration(cadence), pinned, incremental_column, unique_key,
  lookback, _mv_duration(timeout), description,
  CASE WHEN broken THEN 'broken' WHEN suspended THEN 'suspended'
    WHEN cadence IS NULL THEN 'paused' ELSE 'active' END,
  status,
  (SELECT @health_of_checks FROM main._mv_checks c WHERE c.subject = s.name AND c.enabled),
  _mv_schedule(name, 'effective_cadence'), _mv_schedule(name, 'cadence_reason'),
  row_count, failures, watermark,
  datetime(last_success_at / 1000000, 'unixepoch'), _mv_schedule(name, 'next_due_at'), last_error,
  CASE mode WHEN 'tracked' THEN _mv_pending(name) END
FROM main._mv_views s

-- name: value_as_json
-- JSON has no blobs and no infinity.
SELECT CASE WHEN typeof(?1) = 'blob' THEN json_quote(quote(?1))
  WHEN ?1 = 9e999 THEN '9e999' WHEN ?1 = -9e999 THEN '-9e999' ELSE json_quote(?1) END
