#!/bin/sh
# Tests the jobs in sql/jobs/.
# shellcheck disable=SC2016 # commands in single quotes are for the shell that deliver starts
. tests/packaging/lib.sh

jobs=$root/sql/jobs

job() {
  "$jobs/mvmod-job.sh" "$@"
}

# Makes app.db, with a view named $1 that was last refreshed long ago.
overdue_view() {
  name=$(printf '%s' "$1" | sed "s/'/''/g")
  mvmod_sql app.db "CREATE TABLE events(payload TEXT); SELECT mv_clock('2020-01-01');
    SELECT mv_create('$name', 'SELECT json(payload) AS parsed FROM events');
    UPDATE mv_settings SET value = 'on' WHERE key = 'digest'" > /dev/null
}

# The same, and its next run fails.
failing_view() {
  overdue_view "$1"
  plain_sql app.db "INSERT INTO events VALUES ('not json')"
}

# The same after that run, which leaves two notifications.
full_outbox() {
  failing_view "$1"
  expect_exit 1 'attention is needed' job tick app.db
  expect 'failing digest' "$(undelivered)"
}

undelivered() {
  mvmod_sql app.db 'SELECT kind FROM mv_notifications WHERE delivered_at IS NULL ORDER BY id' | xargs
}

tick_is_silent_when_all_is_well() {
  overdue_view parsed
  plain_sql app.db "INSERT INTO events VALUES ('[1]')"
  mv app.db ./"-it's a.db"
  job tick "-it's a.db" > output 2>&1
  expect '' "$(cat output)"
  expect '[1]' "$(plain_sql ./"-it's a.db" 'SELECT * FROM parsed')"
}

tick_fails_until_the_problem_is_fixed() {
  failing_view parsed
  expect_exit 1 'parsed (failed): malformed JSON' job tick app.db
  expect_exit 1 'parsed (failed): malformed JSON' job tick app.db
  mvmod_sql app.db "DELETE FROM events; SELECT mv_refresh('parsed')"
  job tick app.db
}

tick_says_when_it_is_locked_out() {
  overdue_view parsed
  mvmod_sql app.db "UPDATE mv_settings SET value = 0 WHERE key = 'busy_timeout'"
  printf '"%s/mvmod-job.sh" tick app.db 2> stderr; echo $? > status\n' "$jobs" > tick
  plain_sql app.db 'BEGIN IMMEDIATE' '.shell sh tick'
  expect 2 "$(cat status)"
  grep -q 'stopped early' stderr
}

bad_arguments_exit_2() {
  overdue_view parsed
  expect_exit 2 'there is no database typo.db' job tick typo.db
  [ ! -e typo.db ]
  expect_exit 2 'not a database' job tick "$jobs/crontab"
  expect_exit 2 'set MVMOD_EXTENSION' env MVMOD_EXTENSION=./none "$jobs/mvmod-job.sh" tick app.db
  expect_exit 2 usage: job
  expect_exit 2 usage: job tick
  expect_exit 2 usage: job deliver app.db
  expect_exit 2 'no kind is named weekly' job deliver --kind weekly app.db cat
  expect_exit 2 'no audience is named me' job deliver --audience me app.db cat
  expect_exit 2 'use on or off' env MVMOD_FOREIGN_KEYS=maybe "$jobs/mvmod-job.sh" tick app.db
  expect_exit 2 'MVMOD_SETUP' env MVMOD_SETUP=none.sql "$jobs/mvmod-job.sh" tick app.db
  expect_exit 2 'cannot read the script' job define app.db none.sql
}

the_extension_may_have_any_path() {
  overdue_view parsed
  folder="a \"b\" 'c' \\n"
  mkdir "$folder"
  cp "$root/$EXTENSION" "$folder"
  MVMOD_EXTENSION=$folder/mvmod "$jobs/mvmod-job.sh" tick app.db
}

tick_fails_on_a_query_that_no_run_has_met() {
  mvmod_sql app.db "CREATE TABLE t(x); SELECT mv_create('v', 'SELECT x FROM t', 'cadence', '100y');
    ALTER TABLE t RENAME x TO y"
  expect_exit 1 'v (broken): no such column: x' job tick app.db
}

