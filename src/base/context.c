#include "base/context.h"

#include <stdarg.h>

/* Heads each allocation. With a cleanup, it stands for an object allocated elsewhere. */
struct MvOwned {
  MvOwned *next;
  void (*cleanup)(void *);
  void *object;
  const void *handle;
  int64_t payload[];
};

static void free_owned(MvOwned *owned) {
  if (owned->cleanup) owned->cleanup(owned->object);
  sqlite3_free(owned);
}

void mv_close(MvCtx *ctx) {
  while (ctx->owned) {
    MvOwned *owned = ctx->owned;
    ctx->owned = owned->next;
    free_owned(owned);
  }
  mv_clear_error(ctx);
}

void mv_join(MvCtx *parent, MvCtx *child) {
  if (mv_ok(parent) && !mv_ok(child)) {
    parent->rc = child->rc;
    parent->error = child->error;
    child->error = NULL;
  }
  mv_close(child);
}

bool mv_is_transient(int rc) {
  switch (rc & 0xff) {
  case SQLITE_BUSY:
  case SQLITE_LOCKED:
  case SQLITE_NOMEM:
  case SQLITE_READONLY:
  case SQLITE_INTERRUPT:
  case SQLITE_IOERR:
  case SQLITE_FULL:
  case SQLITE_CANTOPEN:
  case SQLITE_PROTOCOL:
  case SQLITE_SCHEMA:
  case SQLITE_ABORT:
    return true;
  default:
    return false;
  }
}

bool mv_tried(MvCtx *parent, MvCtx *child) {
  bool worked = mv_ok(child);
  if (!mv_is_transient(child->rc)) mv_clear_error(child);
  mv_join(parent, child);
  return worked;
}

static void set_error(MvCtx *ctx, int rc, const char *format, va_list arguments) {
  char *message = sqlite3_vmprintf(format, arguments);
  sqlite3_free(ctx->error);
  ctx->error = message;
  ctx->rc = message ? rc : SQLITE_NOMEM;
}

void mv_fail(MvCtx *ctx, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (mv_ok(ctx)) set_error(ctx, SQLITE_ERROR, format, arguments);
  va_end(arguments);
}

void mv_fail_code(MvCtx *ctx, int rc, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (mv_ok(ctx)) set_error(ctx, rc, format, arguments);
  va_end(arguments);
}

void mv_fail_memory(MvCtx *ctx) {
  if (mv_ok(ctx)) ctx->rc = SQLITE_NOMEM;
}

void mv_reword(MvCtx *ctx, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!mv_ok(ctx)) set_error(ctx, ctx->rc, format, arguments);
  va_end(arguments);
}

const char *mv_error(const MvCtx *ctx) {
  return ctx->error ? ctx->error : sqlite3_errstr(ctx->rc);
}

void mv_clear_error(MvCtx *ctx) {
  sqlite3_free(ctx->error);
  ctx->error = NULL;
  ctx->rc = SQLITE_OK;
}

static MvOwned *new_owned(MvCtx *ctx, size_t size) {
  MvOwned *owned = sqlite3_malloc64(sizeof(MvOwned) + size);
  if (!owned) {
    mv_fail_memory(ctx);
    return NULL;
  }
  *owned = (MvOwned){.next = ctx->owned};
  ctx->owned = owned;
  return owned;
}

void *mv_alloc(MvCtx *ctx, size_t size) {
  MvOwned *owned = new_owned(ctx, size);
  return owned ? memset(owned->payload, 0, size) : NULL;
}

bool mv_defer(MvCtx *ctx, void (*cleanup)(void *), void *object) {
  return mv_defer_as(ctx, object, cleanup, object);
}

bool mv_defer_as(MvCtx *ctx, const void *handle, void (*cleanup)(void *), void *object) {
  MvOwned *owned = new_owned(ctx, 0);
  if (!owned) {
    cleanup(object);
    return false;
  }
  owned->cleanup = cleanup;
  owned->object = object;
  owned->handle = handle;
  return true;
}

void mv_dispose(MvCtx *ctx, const void *handle) {
  if (!handle) return;
  for (MvOwned **link = &ctx->owned; *link; link = &(*link)->next) {
    MvOwned *owned = *link;
    if (owned->handle != handle) continue;
    *link = owned->next;
    free_owned(owned);
    return;
  }
}

static const char *adopt_string(MvCtx *ctx, char *text) {
  if (!text) mv_fail_memory(ctx);
  return text && mv_defer(ctx, sqlite3_free, text) ? text : "";
}

const char *mv_format(MvCtx *ctx, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = sqlite3_vmprintf(format, arguments);
  va_end(arguments);
  return adopt_string(ctx, text);
}

const char *mv_copy_bytes(MvCtx *ctx, const char *text, size_t size) {
  char *copy = mv_alloc(ctx, size + 1);
  if (copy && size) memcpy(copy, text, size);
  return copy ? copy : "";
}

const char *mv_copy(MvCtx *ctx, const char *text) {
  return text ? mv_copy_bytes(ctx, text, strlen(text)) : NULL;
}

void mv_check_builder(MvCtx *ctx, sqlite3_str *builder) {
  int rc = sqlite3_str_errcode(builder);
  if (rc != SQLITE_OK) mv_fail_code(ctx, rc, "%s", sqlite3_errstr(rc));
}

const char *mv_finish(MvCtx *ctx, sqlite3_str *builder) {
  mv_check_builder(ctx, builder);
  char *text = sqlite3_str_finish(builder);
  return text ? adopt_string(ctx, text) : "";
}

void *mv_grow(MvCtx *ctx, void *items, int count, size_t item_size) {
  /* The capacity is implied: 4, then each power of two. */
  bool full = count == 0 || (count >= 4 && (count & (count - 1)) == 0);
  if (!full) return items;
  void *grown = mv_alloc(ctx, (count ? 2 * (size_t)count : 4) * item_size);
  if (grown && count) memcpy(grown, items, (size_t)count * item_size);
  return grown;
}

void mv_check_rc(MvCtx *ctx, int rc) {
  if (rc == SQLITE_OK || rc == SQLITE_ROW || rc == SQLITE_DONE) return;
  int extended = sqlite3_extended_errcode(ctx->db);
  if ((extended & 0xff) == (rc & 0xff))
    mv_fail_code(ctx, extended, "%s", sqlite3_errmsg(ctx->db));
  else
    mv_fail_code(ctx, rc, "%s", sqlite3_errstr(rc));
}
