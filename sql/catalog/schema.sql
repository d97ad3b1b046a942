-- name: schema
-- The catalog, format 2. Times and durations are microseconds, times since the Unix epoch.
-- Ids come from counters in _mv_meta, so that none is used twice.
-- A column that a format adds goes last, and into the list in catalog/format.c.

CREATE TABLE main._mv_meta(
  format INTEGER NOT NULL,
  revision INTEGER NOT NULL DEFAULT 0, -- rises with each change to a definition or setting
  stamp INTEGER NOT NULL DEFAULT 0, -- random; see mv_restamp()
  digest_at INTEGER, -- when the last digest was written
  last_notification_id INTEGER NOT NULL DEFAULT 0,
  last_view_id INTEGER NOT NULL DEFAULT 0,
  last_check_id INTEGER NOT NULL DEFAULT 0,
  last_run_id INTEGER NOT NULL DEFAULT 0,
  last_check_run_id INTEGER NOT NULL DEFAULT 0,
  damage TEXT, -- for the next tick to report; see catalog/orphans.h
  own_ddl INTEGER -- see catalog/ddl.h
);
INSERT INTO main._mv_meta(format) VALUES (2);

-- Only the settings that were changed.
CREATE TABLE main._mv_settings(key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE main._mv_views(
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL COLLATE NOCASE,
  query TEXT NOT NULL, -- as typed
  settled_query TEXT NOT NULL, -- as run
  columns TEXT NOT NULL, -- a JSON array of the query's column names when it was saved
  mode TEXT NOT NULL,
  cadence INTEGER, -- NULL while paused
  pinned INTEGER NOT NULL,
  incremental_column TEXT,
  unique_key TEXT,
  lookback TEXT NOT NULL,
  timeout INTEGER NOT NULL,
  description TEXT,
  replaces_view TEXT, -- the SQL view that the first publish replaces
  generation INTEGER NOT NULL DEFAULT 0, -- rises with each publish
  published_query TEXT, -- this and the next three: the definition at the last publish
  published_mode TEXT,
  published_column TEXT,
  published_key TEXT,
  untyped TEXT, -- a 1 for each column that needs no affinity to keep its values, else a 0
  row_count INTEGER,
  watermark,
  failures INTEGER NOT NULL DEFAULT 0,
  suspended INTEGER NOT NULL DEFAULT 0,
  broken INTEGER NOT NULL DEFAULT 0,
  blocked INTEGER NOT NULL DEFAULT 0, -- since the last publish
  status TEXT,
  last_error TEXT,
  setback TEXT, -- 'failed' or 'blocked', if the last run that came to a verdict was
  unannounced INTEGER NOT NULL DEFAULT 0, -- its streak of failures awaits a tick's notification
  slot_use TEXT, -- 'taken' or 'skipped'; see policy/slot.h
  slot_used_at INTEGER,
  running_id INTEGER, -- the run that has claimed it; see catalog/claim.h
  last_success_at INTEGER,
  run_count INTEGER NOT NULL DEFAULT 0,
  last_success_id INTEGER,
  last_failure_id INTEGER,
  timeout_is_set INTEGER NOT NULL DEFAULT 0,
  quoted_names TEXT, -- see catalog/quoted_names.h
  published_inputs INTEGER, -- this and the next: see catalog/meaning.h
  meaning INTEGER,
  probed_types TEXT, -- see refresh/steady_shape.h
  refused_watermark,
  announced INTEGER NOT NULL DEFAULT 0, -- the kinds that all have had in this streak; see policy/notice.h
  manual_at INTEGER, -- the start of a manual run since the slot was last used; see catalog/manual.h
  slot_run_id INTEGER, -- the newest run when the slot was last used
  watched_schema TEXT, -- this and the next: see catalog/watch.h
  watched_empty TEXT,
  defined_at INTEGER,
  plain_inputs TEXT -- see catalog/plain_inputs.h
);
CREATE UNIQUE INDEX main._mv_views_by_name ON _mv_views(name);
CREATE INDEX main._mv_views_by_cadence ON _mv_views(pinned, cadence);

-- Only the tables and plain views for which something was declared or audited.
CREATE TABLE main._mv_sources(
  name TEXT PRIMARY KEY COLLATE NOCASE,
  cadence INTEGER NOT NULL, -- 0 for none, -1 for manual
  check_cadence INTEGER NOT NULL, -- 0 for never
  audited_at INTEGER
) WITHOUT ROWID;

CREATE TABLE main._mv_endpoints(
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL COLLATE NOCASE,
  view_id INTEGER NOT NULL,
  cadence INTEGER
);
CREATE UNIQUE INDEX main._mv_endpoints_by_name ON _mv_endpoints(name);

CREATE TABLE main._mv_notifications(
  id INTEGER PRIMARY KEY,
  created_at INTEGER NOT NULL,
  kind TEXT NOT NULL,
  audience TEXT NOT NULL,
  subjects TEXT NOT NULL, -- a JSON array of names
  title TEXT NOT NULL,
  body TEXT NOT NULL,
  delivered_at INTEGER
);

CREATE TABLE main._mv_checks(
  id INTEGER PRIMARY KEY,
  subject TEXT NOT NULL COLLATE NOCASE,
  name TEXT NOT NULL COLLATE NOCASE,
  type TEXT NOT NULL,
  column_name TEXT,
  options TEXT,
  query TEXT,
  settled_query TEXT,
  settled_where TEXT,
  severity TEXT NOT NULL,
  enabled INTEGER NOT NULL,
  description TEXT,
  tags TEXT,
  status TEXT, -- this and the next: the latest result
  failures INTEGER,
  baseline INTEGER, -- what a row_count check observed when it last passed
  run_count INTEGER NOT NULL DEFAULT 0,
  last_success_id INTEGER,
  last_failure_id INTEGER,
  quoted_names TEXT, -- see catalog/quoted_names.h
  announced INTEGER NOT NULL DEFAULT 0 -- 1 if announced as failing, plus 2 if its subject was as gone
);
CREATE UNIQUE INDEX main._mv_checks_by_name ON _mv_checks(name);
CREATE INDEX main._mv_checks_by_subject ON _mv_checks(subject);

-- The names in each view's query and each check. Plain views can be redefined at any time, so what
-- lies behind them is looked up when it is needed.
CREATE TABLE main._mv_inputs(
  reader_kind TEXT NOT NULL, -- 'view' or 'check'
  reader_id INTEGER NOT NULL,
  database TEXT NOT NULL COLLATE NOCASE,
  input TEXT NOT NULL COLLATE NOCASE,
  PRIMARY KEY (reader_kind, reader_id, database, input)
) WITHOUT ROWID;
CREATE INDEX main._mv_inputs_by_input ON _mv_inputs(input);

CREATE TABLE main._mv_runs(
  id INTEGER PRIMARY KEY,
  view_id INTEGER NOT NULL,
  sequence INTEGER NOT NULL, -- counts the view's runs, so that pruning needs no scan
  origin TEXT NOT NULL,
  kind TEXT,
  status TEXT NOT NULL,
  reason TEXT,
  started_at INTEGER NOT NULL,
  duration_ms INTEGER,
  lock_ms INTEGER,
  row_count INTEGER,
  rows_written INTEGER,
  rows_inserted INTEGER,
  rows_updated INTEGER,
  rows_deleted INTEGER,
  blocking_checks TEXT,
  error TEXT,
  warnings TEXT -- a JSON array, or NULL for none
);
CREATE INDEX main._mv_runs_by_view ON _mv_runs(view_id, sequence);

CREATE TABLE main._mv_check_runs(
  id INTEGER PRIMARY KEY,
  check_id INTEGER NOT NULL,
  sequence INTEGER NOT NULL,
  check_name TEXT NOT NULL COLLATE NOCASE,
  subject TEXT NOT NULL COLLATE NOCASE,
  run_id INTEGER,
  status TEXT NOT NULL,
  severity TEXT NOT NULL,
  failures INTEGER,
  observed INTEGER,
  diagnostic_sql TEXT,
  error TEXT,
  checked_at INTEGER NOT NULL
);
CREATE INDEX main._mv_check_runs_by_check ON _mv_check_runs(check_id, sequence);
CREATE INDEX main._mv_check_runs_by_run ON _mv_check_runs(run_id);

-- One row for each table whose changes are logged, in the table _mv_log_<id>.
CREATE TABLE main._mv_logs(
  id INTEGER PRIMARY KEY,
  source TEXT NOT NULL COLLATE NOCASE,
  columns TEXT NOT NULL, -- a 1 for each column whose old value the triggers note, else a 0
  fingerprint TEXT NOT NULL -- the schema rows of the source, its triggers and the log
);
CREATE UNIQUE INDEX main._mv_logs_by_source ON _mv_logs(source);

-- How far each tracked view has read each log. The last four are NULL while that is not known.
CREATE TABLE main._mv_positions(
  view_id INTEGER NOT NULL,
  log_id INTEGER NOT NULL,
  columns TEXT NOT NULL, -- those that this view needs
  last_entry INTEGER,
  next_rowid INTEGER, -- rows from here up were appended since, which is not logged
  has_minus_one INTEGER,
  row_count INTEGER,
  PRIMARY KEY (view_id, log_id)
) WITHOUT ROWID;
CREATE INDEX main._mv_positions_by_log ON _mv_positions(log_id, last_entry);

-- The plan under which each tracked view was last published.
CREATE TABLE main._mv_plans(
  view_id INTEGER PRIMARY KEY,
  signature TEXT NOT NULL, -- the SQL of the plain views that it reads
  strategy TEXT, -- the identity of the graph whose state the view has
  side_table TEXT, -- what the names of its state tables start with
  schema_version INTEGER NOT NULL,
  environment TEXT, -- see trust/environment.h
  foreign_ddl INTEGER, -- this and the next: see catalog/ddl.h
  user_objects INTEGER,
  overrun INTEGER, -- see tracked/compute.c
  heavy_runs INTEGER -- see tracked/plan.c
);

-- VACUUM and a restore from a dump can renumber rowids. When they do, this row's becomes 1.
CREATE TABLE main._mv_canary(value INTEGER);
INSERT INTO main._mv_canary(rowid, value) VALUES (1000, 1000);

-- name: watermark_tables
-- What incremental views keep between runs: see watermark/source_record.h and watermark/rewrites.h.
CREATE TABLE IF NOT EXISTS main._mv_source_records(
  view_id INTEGER NOT NULL,
  source TEXT NOT NULL,
  edge_rowid INTEGER NOT NULL,
  older_rows INTEGER, -- NULL if the source has no tallies
  since_rebuild INTEGER NOT NULL, -- the tallies have been kept since the table was last built
  PRIMARY KEY (view_id, source)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS main._mv_tallies(
  view_id INTEGER NOT NULL,
  source TEXT NOT NULL,
  rank INTEGER NOT NULL,
  bucket NOT NULL,
  rows INTEGER NOT NULL,
  first_rowid INTEGER NOT NULL,
  head TEXT NOT NULL, -- each of the first positions, and its number of rows
  PRIMARY KEY (view_id, source, rank)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS main._mv_rewrites(
  input_id INTEGER NOT NULL,
  reader_id INTEGER NOT NULL,
  column_name TEXT NOT NULL COLLATE NOCASE,
  since, -- NULL if the reader has taken in all that the input wrote
  purged_through, -- the last bucket of the input that a purge has reached, or NULL
  PRIMARY KEY (input_id, reader_id, column_name)
) WITHOUT ROWID;

-- name: counts_table
-- What each check of a view or of its inputs counted as of one publish of that view, so that the
-- next run need only count in the rows that change: see refresh/check_counts.h.
CREATE TABLE IF NOT EXISTS main._mv_counts(
  check_id INTEGER NOT NULL,
  view_id INTEGER NOT NULL,
  generation INTEGER NOT NULL, -- the view's
  environment TEXT NOT NULL, -- see trust/environment.h
  rows INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  newest INTEGER,
  PRIMARY KEY (check_id, view_id)
) WITHOUT ROWID;
