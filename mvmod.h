/* mvmod: materialized views for SQLite.
 *
 * Everything is done in SQL, so a program that loads the extension needs nothing from this header.
 * To link it in instead, compile mvmod.c with -DSQLITE_CORE and, before opening a database, call
 *
 *   sqlite3_auto_extension((void (*)(void))sqlite3_mvmod_init);
 *
 * mvmod has no global state. It is as safe between threads as the connection that it runs on. */
#ifndef MVMOD_H
#define MVMOD_H

#include <sqlite3.h>

#define MVMOD_VERSION "0.2.0"

#ifndef MVMOD_API
#define MVMOD_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Registers mvmod's functions and tables on `db`. It writes nothing to the database, and does
 * nothing if they are there already. Fails on a SQLite that is older than 3.37 or lacks a
 * part that mvmod needs, such as JSON. On failure `*error`, if
 * `error` is not NULL, may get a message for sqlite3_free(). Linked in, `api` may be NULL. */
MVMOD_API int sqlite3_mvmod_init(sqlite3 *db, char **error, const sqlite3_api_routines *api);

/* Use this in place of sqlite3_progress_handler(), which it also calls.
 *
 * To stop a query that returns no rows, a time-out needs the connection's progress handler, and
 * SQLite cannot say which handler was there before. So without this call, mvmod takes the handler
 * only to run a view whose timeout you have set, and leaves none behind. After this call every
 * time-out uses it, and puts back the handler given here. That one is still called during a run,
 * and can cancel the run by returning non-zero. A NULL `handler` or `ops` below 1 means none.
 *
 * Returns SQLITE_OK, or an error code if mvmod is not loaded on `db`. */
MVMOD_API int mvmod_progress_handler(sqlite3 *db, int ops, int (*handler)(void *), void *data);

/* Is told how far a run of `view` has come. `stage` is one of these, and `rows` counts within it:
 *
 *   "query"   computing the rows; those so far
 *   "check"   running checks; 0. It comes again after "write" if a check needs the changed table.
 *   "write"   changing the table, with the write lock held; rows written so far
 *   "commit"  about to commit; 0
 *
 * It is called as a stage starts, every few thousand rows, with a stage's total, and at intervals
 * while a query yields no rows. A run that another writer overtakes starts again from "query". The
 * strings last until it returns. It must not use the connection.
 *
 * Returning non-zero cancels the run, which is recorded as `interrupted` and changes nothing else.
 * The caller's transaction stays open with its work. The action starts no other run, and
 * raises its error with the code SQLITE_INTERRUPT. */
typedef int mvmod_run_callback(void *data, const char *view, const char *stage, sqlite3_int64 rows);

/* Has `handler` called during every run on this connection. NULL removes it. Like a time-out it
 * needs the connection's progress handler, so set your own with mvmod_progress_handler().
 *
 * Returns SQLITE_OK, or an error code if mvmod is not loaded on `db` or memory runs out. */
MVMOD_API int mvmod_run_handler(sqlite3 *db, mvmod_run_callback *handler, void *data);

/* Is given one row of mv_notifications. `subjects` is a JSON array of names. The strings are UTF-8,
 * and last until it returns. Returning 0 marks the row delivered. Anything else leaves it, and
 * those after it, to be offered again. It may run SQL on the connection, but no mvmod action. */
typedef int mvmod_notification_callback(void *data, sqlite3_int64 id, const char *kind,
                                        const char *audience, const char *subjects,
                                        const char *title, const char *body);

/* Has `handler` called for each undelivered notification, oldest first, at the end of
 * mv_scheduler, mv_refresh, mv_refresh_all and mv_audit on this connection. That is after they
 * have committed, with no lock held; inside a transaction it is not called. NULL removes it.
 *
 * Delivery is at least once: after a crash, or with handlers on several connections, an id can
 * come twice.
 *
 * Returns SQLITE_OK, or an error code if mvmod is not loaded on `db` or memory runs out. */
MVMOD_API int mvmod_notification_handler(sqlite3 *db, mvmod_notification_callback *handler,
                                         void *data);

#ifdef __cplusplus
}
#endif

#endif