tick_says_that_the_definitions_are_gone() {
  mvmod_sql app.db "CREATE TABLE t(x); SELECT mv_create('v', 'SELECT x FROM t', 'mode', 'tracked');
    INSERT INTO t VALUES (1)"
  drops=$(plain_sql app.db "SELECT 'DROP TABLE ' || name || ';' FROM sqlite_master
    WHERE type = 'table' AND name GLOB '_mv_*'")
  plain_sql app.db "$drops"
  expect_exit 1 'definitions of its views and checks are gone' job tick app.db
  plain_sql app.db 'DELETE FROM t'
  expect broken "$(undelivered)"
}

# Makes app.db, in which the next run of a view deletes a row that another refers to.
view_with_a_child() {
  rm -f app.db
  mvmod_sql app.db "CREATE TABLE t(id INT); INSERT INTO t VALUES (1), (2); SELECT mv_clock('2020-01-01');
    SELECT mv_create('v', 'SELECT id FROM t', 'unique_key', 'id');
    CREATE TABLE notes(id INT REFERENCES v(id) ON DELETE CASCADE); INSERT INTO notes VALUES (1), (2);
    DELETE FROM t WHERE id = 1"
}

foreign_keys_are_on_unless_turned_off() {
  view_with_a_child
  job tick app.db
  expect 2 "$(plain_sql app.db 'SELECT group_concat(id) FROM notes')"
  view_with_a_child
  MVMOD_FOREIGN_KEYS=off "$jobs/mvmod-job.sh" tick app.db
  expect 1,2 "$(plain_sql app.db 'SELECT group_concat(id) FROM notes')"
}

settings_do_not_depend_on_the_shell() {
  mvmod_sql app.db "PRAGMA trusted_schema = on; CREATE VIRTUAL TABLE docs USING fts5(body);
    SELECT mv_clock('2020-01-01');
    SELECT mv_create('hits', 'SELECT highlight(docs, 0, ''<'', ''>'') AS hit FROM docs(''cat'')');
    INSERT INTO docs VALUES ('a cat')"
  # A shell whose defaults are the opposite of the library's.
  echo 'PRAGMA trusted_schema = off; PRAGMA legacy_alter_table = on; PRAGMA recursive_triggers = on;' > defaults
  printf '#!/bin/sh\nexec "%s" -cmd ".read defaults" "$@"\n' "${SQLITE3:-sqlite3}" > other-shell
  chmod +x other-shell
  expect_exit 1 'trusted_schema is off' env MVMOD_TRUSTED_SCHEMA=off "$jobs/mvmod-job.sh" tick app.db
  SQLITE3=./other-shell "$jobs/mvmod-job.sh" tick app.db
  expect 'a <cat>' "$(plain_sql app.db 'SELECT * FROM hits')"
  echo 'CREATE TABLE seen AS SELECT * FROM pragma_legacy_alter_table, pragma_recursive_triggers;' > script.sql
  SQLITE3=./other-shell "$jobs/mvmod-job.sh" define app.db script.sql
  expect '0|0' "$(plain_sql app.db 'SELECT * FROM seen')"
}

the_users_setup_runs_on_each_connection() {
  setup='my "set-up".sql'
  printf '%s\n' "ATTACH 'other.db' AS aux; SELECT 'noise';" '.mode box' '.headers on' > "$setup"
  mvmod_sql app.db "ATTACH 'other.db' AS aux; CREATE TABLE aux.t(x); SELECT mv_clock('2020-01-01');
    SELECT mv_create('v', 'SELECT x FROM aux.t'); INSERT INTO aux.t VALUES (7)"
  expect_exit 1 'v (interrupted)' job tick app.db
  MVMOD_SETUP=$setup "$jobs/mvmod-job.sh" tick app.db > output 2>&1
  expect '' "$(cat output)"
  expect 7 "$(plain_sql app.db 'SELECT * FROM v')"
  echo 'ATTACH;' > "$setup"
  expect_exit 2 'syntax error' env MVMOD_SETUP="$setup" "$jobs/mvmod-job.sh" tick app.db
}

deliver_leaves_out_what_the_caller_was_told() {
  failing_view parsed
  mvmod_sql app.db "SELECT mv_refresh('parsed', 'raise', 0), mv_refresh('parsed', 'raise', 0)"
  expect '' "$(job deliver app.db echo sent)"
  mvmod_sql app.db "SELECT mv_scheduler(); DELETE FROM events; SELECT mv_refresh('parsed')"
  expect recovered "$(job deliver --kind recovered app.db sh -c 'echo $MVMOD_KIND')"
  expect 'caller caller' "$(job deliver --audience caller app.db sh -c 'echo $MVMOD_AUDIENCE' | xargs)"
  expect all "$(job deliver --audience any --kind failing app.db sh -c 'echo $MVMOD_AUDIENCE')"
}

deliver_marks_only_what_was_sent() {
  full_outbox parsed
  expect_exit 1 'stay in the outbox' job deliver app.db false
  expect_exit 1 'stay in the outbox' job deliver app.db no-such-command
  expect 'failing digest' "$(undelivered)"
  expect_exit 1 'notification 2' job deliver app.db sh -c '[ "$MVMOD_KIND" = failing ]'
  expect digest "$(undelivered)"
  expect '2 digest all' "$(job deliver app.db sh -c 'echo $MVMOD_ID $MVMOD_KIND $MVMOD_AUDIENCE')"
  job deliver app.db false
}

deliver_can_take_one_kind() {
  full_outbox parsed
  expect 'parsed: malformed JSON' "$(job deliver --kind digest app.db cat)"
  expect failing "$(undelivered)"
}

deliver_passes_over_what_another_job_sent() {
  full_outbox parsed
  job deliver app.db sh -c 'echo outer; "$0" deliver --kind digest app.db echo inner' \
    "$jobs/mvmod-job.sh" > sent
  expect 'outer inner' "$(xargs < sent)"
}

deliver_keeps_text_as_text() {
  text='$(touch ran) `touch ran`; "it'\''s" * | \n %s {title} 東京'
  full_outbox "$(printf '%s\nBcc: x\n~!touch ran\n.\nend' "$text")"
  job deliver --kind failing app.db sh -c \
    'printf "%s\n" $# "$1" "$MVMOD_TITLE" > arguments; cat > body' sh '{title}'
  title="View '$text Bcc: x ~!touch ran . end' is failing"
  expect "$(printf '%s\n' 1 "$title" "$title")" "$(cat arguments)"
  expect "$(printf '%s\n' "$text" 'Bcc: x' ' ~!touch ran' ' .' 'end: malformed JSON')" "$(cat body)"
  [ ! -e ran ]
}

definitions() {
  mvmod_sql app.db 'SELECT name, query, mode, cadence FROM mv_views; SELECT * FROM mv_endpoints;
    SELECT id, name, options FROM mv_checks; SELECT * FROM daily_revenue; PRAGMA schema_version'
}

defined_orders() {
  plain_sql app.db "CREATE TABLE orders(id INTEGER PRIMARY KEY, created_at TEXT, amount INT);
    INSERT INTO orders VALUES (1, '2024-03-01 10:00', 30), (2, '2024-03-01 11:00', 12)"
  job define app.db "$jobs/definitions.sql"
  expect '2024-03-01|42' "$(plain_sql app.db 'SELECT * FROM daily_revenue')"
}

define_changes_only_what_was_edited() {
  defined_orders
  before=$(definitions)
  job define app.db "$jobs/definitions.sql"
  expect "$before" "$(definitions)"
  expect 'full full unchanged unchanged' "$(mvmod_sql app.db 'SELECT kind FROM mv_runs ORDER BY id' | xargs)"
  sed 's/amount > 0/amount > 20/; s/1000000/35/' "$jobs/definitions.sql" > edited.sql
  job define app.db edited.sql
  expect '2024-03-01|30' "$(plain_sql app.db 'SELECT * FROM daily_revenue')"
  expect 2 "$(mvmod_sql app.db "SELECT id FROM mv_checks WHERE json_extract(options, '$.max') = 35")"
}

define_keeps_nothing_of_a_script_with_an_error() {
  defined_orders
  before=$(definitions)
  sed "s/amount > 0/amount > 20/; s/'range', 'revenue'/'range', 'typo'/" "$jobs/definitions.sql" > edited.sql
  expect_exit 1 typo job define app.db edited.sql
  expect "$before" "$(definitions)"
}

# Copies an example, pointed at this folder, and makes a mail that records what it is given.
local_example() {
  ln -sf "$jobs/mvmod-job.sh" mvmod-job
  sed "s|/usr/local/bin|$PWD|g; s|/srv/app|$PWD|g" "$jobs/$1" > "$1"
  printf '#!/bin/sh\necho "$1|$2|$3|$(cat)" >> mailbox\n' > mail
  chmod +x mail
}

# Runs each line of its input as cron would, after which the failure must have been mailed.
lines_send_mail() {
  statuses=
  while read -r line; do
    status=0
    env -i PATH="$PWD:$PATH" SQLITE3="${SQLITE3:-}" MVMOD_EXTENSION="$root/mvmod" \
      sh -c "$line" < /dev/null || status=$?
    statuses=$statuses$status
  done
  expect 10 "$statuses"
  expect "-s|View 'parsed' is failing|ops@example.com|parsed: malformed JSON" "$(head -n 1 mailbox)"
  expect '' "$(undelivered)"
}

the_crontab_ticks_and_mails() {
  needs flock
  failing_view parsed
  local_example crontab
  sed -n 's/^\* \* \* \* \* //p' crontab | lines_send_mail
}

the_systemd_units_tick_and_mail() {
  needs systemd-analyze
  failing_view parsed
  local_example mvmod-tick.service
  local_example mvmod-tick.timer
  systemd-analyze verify ./mvmod-tick.service ./mvmod-tick.timer
  sed -n 's/^Exec[A-Za-z]*=//p' mvmod-tick.service | lines_send_mail
}

run_cases tick_is_silent_when_all_is_well tick_fails_until_the_problem_is_fixed \
  tick_says_when_it_is_locked_out bad_arguments_exit_2 the_extension_may_have_any_path \
  tick_fails_on_a_query_that_no_run_has_met tick_says_that_the_definitions_are_gone \
  foreign_keys_are_on_unless_turned_off settings_do_not_depend_on_the_shell \
  the_users_setup_runs_on_each_connection deliver_leaves_out_what_the_caller_was_told \
  deliver_marks_only_what_was_sent deliver_can_take_one_kind \
  deliver_passes_over_what_another_job_sent deliver_keeps_text_as_text \
  define_changes_only_what_was_edited define_keeps_nothing_of_a_script_with_an_error \
  the_crontab_ticks_and_mails the_systemd_units_tick_and_mail
