#include "catalog/view.h"

#include "base/json.h"
#include "base/sql.h"
#include "catalog/catalog.h"
#include "catalog/format.h"
#include "catalog/lease.h"
#include "catalog/meaning.h"
#include "catalog/plain_inputs.h"
#include "catalog/quoted_names.h"
#include "catalog/readers.h"
#include "schema/inputs.h"
#include "sql/views.h"
#include "syntax/token.h"
#include "trust/normalize.h"

enum { MOST_VIEWS = 10000 };

static const char *const mode_names[] = {"full", "incremental", "tracked", NULL};

const char *mv_mode_name(MvMode mode) {
  return mode_names[mode];
}

MvMode mv_mode_named(MvCtx *ctx, const char *word) {
  int mode = mv_choose(ctx, "mode", word, mode_names);
  return mode < 0 ? MV_MODE_FULL : (MvMode)mode;
}

int64_t mv_stored_time(sqlite3_stmt *row, int column) {
  const int64_t most = INT64_MAX / 8;
  int64_t time = sqlite3_column_int64(row, column);
  if (time < -most) return -most;
  return time > most ? most : time;
}

int64_t mv_stored_duration(sqlite3_stmt *row, int column) {
  int64_t duration = mv_stored_time(row, column);
  return duration < 0 ? 0 : duration;
}

static void read_definition(MvCtx *ctx, sqlite3_stmt *row, MvView *view) {
  view->id = sqlite3_column_int64(row, 0);
  view->name = mv_column_word(ctx, row, 1);
  view->query = mv_column_word(ctx, row, 2);
  view->settled_query = mv_column_word(ctx, row, 3);
  view->columns = mv_column_word(ctx, row, 4);
  view->mode = mv_mode_named(ctx, mv_column_word(ctx, row, 5));
  view->cadence = mv_stored_duration(row, 6);
  view->pinned = sqlite3_column_int(row, 7);
  view->incremental_column = mv_column_text(ctx, row, 8);
  view->unique_key = mv_column_text(ctx, row, 9);
  view->lookback = mv_column_word(ctx, row, 10);
  view->timeout = mv_stored_duration(row, 11);
  view->timeout_is_set = sqlite3_column_int(row, 28);
  view->description = mv_column_text(ctx, row, 12);
  view->replaces_view = mv_column_text(ctx, row, 13);
}

static void read_state(MvCtx *ctx, sqlite3_stmt *row, MvView *view) {
  view->generation = sqlite3_column_int64(row, 14);
  view->published.query = mv_column_text(ctx, row, 15);
  if (view->published.query)
    view->published.mode = mv_mode_named(ctx, mv_column_word(ctx, row, 16));
  view->published.incremental_column = mv_column_text(ctx, row, 17);
  view->published.unique_key = mv_column_text(ctx, row, 18);
  view->untyped = mv_column_text(ctx, row, 19);
  view->row_count = sqlite3_column_int64(row, 20);
  view->watermark = mv_value_copy(ctx, mv_column_value(ctx, row, 21));
  view->standing = (MvStanding){sqlite3_column_int(row, 22) & 0xffff, sqlite3_column_int(row, 23),
                                sqlite3_column_int(row, 24), sqlite3_column_int(row, 25)};
  view->run_count = sqlite3_column_int64(row, 26);
  view->running_id = sqlite3_column_int64(row, 27);
  view->published.has_inputs = sqlite3_column_type(row, 29) != SQLITE_NULL;
  view->published.inputs = sqlite3_column_int64(row, 29);
  view->probed_types = mv_column_text(ctx, row, 30);
  view->refused_watermark = mv_value_copy(ctx, mv_column_value(ctx, row, 31));
}

MvView *mv_view_find(MvCtx *ctx, const char *name) {
  if (!mv_catalog_exists(ctx)) return NULL;
  sqlite3_stmt *stmt = mv_catalog_prepare(ctx, MV_SQL_LOAD_VIEW, MV_BIND(mv_text(name)));
  MvView *view = mv_step(ctx, stmt) ? mv_alloc(ctx, sizeof *view) : NULL;
  if (view) read_definition(ctx, stmt, view);
  if (view) read_state(ctx, stmt, view);
  mv_release(ctx, stmt);
  return mv_ok(ctx) ? view : NULL;
}

