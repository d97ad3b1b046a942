-- name: view_nodes
SELECT name, id, cadence, pinned, suspended, broken, setback = 'failed', setback = 'blocked',
  slot_use = 'taken', slot_used_at, run_count, running_id, last_success_at, unannounced
FROM main._mv_views

-- name: view_inputs
SELECT database, input FROM main._mv_inputs WHERE reader_kind = 'view' AND reader_id = ?1

-- name: check_inputs
-- Each view with what its checks read. A source's gate check is a check of its direct readers, so
-- the checks of sources come with their options.
SELECT i.database, i.input, v.name, NULL
FROM main._mv_checks c
CROSS JOIN main._mv_views v ON v.name = c.subject
CROSS JOIN main._mv_inputs i ON i.reader_kind = 'check' AND i.reader_id = c.id
WHERE c.enabled AND i.input <> c.subject
UNION ALL
SELECT i.database, i.input, v.name, c.options
FROM main._mv_checks c
CROSS JOIN main._mv_inputs r ON r.input = c.subject AND r.reader_kind = 'view'
CROSS JOIN main._mv_views v ON v.id = r.reader_id
CROSS JOIN main._mv_inputs i ON i.reader_kind = 'check' AND i.reader_id = c.id
WHERE c.enabled AND i.input <> c.subject AND c.subject NOT IN (SELECT name FROM main._mv_views)
  AND c.options NOT NULL

-- name: gate_option
SELECT value FROM json_each(?1) WHERE lower(trim(key)) = 'gate' AND value NOT NULL

-- name: checked_subjects
SELECT subject, max(enabled) FROM main._mv_checks GROUP BY subject

-- name: endpoint_nodes
SELECT e.name, e.cadence, v.name
FROM main._mv_endpoints e JOIN main._mv_views v ON v.id = e.view_id ORDER BY e.id

-- name: load_source
SELECT cadence, check_cadence, audited_at FROM main._mv_sources WHERE name = ?1
