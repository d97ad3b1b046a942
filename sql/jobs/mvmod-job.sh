#!/bin/sh
# Jobs for cron, a systemd timer or a deployment. `make install` names this file mvmod-job.
set -u

default_extension=$(dirname "$0")/../../mvmod

usage() {
  cat << 'END'
usage: mvmod-job tick DATABASE
       mvmod-job deliver [--kind KIND] [--audience AUDIENCE] DATABASE COMMAND [ARGUMENT...]
       mvmod-job define DATABASE SCRIPT

tick     Runs the views that are due. Exits 1, listing them, while any need attention.
deliver  Runs COMMAND for each undelivered notification, with the body as its input. An ARGUMENT
         that is exactly {title} becomes the title. Stops and exits 1 if COMMAND fails.
         AUDIENCE is all (the default), caller or any.
define   Runs a script of definitions. Stops and exits 1 at its first error.

Each exits 2 if it could not do its work at all.

MVMOD_EXTENSION       the path of the extension
SQLITE3               the path of the sqlite3 shell
MVMOD_FOREIGN_KEYS    on (the default) or off
MVMOD_TRUSTED_SCHEMA  on (the default) or off
MVMOD_SETUP           a script to run first on each connection, such as ATTACH, .load or a key
END
}

misused() {
  usage >&2
  exit 2
}

stop() {
  printf 'mvmod-job: %s\n' "$2" >&2
  exit "$1"
}

# Runs its input on the database, up to the first error. Shells differ in their defaults, from one
# another and from the library, so each setting that bears on a run is made here. None of them reads
# the file, as even a bare SELECT may, so the user's set-up can give a key, and can override them.
# It is all one script because some shells exit after the first SQL that -cmd gives them.
shell() {
  "${SQLITE3:-sqlite3}" -batch -bail -init /dev/null -cmd '.read "|cat <&3"' "$database" 3<< END
.output /dev/null
.timeout 5000
.dbconfig defensive off
.dbconfig dqs_dml on
.dbconfig dqs_ddl on
PRAGMA legacy_alter_table = off;
PRAGMA recursive_triggers = off;
PRAGMA foreign_keys = $foreign_keys;
PRAGMA trusted_schema = $trusted_schema;
.load "$extension"
.read "$setup"
SELECT _mv_own_connection();
.output stdout
.mode list
.headers off
END
}

sql() {
  printf '%s\n' "$1" | shell
}

