-- name: first_unix_text_to_read
-- Text from '1/' on is either Unix times, of which only those from the bound on are needed, or
-- something like '13/03/2024', which must be seen. The first such value tells which.
-- Arguments: the term and its table, the bound.
iif((SELECT v FROM (SELECT %s AS v FROM %s) WHERE v >= '1/' ORDER BY v LIMIT 1)
  GLOB '[1-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]*', %s, '1/')

-- name: first_text_to_read
-- Unix times from 2030 on, as text, sort among the years of ISO text, and so does '2019/03/13'. This
-- steps through an index a year at a time, to the first text that is not ISO or else to the bound.
-- Arguments: the term and its table, the lowest such Unix time, and the bound three times.
(WITH RECURSIVE _mv_index(v) AS NOT MATERIALIZED (SELECT %s FROM %s),
_mv_years(found) AS (
  SELECT (SELECT v FROM _mv_index WHERE v >= max('18:', %s) ORDER BY v LIMIT 1)
  UNION ALL
  SELECT (SELECT v FROM _mv_index WHERE v >= substr(found, 1, 4) || '-13' ORDER BY v LIMIT 1)
  FROM _mv_years WHERE found < %s
    AND (found GLOB '[0-9][0-9][0-9][0-9]-0[1-9]*' OR found GLOB '[0-9][0-9][0-9][0-9]-1[0-2]*'))
SELECT min(max(coalesce(found, %s)), %s) FROM _mv_years)

-- name: load_source_record
SELECT edge_rowid, older_rows, since_rebuild FROM main._mv_source_records
WHERE view_id = ?1 AND source = ?2

-- name: load_tallies
SELECT rank, bucket, rows, first_rowid, head FROM main._mv_tallies
WHERE view_id = ?1 AND source = ?2 ORDER BY rank
