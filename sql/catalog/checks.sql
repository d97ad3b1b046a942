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

-- name: changed_keys
-- Takes the key list, the added and the removed rows' keys with d = 1 and -1, the key list, and how
-- the net change must compare with 0.
SELECT %s, sum(d) AS d FROM (%s UNION ALL %s) GROUP BY %s HAVING sum(d) %s 0

-- name: change_in_repeats
-- Takes the stored rows' keys, their equality with k, what makes their count the former one, and
-- the changed keys. LIMIT keeps n from being computed twice.
SELECT ifnull(sum((n + d > 1) - (n > 1)), 0) FROM (
  SELECT d, (SELECT count(*) FROM (%s) AS s WHERE %s)%s AS n FROM (%s) AS k LIMIT -1)

-- name: unmatched_values
-- The values v of the first query that the second lacks.
SELECT v FROM (%s) WHERE v NOT NULL AND (v COLLATE BINARY IN (%s)) IS NOT 1

-- name: former_values
-- Takes queries for the values v that a table gained, that it lost, and that it has.
SELECT v FROM (
  SELECT v, -1 AS d FROM (%s) UNION ALL SELECT v, 1 FROM (%s) UNION ALL SELECT *, 1 FROM (%s))
GROUP BY v COLLATE BINARY HAVING sum(d) > 0

-- name: load_counts
SELECT rows, failures, newest FROM main._mv_counts
WHERE view_id = ?1 AND check_id = ?2 AND generation = ?3 AND environment = ?4

-- name: save_counts
REPLACE INTO main._mv_counts(view_id, check_id, generation, environment, rows, failures, newest)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