# With ./ in front, no name is taken for an option, a URI or a pipe.
as_path() {
  case $1 in
    /*) printf '%s\n' "$1" ;;
    *) printf './%s\n' "$1" ;;
  esac
}

# For an argument of a dot-command, between double quotes.
escaped() {
  printf '%s\n' "$1" | sed 's/[\\"]/\\&/g'
}

# SQLite would take a misspelt value for off.
require_switch() {
  case $2 in
    on | off | 1 | 0) ;;
    *) stop 2 "$1 is $2; use on or off" ;;
  esac
}

open_database() {
  database=$(as_path "$1")
  [ -f "$database" ] || stop 2 "there is no database $1"
  extension=$(escaped "${MVMOD_EXTENSION:-$default_extension}")
  foreign_keys=${MVMOD_FOREIGN_KEYS:-on}
  require_switch MVMOD_FOREIGN_KEYS "$foreign_keys"
  trusted_schema=${MVMOD_TRUSTED_SCHEMA:-on}
  require_switch MVMOD_TRUSTED_SCHEMA "$trusted_schema"
  setup=$(as_path "${MVMOD_SETUP:-/dev/null}")
  [ -r "$setup" ] || stop 2 "cannot read $setup, which MVMOD_SETUP names"
  setup=$(escaped "$setup")
  [ -n "$(sql 'SELECT mv_version();')" ] ||
    stop 2 "cannot open $1 with mvmod${MVMOD_SETUP:+ and $MVMOD_SETUP}; if it was not found, set MVMOD_EXTENSION or SQLITE3"
}

tick() {
  [ $# -eq 1 ] || misused
  open_database "$1"
  # OFFSET keeps SQLite from calling the scheduler once for each use of its result.
  trouble=$(sql "SELECT coalesce('damage:' || json_extract(tick, '\$.damage'),
                                 'stopped:' || json_extract(tick, '\$.stopped'))
                 FROM (SELECT mv_scheduler() AS tick LIMIT 1 OFFSET 0);") || exit 2
  case $trouble in
    damage:*) stop 1 "attention is needed in $1: ${trouble#*:}" ;;
    stopped:*) stop 2 "the tick stopped early: ${trouble#*:}" ;;
  esac
  problems=$(sql "SELECT printf('%s (%s): %s', name, problem, detail) FROM mv_attention;") || exit 2
  [ -z "$problems" ] || stop 1 "attention is needed in $1:
$problems"
}

# Prints the expression $1 for the notification $id, unless another job has delivered it meanwhile.
field() {
  sql "SELECT $1 FROM mv_notifications WHERE id = $id AND delivered_at IS NULL;"
}

# Titles and bodies quote names from the database, so no shell ever reads them as code.
# A title is one short line, so that it cannot add a mail header. A body line that mail or sendmail
# would obey, such as "~!command" or a lone dot, gets a space in front.
send() {
  title=$(printf '%s' "$title" | LC_ALL=C tr '\001-\037\177' ' ')
  for argument; do
    shift
    [ "$argument" != '{title}' ] || argument=$title
    set -- "$@" "$argument"
  done
  printf '%s\n' "$body" | LC_ALL=C sed 's/^~/ ~/; s/^\.[[:space:]]*$/ &/' |
    MVMOD_ID=$id MVMOD_KIND=${labels%|*} MVMOD_AUDIENCE=${labels#*|} MVMOD_TITLE=$title env -- "$@"
}

choose_kind() {
  case $1 in
    failing | blocked | suspended | broken | check_failed | recovered | digest) of_kind="kind = '$1'" ;;
    *) stop 2 "no kind is named $1; use failing, blocked, suspended, broken, check_failed, recovered or digest" ;;
  esac
}

choose_audience() {
  case $1 in
    all | caller) for_audience="audience = '$1'" ;;
    any) for_audience=true ;;
    *) stop 2 "no audience is named $1; use all, caller or any" ;;
  esac
}

deliver() {
  of_kind=true
  # Whoever ran a refresh by hand has had its error, and an application can run one for each request.
  choose_audience all
  while [ $# -ge 2 ]; do
    case $1 in
      --kind) choose_kind "$2" ;;
      --audience) choose_audience "$2" ;;
      *) break ;;
    esac
    shift 2
  done
  [ $# -ge 2 ] || misused
  open_database "$1"
  shift
  ids=$(sql "SELECT CAST(id AS INTEGER) FROM mv_notifications
             WHERE delivered_at IS NULL AND $of_kind AND $for_audience ORDER BY id;") || exit 2
  for id in $ids; do
    title=$(field 'substr(title, 1, 200)') && body=$(field body) &&
      labels=$(field 'kind, audience') || exit 2
    [ -n "$labels" ] || continue
    send "$@" || stop 1 "$1 failed, so notification $id and those after it stay in the outbox"
    sql "UPDATE mv_notifications SET delivered_at = datetime('now') WHERE id = $id;" ||
      stop 2 "notification $id was sent but could not be marked, so it will be sent again"
  done
}

define() {
  [ $# -eq 2 ] || misused
  [ -r "$2" ] || stop 2 "cannot read the script $2"
  open_database "$1"
  shell < "$2" > /dev/null || exit 1
}

case ${1:-} in
  tick | deliver | define) "$@" ;;
  -h | --help) usage ;;
  *) misused ;;
esac