MvView *mv_view_require(MvCtx *ctx, const char *name) {
  MvView *view = mv_view_find(ctx, name);
  if (view) return view;
  MvObjectKind kind = mv_object(ctx, "main", name).kind;
  if (kind == MV_OBJECT_VIEW)
    mv_fail(ctx, "'%s' is a plain view, not a materialized view; mv_materialize(%Q) makes it one",
            name, name);
  else if (kind == MV_OBJECT_TABLE)
    mv_fail(ctx,
            "'%s' is an ordinary table, not a materialized view; see SELECT name FROM mv_views",
            name);
  else
    mv_fail(ctx, "no such materialized view: '%s'; see SELECT name FROM mv_views", name);
  return NULL;
}

static int64_t new_view_id(MvCtx *ctx) {
  int64_t id = mv_next_ids(ctx, "view", 1);
  if (id > MOST_VIEWS &&
      mv_select_int(ctx, "SELECT count(*) FROM main._mv_views", NULL) >= MOST_VIEWS)
    mv_fail(ctx, "this database has 10,000 materialized views, which is the limit; drop one first");
  return id;
}

void mv_view_save_options(MvCtx *ctx, const MvView *view) {
  mv_exec(ctx, MV_SQL_SAVE_DEFINITION,
          MV_BIND(mv_int(view->id), mv_text(view->name), mv_text(view->query),
                  mv_text(view->settled_query), mv_text(view->columns),
                  mv_text(mv_mode_name(view->mode)), mv_int(view->cadence), mv_int(view->pinned),
                  mv_text(view->incremental_column), mv_text(view->unique_key),
                  mv_text(view->lookback), mv_int(view->timeout), mv_text(view->description),
                  mv_text(view->replaces_view), mv_int(view->timeout_is_set)));
  mv_revise(ctx);
}

void mv_view_save_definition(MvCtx *ctx, MvView *view) {
  if (!view->id) view->id = new_view_id(ctx);
  mv_view_save_options(ctx, view);
  mv_exec(ctx,
          "UPDATE main._mv_views SET defined_at = _mv_clock() WHERE id = ?1 AND defined_at IS NULL",
          MV_BIND(mv_int(view->id)));
  mv_inputs_save(ctx, "view", view->id, view->settled_query);
  mv_quoted_names_save(ctx, "_mv_views", view->id, view->settled_query);
  mv_plain_inputs_save(ctx, view->id, view->settled_query);
}

void mv_view_save_publish(MvCtx *ctx, const MvView *view) {
  MvValue new_meaning = mv_null();
  if (mv_view_query_changed(ctx, view) || mv_view_inputs_changed(view))
    new_meaning = mv_int(mv_meaning(ctx, view->name, view->settled_query, view->inputs));
  mv_exec(ctx, MV_SQL_SAVE_PUBLISH,
          MV_BIND(mv_int(view->id), mv_text(view->untyped), mv_int(view->row_count),
                  view->watermark, mv_text(view->probed_types), mv_int(view->inputs), new_meaning));
}

void mv_view_save_standing(MvCtx *ctx, const MvView *view) {
  const MvStanding *standing = &view->standing;
  mv_exec(ctx, MV_SQL_SAVE_STANDING,
          MV_BIND(mv_int(view->id), mv_int(standing->failures), mv_int(standing->suspended),
                  mv_int(standing->broken), mv_int(standing->blocked), view->refused_watermark));
  mv_restamp(ctx);
}

void mv_view_forget_sources(MvCtx *ctx, const MvView *view) {
  const MvValue *id = MV_BIND(mv_int(view->id));
  mv_exec(ctx, "DELETE FROM main._mv_source_records WHERE view_id = ?1", id);
  mv_exec(ctx, "DELETE FROM main._mv_tallies WHERE view_id = ?1", id);
  mv_exec(ctx, "DELETE FROM main._mv_rewrites WHERE reader_id = ?1", id);
}

