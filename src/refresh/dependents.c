#include "refresh/dependents.h"

#include "base/sql.h"
#include "catalog/readers.h"
#include "refresh/refusal.h"
#include "schema/trigger.h"
#include "trust/quoted.h"
#include "trust/vet.h"

#include <limits.h>

/* How far a dependent is from working: 0 if it does, or else the number of its double-quoted words
 * that are strings, or this. */
enum { DOES_NOT_COMPILE = INT_MAX, MOST_DEPENDENTS_NAMED = 20 };

/* One of `query`, `trigger` and `index` is set. */
struct MvDependent {
  const char *label;
  const char *query;
  const char *trigger;
  const char *index;
  int flaws; /* before the reshape */
};

static int query_flaws(MvCtx *ctx, const char *sql) {
  mv_release(ctx, mv_compile(ctx, sql));
  MvQuotedWords words = mv_quoted_words_below(ctx, sql);
  int strings = 0;
  for (int i = 0; i < words.count; i++) strings += words.items[i].is_string;
  return strings;
}

static bool needs_quoted_strings(MvCtx *ctx, const MvTrigger *trigger) {
  int allowed = 0;
  sqlite3_db_config(ctx->db, SQLITE_DBCONFIG_DQS_DML, -1, &allowed);
  if (!allowed || !mv_ok(ctx) || !strchr(trigger->tokens.sql, '"')) return false;
  MvCtx trial = mv_child(ctx);
  sqlite3_db_config(ctx->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
  mv_trigger_compile(&trial, trigger);
  sqlite3_db_config(ctx->db, SQLITE_DBCONFIG_DQS_DML, 1, NULL);
  return !mv_tried(ctx, &trial);
}

/* A trigger or an index that no longer applies to the view's own table has been dropped. */
static int trigger_flaws(MvCtx *ctx, const char *name) {
  MvTriggers triggers = mv_user_triggers(ctx);
  for (int i = 0; i < triggers.count; i++) {
    if (!mv_same_name(triggers.items[i].name, name)) continue;
    mv_trigger_compile(ctx, &triggers.items[i]);
    return needs_quoted_strings(ctx, &triggers.items[i]);
  }
  return DOES_NOT_COMPILE;
}

static int count_flaws(MvCtx *ctx, const MvDependent *dependent) {
  MvCtx trial = mv_child(ctx);
  int flaws = 0;
  if (dependent->query)
    flaws = query_flaws(&trial, dependent->query);
  else if (dependent->trigger)
    flaws = trigger_flaws(&trial, dependent->trigger);
  else if (mv_object(&trial, "main", dependent->index).kind == MV_OBJECT_NONE)
    flaws = DOES_NOT_COMPILE;
  return mv_tried(ctx, &trial) ? flaws : DOES_NOT_COMPILE;
}

static void add_dependent(MvCtx *ctx, MvDependents *dependents, const char *kind, const char *name,
                          MvDependent dependent) {
  dependent.label = mv_format(ctx, "the %s '%s'", kind, name);
  dependent.flaws = count_flaws(ctx, &dependent);
  MV_APPEND(ctx, dependents->items, dependents->count, dependent);
}

/* The vetted SQL of a view or an enabled check; NULL if it does not work now. */
static const char *reader_sql(MvCtx *ctx, const MvReaderOf *reader) {
  MvCtx trial = mv_child(ctx);
  const char *sql = NULL;
  if (reader->subject) {
    const MvCheck *check = mv_check_with_id(&trial, reader->id);
    MvCheckForm form = check ? mv_check_form(&trial, check) : (MvCheckForm){0};
    if (check && check->enabled && mv_ok(&trial)) sql = mv_failing_sql(&form);
  } else {
    const MvView *view = mv_view_find(&trial, reader->name);
    if (view) sql = view->settled_query;
  }
  if (sql) sql = mv_copy(ctx, mv_vet(&trial, sql));
  return mv_tried(ctx, &trial) ? sql : NULL;
}

static void add_dependent_readers(MvCtx *ctx, MvDependents *dependents, const char *view) {
  MvReaders readers = mv_readers(ctx, view, false);
  for (int i = 0; i < readers.count; i++) {
    const MvReaderOf *reader = &readers.items[i];
    const char *sql = reader_sql(ctx, reader);
    if (sql)
      add_dependent(ctx, dependents, reader->subject ? "check" : "view", reader->name,
                    (MvDependent){.query = sql});
  }
}

MvDependents mv_dependents(MvRun *run) {
  MvCtx *ctx = run->ctx;
  const char *view = run->view->name;
  MvDependents dependents = {0};
  if (!mv_changes_columns(run)) return dependents;
  add_dependent_readers(ctx, &dependents, view);
  MvNames tables = mv_names_over(ctx, view);
  for (int i = 1; i < tables.count; i++)
    add_dependent(
        ctx, &dependents, "plain view", tables.items[i],
        (MvDependent){.query = mv_format(ctx, "SELECT * FROM main.\"%w\"", tables.items[i])});
  MvTriggers triggers = mv_user_triggers(ctx);
  for (int i = 0; i < triggers.count; i++) {
    const MvTrigger *trigger = &triggers.items[i];
    if (mv_names_find(&tables, trigger->table) >= 0 || mv_trigger_reads(ctx, trigger, &tables) ||
        mv_trigger_writes(ctx, trigger, view))
      add_dependent(ctx, &dependents, "trigger", trigger->name,
                    (MvDependent){.trigger = trigger->name});
  }
  for (int i = 0; i < run->compiled.target->key_count; i++) {
    const char *index = run->compiled.target->keys[i].index;
    add_dependent(ctx, &dependents, "unique index", index, (MvDependent){.index = index});
  }
  return dependents;
}

static const char *describe_new_columns(const MvRun *run) {
  MvCtx *ctx = run->ctx;
  const MvShape *before = &run->compiled.target->shape;
  MvNames lost = {0};
  for (int i = 0; i < before->count; i++)
    if (mv_shape_find(&run->compiled.shape, before->columns[i].name) < 0)
      mv_names_add(ctx, &lost, before->columns[i].name);
  if (lost.count == 0) return "its new columns";
  return mv_format(ctx, "losing the column%s %s", lost.count == 1 ? "" : "s",
                   mv_names_join(ctx, &lost, "'%s'", ", "));
}

void mv_protect_dependents(MvRun *run, const MvDependents *dependents) {
  MvCtx *ctx = run->ctx;
  MvStrings named = {0};
  int broken = 0;
  for (int i = 0; i < dependents->count && mv_ok(ctx); i++) {
    const MvDependent *dependent = &dependents->items[i];
    if (count_flaws(ctx, dependent) > dependent->flaws && ++broken <= MOST_DEPENDENTS_NAMED)
      MV_APPEND(ctx, named.items, named.count, dependent->label);
  }
  if (broken > named.count)
    MV_APPEND(ctx, named.items, named.count, mv_format(ctx, "%d more", broken - named.count));
  if (broken > 0)
    mv_refuse(run, "%s would break %s; redefine or drop %s first", describe_new_columns(run),
              mv_strings_join(ctx, &named, "%s", ", "), broken == 1 ? "that" : "those");
}

const char *mv_trigger_objection(MvCtx *ctx, const char *plain_view) {
  MvTriggers triggers = mv_user_triggers(ctx);
  MvNames views = triggers.count ? mv_names_over(ctx, plain_view) : (MvNames){0};
  MvNames readers = {0};
  for (int i = 0; i < triggers.count; i++) {
    const MvTrigger *trigger = &triggers.items[i];
    /* An INSTEAD OF trigger on a view over this one gets its OLD rows from here. */
    if (mv_trigger_reads(ctx, trigger, &views) || mv_names_find(&views, trigger->table) > 0)
      mv_names_add(ctx, &readers, trigger->name);
  }
  if (readers.count == 0) return NULL;
  return mv_format(
      ctx,
      "it is read by the trigger%s %s, which would see only the rows of the last refresh; keep the plain view, and use mv_create with another name",
      readers.count == 1 ? "" : "s", mv_names_join(ctx, &readers, "'%s'", ", "));
}
