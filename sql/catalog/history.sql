-- name: note_run
-- A claimed run comes here twice: when it starts and when it ends. ?6 is what it does to
-- the slot.
UPDATE main._mv_views SET run_count = run_count + (running_id IS NOT ?2), status = ?3,
  running_id = iif(?3 = 'running', ?2, nullif(running_id, ?2)),
  last_error = iif(?3 = 'running', last_error, ?4),
  setback = iif(?3 IN ('completed', 'failed', 'blocked'), nullif(?3, 'completed'), setback),
  unannounced = unannounced AND ?3 <> 'completed',
  slot_use = iif(?6 <> 'manual', ?6, slot_use),
  slot_used_at = iif(?6 <> 'manual', ?5, slot_used_at),
  slot_run_id = iif(?6 <> 'manual', (SELECT last_run_id FROM main._mv_meta), slot_run_id),
  manual_at = CASE WHEN ?6 IS NULL THEN manual_at WHEN ?6 = 'manual' THEN ?5 END,
  watched_schema = iif(?3 = 'completed', NULL, watched_schema),
  watched_empty = iif(?3 = 'completed' AND setback IS NULL, NULL, watched_empty),
  last_success_at = iif(?3 = 'completed', ?5, last_success_at),
  last_success_id = iif(?3 = 'completed', ?2, last_success_id),
  last_failure_id = iif(?3 IN ('failed', 'blocked'), ?2, last_failure_id)
WHERE id = ?1

-- name: insert_run
INSERT INTO main._mv_runs(id, view_id, sequence, origin, kind, status, reason, started_at,
  duration_ms, lock_ms, row_count, rows_written, rows_inserted, rows_updated, rows_deleted,
  blocking_checks, error, warnings)
VALUES (?1, ?2, (SELECT run_count FROM main._mv_views WHERE id = ?2), ?3, ?4, ?5, ?6, ?7,
  iif(?5 = 'running', NULL, ?8), ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)
ON CONFLICT (id) DO UPDATE SET (kind, status, reason, duration_ms, lock_ms, row_count, rows_written,
  rows_inserted, rows_updated, rows_deleted, blocking_checks, error, warnings)
  = (?4, ?5, ?6, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)

-- name: prune_runs
DELETE FROM main._mv_runs
WHERE view_id = ?1 AND sequence <= (SELECT run_count - ?2 FROM main._mv_views WHERE id = ?1)
  AND status <> 'running'
  AND id IS NOT (SELECT last_success_id FROM main._mv_views WHERE id = ?1)
  AND id IS NOT (SELECT last_failure_id FROM main._mv_views WHERE id = ?1)

-- name: note_check_run
UPDATE main._mv_checks SET run_count = run_count + 1, status = ?3, failures = ?4,
  baseline = iif(?3 = 'passed', ?5, baseline),
  last_success_id = iif(?3 = 'passed', ?2, last_success_id),
  last_failure_id = iif(?3 = 'failed', ?2, last_failure_id)
WHERE id = ?1

-- name: insert_check_run
INSERT INTO main._mv_check_runs(id, check_id, sequence, check_name, subject, run_id, status,
  severity, failures, observed, diagnostic_sql, error, checked_at)
VALUES (?1, ?2, (SELECT run_count FROM main._mv_checks WHERE id = ?2), ?3, ?4, nullif(?5, 0), ?6,
  ?7, ?8, ?9, ?10, ?11, ?12)

-- name: prune_check_runs
DELETE FROM main._mv_check_runs
WHERE check_id = ?1 AND sequence <= (SELECT run_count - ?2 FROM main._mv_checks WHERE id = ?1)
  AND id IS NOT (SELECT last_success_id FROM main._mv_checks WHERE id = ?1)
  AND id IS NOT (SELECT last_failure_id FROM main._mv_checks WHERE id = ?1)
