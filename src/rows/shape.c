#include "rows/shape.h"

#include "base/sql.h"
#include "base/text.h"

int mv_shape_find(const MvShape *shape, const char *name) {
  for (int i = 0; i < shape->count; i++)
    if (mv_same_name(shape->columns[i].name, name)) return i;
  return -1;
}

const char *mv_shape_list(MvCtx *ctx, const MvShape *shape, const char *format) {
  sqlite3_str *list = sqlite3_str_new(NULL);
  for (int i = 0; i < shape->count; i++) {
    if (i > 0) sqlite3_str_appendall(list, ", ");
    sqlite3_str_appendf(list, format, shape->columns[i].name);
  }
  return mv_finish(ctx, list);
}

const char *mv_shape_definition(MvCtx *ctx, const MvShape *shape) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (int i = 0; i < shape->count; i++) {
    const MvColumn *column = &shape->columns[i];
    sqlite3_str_appendf(sql, "%s\"%w\"", i ? ", " : "", column->name);
    if (*column->type) sqlite3_str_appendf(sql, " %s", column->type);
    if (!mv_same_name(column->collation, "BINARY"))
      sqlite3_str_appendf(sql, " COLLATE \"%w\"", column->collation);
  }
  return mv_finish(ctx, sql);
}

MvShape mv_shape_numbered(MvCtx *ctx, int count) {
  MvShape shape = {0};
  for (int i = 0; i < count && mv_ok(ctx); i++)
    MV_APPEND(ctx, shape.columns, shape.count,
              (MvColumn){mv_format(ctx, "c%d", i), "", MV_AFFINITY_NONE, "BINARY"});
  return shape;
}

const char *mv_shape_rowid(const MvShape *shape) {
  static const char *const names[] = {"rowid", "_rowid_", "oid"};
  for (int i = 0; i < MV_COUNT(names); i++)
    if (mv_shape_find(shape, names[i]) < 0) return names[i];
  return NULL;
}

static bool type_contains(const char *type, const char *pattern) {
  return sqlite3_strlike(pattern, type, 0) == 0;
}

MvAffinity mv_affinity_of(const char *type) {
  if (type_contains(type, "%INT%")) return MV_AFFINITY_INTEGER;
  if (type_contains(type, "%CHAR%") || type_contains(type, "%CLOB%") ||
      type_contains(type, "%TEXT%"))
    return MV_AFFINITY_TEXT;
  if (!*type || type_contains(type, "%BLOB%")) return MV_AFFINITY_NONE;
  if (type_contains(type, "%REAL%") || type_contains(type, "%FLOA%") ||
      type_contains(type, "%DOUB%"))
    return MV_AFFINITY_REAL;
  return MV_AFFINITY_NUMERIC;
}

const char *mv_affinity_type(MvAffinity affinity) {
  static const char *const types[] = {"", "TEXT", "NUMERIC", "INTEGER", "REAL"};
  return types[affinity];
}

bool mv_affinity_keeps(MvCtx *ctx, MvAffinity affinity, const MvValue *value) {
  if (affinity == MV_AFFINITY_NONE) return true;
  switch (value->type) {
  case SQLITE_INTEGER:
    return affinity != MV_AFFINITY_TEXT && affinity != MV_AFFINITY_REAL;
  case SQLITE_FLOAT:
    return affinity == MV_AFFINITY_REAL ||
           (affinity != MV_AFFINITY_TEXT && !mv_real_is_integer(value->real));
  case SQLITE_TEXT:
    return affinity == MV_AFFINITY_TEXT || mv_value_numeric(ctx, *value).type == SQLITE_TEXT;
  default:
    return true;
  }
}
