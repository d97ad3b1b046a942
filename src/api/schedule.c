/* The functions and tables of the schedule, and of what goes wrong on it. */
#include "api/registry.h"

#include "base/anchor.h"
#include "base/json.h"
#include "base/sql.h"
#include "base/timestamp.h"
#include "catalog/agenda.h"
#include "define/cadences.h"
#include "define/definition.h"
#include "policy/bounds.h"
#include "schedule/attention.h"
#include "schedule/recovery.h"
#include "schedule/tick.h"
#include "sql/schedule.h"

static MvValue call_scheduler(MvCtx *ctx, const MvArguments *arguments) {
  const char *text = NULL;
  mv_option_read(&arguments->options, "budget", &text);
  int64_t budget = text ? mv_duration_parse(ctx, "budget", text, MV_UNIT_OPTIONAL) : MV_NO_BUDGET;
  bool raises = mv_option_flag(ctx, &arguments->options, "raise", false);
  return mv_ok(ctx) ? mv_text(mv_tick(ctx, budget, raises)) : mv_null();
}

static MvValue call_pause(MvCtx *ctx, const MvArguments *arguments) {
  MvView *view = mv_view_require(ctx, arguments->texts[0]);
  if (!view) return mv_null();
  const char *previous = view->cadence ? mv_duration_text(ctx, view->cadence) : NULL;
  const char *state = "paused";
  if (view->standing.suspended) state = "suspended";
  if (view->standing.broken) state = "broken";
  mv_view_redefine(ctx, view, &(MvOptions){&(MvOption){"cadence", NULL}, 1}, &(MvStrings){0});
  return mv_text(
      mv_json_object(ctx, NULL,
                     MV_FIELDS({"view_name", mv_text(view->name)}, {"state", mv_text(state)},
                               {"previous_cadence", mv_text(previous)})));
}

static MvValue call_resume(MvCtx *ctx, const MvArguments *arguments) {
  return mv_text(mv_resume(ctx, arguments->texts[0]));
}

static const char *cadence_text(MvCtx *ctx, int64_t cadence) {
  if (cadence == MV_CADENCE_MANUAL) return "manual";
  return cadence ? mv_duration_text(ctx, cadence) : NULL;
}

static const char *behind_by_text(MvCtx *ctx, const MvAgenda *agenda, int view) {
  const MvEntry *entry = mv_entry(&agenda->graph, view);
  int64_t behind = mv_behind_by(agenda->cadences[view].effective, entry->ages_from, mv_now(ctx));
  return behind ? mv_duration_text(ctx, behind - behind % MV_SECOND) : NULL;
}

static const char *schedule_column(MvCtx *ctx, const char *name, const char *column) {
  MvAgenda *agenda = name ? mv_agenda(ctx) : NULL;
  int view = agenda ? mv_graph_find(&agenda->graph, name) : MV_NO_NODE;
  if (view == MV_NO_NODE || agenda->graph.nodes[view].kind != MV_VERTEX_VIEW) return NULL;
  if (mv_same_text(column, "effective_cadence"))
    return cadence_text(ctx, agenda->cadences[view].effective);
  if (mv_same_text(column, "cadence_reason"))
    return mv_cadence_reason(ctx, &agenda->graph, agenda->cadences, view);
  if (mv_same_text(column, "behind_by")) return behind_by_text(ctx, agenda, view);
  MvSchedule schedule = mv_agenda_schedule(agenda, view);
  return schedule.cadence ? mv_time_text(ctx, mv_next_due_at(&schedule, mv_now(ctx))) : NULL;
}

/* _mv_schedule(view, column): effective_cadence, cadence_reason, behind_by or next_due_at. */
static void schedule_function(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  MvCtx ctx = mv_open(sqlite3_user_data(call));
  const char *name = mv_user_text(&ctx, "view", argv[0]);
  const char *text = schedule_column(&ctx, name, mv_user_text(&ctx, "column", argv[1]));
  if (mv_ok(&ctx)) {
    sqlite3_result_text(call, text, -1, SQLITE_TRANSIENT);
  } else {
    sqlite3_result_error(call, mv_error(&ctx), -1);
    sqlite3_result_error_code(call, ctx.rc);
  }
  mv_close(&ctx);
}

int mv_schedule_register(MvConnection *connection) {
  return mv_register_function(connection, "_mv_schedule", 2, SQLITE_DIRECTONLY, schedule_function);
}

static MvRows *source_rows(MvCtx *ctx, MvValue unused) {
  (void)unused;
  MvSpool *spool = mv_table_spool(ctx);
  const MvViewGraph *graph = mv_agenda_graph(ctx);
  for (int i = 0; spool && graph && i < graph->count; i++) {
    const MvEntry *entry = mv_entry(graph, i);
    if (entry && entry->listed)
      mv_spool_add_row(spool,
                       MV_BIND(mv_text(graph->nodes[i].name),
                               mv_text(cadence_text(ctx, graph->nodes[i].cadence)),
                               mv_text(cadence_text(ctx, entry->check_cadence))),
                       3, i);
  }
  return mv_spool_rows(ctx, spool, 3, 0);
}

