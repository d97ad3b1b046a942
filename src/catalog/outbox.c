#include "catalog/outbox.h"

#include "base/connection.h"
#include "base/json.h"
#include "base/privacy.h"
#include "base/sql.h"
#include "base/time.h"
#include "catalog/catalog.h"
#include "catalog/settings.h"
#include "catalog/transaction.h"
#include "policy/failure.h"
#include "sql/schedule.h"

typedef struct OutboxCourier {
  MvCourier *call;
  void *data;
} OutboxCourier;

static void post_notification(MvCtx *ctx, const char *kind, MvAudience audience,
                              const MvNames *subjects, const char *title, const char *body) {
  MvSettings settings = mv_settings(ctx);
  if (!settings.notify) return;
  int64_t id = mv_next_ids(ctx, "notification", 1);
  mv_exec(ctx, "INSERT INTO main._mv_notifications VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NULL)",
          MV_BIND(mv_int(id), mv_int(mv_now(ctx)), mv_text(kind),
                  mv_text(audience == MV_AUDIENCE_CALLER ? "caller" : "all"),
                  mv_text(mv_json_strings(ctx, subjects)), mv_text(title),
                  mv_text(mv_withhold_values(ctx, body))));
  mv_exec(ctx, "DELETE FROM main._mv_notifications WHERE id <= ?1",
          MV_BIND(mv_int(id - settings.history)));
}

void mv_notify(MvCtx *ctx, const char *kind, MvAudience audience, const char *subject,
               const char *title, const char *body) {
  if (audience != MV_AUDIENCE_NOBODY)
    post_notification(ctx, kind, audience, &(MvNames){&subject, 1}, title, body);
}

void mv_notify_setback(MvCtx *ctx, const char *view, const char *error, MvSetback setback) {
  MvNotices notices = mv_setback_notices(setback);
  if (notices.failing == MV_AUDIENCE_ALL)
    mv_exec(ctx, "UPDATE main._mv_views SET unannounced = 1 WHERE name = ?1",
            MV_BIND(mv_text(view)));
  else
    mv_notify(ctx, "failing", notices.failing, view,
              mv_format(ctx, "View '%s' failed to refresh", view), error);
  mv_notify(ctx, "blocked", notices.blocked, view,
            mv_format(ctx, "View '%s' was blocked by a check", view), error);
  mv_notify(ctx, "broken", notices.broken, view,
            mv_format(ctx, "View '%s' is broken: an input is missing", view), error);
  mv_notify(
      ctx, "suspended", notices.suspended, view,
      mv_format(ctx, "View '%s' is suspended after %d failed runs", view, MV_FAILURES_TO_SUSPEND),
      mv_format(ctx, "%s\nOnce that is fixed, run SELECT mv_refresh(%Q)", error, view));
}

static void post_failing_views(MvCtx *ctx, const char *kind, bool only_new) {
  enum { MOST_DESCRIBED = 50 };
  MvNames views = {0};
  MvNames lines = {0};
  sqlite3_stmt *stmt = mv_prepare(ctx, MV_SQL_FAILING_VIEWS, MV_BIND(mv_int(only_new)));
  while (mv_step(ctx, stmt)) {
    const char *name = mv_column_word(ctx, stmt, 0);
    MV_APPEND(ctx, views.items, views.count, name);
    if (lines.count < MOST_DESCRIBED)
      MV_APPEND(ctx, lines.items, lines.count,
                mv_format(ctx, "%s: %s", name, mv_column_word(ctx, stmt, 1)));
  }
  mv_release(ctx, stmt);
  if (views.count == 0) return;
  if (views.count > lines.count)
    mv_names_add(ctx, &lines,
                 mv_format(ctx, "and %d more; see mv_attention", views.count - lines.count));
  const char *title = views.count == 1 ? mv_format(ctx, "View '%s' is failing", views.items[0])
                                       : mv_format(ctx, "%d views are failing", views.count);
  post_notification(ctx, kind, MV_AUDIENCE_ALL, &views,
                    only_new ? title : mv_format(ctx, "Daily digest: %s", title),
                    mv_names_join(ctx, &lines, "%s", "\n"));
}

void mv_notify_failing(MvCtx *ctx) {
  post_failing_views(ctx, "failing", true);
  mv_exec(ctx, "UPDATE main._mv_views SET unannounced = 0 WHERE unannounced", NULL);
  mv_restamp(ctx);
}

void mv_notify_digest(MvCtx *ctx) {
  post_failing_views(ctx, "digest", false);
  mv_exec(ctx, "UPDATE main._mv_meta SET digest_at = ?1", MV_BIND(mv_int(mv_now(ctx))));
  mv_restamp(ctx);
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
