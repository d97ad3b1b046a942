/* The functions that concern refresh modes. */
#include "api/registry.h"

#include "base/json.h"
#include "capture/subscription.h"
#include "report/explain.h"

static MvValue call_explain(MvCtx *ctx, const MvArguments *arguments) {
  return mv_text(mv_explain(ctx, arguments->texts[0], &arguments->options));
}

static MvValue call_untrack(MvCtx *ctx, const MvArguments *arguments) {
  MvObject table = mv_object_named(ctx, arguments->texts[0]);
  bool was_tracked = mv_remove_log(ctx, table.name);
  if (!was_tracked && table.kind == MV_OBJECT_NONE)
    mv_fail(ctx, "cannot untrack '%s': no such table; see SELECT input FROM mv_dependencies",
            table.name);
  return mv_text(
      mv_json_object(ctx, NULL,
                     MV_FIELDS({"untracked", mv_text(table.name)},
                               {"had_triggers", mv_text(was_tracked ? "true" : "false"), true})));
}

static const MvSqlFunction mode_functions[] = {
    {"mv_untrack",
     MV_ACCESS_LOCKED,
     call_untrack,
     {"table"},
     NULL,
     "Takes mvmod's triggers off a table before a migration. The next refresh restores them."},
    {"mv_explain",
     MV_ACCESS_READ,
     call_explain,
     {"name_or_query"},
     MV_WORDS("incremental_column", "unique_key", "lookback"),
     "Inputs, the plan each mode would use or what blocks it, warnings, and indexes worth adding."},
};

MvApiGroup mv_mode_api(void) {
  return (MvApiGroup){mode_functions, MV_COUNT(mode_functions)};
}
