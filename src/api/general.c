/* The functions and tables that concern mvmod as a whole. */
#include "api/public.h"
#include "api/registry.h"
#include "base/json.h"
#include "base/sql.h"
#include "base/timestamp.h"
#include "catalog/settings.h"
#include "define/remove.h"
#include "report/mermaid.h"
#include "report/status_page.h"

static MvValue call_version(MvCtx *ctx, const MvArguments *arguments) {
  (void)ctx, (void)arguments;
  return mv_text(MVMOD_VERSION);
}

static MvValue call_clock(MvCtx *ctx, const MvArguments *arguments) {
  int64_t instant = 0;
  bool fixed = mv_timestamp_require(ctx, arguments->values[0], &instant);
  /* Such a connection is often shared, and one visitor's clock would be the next one's too. */
  if (fixed && mv_is_read_only(ctx))
    mv_fail(ctx, "this connection is read-only; use one that can write");
  mv_reword(ctx, "cannot set the clock: %s", mv_error(ctx));
  if (!mv_ok(ctx)) return mv_null();
  ctx->connection->clock_fixed = fixed;
  ctx->connection->clock = instant;
  return mv_text(mv_json_object(ctx, NULL,
                                MV_FIELDS({"now", mv_text(mv_time_text(ctx, mv_now(ctx)))},
                                          {"fixed", mv_text(fixed ? "true" : "false"), true})));
}

static MvValue call_uninstall(MvCtx *ctx, const MvArguments *arguments) {
  (void)arguments;
  return mv_text(mv_uninstall(ctx));
}

static MvValue call_graph(MvCtx *ctx, const MvArguments *arguments) {
  (void)arguments;
  return mv_text(mv_mermaid(ctx));
}

static MvValue call_report(MvCtx *ctx, const MvArguments *arguments) {
  (void)arguments;
  return mv_text(mv_report(ctx));
}

static MvRows *setting_rows(MvCtx *ctx, MvValue unused) {
  (void)unused;
  MvSpool *spool = mv_table_spool(ctx);
  for (int i = 0; spool && mv_setting(i); i++) {
    const MvSetting *setting = mv_setting(i);
    mv_spool_add_row(spool,
                     MV_BIND(mv_text(setting->key), mv_text(mv_setting_value(ctx, setting)),
                             mv_text(setting->default_value), mv_text(setting->description)),
                     4, i + 1);
  }
  return mv_spool_rows(ctx, spool, 4, 0);
}

static void update_setting(MvCtx *ctx, int64_t rowid, const MvOptions *columns) {
  const MvOption *value = mv_option(columns, "value");
  if (value) mv_setting_save(ctx, mv_setting((int)rowid - 1), value->text);
}

static const MvSqlFunction general_functions[] = {
    {"mv_graph", MV_ACCESS_READ, call_graph, {NULL}, NULL, "The lineage, as a Mermaid flowchart."},
    {"mv_report", MV_ACCESS_READ, call_report, {NULL}, NULL, "A self-contained HTML status page."},
    {"mv_clock",
     MV_ACCESS_READ,
     call_clock,
     {"time"},
     NULL,
     "Fixes this connection's clock. NULL releases it."},
    {"mv_uninstall",
     MV_ACCESS_LOCKED,
     call_uninstall,
     {NULL},
     NULL,
     "Removes the catalog and every trigger. Published tables stay."},
    {"mv_version", MV_ACCESS_NONE, call_version, {NULL}, NULL, "The version of mvmod."},
};

static const MvTable general_tables[] = {
    {"mv_settings", "The settings of this database.",
     MV_COLUMNS({"key", "TEXT", MV_NAME}, {"value", "TEXT", MV_WRITABLE}, {"default_value", "TEXT"},
                {"description", "TEXT"}),
     .rows = setting_rows, .update = update_setting,
     .instead = "use UPDATE mv_settings SET value = ... WHERE key = ..."},
};

MvApiGroup mv_general_api(void) {
  return (MvApiGroup){general_functions, MV_COUNT(general_functions), general_tables,
                      MV_COUNT(general_tables)};
}
