#include "catalog/streak.h"

#include "base/sql.h"
#include "base/time.h"
#include "catalog/catalog.h"
#include "catalog/outbox.h"
#include "catalog/settings.h"
#include "sql/streak.h"

static void post_setback(MvCtx *ctx, int kinds, MvAudience audience, const char *view,
                         const char *error) {
  if (kinds & MV_NOTICE_FAILING)
    mv_notify(ctx, "failing", audience, view, mv_format(ctx, "View '%s' failed to refresh", view),
              error);
  if (kinds & MV_NOTICE_BLOCKED)
    mv_notify(ctx, "blocked", audience, view,
              mv_format(ctx, "View '%s' was blocked by a check", view), error);
  if (kinds & MV_NOTICE_BROKEN)
    mv_notify(ctx, "broken", audience, view,
              mv_format(ctx, "View '%s' is broken: an input is missing or has changed", view),
              error);
  if (kinds & MV_NOTICE_SUSPENDED)
    mv_notify(
        ctx, "suspended", audience, view,
        mv_format(ctx, "View '%s' is suspended after %d failed runs", view, MV_FAILURES_TO_SUSPEND),
        mv_format(ctx, "%s\nOnce that is fixed, run SELECT mv_refresh(%Q)", error, view));
}

void mv_announce_setback(MvCtx *ctx, const MvView *view, const MvRunRecord *run, bool manual) {
  if (!mv_settings(ctx).notify) return;
  MvValue id = mv_int(view->id);
  MvFault latest = run->outcome == MV_OUTCOME_BLOCKED ? MV_FAULT_BLOCKED : MV_FAULT_FAILED;
  MvNotices notices = mv_setback_notices(
      (MvSetback){.manual = manual,
                  .fault = mv_fault_of(view->standing.suspended, view->standing.broken, latest),
                  .paused = !view->cadence,
                  .announced = (int)mv_select_int(
                      ctx, "SELECT announced FROM main._mv_views WHERE id = ?1", MV_BIND(id))});
  post_setback(ctx, notices.to_caller, MV_AUDIENCE_CALLER, view->name, run->error);
  post_setback(ctx, notices.to_all, MV_AUDIENCE_ALL, view->name, run->error);
  mv_exec(ctx,
          "UPDATE main._mv_views SET announced = announced | ?2, unannounced = ?3 WHERE id = ?1",
          MV_BIND(id, mv_int(notices.to_all), mv_int(notices.at_tick)));
}

static void post_failing_views(MvCtx *ctx, const char *kind, bool only_new) {
  enum { MOST_DESCRIBED = 50 };
  MvNames views = {0};
  MvStrings lines = {0};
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
    mv_strings_add(ctx, &lines,
                   mv_format(ctx, "and %d more; see mv_attention", views.count - lines.count));
  const char *title = views.count == 1 ? mv_format(ctx, "View '%s' is failing", views.items[0])
                                       : mv_format(ctx, "%d views are failing", views.count);
  mv_notify_of(ctx, kind, MV_AUDIENCE_ALL, &views,
               only_new ? title : mv_format(ctx, "Daily digest: %s", title),
               mv_strings_join(ctx, &lines, "%s", "\n"));
}

void mv_announce_waiting(MvCtx *ctx) {
  post_failing_views(ctx, "failing", true);
  sqlite3_stmt *row = mv_prepare(ctx, MV_SQL_UNANNOUNCED_BLOCKS, NULL);
  while (mv_step(ctx, row))
    post_setback(ctx, MV_NOTICE_BLOCKED, MV_AUDIENCE_ALL, mv_column_word(ctx, row, 0),
                 mv_column_word(ctx, row, 1));
  mv_release(ctx, row);
  mv_exec(ctx, MV_SQL_MARK_ANNOUNCED, MV_BIND(mv_int(mv_settings(ctx).notify)));
  mv_restamp(ctx);
}

void mv_notify_digest(MvCtx *ctx) {
  post_failing_views(ctx, "digest", false);
  mv_exec(ctx, "UPDATE main._mv_meta SET digest_at = ?1", MV_BIND(mv_int(mv_now(ctx))));
  mv_restamp(ctx);
}

void mv_announce_failed_check(MvCtx *ctx, const MvCheckRecord *result) {
  mv_exec(ctx, MV_SQL_MARK_CHECK_FAILING, MV_BIND(mv_int(result->check_id)));
  if (!mv_ok(ctx) || sqlite3_changes(ctx->db) == 0) return;
  bool is_count = result->failures == MV_NO_COUNT;
  mv_notify(ctx, "check_failed", MV_AUDIENCE_ALL, result->subject,
            mv_format(ctx, "Check '%s' of '%s' is failing", result->name, result->subject),
            mv_format(ctx, "%s: %lld; see SELECT * FROM mv_failing_rows(%lld)",
                      is_count ? "rows" : "failures",
                      (sqlite3_int64)(is_count ? result->observed : result->failures),
                      (sqlite3_int64)result->id));
}

const char *mv_subject_gone_text(MvCtx *ctx, const char *subject) {
  return mv_format(
      ctx,
      "'%s' is gone, so its checks cannot run; restore it, or insert them for the new name and DELETE FROM mv_checks WHERE subject = %Q",
      subject, subject);
}

void mv_announce_gone(MvCtx *ctx, const char *subject) {
  mv_exec(ctx, MV_SQL_MARK_SUBJECT_GONE, MV_BIND(mv_text(subject)));
  if (!mv_ok(ctx) || sqlite3_changes(ctx->db) == 0) return;
  mv_notify(ctx, "check_failed", MV_AUDIENCE_ALL, subject,
            mv_format(ctx, "The checks of '%s' cannot run: it is gone", subject),
            mv_subject_gone_text(ctx, subject));
  mv_restamp(ctx);
}

void mv_announce_recovery(MvCtx *ctx, const char *subject) {
  MvValue name = mv_text(subject);
  if (!mv_select_int(ctx, MV_SQL_HAS_ANNOUNCED, MV_BIND(name))) return;
  /* While a view cannot publish, an audit passes on its old rows, and that ends nothing. */
  if (mv_select_int(ctx, "SELECT setback NOT NULL FROM main._mv_views WHERE name = ?1",
                    MV_BIND(name)))
    return;
  mv_exec(ctx, "UPDATE main._mv_views SET announced = 0 WHERE name = ?1 AND announced",
          MV_BIND(name));
  bool is_published_again = sqlite3_changes(ctx->db) > 0;
  mv_exec(ctx, MV_SQL_END_CHECK_STREAKS, MV_BIND(name));
  if (!mv_ok(ctx) || (!is_published_again && sqlite3_changes(ctx->db) == 0)) return;
  mv_restamp(ctx);
  bool checks_pass = !mv_select_int(ctx, MV_SQL_HAS_TROUBLED_CHECK, MV_BIND(name));
  const char *body = "Its checks pass again.";
  if (is_published_again)
    body = checks_pass ? "It has published again."
                       : "It has published again, but a check does not pass; see mv_attention.";
  if (is_published_again || checks_pass)
    mv_notify(
        ctx, "recovered", MV_AUDIENCE_ALL, subject,
        mv_format(ctx, checks_pass ? "'%s' has recovered" : "'%s' has published again", subject),
        body);
}
