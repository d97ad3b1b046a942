-- name: view_nodes
SELECT name, id, cadence, pinned, suspended, broken, setback = 'failed', setback = 'blocked',
  slot_use = 'taken', slot_used_at, run_count, running_id,
  coalesce(last_success_at, defined_at), unannounced,
  slot_run_id, manual_at,
  iif(manual_at IS NULL, 0, max(coalesce(last_success_id, 0), coalesce(last_failure_id, 0))),
  watched_schema NOT NULL OR watched_empty NOT NULL
FROM main._mv_views

-- name: view_inputs
SELECT database, input FROM main._mv_inputs WHERE reader_kind = 'view' AND reader_id = ?1

-- name: check_inputs
-- Each enabled check with what it reads besides its subject.
SELECT i.database, i.input, c.subject, c.options, c.severity = 'warning'
FROM main._mv_checks c
CROSS JOIN main._mv_inputs i ON i.reader_kind = 'check' AND i.reader_id = c.id
WHERE c.enabled AND i.input <> c.subject

-- name: gate_option
SELECT value FROM json_each(?1) WHERE lower(trim(key)) = 'gate' AND value NOT NULL

-- name: checked_subjects
SELECT subject, max(enabled), max(enabled AND announced & 2) FROM main._mv_checks GROUP BY subject

-- name: endpoint_nodes
SELECT e.name, e.cadence, v.name
FROM main._mv_endpoints e JOIN main._mv_views v ON v.id = e.view_id ORDER BY e.id

-- name: load_source
SELECT cadence, check_cadence, audited_at FROM main._mv_sources WHERE name = ?1
