#!/bin/sh
# Loads mvmod into SQLite as other people build it, from the source that better-sqlite3 carries. It
# either runs the main job there, or is refused at load with the name of what is missing.
. tests/packaging/lib.sh

sqlite=$root/packaging/node/node_modules/better-sqlite3/deps/sqlite3

# The arguments are SQLite's compile options.
build_host() {
  needs npm
  cp "$root/mvmod.so" "$here/job.sql" .
  cc -w -I"$root" -I"$sqlite" -DLOAD "$@" "$here/host.c" "$sqlite/sqlite3.c" -o host -lm
}

# Those that SQLite recommends, and temporary data in memory as in SQLCipher.
lean_build() {
  build_host -DSQLITE_OMIT_DECLTYPE -DSQLITE_OMIT_DEPRECATED -DSQLITE_OMIT_PROGRESS_CALLBACK \
    -DSQLITE_OMIT_SHARED_CACHE -DSQLITE_DQS=0 -DSQLITE_LIKE_DOESNT_MATCH_BLOBS \
    -DSQLITE_MAX_EXPR_DEPTH=0 -DSQLITE_THREADSAFE=0 -DSQLITE_TEMP_STORE=2
  runs_job ./host job.db job.sql
  cat > large.sql << 'END'
UPDATE mv_settings SET value = '64 KB' WHERE key = 'memory';
SELECT mv_create('large', 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 50000) SELECT i FROM n');
END
  # Making and removing a file changes its folder's time.
  mkdir temporary && touch -t 200001010000 temporary && touch -t 200101010000 later
  SQLITE_TMPDIR=$PWD/temporary ./host job.db large.sql
  expect '' "$(find temporary -newer later)"
}

without_json() {
  build_host -DSQLITE_OMIT_JSON
  expect_exit 1 'mvmod needs the JSON functions' ./host job.db job.sql
}

without_introspection() {
  build_host -DSQLITE_OMIT_INTROSPECTION_PRAGMAS
  expect_exit 1 'mvmod needs the introspection pragmas' ./host job.db job.sql
}

run_cases lean_build without_json without_introspection
