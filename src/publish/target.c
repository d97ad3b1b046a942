#include "publish/target.h"

#include "base/memo.h"
#include "base/sql.h"
#include "rows/scan.h"
#include "schema/index.h"
#include "schema/trigger.h"

static void read_attached(MvCtx *ctx, MvTarget *target, const char *schema) {
  if (!mv_schema_exists(ctx, schema)) return;
  const char *sql = mv_format(
      ctx,
      "SELECT type = 'index', name, sql FROM %s.sqlite_master WHERE tbl_name = ?1 COLLATE NOCASE AND type IN ('index', 'trigger') AND sql NOT NULL",
      schema);
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, MV_BIND(mv_text(target->object.name)));
  while (mv_step(ctx, stmt)) {
    MvAttached attached = {schema, mv_column_word(ctx, stmt, 1), mv_column_word(ctx, stmt, 2)};
    attached.ours = mv_has_prefix(attached.name, "_mv_");
    if (sqlite3_column_int(stmt, 0)) {
      MV_APPEND(ctx, target->indexes, target->index_count, attached);
    } else {
      MV_APPEND(ctx, target->triggers, target->trigger_count, attached);
      target->has_user_triggers |= !attached.ours;
    }
  }
  mv_release(ctx, stmt);
}

/* Returns the columns that foreign keys refer to. */
static MvNames read_children(MvCtx *ctx, MvTarget *target) {
  MvNames referenced = {0};
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      "SELECT m.name, f.\"to\" FROM main.sqlite_master m, pragma_foreign_key_list(m.name, 'main') f"
      " WHERE m.type = 'table' AND instr(upper(m.sql), 'REFERENCES') AND f.\"table\" = ?1 COLLATE NOCASE",
      MV_BIND(mv_text(target->object.name)));
  while (mv_step(ctx, stmt)) {
    mv_names_add(ctx, &target->children, mv_column_word(ctx, stmt, 0));
    mv_names_add(ctx, &referenced, mv_column_word(ctx, stmt, 1));
  }
  mv_release(ctx, stmt);
  return referenced;
}

bool mv_is_parent(MvCtx *ctx, const char *name) {
  MvTarget target = {.object.name = name};
  read_children(ctx, &target);
  return target.children.count > 0;
}

static MvUniqueKey read_unique_key(MvCtx *ctx, const MvTarget *target, const MvAttached *index) {
  MvIndex parts = mv_index(ctx, "main", index->name, index->sql);
  MvUniqueKey key = {index->name, parts.terms, parts.collations, parts.where};
  for (int i = 0; i < parts.mentioned.count; i++)
    if (mv_shape_find(&target->shape, parts.mentioned.items[i]) >= 0)
      mv_names_add(ctx, &key.columns, parts.mentioned.items[i]);
  return key;
}

static bool is_referenced(const MvUniqueKey *key, const MvNames *referenced) {
  for (int i = 0; i < key->columns.count; i++)
    if (mv_names_find(referenced, key->columns.items[i]) < 0) return false;
  return key->columns.count > 0;
}

static void read_keys(MvCtx *ctx, MvTarget *target, const MvNames *referenced) {
  for (int i = 0; i < target->index_count; i++) {
    const MvAttached *index = &target->indexes[i];
    if (index->ours || !mv_has_prefix(index->sql, "CREATE UNIQUE")) continue;
    MvUniqueKey key = read_unique_key(ctx, target, index);
    key.referenced = is_referenced(&key, referenced);
    MV_APPEND(ctx, target->keys, target->key_count, key);
    if (!mv_ok(ctx) || !key.referenced || target->keys[0].referenced) continue;
    target->keys[target->key_count - 1] = target->keys[0];
    target->keys[0] = key;
  }
}

static bool has_key_on(const MvTarget *target, const MvNames *columns) {
  for (int i = 0; i < target->key_count; i++) {
    const MvUniqueKey *key = &target->keys[i];
    if (!key->where && key->terms.count == columns->count && is_referenced(key, columns))
      return true;
  }
  return false;
}

