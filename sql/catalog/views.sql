-- name: load_view
SELECT id, name, query, settled_query, columns, mode, cadence, pinned, incremental_column,
  unique_key, lookback, timeout, description, replaces_view,
  generation, published_query, published_mode, published_column, published_key, untyped,
  row_count, watermark, failures, suspended, broken, blocked, run_count, running_id, timeout_is_set,
  published_inputs, probed_types, refused_watermark
FROM main._mv_views WHERE name = ?1

-- name: save_definition
INSERT INTO main._mv_views(id, name, query, settled_query, columns, mode, cadence, pinned,
  incremental_column, unique_key, lookback, timeout, description, replaces_view, timeout_is_set)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, nullif(?7, 0), ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)
ON CONFLICT (id) DO UPDATE SET (name, query, settled_query, columns, mode, cadence, pinned,
  incremental_column, unique_key, lookback, timeout, description, replaces_view, timeout_is_set)
  = (?2, ?3, ?4, ?5, ?6, nullif(?7, 0), ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)

-- name: save_publish
UPDATE main._mv_views SET generation = generation + 1, replaces_view = NULL,
  published_query = settled_query, published_mode = mode, published_column = incremental_column,
  published_key = unique_key, untyped = ?2, row_count = ?3, watermark = ?4,
  refused_watermark = NULL, probed_types = ?5, published_inputs = ?6, meaning = coalesce(?7, meaning)
WHERE id = ?1

-- name: save_standing
UPDATE main._mv_views SET failures = ?2, suspended = ?3, broken = ?4, blocked = ?5,
  refused_watermark = ?6
WHERE id = ?1

-- name: readers_of
SELECT i.reader_id, coalesce(v.name, c.name), c.subject
FROM main._mv_inputs i
LEFT JOIN main._mv_views v ON i.reader_kind = 'view' AND v.id = i.reader_id
LEFT JOIN main._mv_checks c ON i.reader_kind = 'check' AND c.id = i.reader_id
WHERE i.input = ?1 AND i.database = 'main'
ORDER BY i.reader_kind DESC, i.reader_id
