-- The queries behind mv_report() and mv_graph(). They read the public tables, which are empty
-- without a catalog. A column's name is that of a {field} in sql/report/page.html.

-- name: report_states
-- One word for each view, checked source and missing input, and its tone; the worst first.
WITH attention AS MATERIALIZED (SELECT name, problem FROM main.mv_attention),
health AS MATERIALIZED (SELECT subject, health FROM main.mv_health),
subjects(name, state) AS (
  SELECT name, CASE WHEN state = 'paused' THEN state
    WHEN status IN ('skipped', 'running') THEN status WHEN last_success_at IS NULL THEN 'not built'
    WHEN health IN ('warning', 'erroring') THEN 'warning' ELSE 'fresh' END
  FROM main.mv_views
  UNION ALL
  SELECT subject, CASE health WHEN 'healthy' THEN health WHEN 'unknown' THEN 'unchecked'
    ELSE 'warning' END
  FROM health WHERE subject NOT IN (SELECT name FROM main.mv_views)
  UNION ALL
  SELECT DISTINCT input, 'missing' FROM main.mv_dependencies
  WHERE input_kind = 'missing' AND input NOT IN (SELECT subject FROM health)
),
states AS (
  SELECT s.name, coalesce(replace(problem, '_', ' '), state) AS state
  FROM subjects s LEFT JOIN attention a ON a.name = s.name
)
SELECT name, state, CASE
    WHEN state IN ('suspended', 'broken', 'failed', 'blocked', 'check failed', 'missing') THEN 0
    WHEN state IN ('interrupted', 'check errored', 'behind', 'skipped', 'warning') THEN 1
    WHEN state IN ('fresh', 'healthy', 'running') THEN 2 ELSE 3 END AS tone
FROM states ORDER BY tone, name COLLATE NOCASE

-- name: report_heading
-- The file's name, without the folders.
SELECT iif(file = '', 'in-memory database',
    substr(file, length(rtrim(file, replace(replace(file, '/', ''), '\', ''))) + 1)) AS database,
  datetime(_mv_clock() / 1000000, 'unixepoch') AS now
FROM pragma_database_list WHERE name = 'main'

-- name: report_attention
SELECT name, detail, 'behind by ' || behind_by AS behind FROM main.mv_attention

-- name: report_view
-- ?1 is the view, and ?2 its effective cadence in seconds, or 0. The meter is full when it is behind.
SELECT *, iif(row_count IS NULL, '', printf('%,d', row_count)) AS rows,
  CASE WHEN age IS NULL THEN 'never' WHEN age < 60 THEN 'just now'
    WHEN age < 7200 THEN (age / 60) || 'm ago' WHEN age < 172800 THEN (age / 3600) || 'h ago'
    ELSE (age / 86400) || 'd ago' END AS refreshed,
  coalesce('every ' || effective_cadence, 'paused') AS every,
  coalesce(max(0, min(100, age * 50 / ?2)), 0) AS used,
  CASE WHEN age > 2 * ?2 THEN 'bad' WHEN age > ?2 THEN 'warn' ELSE 'good' END AS age_tone
FROM (
  SELECT mode, description, query, row_count, effective_cadence, cadence_reason, last_success_at,
    next_due_at, watermark, last_error,
    _mv_clock() / 1000000 - strftime('%s', last_success_at) AS age
  FROM main.mv_views WHERE name = ?1
)

-- name: report_check_counts
SELECT CASE WHEN NOT count(*) THEN 'none'
    WHEN sum(status = 'failed') THEN sum(status = 'failed') || ' of ' || count(*) || ' failed'
    WHEN sum(status = 'errored') THEN sum(status = 'errored') || ' of ' || count(*) || ' errored'
    ELSE count(nullif(status = 'passed', 0)) || ' of ' || count(*) || ' passed' END AS checks,
  CASE WHEN max(status = 'failed' AND severity = 'error') THEN 'bad'
    WHEN max(status IN ('failed', 'errored')) THEN 'warn'
    WHEN max(status = 'passed') THEN 'good' ELSE 'idle' END AS tone
FROM main.mv_checks WHERE subject = ?1 AND enabled

-- name: report_checks
SELECT c.name, c.type, c.severity, c.description, r.checked_at,
  iif(c.enabled, coalesce(c.status, 'not run'), 'disabled') AS status,
  CASE WHEN NOT c.enabled THEN 'idle' WHEN c.status = 'failed' AND c.severity = 'error' THEN 'bad'
    WHEN c.status IN ('failed', 'errored') THEN 'warn' WHEN c.status = 'passed' THEN 'good'
    ELSE 'idle' END AS tone,
  coalesce(r.error, 'observed ' || r.observed, nullif(r.failures, 0) || ' failing') AS result,
  iif(r.status = 'failed', printf('SELECT * FROM mv_failing_rows(%d)', r.id), NULL) AS failing_rows
FROM main.mv_checks c LEFT JOIN main.mv_check_runs r
  ON r.id = (SELECT max(id) FROM main.mv_check_runs WHERE check_id = c.id)
WHERE c.subject = ?1 ORDER BY c.id

-- name: report_runs
-- The latest ?2 runs of ?1, newest first. In the plot, x runs from 0 to 29 and a bar is up to 24 high.
SELECT *, 30 - row_number() OVER (ORDER BY id DESC) AS x,
  max(iif(status = 'completed', 3, 8), coalesce(24 * duration_ms / max(duration_ms) OVER (), 0))
    AS height,
  CASE WHEN status = 'completed' THEN 'good' WHEN status IN ('failed', 'blocked') THEN 'bad'
    WHEN status = 'running' THEN 'idle' ELSE 'warn' END AS tone,
  duration_ms || ' ms' AS duration
FROM (
  SELECT id, started_at, origin, kind, status, duration_ms, rows_written,
    coalesce(error, reason) AS note
  FROM main.mv_runs WHERE view_name = ?1 ORDER BY id DESC LIMIT ?2
) ORDER BY id DESC
