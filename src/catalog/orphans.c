#include "catalog/orphans.h"

#include "base/connection.h"
#include "base/memo.h"
#include "base/sql.h"
#include "catalog/catalog.h"
#include "catalog/format.h"
#include "catalog/outbox.h"
#include "catalog/settings.h"
#include "catalog/transaction.h"
#include "catalog/upgrade.h"
#include "sql/schema.h"
#include "syntax/token.h"

typedef struct Orphans {
  MvNames triggers;
  MvNames hosts;   /* the tables that they are on */
  MvNames missing; /* the tables that they need */
} Orphans;

static bool is_table_gone(MvCtx *ctx, const char *name) {
  return !mv_main_has(ctx, name, NULL);
}

static bool follows_table_keyword(const char *sql, const char *name) {
  enum { LENGTH = 5 };
  static const char *const keywords[] = {"INTO ", "FROM ", "JOIN ", "DATE " /* of UPDATE */};
  if (name > sql && name[-1] == '"') name--;
  for (int i = 0; i < MV_COUNT(keywords) && name - sql >= LENGTH; i++)
    if (memcmp(name - LENGTH, keywords[i], LENGTH) == 0) return true;
  return false;
}

/* A first look at the bare text, since a schema can have thousands of these triggers and is
 * searched again after each change. mvmod writes keywords in capitals, with one space after each.
 */
static bool may_name_missing_table(MvCtx *ctx, const char *sql) {
  static const char letters[] = "_abcdefghijklmnopqrstuvwxyz0123456789";
  const char *present = ""; /* a trigger names the same table many times */
  for (const char *at = sql; (at = strstr(at, "_mv_")); at++) {
    if (!follows_table_keyword(sql, at)) continue;
    size_t size = strspn(at, letters);
    if (strlen(present) == size && memcmp(present, at, size) == 0) continue;
    present = mv_copy_bytes(ctx, at, size);
    if (is_table_gone(ctx, present)) return true;
  }
  return false;
}

/* The name of a table of mvmod's that the trigger needs and that is not there, or NULL. The text
 * also has aliases with that prefix, and the user's own strings. */
static const char *missing_table_of(MvCtx *ctx, const char *sql) {
  if (!may_name_missing_table(ctx, sql)) return NULL;
  MvTokens tokens = mv_tokenize(ctx, sql);
  for (int i = 1; i < tokens.count; i++) {
    const MvToken *token = &tokens.items[i];
    bool is_table = mv_token_is(token - 1, "INTO") || mv_token_is(token - 1, "FROM") ||
                    mv_token_is(token - 1, "JOIN") || mv_token_is(token - 1, "UPDATE");
    if (!is_table || mv_token_is(token + 1, ".")) continue;
    const char *name = mv_token_name(ctx, token);
    if (mv_has_prefix(name, "_mv_") && is_table_gone(ctx, name)) return name;
  }
  return NULL;
}

static const void *find_orphans(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  Orphans *orphans = mv_alloc(ctx, sizeof *orphans);
  /* Without a catalog no view reads a log, so every one of the triggers is an orphan. */
  bool has_catalog = !is_table_gone(ctx, "_mv_meta");
  sqlite3_stmt *row = mv_prepare(ctx, sql, NULL);
  while (orphans && mv_step(ctx, row)) {
    MvCtx scratch = mv_child(ctx);
    const char *missing =
        has_catalog ? missing_table_of(&scratch, mv_column_word(&scratch, row, 2)) : "_mv_meta";
    if (missing) {
      MV_APPEND(ctx, orphans->triggers.items, orphans->triggers.count, mv_column_word(ctx, row, 0));
      mv_names_add(ctx, &orphans->hosts, mv_column_word(ctx, row, 1));
      mv_names_add(ctx, &orphans->missing, mv_copy(ctx, missing));
    }
    mv_join(ctx, &scratch);
  }
  mv_release(ctx, row);
  return orphans;
}

/* NULL if there are none. */
static const Orphans *present_orphans(MvCtx *ctx) {
  const Orphans *orphans = mv_memo(
      ctx, find_orphans,
      "SELECT name, tbl_name, sql FROM main.sqlite_master WHERE type = 'trigger' AND substr(name, 1, 4) = '_mv_'",
      NULL);
  return orphans && orphans->triggers.count > 0 ? orphans : NULL;
}

bool mv_has_orphans(MvCtx *ctx) {
  return present_orphans(ctx) && !sqlite3_db_readonly(ctx->db, "main");
}

static bool has_lost_only_meta(MvCtx *ctx) {
  return is_table_gone(ctx, "_mv_meta") && !is_table_gone(ctx, "_mv_views");
}

static const char *describe_removal(MvCtx *ctx, const Orphans *orphans) {
  const char *hosts = mv_names_join(ctx, &orphans->hosts, "'%s'", ", ");
  if (is_table_gone(ctx, "_mv_views"))
    return mv_format(
        ctx,
        "mvmod's tables were dropped, so the definitions of its views and checks are gone; its triggers on %s were removed, so that writes work again. Restore a backup, or drop the views' old tables and define them again; and make your schema tool leave _mv_* alone",
        hosts);
  return mv_format(
      ctx,
      "mvmod's %s was dropped; its triggers on %s were removed, so that writes work again. Make your schema tool leave _mv_* alone",
      mv_names_join(ctx, &orphans->missing, "%s", " and "), hosts);
}

static void drop_orphans(MvCtx *ctx, const Orphans *orphans) {
  for (int i = 0; i < orphans->triggers.count; i++)
    mv_script(ctx,
              mv_format(ctx, "DROP TRIGGER IF EXISTS main.\"%w\"", orphans->triggers.items[i]));
}

