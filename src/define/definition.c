#include "define/definition.h"

#include "base/cause.h"
#include "base/json.h"
#include "catalog/agenda.h"
#include "catalog/quoted_names.h"
#include "catalog/readers.h"
#include "define/cadences.h"
#include "modes/all.h"
#include "policy/cadence.h"
#include "schema/columns.h"
#include "syntax/lookalike.h"
#include "trust/normalize.h"
#include "trust/quoted.h"
#include "trust/vet.h"

MvView mv_view_default(const char *name) {
  return (MvView){.name = name,
                  .cadence = MV_DEFAULT_CADENCE,
                  .lookback = "0",
                  .timeout = MV_HOUR,
                  .watermark = mv_null(),
                  .refused_watermark = mv_null()};
}

void mv_require_free_name(MvCtx *ctx, const char *name) {
  static const char *const holders[] = {
      NULL,      "an ordinary table", "a plain view", "a virtual table", "a built-in virtual table",
      "an index"};
  MvObjectKind kind = mv_object(ctx, "main", name).kind;
  if (!*mv_trim(ctx, name))
    mv_fail(ctx, "the name is empty");
  else if (mv_has_prefix(name, "_mv_") || mv_has_prefix(name, "sqlite_"))
    mv_fail(ctx, "names that start with _mv_ or sqlite_ are reserved; choose another");
  else if (mv_view_find(ctx, name))
    mv_fail(
        ctx,
        "a materialized view named '%s' already exists; choose another name, or redefine it with mv_create's option 'replace', 1",
        name);
  else if (kind != MV_OBJECT_NONE)
    mv_fail(ctx, "%s named '%s' already exists; choose another name%s", holders[kind], name,
            kind == MV_OBJECT_VIEW ? ", or convert it with mv_materialize" : "");
}

const char *mv_embed_query(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvCtx trial = mv_child(ctx);
  const char *embedded = mv_copy(ctx, mv_as_defined(&trial, sql));
  return mv_tried(ctx, &trial) ? embedded : sql;
}

/* The views from `name` down to `last`, by way of what each reads. */
static const char *reading_path(MvCtx *ctx, const MvReaders *readers, int last, const char *name) {
  enum { LONGEST_PATH = 12 };
  const char *path = mv_format(ctx, "%s -> %s", name, readers->items[last].name);
  const char *input = readers->items[last].input;
  for (int i = last, length = 0; i >= 0 && !mv_same_name(input, name); i--) {
    if (readers->items[i].subject || !mv_same_name(readers->items[i].name, input)) continue;
    if (++length <= LONGEST_PATH)
      path = mv_format(ctx, "%s -> %s", path, length < LONGEST_PATH ? input : "...");
    input = readers->items[i].input;
  }
  return mv_format(ctx, "%s -> %s", path, name);
}

static bool reads_materialized_view(MvCtx *ctx, const char *sql) {
  MvObjects inputs = mv_all_inputs(ctx, sql);
  for (int i = 0; i < inputs.count; i++)
    if (mv_view_find(ctx, inputs.items[i].name)) return true;
  return false;
}

/* Looks downstream, where a new view has nothing, however long the chain above it is. */
static void refuse_cycle(MvCtx *ctx, const MvView *view) {
  if (mv_reads(ctx, view->settled_query, view->name))
    mv_fail(ctx,
            "the query would read the view itself, which is a cycle; read its sources instead");
  if (!reads_materialized_view(ctx, view->settled_query)) return;
  MvReaders readers = mv_readers(ctx, view->name, true);
  for (int i = 0; i < readers.count && mv_ok(ctx); i++)
    if (!readers.items[i].subject && mv_reads(ctx, view->settled_query, readers.items[i].name))
      mv_fail(
          ctx,
          "the query would make a cycle, in which each view reads the next: %s; read their sources instead",
          reading_path(ctx, &readers, i, view->name));
}

static void set_query(MvCtx *ctx, MvView *view, const char *text, MvStrings *warnings) {
  const char *typed = mv_sql_query(ctx, text);
  const char *settled = mv_normalize_quotes(ctx, typed, mv_embed_query, NULL, warnings);
  mv_refuse_lost_names(ctx, typed, settled, view->settled_query);
  mv_refuse_strings_as_numbers(ctx, typed, settled);
  view->query = text;
  view->settled_query = mv_normalize_query(ctx, typed, settled);
  if (mv_is_about_missing(ctx) || mv_cause(ctx) == MV_CAUSE_SYNTAX)
    mv_reword(ctx, "%s; fix the query", mv_error(ctx));
  mv_point_out_lookalike(ctx, text);
  if (!mv_ok(ctx)) return;
  refuse_cycle(ctx, view);
  MvNames columns = mv_query_names(ctx, mv_vet(ctx, mv_as_defined(ctx, view->settled_query)));
  view->columns = mv_json_names(ctx, &columns);
}

