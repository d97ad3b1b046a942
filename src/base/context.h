/* The context of one piece of work: its first error, and everything it has allocated.
 *
 * The first error sticks, and the SQL helpers do nothing after it, so code reads top to bottom and
 * tests mv_ok() only where it must branch. Memory and statements belong to the context until
 * mv_close(). Work that may fail on its own, or that runs in a loop, gets a child context. */
#ifndef MV_BASE_CONTEXT_H
#define MV_BASE_CONTEXT_H

#include <sqlite3ext.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* mvmod.c defines this as `static`, so that only the public API is visible. */
#ifndef MV_PRIVATE
#define MV_PRIVATE
SQLITE_EXTENSION_INIT3
#else
#ifndef SQLITE_CORE
static const sqlite3_api_routines *sqlite3_api;
#endif
#endif

/* Whether the SQLite that loaded mvmod has a routine that a build can leave out. */
#if defined(SQLITE_CORE) || defined(SQLITE_OMIT_LOAD_EXTENSION)
#define MV_HAS_ROUTINE(name) true
#else
#define MV_HAS_ROUTINE(name) (sqlite3_api->name != NULL)
#endif

/* States an invariant. Only the tests are built to check it, since a host must never be aborted. */
#ifdef MVMOD_DEBUG
#include <assert.h>
#define MV_ASSERT(condition) assert(condition)
#else
#define MV_ASSERT(condition) ((void)0)
#endif

#define MV_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef struct MvConnection MvConnection;
typedef struct MvOwned MvOwned;

typedef struct MvCtx {
  sqlite3 *db;
  MvConnection *connection; /* NULL is enough for code that runs no SQL */
  int rc;                   /* SQLITE_OK, or the extended code of the first error */
  char *error;
  MvOwned *owned;
} MvCtx;

static inline bool mv_ok(const MvCtx *ctx) {
  return ctx->rc == SQLITE_OK;
}

/* A context on the same connection, with no error and nothing allocated. */
static inline MvCtx mv_child(const MvCtx *parent) {
  return (MvCtx){.db = parent->db, .connection = parent->connection};
}

/* Frees all that the context owns and clears its error. It can be used again. */
MV_PRIVATE void mv_close(MvCtx *ctx);

/* Closes `child`, passing its error, if any, to `parent`. */
MV_PRIVATE void mv_join(MvCtx *parent, MvCtx *child);

/* Record an error unless there is one. Formats are those of sqlite3_mprintf(). */
MV_PRIVATE void mv_fail(MvCtx *ctx, const char *format, ...);
MV_PRIVATE void mv_fail_code(MvCtx *ctx, int rc, const char *format, ...);
MV_PRIVATE void mv_fail_memory(MvCtx *ctx);

/* Replaces the message of the present error. The arguments may include mv_error(ctx). */
MV_PRIVATE void mv_reword(MvCtx *ctx, const char *format, ...);

/* The message of the present error; never NULL. */
MV_PRIVATE const char *mv_error(const MvCtx *ctx);

MV_PRIVATE void mv_clear_error(MvCtx *ctx);

/* Records the connection's error if `rc`, the result of a SQLite call, is one. */
MV_PRIVATE void mv_check_rc(MvCtx *ctx, int rc);

/* Two error codes that are no faults. The first says that a part of a query has to be computed
 * whole, and the second that doing so is cheaper. */
enum { MV_UNSUPPORTED = SQLITE_ERROR | 200 << 8, MV_TOO_COSTLY = SQLITE_ERROR | 201 << 8 };

/* True for an error that says nothing about the SQL or the data: busy, I/O, memory, cancelled.
 * Code that tries something and falls back must pass these on. */
MV_PRIVATE bool mv_is_transient(int rc);

/* Closes a child in which something was tried. Returns whether it worked, and passes only a
 * transient error to `parent`. */
MV_PRIVATE bool mv_tried(MvCtx *parent, MvCtx *child);

/* Zeroed memory, or NULL with an error recorded. */
MV_PRIVATE void *mv_alloc(MvCtx *ctx, size_t size);

/* Calls cleanup(object) at mv_close(), latest first. Out of memory, it calls it now and returns
 * false. */
MV_PRIVATE bool mv_defer(MvCtx *ctx, void (*cleanup)(void *), void *object);

/* The same, for an object that mv_dispose() is to know by another `handle`. */
MV_PRIVATE bool mv_defer_as(MvCtx *ctx, const void *handle, void (*cleanup)(void *), void *object);

/* Runs a deferred cleanup now. */
MV_PRIVATE void mv_dispose(MvCtx *ctx, const void *handle);

/* Strings owned by the context. Out of memory, they record the error and return "". */
MV_PRIVATE const char *mv_format(MvCtx *ctx, const char *format, ...);
MV_PRIVATE const char *mv_copy_bytes(MvCtx *ctx, const char *text, size_t size);
MV_PRIVATE const char *mv_copy(MvCtx *ctx, const char *text);       /* NULL stays NULL */
MV_PRIVATE const char *mv_finish(MvCtx *ctx, sqlite3_str *builder); /* of sqlite3_str_new(NULL) */

/* Records the error of a builder that is still in use, if it has one. */
MV_PRIVATE void mv_check_builder(MvCtx *ctx, sqlite3_str *builder);

/* Makes room for one more item in an array that only MV_APPEND has filled. */
MV_PRIVATE void *mv_grow(MvCtx *ctx, void *items, int count, size_t item_size);

/* items[count++] = value, growing `items`. Out of memory, it records the error and adds nothing. */
#define MV_APPEND(ctx, items, count, ...)                                                          \
  do {                                                                                             \
    void *grown_ = mv_grow(ctx, (void *)(items), count, sizeof *(items));                          \
    if (grown_) {                                                                                  \
      (items) = grown_;                                                                            \
      (items)[count] = (__VA_ARGS__);                                                              \
      (count)++;                                                                                   \
    }                                                                                              \
  } while (0)

#endif
