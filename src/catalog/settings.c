#include "catalog/settings.h"

#include "base/connection.h"
#include "base/memo.h"
#include "base/sql.h"
#include "base/text.h"
#include "base/time.h"
#include "catalog/catalog.h"

#define MEGABYTE INT64_C(1048576)

static const char *read_gate(MvCtx *ctx, const char *text, MvSettings *settings) {
  static const char *const words[] = {"on", "off", "strict", NULL};
  MvCtx trial = mv_child(ctx);
  int gate = mv_boolean(&trial, "gate", text) ? MV_GATE_ON : MV_GATE_OFF;
  if (!mv_tried(ctx, &trial)) gate = mv_choose(ctx, "gate", text, words);
  settings->gate = gate < 0 ? MV_GATE_STRICT : (MvGate)gate;
  return words[settings->gate];
}

static const char *read_missing_table(MvCtx *ctx, const char *text, MvSettings *settings) {
  static const char *const words[] = {"keep", "unmaterialize", NULL};
  settings->unmaterialize_missing = mv_choose(ctx, "missing_table", text, words) == 1;
  return words[settings->unmaterialize_missing];
}

static const char *read_tracked_plan(MvCtx *ctx, const char *text, MvSettings *settings) {
  static const char *const words[] = {"auto", "incremental", NULL};
  settings->always_incremental = mv_choose(ctx, "tracked_plan", text, words) == 1;
  return words[settings->always_incremental];
}

static const char *read_history(MvCtx *ctx, const char *text, MvSettings *settings) {
  double count = 0;
  const char *rest = mv_read_decimal(ctx, text, &count);
  if (!rest || *rest || count < 0 || count > 1e15 || !mv_real_is_integer(count))
    mv_fail(ctx, "history must be a whole number of 0 or more, not %.200Q", text);
  else
    settings->history = (int64_t)count;
  return mv_format(ctx, "%lld", (sqlite3_int64)settings->history);
}

static const char *read_memory(MvCtx *ctx, const char *text, MvSettings *settings) {
  static const char *const units[] = {"",  "b",  "bytes", "k", "kb", "kib",
                                      "m", "mb", "mib",   "g", "gb", "gib"};
  double size = 0;
  const char *unit = mv_read_decimal(ctx, text, &size);
  int position = mv_names_find(&(MvNames){(const char **)units, MV_COUNT(units)}, unit);
  for (int i = 0; i < position / 3; i++) size *= 1024;
  if (position < 0 || size < 65536 || size > 1e15)
    mv_fail(ctx, "memory must be a size of 64 KB or more, such as '256 MB' or '1 GB', not %.200Q",
            text);
  else
    settings->memory = (int64_t)size;
  if (settings->memory % MEGABYTE)
    return mv_format(ctx, "%lld KB", (sqlite3_int64)settings->memory / 1024);
  return mv_format(ctx, "%lld MB", (sqlite3_int64)(settings->memory / MEGABYTE));
}

static const char *read_busy_timeout(MvCtx *ctx, const char *text, MvSettings *settings) {
  settings->busy_timeout = mv_duration_parse(ctx, "busy_timeout", text, MV_UNIT_OPTIONAL);
  return mv_duration_text(ctx, settings->busy_timeout);
}

static const char *read_phase(MvCtx *ctx, const char *text, MvSettings *settings) {
  settings->phase = mv_duration_parse(ctx, "phase", text, MV_UNIT_OPTIONAL);
  return mv_duration_text(ctx, settings->phase);
}

static const char *read_notify(MvCtx *ctx, const char *text, MvSettings *settings) {
  settings->notify = mv_boolean(ctx, "notify", text);
  return settings->notify ? "on" : "off";
}

static const char *read_digest(MvCtx *ctx, const char *text, MvSettings *settings) {
  settings->digest = mv_boolean(ctx, "digest", text);
  return settings->digest ? "on" : "off";
}

const MvSetting *mv_setting(int index) {
  static const MvSetting settings[] = {
      {"gate", "strict",
       "strict: an error-severity check of a view or its inputs blocks publishing if it fails or cannot run. on: only a failed check of the view blocks. off: publish first, check after.",
       read_gate},
      {"missing_table", "keep", "keep or unmaterialize a view whose input is gone.",
       read_missing_table},
      {"history", "1000", "Runs kept for each view and each check.", read_history},
      {"memory", "256 MB", "Working memory for one run. Past it, work spills to temporary files.",
       read_memory},
      {"tracked_plan", "auto",
       "auto picks the cheaper plan. incremental uses that plan wherever it is safe.",
       read_tracked_plan},
      {"busy_timeout", "5s", "How long an action waits for a lock.", read_busy_timeout},
      {"phase", "0", "Shifts every schedule slot, such as 6h for daily runs at 06:00 UTC.",
       read_phase},
      {"notify", "on", "Whether notifications are written.", read_notify},
      {"digest", "off", "Whether a daily summary of failing views is written.", read_digest},
  };
  return index >= 0 && index < MV_COUNT(settings) ? &settings[index] : NULL;
}

const char *mv_setting_value(MvCtx *ctx, const MvSetting *setting) {
  const char *saved = NULL;
  if (mv_catalog_exists(ctx))
    saved = mv_select_text(ctx, "SELECT value FROM main._mv_settings WHERE key = ?1",
                           MV_BIND(mv_text(setting->key)));
  return saved ? saved : setting->default_value;
}

void mv_setting_save(MvCtx *ctx, const MvSetting *setting, const char *text) {
  const char *value = text ? setting->read(ctx, text, &(MvSettings){0}) : NULL;
  mv_catalog_create(ctx);
  mv_exec(ctx,
          value ? "REPLACE INTO main._mv_settings VALUES (?1, ?2)"
                : "DELETE FROM main._mv_settings WHERE key = ?1",
          MV_BIND(mv_text(setting->key), mv_text(value)));
  mv_revise(ctx);
}

static const void *default_settings(MvCtx *ctx, const char *key, const void *unused) {
  (void)key, (void)unused;
  MvSettings *settings = mv_alloc(ctx, sizeof *settings);
  for (int i = 0; settings && mv_setting(i); i++)
    mv_setting(i)->read(ctx, mv_setting(i)->default_value, settings);
  return settings;
}

MvSettings mv_settings(MvCtx *ctx) {
  const MvSettings *defaults = mv_memo(ctx, default_settings, "", NULL);
  MvSettings settings = defaults ? *defaults : (MvSettings){0};
  sqlite3_stmt *stmt = mv_catalog_exists(ctx)
                           ? mv_prepare(ctx, "SELECT key, value FROM main._mv_settings", NULL)
                           : NULL;
  while (mv_step(ctx, stmt)) {
    const char *key = mv_column_word(ctx, stmt, 0);
    for (int i = 0; mv_setting(i); i++)
      if (mv_same_name(mv_setting(i)->key, key))
        mv_setting(i)->read(ctx, mv_column_word(ctx, stmt, 1), &settings);
  }
  mv_release(ctx, stmt);
  if (mv_ok(ctx)) ctx->connection->busy_timeout = settings.busy_timeout;
  return settings;
}