/* A duration, or a plain number to subtract from a numeric column. */
static const char *read_lookback(MvCtx *ctx, const char *text) {
  if (!text) return "0";
  if (mv_same_text(mv_read_decimal(ctx, text, &(double){0}), "")) return mv_trim(ctx, text);
  return mv_duration_text(ctx, mv_duration_parse(ctx, "lookback", text, MV_UNIT_REQUIRED));
}

static void read_timeout(MvCtx *ctx, MvView *view, const char *text) {
  view->timeout_is_set = text != NULL;
  view->timeout = text ? mv_duration_parse(ctx, "timeout", text, MV_UNIT_OPTIONAL) : MV_HOUR;
}

static void read_options(MvCtx *ctx, MvView *view, const MvOptions *options) {
  const MvOption *option = NULL;
  if ((option = mv_option(options, "mode"))) view->mode = mv_mode_named(ctx, option->text);
  if ((option = mv_option(options, "cadence")))
    view->cadence = mv_cadence_parse(ctx, "cadence", option->text);
  if ((option = mv_option(options, "lookback"))) view->lookback = read_lookback(ctx, option->text);
  if ((option = mv_option(options, "timeout"))) read_timeout(ctx, view, option->text);
  bool is_unpinned_by_pause = view->pinned && !view->cadence;
  view->pinned = mv_option_flag(ctx, options, "pinned", view->pinned) && !is_unpinned_by_pause;
  mv_option_read_filled(ctx, options, "incremental_column", &view->incremental_column);
  mv_option_read_filled(ctx, options, "unique_key", &view->unique_key);
  mv_option_read(options, "description", &view->description);
}

static void validate_key(MvCtx *ctx, const MvView *view) {
  MvNames key = mv_view_key(ctx, view->unique_key);
  if (view->unique_key && key.count == 0)
    mv_fail(ctx, "unique_key names no column; list them, such as 'day, status'");
  MvNames columns = key.count ? mv_json_read_names(ctx, view->columns) : key;
  for (int i = 0; i < key.count; i++)
    if (mv_names_find(&columns, key.items[i]) < 0)
      mv_fail(ctx, "unique_key names '%s', which is not a column of the query; its columns are: %s",
              key.items[i], mv_names_join(ctx, &columns, "%s", ", "));
}

static bool same_computation(const MvView *a, const MvView *b) {
  return mv_same_text(a->query, b->query) && a->mode == b->mode &&
         mv_same_text(a->incremental_column, b->incremental_column) &&
         mv_same_text(a->unique_key, b->unique_key) && mv_same_text(a->lookback, b->lookback);
}

bool mv_view_configure(MvCtx *ctx, MvView *view, const MvOptions *options, MvStrings *warnings) {
  MvView before = *view;
  read_options(ctx, view, options);
  const MvOption *query = mv_option(options, "query");
  if (query && (!view->query || !mv_same_text(query->text, view->query)))
    set_query(ctx, view, query->text, warnings);
  bool sets_cadence =
      mv_option(options, "cadence") && (!view->id || view->cadence != before.cadence);
  if (sets_cadence || (view->pinned && !before.pinned))
    mv_view_check_bounds(ctx, view, view->settled_query != before.settled_query);
  if (same_computation(view, &before))
    return view->cadence != before.cadence || view->pinned != before.pinned ||
           view->timeout != before.timeout || view->timeout_is_set != before.timeout_is_set ||
           !mv_same_text(view->description, before.description);
  if (mv_ok(ctx)) validate_key(ctx, view);
  const MvModeHooks *mode = mv_mode_hooks(view->mode);
  if (mv_ok(ctx) && mode->validate) mode->validate(ctx, view, warnings);
  return true;
}

bool mv_view_redefine(MvCtx *ctx, MvView *view, const MvOptions *options, MvStrings *warnings) {
  MvView before = *view;
  if (!mv_view_configure(ctx, view, options, warnings) || !mv_ok(ctx)) return false;
  if (view->settled_query == before.settled_query)
    mv_agenda_save_options(ctx, view);
  else
    mv_view_save_definition(ctx, view);
  bool query_changed = strcmp(mv_sql_signature(ctx, before.settled_query),
                              mv_sql_signature(ctx, view->settled_query)) != 0;
  const MvModeHooks *old_mode = mv_mode_hooks(before.mode);
  if (old_mode->retire && (query_changed || view->mode != before.mode))
    old_mode->retire(ctx, &before);
  if (query_changed) {
    view->standing = mv_standing_resumed(view->standing);
    view->standing.broken = false; /* the new query has just compiled */
    mv_view_save_standing(ctx, view);
  }
  return true;
}

void mv_view_require_inputs(MvCtx *ctx, const MvView *view) {
  if (!mv_ok(ctx)) return;
  mv_vet(ctx, mv_as_defined(ctx, view->settled_query));
  if (mv_is_about_missing(ctx))
    mv_reword(ctx, "%s; restore it, or change the query", mv_error(ctx));
  mv_quoted_names_require(ctx, "_mv_views", view->id, view->settled_query);
}
