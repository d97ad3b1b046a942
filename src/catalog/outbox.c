#include "catalog/outbox.h"

#include "base/connection.h"
#include "base/json.h"
#include "base/privacy.h"
#include "base/sql.h"
#include "base/time.h"
#include "catalog/catalog.h"
#include "catalog/settings.h"
#include "catalog/transaction.h"
#include "sql/schedule.h"

typedef struct OutboxCourier {
  MvCourier *call;
  void *data;
} OutboxCourier;

/* An application can fail a refresh on every request, and what it was told must not push out what
 * nobody has been told yet. */
static void prune_notifications(MvCtx *ctx, int64_t keep) {
  int64_t excess = mv_select_int(ctx, "SELECT count(*) FROM main._mv_notifications", NULL) - keep;
  if (excess <= 0) return;
  mv_exec(ctx, MV_SQL_PRUNE_NOTIFICATIONS, MV_BIND(mv_int(excess), mv_int(true)));
  excess -= sqlite3_changes(ctx->db);
  if (excess > 0) mv_exec(ctx, MV_SQL_PRUNE_NOTIFICATIONS, MV_BIND(mv_int(excess), mv_int(false)));
}

void mv_notify_of(MvCtx *ctx, const char *kind, MvAudience audience, const MvNames *subjects,
                  const char *title, const char *body) {
  MvSettings settings = mv_settings(ctx);
  if (!settings.notify) return;
  int64_t id = mv_next_ids(ctx, "notification", 1);
  mv_exec(ctx, "INSERT INTO main._mv_notifications VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NULL)",
          MV_BIND(mv_int(id), mv_int(mv_now(ctx)), mv_text(kind),
                  mv_text(audience == MV_AUDIENCE_CALLER ? "caller" : "all"),
                  mv_text(mv_json_names(ctx, subjects)), mv_text(title),
                  mv_text(mv_withhold_values(ctx, body))));
  prune_notifications(ctx, settings.history);
}

void mv_notify(MvCtx *ctx, const char *kind, MvAudience audience, const char *subject,
               const char *title, const char *body) {
  mv_notify_of(ctx, kind, audience, &(MvNames){&subject, 1}, title, body);
}

void mv_outbox_rename(MvCtx *ctx, const char *old_name, const char *new_name) {
  mv_exec(ctx, MV_SQL_RENAME_SUBJECT, MV_BIND(mv_text(old_name), mv_text(new_name)));
}

static OutboxCourier *outbox_courier(MvCtx *ctx) {
  static const char key = 0;
  return mv_attachment(ctx, &key, sizeof(OutboxCourier), NULL);
}

void mv_outbox_set_courier(MvCtx *ctx, MvCourier *courier, void *data) {
  OutboxCourier *kept = outbox_courier(ctx);
  if (kept) *kept = (OutboxCourier){courier, data};
}

/* Offers the oldest undelivered notification past `after`. Returns its id if it was taken. */
static int64_t deliver_next(MvCtx *ctx, const OutboxCourier *courier, int64_t after) {
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      "SELECT kind, audience, subjects, title, body, id FROM main._mv_notifications WHERE delivered_at IS NULL AND id > ?1 ORDER BY id",
      MV_BIND(mv_int(after)));
  if (!mv_step(ctx, stmt)) return 0;
  const char *texts[5];
  for (int i = 0; i < MV_COUNT(texts); i++) texts[i] = mv_column_word(ctx, stmt, i);
  int64_t id = sqlite3_column_int64(stmt, MV_COUNT(texts));
  mv_release(ctx, stmt);
  if (!mv_ok(ctx) ||
      courier->call(courier->data, id, texts[0], texts[1], texts[2], texts[3], texts[4]) != 0)
    return 0;
  MvLock lock = {0};
  mv_lock(ctx, &lock);
  mv_exec(ctx, "UPDATE main._mv_notifications SET delivered_at = ?2 WHERE id = ?1",
          MV_BIND(mv_int(id), mv_int(mv_now(ctx))));
  mv_unlock(ctx, &lock);
  return mv_ok(ctx) ? id : 0;
}

void mv_outbox_deliver(const MvCtx *parent) {
  MvCtx ctx = mv_child(parent);
  const OutboxCourier *courier = outbox_courier(&ctx);
  bool goes_on = courier && courier->call && sqlite3_get_autocommit(ctx.db) &&
                 !sqlite3_db_readonly(ctx.db, "main") && mv_catalog_exists(&ctx);
  for (int64_t id = 0; goes_on; goes_on = id && courier->call) {
    id = deliver_next(&ctx, courier, id);
    mv_close(&ctx);
  }
  mv_close(&ctx);
}
