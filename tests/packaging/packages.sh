#!/bin/sh
# Runs the main job from each way of getting mvmod on Linux. The clone and pip's git URL see only
# what is committed.
. tests/packaging/lib.sh

export CFLAGS=-O0 # mvmod.c is compiled many times
version=$(mvmod_sql :memory: 'SELECT mv_version()')

shell_runs_job() {
  runs_job plain_sql -cmd ".load '$1'" job.db '.read job.sql'
}

exports_only_the_api() {
  expect "$(api_functions)" "$(nm --defined-only --extern-only "$@" | awk 'NF == 3 { print $3 }' | sort)"
}

two_files() {
  cp "$root/mvmod.c" "$root/mvmod.h" .
  cc -fPIC -shared mvmod.c -o mvmod.so
  exports_only_the_api -D mvmod.so
  shell_runs_job ./mvmod
}

two_files_linked_in_by_clang() {
  needs clang
  cp "$root/mvmod.c" "$root/mvmod.h" .
  clang -Wall -Werror -DSQLITE_CORE -I. "$here/host.c" mvmod.c -o host -lsqlite3
  runs_job ./host job.db job.sql
  # A SQLite built without threads has no mutex functions to link to.
  clang -Wall -Werror -DSQLITE_CORE -DSQLITE_THREADSAFE=0 -c mvmod.c
  [ "$(nm -u mvmod.o | grep -c -e mutex -e thread)" -eq 0 ]
}

source_archive() {
  make -s -C "$root" dist
  tar -xzf "$root/dist/mvmod-$version.tar.gz"
  make -s -C "mvmod-$version"
  shell_runs_job "mvmod-$version/mvmod"
}

# shellcheck disable=SC2086 # the flags are lists of words
programs_link_with() {
  includes=$(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags mvmod)
  libraries=$(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --libs mvmod)
  for compiler in 'cc -std=c99' 'c++ -x c++'; do
    $compiler -Wall -Wextra -Wpedantic -Werror $includes -c "$here/host.c"
    cc host.o -o host $libraries
    expect_exit 127 libmvmod.so.0 ./host
    runs_job env LD_LIBRARY_PATH="$1/lib" ./host job.db job.sql
    cc host.o "$1/lib/libmvmod.a" -o host -lsqlite3
    runs_job ./host job.db job.sql
  done
}

clone_and_install() {
  needs c++ pkg-config
  git clone -q "$root" clone
  prefix=$PWD/prefix
  make -s -C clone install PREFIX="$prefix"
  mv clone moved
  shell_runs_job "$prefix/lib/mvmod"
  "$prefix/bin/mvmod-job" tick job.db
  grep -q "^ExecStart=$prefix/bin/mvmod-job " "$prefix/share/mvmod/mvmod-tick.service"
  exports_only_the_api -D "$prefix/lib/mvmod.so"
  exports_only_the_api -D "$prefix/lib/libmvmod.so"
  exports_only_the_api "$prefix/lib/libmvmod.a"
  expect "$version" "$(pkg-config --modversion "$prefix/lib/pkgconfig/mvmod.pc")"
  programs_link_with "$prefix"

  stage="$PWD/a stage"
  make -s -C moved install PREFIX='/opt/my apps' DESTDIR="$stage"
  expect "$(cd "$prefix" && find . | sort)" "$(cd "$stage/opt/my apps" && find . | sort)"
  expect '' "$(grep -rl "$stage" "$stage")"
  make -s -C moved uninstall PREFIX='/opt/my apps' DESTDIR="$stage"
  expect '' "$(find "$stage" ! -type d)"
}

# Many builds of Python cannot load extensions; the system's usually can.
find_python() {
  for python in "${PYTHON:-python3}" /usr/bin/python3; do
    "$python" -c 'import ensurepip, sqlite3; sqlite3.Connection.load_extension' && return
  done
  skip 'needs a python3 that has venv and can load extensions'
}

pip_installs() {
  "$python" -m venv venv
  venv/bin/pip install -q --no-index --no-cache-dir "$1"
  runs_job venv/bin/python "$here/host.py"
  venv/bin/pip uninstall -q -y sqlite-mvmod
  expect '' "$(find venv -name '*mvmod*')"
}

wheel() {
  find_python
  pip_installs "$root/dist/$(make -s -C "$root" wheel PYTHON="$python")"
}

pip_from_git() {
  find_python
  pip_installs "git+file://$root@$(git -C "$root" rev-parse HEAD)"
}

pip_from_sdist() {
  find_python
  PYTHONPATH=$root/packaging/python "$python" -B -c 'import backend; backend.build_sdist(".")'
  pip_installs "sqlite_mvmod-$version.tar.gz"
}

npm_package() {
  needs node npm
  make -s -C "$root" npm better-sqlite3
  echo '{}' > package.json
  npm install --offline --no-audit --no-fund "$root/dist/sqlite-mvmod-$version.tgz"
  ln -s "$root/packaging/node/node_modules/better-sqlite3" node_modules
  cp "$here/host.mjs" .
  runs_job node host.mjs
  shell_runs_job "$(node -p 'require("sqlite-mvmod").loadablePath()')"
}

run_cases two_files two_files_linked_in_by_clang source_archive clone_and_install \
  wheel pip_from_git pip_from_sdist npm_package