static void read_parent_key(MvCtx *ctx, MvTarget *target, const MvNames *referenced) {
  for (int i = 0; i < target->index_count && referenced->count > 0; i++) {
    const MvAttached *index = &target->indexes[i];
    if (!index->ours || !mv_has_prefix(index->sql, "CREATE UNIQUE")) continue;
    MvUniqueKey key = read_unique_key(ctx, target, index);
    if (is_referenced(&key, referenced) && !has_key_on(target, &key.columns))
      target->parent_key = key;
  }
}

const char *mv_hand_over_parent_key(MvCtx *ctx, const MvTarget *target) {
  const MvNames *columns = &target->parent_key.columns;
  const char *sql = mv_format(ctx, "CREATE UNIQUE INDEX main.\"%w_key_%w\" ON \"%w\"(%s)",
                              target->object.name, mv_names_join(ctx, columns, "%s", "_"),
                              target->object.name, mv_names_join(ctx, columns, "\"%w\"", ", "));
  mv_script(ctx, sql);
  return sql;
}

static const void *inspect_target(MvCtx *ctx, const char *name, const void *unused) {
  (void)unused;
  MvTarget *target = mv_alloc(ctx, sizeof *target);
  if (!target) return NULL;
  target->object = mv_object(ctx, "main", name);
  if (target->object.kind == MV_OBJECT_NONE) return target;
  read_attached(ctx, target, "main");
  if (mv_object(ctx, "temp", name).kind == MV_OBJECT_NONE) read_attached(ctx, target, "temp");
  if (target->object.kind != MV_OBJECT_TABLE) return target;
  target->shape = mv_table_shape(ctx, &target->object);
  if (!mv_table_has_option(ctx, &target->object, "WITHOUT"))
    target->rowid = mv_shape_rowid(&target->shape);
  /* A foreign key needs an index on its parent. */
  MvNames referenced = target->index_count ? read_children(ctx, target) : (MvNames){0};
  read_keys(ctx, target, &referenced);
  read_parent_key(ctx, target, &referenced);
  return target;
}

const MvTarget *mv_target(MvCtx *ctx, const char *name) {
  static const MvTarget none = {{MV_OBJECT_NONE, "main", "", ""}};
  const MvTarget *target = mv_memo(ctx, inspect_target, name, NULL);
  return target ? target : &none;
}

const char *mv_target_columns_as(MvCtx *ctx, const MvTarget *target, const MvShape *shape) {
  sqlite3_str *list = sqlite3_str_new(NULL);
  for (int i = 0; i < shape->count; i++) {
    const char *name = shape->columns[i].name;
    bool in_place = i < target->shape.count && mv_same_name(target->shape.columns[i].name, name);
    if (i > 0) sqlite3_str_appendall(list, ", ");
    if (in_place || mv_shape_find(&target->shape, name) >= 0)
      sqlite3_str_appendf(list, "t.\"%w\"", name);
    else
      sqlite3_str_appendall(list, "NULL");
  }
  return mv_finish(ctx, list);
}

MvRows *mv_target_rows(MvCtx *ctx, const MvTarget *target, const MvShape *shape) {
  return mv_scan_rows(ctx, mv_format(ctx, "%s AS t", mv_object_sql(ctx, &target->object)),
                      mv_target_columns_as(ctx, target, shape), shape->count,
                      target->rowid ? mv_format(ctx, "t.%s", target->rowid) : NULL);
}

bool mv_may_edit_itself(MvCtx *ctx, const MvTarget *target) {
  return mv_target_is_watched(target) && mv_any_trigger_writes(ctx, target->object.name);
}

const char *mv_target_column_sql(MvCtx *ctx, const MvTarget *target, const char *column) {
  return mv_format(ctx, "SELECT t.\"%w\" FROM %s AS t", column,
                   mv_object_sql(ctx, &target->object));
}
