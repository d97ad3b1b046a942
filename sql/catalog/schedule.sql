-- name: slowest_floor
-- No view has a slower floor than this.
SELECT max(coalesce((SELECT max(cadence) FROM main._mv_views WHERE pinned = 1), 0),
  coalesce((SELECT max(cadence) FROM main._mv_sources), 0))

-- name: has_faster_cadence
SELECT EXISTS (SELECT 1 FROM main._mv_views WHERE pinned IN (0, 1) AND cadence < ?1)
  OR EXISTS (SELECT 1 FROM main._mv_endpoints WHERE cadence < ?1)

-- name: load_endpoint
SELECT e.id, e.name, v.name, e.cadence
FROM main._mv_endpoints e JOIN main._mv_views v ON v.id = e.view_id WHERE e.id = ?1

-- name: endpoints_table
SELECT e.id, e.name, v.name, _mv_duration(e.cadence)
FROM main._mv_endpoints e JOIN main._mv_views v ON v.id = e.view_id

-- name: first_run_within
-- The first verdict of the view ?1 with an id above ?2 that started from ?3 until ?4.
SELECT id FROM main._mv_runs
WHERE view_id = ?1 AND +id > ?2 AND started_at >= ?3 AND started_at < ?4
  AND status IN ('completed', 'failed', 'blocked')
ORDER BY sequence LIMIT 1

-- name: confirm_manual_run
-- Unless the view has run again since the run ?2.
UPDATE main._mv_views
SET slot_use = 'taken', slot_used_at = manual_at, slot_run_id = ?3, manual_at = NULL
WHERE id = ?1 AND manual_at NOT NULL
  AND max(coalesce(last_success_id, 0), coalesce(last_failure_id, 0)) = ?2

-- name: give_reader_slot_back
-- If the view ?1 has published since the view ?2 last went wrong.
UPDATE main._mv_views SET slot_use = nullif(slot_use, 'taken'), manual_at = NULL
WHERE id = ?1 AND last_success_id > (SELECT last_failure_id FROM main._mv_views WHERE id = ?2)

-- name: inputs_of_checks
SELECT i.database, i.input FROM main._mv_checks c
CROSS JOIN main._mv_inputs i ON i.reader_kind = 'check' AND i.reader_id = c.id
WHERE c.subject = ?1 AND c.enabled AND i.input <> c.subject ORDER BY c.id, 1, 2

-- name: views_to_survey
SELECT id, name, settled_query, running_id, broken,
  published_query NOT NULL AND name NOT IN (SELECT name FROM main.sqlite_master WHERE type = 'table'),
  quoted_names NOT NULL
FROM main._mv_views

-- name: subjects_to_survey
-- Each with one of its checks, and whether it is neither a materialized view nor in the schema.
SELECT subject, min(id), subject NOT IN (SELECT name FROM main._mv_views
  UNION ALL SELECT name FROM main.sqlite_master WHERE type IN ('table', 'view')),
  max(quoted_names NOT NULL)
FROM main._mv_checks WHERE enabled GROUP BY subject

-- name: attention_table
-- The first of each name's problems, and then a rowid. ?1 has those that are not recorded yet.
SELECT name, problem, _mv_schedule(name, 'behind_by'), detail, (min(rank) << 40) + id AS position
FROM (
  SELECT CASE WHEN suspended THEN 1 WHEN broken THEN 2 WHEN setback = 'failed' THEN 3 ELSE 4 END
      AS rank, id, name,
    CASE WHEN suspended THEN 'suspended' WHEN broken THEN 'broken' ELSE setback END AS problem,
    (SELECT error FROM main._mv_runs WHERE id = v.last_failure_id) AS detail
  FROM main._mv_views v WHERE suspended OR broken OR setback NOT NULL
  UNION ALL
  SELECT CASE json_extract(value, '$.problem') WHEN 'broken' THEN 2 WHEN 'interrupted' THEN 5
      ELSE 7 END,
    json_extract(value, '$.id'), json_extract(value, '$.name'), json_extract(value, '$.problem'),
    json_extract(value, '$.detail')
  FROM json_each(?1)
  UNION ALL
  SELECT 5, id, name, status, last_error FROM main._mv_views WHERE status = 'interrupted'
  UNION ALL
  SELECT iif(status = 'failed', 6, 8), min(id), subject, 'check_' || status,
    group_concat(printf('check %Q %s', name, iif(status = 'failed',
      printf('failed; see SELECT * FROM mv_failing_rows(%d)', last_failure_id),
      'could not run: ' || (SELECT error FROM main._mv_check_runs
        WHERE check_id = c.id AND sequence = c.run_count))), '; ')
  FROM main._mv_checks c WHERE enabled AND severity = 'error' AND status IN ('failed', 'errored')
  GROUP BY subject, status
  UNION ALL
  SELECT 9, id, name, 'behind',
    printf('%s, and due every %s; %s',
      coalesce('last refreshed at ' || datetime(last_success_at / 1000000, 'unixepoch'),
        'never built'),
      _mv_schedule(name, 'effective_cadence'),
      iif(status = 'skipped', last_error, 'see that mv_scheduler() is being called'))
  FROM main._mv_views WHERE _mv_schedule(name, 'behind_by') NOT NULL
  UNION ALL
  SELECT 9, id, name, 'behind', 'never built, and paused; refresh it, or give it a cadence'
  FROM main._mv_views WHERE last_success_at IS NULL AND cadence IS NULL
)
GROUP BY name COLLATE NOCASE ORDER BY position

-- name: notifications_table
SELECT id, id, datetime(created_at / 1000000, 'unixepoch'), kind, audience, subjects, title, body,
  datetime(delivered_at / 1000000, 'unixepoch')
FROM main._mv_notifications

-- name: prune_notifications
-- The oldest ?1; with ?2, only of those that somebody has had.
DELETE FROM main._mv_notifications WHERE id IN (
  SELECT id FROM main._mv_notifications
  WHERE NOT ?2 OR delivered_at NOT NULL OR audience = 'caller' ORDER BY id LIMIT ?1)

-- name: rename_subject
UPDATE main._mv_notifications
SET subjects = (SELECT json_group_array(iif(value = ?1, ?2, value)) FROM json_each(subjects))
WHERE instr(subjects, json_quote(?1))
