/* The functions that refresh views, and the history of their runs. */
#include "api/registry.h"

#include "base/anchor.h"
#include "catalog/outbox.h"
#include "modes/all.h"
#include "refresh/verify.h"
#include "schedule/batch.h"
#include "schema/naming.h"
#include "sql/tables.h"

static MvValue call_refresh(MvCtx *ctx, const MvArguments *arguments) {
  const MvOptions *options = &arguments->options;
  MvRequest request = {.name = arguments->texts[0],
                       .by_name = true,
                       .force = mv_option_flag(ctx, options, "force", false),
                       .rebuild = mv_option_flag(ctx, options, "rebuild", false),
                       .if_pending = mv_option_flag(ctx, options, "if_pending", false),
                       .dry_run = mv_option_flag(ctx, options, "dry_run", false)};
  bool upstream = mv_option_flag(ctx, options, "upstream", false);
  bool downstream = mv_option_flag(ctx, options, "downstream", false);
  /* A dry run is asked whether it would be blocked, so that is an answer and not an error. */
  bool raises = mv_option_flag(ctx, options, "raise", true);
  bool raises_block = mv_option_flag(ctx, options, "raise", !request.dry_run);
  MvResult result = upstream || downstream ? mv_refresh_related(ctx, &request, upstream, downstream)
                                           : mv_refresh_alone(ctx, request);
  if (!request.dry_run && !result.made_no_run) mv_outbox_deliver(ctx);
  if (result.outcome == MV_OUTCOME_BLOCKED ? raises_block : raises) mv_raise(ctx, &result);
  return mv_text(result.json);
}

static MvValue call_refresh_all(MvCtx *ctx, const MvArguments *arguments) {
  bool raises = mv_option_flag(ctx, &arguments->options, "raise", true);
  MvRequest request = {.rebuild = mv_option_flag(ctx, &arguments->options, "rebuild", false),
                       .if_pending = mv_option_flag(ctx, &arguments->options, "if_pending", false)};
  MvResult result = mv_refresh_all(ctx, request);
  mv_outbox_deliver(ctx);
  if (raises) mv_raise(ctx, &result);
  return mv_text(result.json);
}

static MvValue call_verify(MvCtx *ctx, const MvArguments *arguments) {
  return mv_int(mv_verify(ctx, arguments->texts[0]));
}

/* _mv_pending(view). Within an action it would disturb that action's instant, and so is NULL. */
static void pending_function(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  MvCtx ctx = mv_open(sqlite3_user_data(call));
  const char *name = mv_user_text(&ctx, "view", argv[0]);
  MvPending pending = MV_MAY_BE_PENDING;
  if (name && !ctx.connection->in_action) {
    mv_use_default_naming(&ctx);
    pending = mv_pending(&ctx, mv_mode_hooks, name, &(int64_t){0});
  }
  if (!mv_ok(&ctx)) {
    sqlite3_result_error(call, mv_error(&ctx), -1);
    sqlite3_result_error_code(call, ctx.rc);
  } else if (pending != MV_MAY_BE_PENDING) {
    sqlite3_result_int(call, pending == MV_PENDING);
  }
  mv_close(&ctx);
}

int mv_pending_register(MvConnection *connection) {
  return mv_register_function(connection, "_mv_pending", 1, SQLITE_DIRECTONLY, pending_function);
}

static const MvSqlFunction refresh_functions[] = {
    {"mv_refresh",
     MV_ACCESS_WRITE,
     call_refresh,
     {"name"},
     MV_WORDS("rebuild", "upstream", "downstream", "dry_run", "force", "if_pending", "raise"),
     "Stages a view's query, audits the result and publishes it."},
    {"mv_refresh_all",
     MV_ACCESS_WRITE,
     call_refresh_all,
     {NULL},
     MV_WORDS("rebuild", "if_pending", "raise"),
     "Refreshes every view in dependency order, but for paused and suspended ones."},
    {"mv_verify",
     MV_ACCESS_READ,
     call_verify,
     {"name"},
     NULL,
     "How many rows differ between the stored table and the query now."},
};

static const MvTable refresh_tables[] = {
    {"mv_runs", "The history of refreshes.",
     MV_COLUMNS({"id", "INTEGER", MV_SEARCHABLE}, {"view_name", "TEXT", MV_NAME | MV_SEARCHABLE},
                {"origin", "TEXT", MV_FILTERED}, {"kind", "TEXT", MV_FILTERED},
                {"status", "TEXT", MV_FILTERED}, {"reason", "TEXT"},
                {"started_at", "TEXT", MV_FILTERED}, {"duration_ms", "INTEGER", MV_FILTERED},
                {"lock_ms", "INTEGER", MV_FILTERED}, {"row_count", "INTEGER"},
                {"rows_written", "INTEGER", MV_FILTERED}, {"rows_inserted", "INTEGER"},
                {"rows_updated", "INTEGER"}, {"rows_deleted", "INTEGER"},
                {"blocking_checks", "TEXT"}, {"error", "TEXT"}, {"warnings", "TEXT"}),
     MV_SQL_RUNS_TABLE, .instead = "the history setting bounds it"},
};

MvApiGroup mv_refresh_api(void) {
  return (MvApiGroup){refresh_functions, MV_COUNT(refresh_functions), refresh_tables,
                      MV_COUNT(refresh_tables)};
}