static MvRows *cadence_option_rows(MvCtx *ctx, MvValue name) {
  if (name.type == SQLITE_NULL) return NULL;
  const MvView *view = mv_view_require(ctx, mv_select_text(ctx, "SELECT ?1", MV_BIND(name)));
  const MvViewGraph *graph = view ? mv_agenda_graph(ctx) : NULL;
  int node = graph ? mv_graph_find(graph, view->name) : MV_NO_NODE;
  const MvCadenceOption *options = node == MV_NO_NODE ? NULL : mv_cadence_options(ctx, graph, node);
  MvSpool *spool = mv_table_spool(ctx);
  for (int i = 0; spool && options && i < MV_CADENCE_OPTIONS; i++)
    mv_spool_add_row(spool,
                     MV_BIND(mv_text(mv_duration_text(ctx, options[i].cadence)),
                             mv_int(options[i].allowed), mv_int(options[i].needs_pin),
                             mv_text(options[i].reason),
                             mv_text(mv_json_names(ctx, &options[i].affects))),
                     5, i + 1);
  return mv_spool_rows(ctx, spool, 5, 0);
}

static MvRows *attention_rows(MvCtx *ctx, MvValue unused) {
  (void)unused;
  return mv_attention(ctx);
}

static void update_notification(MvCtx *ctx, int64_t id, const MvOptions *columns) {
  const MvOption *delivered = mv_option(columns, "delivered_at");
  if (!delivered) return;
  int64_t instant = 0;
  bool is_set = mv_timestamp_require(ctx, mv_text(delivered->text), &instant);
  mv_reword(ctx, "cannot set delivered_at: %s; use datetime('now')", mv_error(ctx));
  mv_exec(ctx, "UPDATE main._mv_notifications SET delivered_at = ?2 WHERE id = ?1",
          MV_BIND(mv_int(id), is_set ? mv_int(instant) : mv_null()));
}

static const MvSqlFunction schedule_functions[] = {
    {"mv_scheduler",
     MV_ACCESS_WRITE,
     call_scheduler,
     {NULL},
     MV_WORDS("budget", "raise"),
     "Runs the views and audits that are due."},
    {"mv_pause",
     MV_ACCESS_LOCKED,
     call_pause,
     {"name"},
     NULL,
     "Takes a view off the schedule, by clearing its cadence."},
    {"mv_resume",
     MV_ACCESS_LOCKED,
     call_resume,
     {"name"},
     NULL,
     "Lifts a suspension. The view runs in its next slot."},
};

static const MvTable schedule_tables[] = {
    {"mv_sources", "How often each table or plain view is loaded, and audited.",
     MV_COLUMNS({"name", "TEXT", MV_NAME}, {"cadence", "TEXT", MV_WRITABLE},
                {"check_cadence", "TEXT", MV_WRITABLE}),
     .rows = source_rows, .update = mv_source_update,
     .instead = "a source is listed once a view reads it or it has a check; then UPDATE its row"},
    {"mv_endpoints", "Outside readers, and how fresh each needs a view.",
     MV_COLUMNS({"name", "TEXT", MV_WRITABLE | MV_NAME | MV_SEARCHABLE},
                {"view_name", "TEXT", MV_WRITABLE | MV_NAME}, {"cadence", "TEXT", MV_WRITABLE}),
     MV_SQL_ENDPOINTS_TABLE, .insert = mv_endpoint_insert, .update = mv_endpoint_update,
     .remove = mv_endpoint_delete},
    {"mv_cadence_options", "The usual cadences, and whether a view may have each.",
     MV_COLUMNS({"cadence", "TEXT"}, {"allowed", "INTEGER"}, {"needs_pin", "INTEGER"},
                {"reason", "TEXT"}, {"affects", "TEXT"}, {"view", "TEXT", MV_ARGUMENT}),
     .rows = cadence_option_rows},
    {"mv_attention", "Each view or source that needs attention, the worst first.",
     MV_COLUMNS({"name", "TEXT", MV_NAME}, {"problem", "TEXT"}, {"behind_by", "TEXT"},
                {"detail", "TEXT"}),
     .rows = attention_rows},
    {"mv_notifications", "The outbox: what went wrong, for a job or a callback to deliver.",
     MV_COLUMNS({"id", "INTEGER", MV_SEARCHABLE}, {"created_at", "TEXT"}, {"kind", "TEXT"},
                {"audience", "TEXT"}, {"subjects", "TEXT"}, {"title", "TEXT"}, {"body", "TEXT"},
                {"delivered_at", "TEXT", MV_WRITABLE}),
     MV_SQL_NOTIFICATIONS_TABLE, .update = update_notification,
     .instead = "set delivered_at; the history setting bounds it"},
};

MvApiGroup mv_schedule_api(void) {
  return (MvApiGroup){schedule_functions, MV_COUNT(schedule_functions), schedule_tables,
                      MV_COUNT(schedule_tables)};
}