void mv_view_delete(MvCtx *ctx, const MvView *view) {
  mv_view_forget_sources(ctx, view);
  mv_exec(ctx, "DELETE FROM main._mv_rewrites WHERE input_id = ?1", MV_BIND(mv_int(view->id)));
  mv_exec(ctx, "DELETE FROM main._mv_runs WHERE view_id = ?1", MV_BIND(mv_int(view->id)));
  mv_exec(ctx, "DELETE FROM main._mv_views WHERE id = ?1", MV_BIND(mv_int(view->id)));
  mv_exec(ctx, "DELETE FROM main._mv_endpoints WHERE view_id = ?1", MV_BIND(mv_int(view->id)));
  mv_exec(ctx, "DELETE FROM main._mv_counts WHERE view_id = ?1", MV_BIND(mv_int(view->id)));
  mv_inputs_save(ctx, "view", view->id, NULL);
  mv_lease_remove(ctx, view->id);
  mv_revise(ctx);
}

bool mv_view_query_changed(MvCtx *ctx, const MvView *view) {
  const char *published = view->published.query;
  if (!published || strcmp(published, view->settled_query) == 0) return !published;
  return strcmp(mv_sql_signature(ctx, published), mv_sql_signature(ctx, view->settled_query)) != 0;
}

bool mv_view_is_published(MvCtx *ctx, const MvView *view) {
  const MvPublished *published = &view->published;
  const MvStanding *standing = &view->standing;
  if (standing->failures > 0 || standing->blocked || standing->broken) return false;
  return !mv_view_query_changed(ctx, view) && published->mode == view->mode &&
         mv_same_text(published->incremental_column, view->incremental_column) &&
         mv_same_text(published->unique_key, view->unique_key);
}

void mv_view_read_inputs(MvCtx *ctx, MvView *view) {
  view->inputs = mv_inputs_digest(ctx, view->settled_query);
}

/* A name as people write it in a list: bare, or quoted as in SQL. */
static const char *listed_name(MvCtx *ctx, const char *text) {
  MvTokens tokens = mv_tokenize(ctx, text);
  bool quoted = tokens.count == 1 && (tokens.items[0].kind == MV_TOKEN_QUOTED ||
                                      tokens.items[0].kind == MV_TOKEN_STRING);
  return quoted ? mv_token_name(ctx, &tokens.items[0]) : mv_trim(ctx, text);
}

MvNames mv_view_key(MvCtx *ctx, const char *unique_key) {
  MvNames key = {0};
  if (!unique_key) return key;
  if (strchr(unique_key, '[') && mv_json_is(ctx, unique_key, "array"))
    return mv_json_read_names(ctx, unique_key);
  for (const char *at = unique_key; at && mv_ok(ctx);) {
    const char *comma = strchr(at, ',');
    const char *name = listed_name(ctx, comma ? mv_copy_bytes(ctx, at, (size_t)(comma - at)) : at);
    if (*name) mv_names_add(ctx, &key, name);
    at = comma ? comma + 1 : NULL;
  }
  return key;
}

const char *mv_as_defined(MvCtx *ctx, const char *sql) {
  MvStandIn *stand_ins = NULL;
  int count = 0;
  MvObjects inputs = mv_all_inputs(ctx, sql);
  for (int i = 0; i < inputs.count; i++) {
    const MvObject *input = &inputs.items[i];
    const MvView *view =
        mv_same_name(input->schema, "main") ? mv_view_find(ctx, input->name) : NULL;
    if (!view || (input->kind == MV_OBJECT_TABLE && !mv_view_query_changed(ctx, view))) continue;
    MvNames columns = mv_json_read_names(ctx, view->columns);
    const char *nulls = mv_format(ctx, "SELECT %s", mv_names_join(ctx, &columns, "NULL", ", "));
    MV_APPEND(ctx, stand_ins, count,
              (MvStandIn){view->name, mv_names_join(ctx, &columns, "\"%w\"", ", "), nulls});
  }
  return mv_shadow(ctx, sql, stand_ins, count);
}

int64_t mv_view_generation(MvCtx *ctx, int64_t id) {
  return mv_select_int(ctx, "SELECT generation FROM main._mv_views WHERE id = ?1",
                       MV_BIND(mv_int(id)));
}
