#include "base/json.h"

#include "base/sql.h"

const char *mv_json_object(MvCtx *ctx, const char *object, const MvField *fields) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendall(sql, object ? "SELECT json_set(?" : "SELECT json_object(");
  for (int i = 0; fields[i].name; i++)
    sqlite3_str_appendf(sql, "%s'%s%s', %s", i || object ? ", " : "", object ? "$." : "",
                        fields[i].name, fields[i].is_json ? "json(?)" : "?");
  sqlite3_str_appendall(sql, ")");
  sqlite3_stmt *stmt =
      mv_prepare(ctx, mv_finish(ctx, sql), object ? MV_BIND(mv_text(object)) : NULL);
  for (int i = 0; stmt && fields[i].name; i++)
    mv_check_rc(ctx, mv_value_bind(stmt, i + (object ? 2 : 1), &fields[i].value));
  const char *json = mv_step(ctx, stmt) ? mv_column_word(ctx, stmt, 0) : "";
  mv_release(ctx, stmt);
  return json;
}

const char *mv_json_strings(MvCtx *ctx, const MvStrings *strings) {
  MvStrings quoted = {0};
  for (int i = 0; i < strings->count; i++)
    MV_APPEND(ctx, quoted.items, quoted.count,
              mv_select_text(ctx, "SELECT json_quote(?1)", MV_BIND(mv_text(strings->items[i]))));
  return mv_json_array(ctx, &quoted);
}

const char *mv_json_names(MvCtx *ctx, const MvNames *names) {
  return mv_json_strings(ctx, &(MvStrings){names->items, names->count});
}

const char *mv_json_array(MvCtx *ctx, const MvStrings *items) {
  return mv_format(ctx, "[%s]", mv_strings_join(ctx, items, "%s", ","));
}

bool mv_json_is(MvCtx *ctx, const char *text, const char *type) {
  if (!mv_ok(ctx)) return false;
  MvCtx trial = mv_child(ctx);
  bool matches =
      mv_select_int(&trial, "SELECT json_type(?1) = ?2", MV_BIND(mv_text(text), mv_text(type)));
  return mv_tried(ctx, &trial) && matches;
}

MvNames mv_json_read_names(MvCtx *ctx, const char *array) {
  MvNames strings = {0};
  sqlite3_stmt *stmt = mv_prepare(ctx, "SELECT value FROM json_each(?1)", MV_BIND(mv_text(array)));
  while (mv_step(ctx, stmt))
    MV_APPEND(ctx, strings.items, strings.count, mv_column_word(ctx, stmt, 0));
  mv_release(ctx, stmt);
  return strings;
}
