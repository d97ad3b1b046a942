-- name: load_checks
SELECT id, subject, name, type, column_name, options, query, settled_query, settled_where,
  severity = 'warning', enabled, description, tags, baseline
FROM main._mv_checks WHERE

-- name: save_check

INSERT INTO main._mv_checks(id, subject, name, type, column_name, options, query, settled_query,
  settled_where, severity, enabled, description, tags)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
ON CONFLICT (id) DO UPDATE SET (subject, name, type, column_name, options, query, settled_query,
  settled_where, severity, enabled, description, tags)
  = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13),
  baseline = iif(?14, baseline, NULL)

-- name: prune_former_namesakes
-- No run prunes a deleted check's results, so a script that deletes and inserts its checks each
-- time would keep them all. Checks that had one name share one history's worth.
DELETE FROM main._mv_check_runs WHERE id IN (
  SELECT r.id FROM main._mv_checks c CROSS JOIN main._mv_check_runs r ON r.check_name = c.name
  WHERE c.id = ?1 AND (r.check_id = ?1 OR r.check_id NOT IN (SELECT id FROM main._mv_checks))
    AND r.id IS NOT c.last_success_id AND r.id IS NOT c.last_failure_id
  ORDER BY r.id DESC LIMIT -1 OFFSET ?2)

-- name: readers_to_adopt
SELECT '_mv_views', id, settled_query FROM main._mv_views
UNION ALL
SELECT '_mv_checks', c.id,
  replace(printf('SELECT (%s), (%s)', coalesce(c.settled_query, 1), coalesce(c.settled_where, 1)),
    '`{subject}`', printf('"%w"', c.subject))
  || ' FROM ' || group_concat(printf('"%w"."%w"', i.database, i.input))
FROM main._mv_checks c JOIN main._mv_inputs i ON i.reader_kind = 'check' AND i.reader_id = c.id
GROUP BY c.id