static void record_removal(MvCtx *ctx, const Orphans *orphans, const char *damage) {
  mv_catalog_create(ctx);
  mv_catalog_upgrade(ctx);
  mv_exec(ctx, "UPDATE main._mv_meta SET damage = coalesce(damage || char(10), '') || ?1",
          MV_BIND(mv_text(damage)));
  mv_notify_of(ctx, "broken", MV_AUDIENCE_ALL, &orphans->hosts, "Tables of mvmod's were dropped",
               damage);
}

static void forget_unrecorded_damage(void *damage) {
  sqlite3_free(*(char **)damage);
  *(char **)damage = NULL;
}

/* Where the catalog is too damaged to hold the word for the next tick, the connection does. */
static char **unrecorded_damage(MvCtx *ctx) {
  static const char key = 0;
  return mv_attachment(ctx, &key, sizeof(char *), forget_unrecorded_damage);
}

static void keep_unrecorded(MvCtx *ctx, const char *damage) {
  char **kept = mv_ok(ctx) ? unrecorded_damage(ctx) : NULL;
  if (kept && !*kept) *kept = sqlite3_mprintf("%s", damage);
}

void mv_remove_orphans(MvCtx *ctx) {
  const Orphans *orphans = present_orphans(ctx);
  if (!orphans) return;
  const char *damage = describe_removal(ctx, orphans);
  if (!mv_ok(ctx)) return;
  MvCtx trial = mv_child(ctx);
  MvLock lock = {0};
  mv_lock(&trial, &lock);
  drop_orphans(&trial, orphans);
  record_removal(&trial, orphans, damage);
  mv_unlock(&trial, &lock);
  if (mv_tried(ctx, &trial)) return;
  drop_orphans(ctx, orphans);
  keep_unrecorded(ctx, damage);
  if (!mv_ok(ctx)) return;
  /* No action gets further than reading the settings, so without those this is the only report. */
  mv_settings(ctx);
  mv_reword(ctx, "%s (%s)", mv_error(ctx), damage);
}

void mv_remove_orphans_in_write(MvCtx *ctx) {
  const Orphans *orphans = present_orphans(ctx);
  if (!orphans) return;
  const char *damage = describe_removal(ctx, orphans);
  drop_orphans(ctx, orphans);
  /* Nothing can be undone here, and a new _mv_meta would not fit the rest. */
  if (has_lost_only_meta(ctx) || !mv_ok(ctx)) return;
  MvCtx trial = mv_child(ctx);
  record_removal(&trial, orphans, damage);
  if (!mv_tried(ctx, &trial)) keep_unrecorded(ctx, damage);
}

static const char *take_recorded_damage(MvCtx *ctx) {
  static const char select[] = "SELECT damage FROM main._mv_meta";
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  const char *damage =
      mv_catalog_format(ctx) == MV_CATALOG_FORMAT ? mv_select_text(ctx, select, NULL) : NULL;
  mv_release(ctx, snapshot);
  if (!damage) return NULL;
  MvLock lock = {0};
  mv_lock(ctx, &lock);
  damage = mv_select_text(ctx, select, NULL);
  mv_exec(ctx, "UPDATE main._mv_meta SET damage = NULL", NULL);
  mv_unlock(ctx, &lock);
  return damage;
}

/* The MvNames of the tables that the catalog's scripts create, and that are not there. */
static const void *find_lost_tables(MvCtx *ctx, const char *key, const void *unused) {
  static const char *const scripts[] = {MV_SQL_SCHEMA, MV_SQL_WATERMARK_TABLES};
  (void)key, (void)unused;
  MvNames *lost = mv_alloc(ctx, sizeof *lost);
  for (int i = 0; lost && i < MV_COUNT(scripts); i++) {
    MvTokens tokens = mv_tokenize(ctx, scripts[i]);
    for (int at = 3; at < tokens.count; at++) {
      const MvToken *token = &tokens.items[at];
      bool is_table = mv_token_is(token - 3, "TABLE") || mv_token_is(token - 3, "EXISTS");
      if (is_table && mv_token_is(token - 1, ".") && is_table_gone(ctx, mv_token_name(ctx, token)))
        mv_names_add(ctx, lost, mv_token_name(ctx, token));
    }
  }
  return lost;
}

/* Without one of its tables a run may go unrecorded, so that nothing else would show its failure.
 */
static const char *describe_lost_tables(MvCtx *ctx) {
  if (is_table_gone(ctx, "_mv_meta")) return NULL;
  const MvNames *lost = mv_memo(ctx, find_lost_tables, "", NULL);
  if (!lost || lost->count == 0 || mv_catalog_is_old(ctx)) return NULL;
  return mv_format(
      ctx,
      "mvmod's catalog has lost %s, so runs can fail or go unrecorded; restore a backup, and make your schema tool leave _mv_* alone",
      mv_names_join(ctx, lost, "%s", ", "));
}

const char *mv_take_damage(MvCtx *ctx) {
  char **kept = mv_ok(ctx) ? unrecorded_damage(ctx) : NULL;
  if (!kept) return NULL;
  const char *unrecorded = mv_copy(ctx, *kept);
  forget_unrecorded_damage((void *)kept);
  if (has_lost_only_meta(ctx))
    return "mvmod's table _mv_meta was dropped, so the definitions of its views and checks are gone from sight, and nothing is refreshed; restore a backup, or drop the other _mv_* tables and define the views again";
  const char *damage = unrecorded ? unrecorded : take_recorded_damage(ctx);
  return damage ? damage : describe_lost_tables(ctx);
}
