-- A view's `announced` and `unannounced` are sets of MV_NOTICE_*, in which 1 is failing and 2 is
-- blocked. A check's `announced` has 1 for failing, and 2 for its subject being gone.

-- name: failing_views
-- All of them, or only those whose failure is not announced yet.
SELECT name, (SELECT error FROM main._mv_runs WHERE id = v.last_failure_id) FROM main._mv_views v
WHERE iif(?1, unannounced & 1, setback NOT NULL) ORDER BY id

-- name: unannounced_blocks
SELECT name, (SELECT error FROM main._mv_runs WHERE id = v.last_failure_id) FROM main._mv_views v
WHERE unannounced & 2 ORDER BY id

-- name: mark_announced
-- ?1 is whether notifications are written.
UPDATE main._mv_views SET announced = announced | iif(?1, unannounced, 0), unannounced = 0
WHERE unannounced

-- name: mark_check_failing
UPDATE main._mv_checks SET announced = announced | 1 WHERE id = ?1 AND NOT announced & 1

-- name: mark_subject_gone
UPDATE main._mv_checks SET announced = announced | 2, status = 'skipped', failures = NULL
WHERE subject = ?1 AND enabled AND NOT announced & 2

-- name: has_announced
SELECT 1 FROM main._mv_views WHERE name = ?1 AND announced
UNION ALL SELECT 1 FROM main._mv_checks WHERE subject = ?1 AND announced

-- name: end_check_streaks
-- Any result but `skipped` shows that the subject is back. An errored one does not end a failure.
UPDATE main._mv_checks SET announced = iif(status = 'passed', 0, announced & 1)
WHERE subject = ?1 AND (announced AND status = 'passed' OR announced & 2 AND status <> 'skipped')

-- name: has_troubled_check
SELECT 1 FROM main._mv_checks WHERE subject = ?1 AND enabled
  AND (announced & 2 OR severity = 'error' AND status IN ('failed', 'errored'))
