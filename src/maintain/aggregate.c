/* The Aggregate node. A stored row has a group's keys, its bare columns, its results, and then:
 *
 *   | rows | rows that are like the one shown | each accumulator |
 *
 * The keys of a group can be spelled in several ways ('a' and 'A' under NOCASE, 1 and 1.0), and its
 * bare columns can differ. SQLite shows those of the first row, or beside a min() or max(), those
 * of the row that has it. A group is read again only if not all its rows are alike and that row may
 * now be another, or if it has lost all the extremes that it kept. */
#include "aggregate/accumulator.h"
#include "base/sql.h"
#include "maintain/batched_scan.h"
#include "maintain/nodes.h"
#include "maintain/reader.h"
#include "maintain/state_table.h"
#include "maintain/statement.h"
#include "rows/scan.h"
#include "rows/sink.h"

enum { EXTREMES_OF_A_GROUP = 6, EXTREMES_OF_ALL_ROWS = 32 };
/* In a larger group, any row will do to be shown, so long as it is there. */
enum { GROUP_WORTH_READING_AGAIN = 1000 };

typedef struct Group {
  int64_t rows;
  int64_t like_shown; /* no more than there are */
  MvHeldValue *shown; /* keys, then bare columns; NULL while they are just the table's keys */
  bool must_reread;
  MvAccumulator accumulators[];
} Group;

typedef struct Tally {
  MvAccumulation how;
  const MvCall *call;
  int slot;     /* of its result */
  int argument; /* in a narrow row; -1 for count(*) */
  bool decides_shown;
} Tally;

/* A narrow row of an input has the keys, for input 0 the bare columns, and then the arguments. */
typedef struct Grouper {
  MvStep *step;
  const MvNode *node;
  MvColumnList *narrow; /* for each input, its columns in a narrow row */
  int shown_count;
  Tally *tallies;
  int tally_count;
  MvHashTable groups;
  MvValue *row; /* room for a narrow or a stored row */
  MvValue *stored_shown;

  /* In a build. */
  int input;
  int64_t reserve;    /* with less of the arena left, no group is added */
  MvSpool **overflow; /* for each input, the narrow rows of the groups that were not */
} Grouper;

static int add_narrow_column(MvCtx *ctx, MvColumnList *narrow, int column) {
  for (int i = 0; i < narrow->count; i++)
    if (narrow->items[i] == column) return i;
  MV_APPEND(ctx, narrow->items, narrow->count, column);
  return narrow->count - 1;
}

static void add_tally(Grouper *grouper, int slot) {
  MvStep *step = grouper->step;
  const MvNode *node = grouper->node;
  const MvCall *call = node->columns[node->live.items[slot]].call;
  Tally tally = {.call = call,
                 .slot = slot,
                 .argument = -1,
                 .decides_shown =
                     node->last_extreme && node->live.items[slot] == node->last_extreme};
  if (call->argument >= 0)
    tally.argument = add_narrow_column(step->ctx, &grouper->narrow[call->input], call->argument);
  const char *collation =
      call->kind >= MV_MIN_OF ? node->columns[call->argument].type.collation : "BINARY";
  tally.how = (MvAccumulation){.kind = call->kind,
                               .arena = &step->scratch,
                               .collator = mv_collator(step->ctx, collation, step->graph->is_utf8),
                               .most_extremes = node->keys.count > 0 ? EXTREMES_OF_A_GROUP
                                                                     : EXTREMES_OF_ALL_ROWS};
  MV_APPEND(step->ctx, grouper->tallies, grouper->tally_count, tally);
}

static Grouper open_grouper(MvStep *step, const MvNode *node) {
  MvCtx *ctx = step->ctx;
  Grouper grouper = {.step = step,
                     .node = node,
                     .narrow = mv_alloc(ctx, sizeof(MvColumnList) * (size_t)node->input_count)};
  if (!grouper.narrow) return grouper;
  for (int i = 0; i < node->input_count; i++)
    for (int j = 0; j < node->keys.count; j++)
      add_narrow_column(ctx, &grouper.narrow[i], node->keys.items[j]);
  for (int i = 0; i < node->live.count; i++)
    if (node->live.items[i] < node->passed)
      add_narrow_column(ctx, grouper.narrow, node->live.items[i]);
  grouper.shown_count = grouper.narrow[0].count;
  for (int i = 0; i < node->live.count; i++)
    if (node->live.items[i] >= node->passed) add_tally(&grouper, i);
  grouper.groups = mv_node_key_table(
      step, node, sizeof(Group) + sizeof(MvAccumulator) * (size_t)grouper.tally_count);
  grouper.row = mv_alloc(ctx, sizeof(MvValue) * (size_t)mv_state_width(node));
  grouper.stored_shown = mv_alloc(ctx, sizeof(MvValue) * (size_t)grouper.shown_count);
  return grouper;
}

static const MvValue *shown_value(const MvHashGroup *entry, int position) {
  const Group *group = mv_hash_group_state((MvHashGroup *)entry);
  return group->shown ? &group->shown[position].value : &entry->keys[position];
}

static bool is_like_shown(const Grouper *grouper, const MvHashGroup *entry, const MvValue *row) {
  if (grouper->node->has_any_spelling) return true;
  const Group *group = mv_hash_group_state((MvHashGroup *)entry);
  if (!group->shown && grouper->shown_count > grouper->node->keys.count) return false;
  if (!group->shown && !grouper->groups.respelled) return true;
  for (int i = 0; i < grouper->shown_count; i++)
    if (!mv_values_identical(shown_value(entry, i), &row[i])) return false;
  return true;
}

static void show_row(Grouper *grouper, MvHashGroup *entry, const MvValue *row) {
  MvArena *arena = &grouper->step->scratch;
  Group *group = mv_hash_group_state(entry);
  if (!group->shown && grouper->shown_count == grouper->node->keys.count &&
      mv_rows_identical(entry->keys, row, grouper->shown_count))
    return;
  if (!group->shown)
    group->shown = mv_arena_need(arena, sizeof *group->shown * (size_t)grouper->shown_count);
  for (int i = 0; group->shown && i < grouper->shown_count; i++)
    if (!mv_hold_value(arena, &group->shown[i], &row[i])) mv_fail_arena(arena);
}

static void note_loss(const Grouper *grouper, Group *group, bool had_the_extreme) {
  if (group->like_shown >= group->rows) return;
  if (grouper->node->last_extreme)
    group->must_reread |= had_the_extreme;
  else
    group->must_reread |= group->rows <= GROUP_WORTH_READING_AGAIN || group->like_shown <= 0;
}

/* A row that is unlike the one shown may come before it in the order in which SQLite reads them. */
static void note_gain(Grouper *grouper, MvHashGroup *entry, const MvValue *row) {
  Group *group = mv_hash_group_state(entry);
  if (group->rows == 0 || group->rows > GROUP_WORTH_READING_AGAIN ||
      is_like_shown(grouper, entry, row))
    return;
  bool is_rival = true;
  for (int i = 0; i < grouper->tally_count; i++) {
    Tally *tally = &grouper->tallies[i];
    if (tally->decides_shown)
      is_rival = mv_ties_extreme(&tally->how, &group->accumulators[i], &row[tally->argument]);
  }
  group->must_reread |= is_rival;
}

static void add_to_group(Grouper *grouper, MvHashGroup *entry, int input, const MvValue *row,
                         int64_t weight) {
  static const MvValue one = {.type = SQLITE_INTEGER, .integer = 1};
  Group *group = mv_hash_group_state(entry);
  bool has_the_extreme = false;
  for (int i = 0; i < grouper->tally_count; i++) {
    Tally *tally = &grouper->tallies[i];
    if (tally->call->input != input) continue;
    const MvValue *argument = tally->argument < 0 ? &one : &row[tally->argument];
    has_the_extreme |= mv_accumulate(&tally->how, &group->accumulators[i], argument, weight) &&
                       tally->decides_shown;
  }
  if (input != 0) return;
  bool is_like = group->rows > 0 && is_like_shown(grouper, entry, row);
  if (is_like) {
    group->like_shown += weight;
  } else if (weight > 0 && (group->rows == 0 || has_the_extreme)) {
    show_row(grouper, entry, row);
    group->like_shown = weight;
  }
  group->rows += weight;
  if (is_like && weight < 0) note_loss(grouper, group, has_the_extreme);
  if (group->rows == 0) group->must_reread = false;
  if (group->rows < 0) mv_fail_inconsistent(grouper->step);
}

static void spool_group_row(Grouper *grouper, MvHashGroup *entry, sqlite3_str *encoded,
                            MvSpool *spool) {
  const MvNode *node = grouper->node;
  MvCtx *ctx = grouper->step->ctx;
  Group *group = mv_hash_group_state(entry);
  if (group->rows == 0 && !node->aggregates) return;
  if (node->has_one_spelling && group->like_shown < group->rows)
    mv_fail_code(ctx, MV_UNSUPPORTED,
                 "a UNION, INTERSECT or EXCEPT meets equal values that are spelled differently");
  MvValue *row = grouper->row;
  for (int i = 0; i < grouper->shown_count; i++)
    row[mv_slot(node, grouper->narrow[0].items[i])] =
        group->rows > 0 ? *shown_value(entry, i) : mv_null();
  int start = sqlite3_str_length(encoded);
  mv_put_number(encoded, group->rows);
  mv_put_number(encoded, group->like_shown > 0 ? group->like_shown : 0);
  for (int i = 0; i < grouper->tally_count; i++) {
    row[grouper->tallies[i].slot] =
        mv_accumulated(&grouper->tallies[i].how, &group->accumulators[i]);
    mv_accumulator_encode(&grouper->tallies[i].how, &group->accumulators[i], encoded);
  }
  mv_check_builder(ctx, encoded);
  if (!mv_ok(ctx)) return;
  row[node->shape.count] = (MvValue){SQLITE_BLOB, sqlite3_str_length(encoded) - start,
                                     .bytes = sqlite3_str_value(encoded) + start};
  mv_spool_add_row(spool, row, mv_state_width(node), 0);
}

static void spool_group_rows(Grouper *grouper, MvSpool *spool) {
  /* Emptying the builder frees it, so that is done only now and then. */
  enum { MOST_BYTES = 16384 };
  sqlite3_str *encoded = sqlite3_str_new(NULL);
  for (uint32_t i = 0; i < grouper->groups.count && mv_ok(grouper->step->ctx); i++) {
    spool_group_row(grouper, grouper->groups.groups[i], encoded, spool);
    if (sqlite3_str_length(encoded) > MOST_BYTES) sqlite3_str_reset(encoded);
  }
  sqlite3_free(sqlite3_str_finish(encoded));
}

static void decode_group(Grouper *grouper, MvHashGroup *entry, const MvValue *stored) {
  const MvNode *node = grouper->node;
  Group *group = mv_hash_group_state(entry);
  const MvValue *blob = &stored[node->shape.count];
  MvDecoder in = {.is_damaged = true};
  if (blob->type == SQLITE_BLOB) in = (MvDecoder){blob->bytes, blob->bytes + blob->size};
  group->rows = mv_get_between(&in, 0, MV_MOST_VALUES);
  group->like_shown = mv_get_between(&in, 0, group->rows);
  for (int i = 0; i < grouper->tally_count; i++)
    mv_accumulator_decode(&grouper->tallies[i].how, &group->accumulators[i], &in);
  if (in.is_damaged || in.at != in.end)
    mv_fail(grouper->step->ctx, "a row of its state is damaged");
  MvValue *shown = grouper->stored_shown;
  for (int i = 0; i < grouper->shown_count; i++)
    shown[i] = stored[mv_slot(node, grouper->narrow[0].items[i])];
  show_row(grouper, entry, shown);
}

static void narrow_row(Grouper *grouper, int input, const MvValue *row) {
  const MvColumnList *narrow = &grouper->narrow[input];
  for (int i = 0; i < narrow->count; i++)
    grouper->row[i] = row[mv_slot(grouper->node->inputs[input].node, narrow->items[i])];
}

/* Reads the stored row of each group that it meets into `old`. */
static void add_changes(Grouper *grouper, int input, int sign, sqlite3_stmt *lookup, MvSpool *old) {
  MvStep *step = grouper->step;
  const MvNode *node = grouper->node;
  MvRows *stored = mv_statement_rows(step->ctx, lookup, mv_state_width(node));
  for (MvRows *rows = mv_delta_rows(step->ctx, mv_result_of(step, node->inputs[input].node)->delta);
       mv_next(rows);) {
    if (rows->id * sign < 0) continue;
    narrow_row(grouper, input, rows->row);
    uint32_t count = grouper->groups.count;
    MvHashGroup *entry = mv_hash_group(&grouper->groups, grouper->row);
    if (!entry) mv_fail_arena(&step->scratch);
    if (!entry) return;
    if (grouper->groups.count > count) {
      mv_seek_keys(step, node, lookup, entry->keys);
      if (mv_spool_stored(step, node, stored, old, 1)) decode_group(grouper, entry, stored->row);
    }
    if (!mv_ok(step->ctx)) return;
    if (input == 0 && sign > 0) note_gain(grouper, entry, grouper->row);
    add_to_group(grouper, entry, input, grouper->row, rows->id);
  }
}

static bool needs_rereading(const Grouper *grouper, const Group *group) {
  bool needs = group->must_reread;
  for (int i = 0; i < grouper->tally_count; i++)
    needs |= mv_accumulator_is_spent(&grouper->tallies[i].how, &group->accumulators[i]);
  return needs;
}

static void reread_group(Grouper *grouper, MvHashGroup *entry, MvRows *reader) {
  Group *group = mv_hash_group_state(entry);
  group->rows = 0;
  for (int i = 0; i < grouper->tally_count; i++)
    if (grouper->tallies[i].call->input == 0)
      memset(&group->accumulators[i], 0, sizeof(MvAccumulator));
  for (reader->seek(reader, entry->keys); mv_next(reader);) {
    narrow_row(grouper, 0, reader->row);
    if (mv_hash_find(&grouper->groups, grouper->row) == entry)
      add_to_group(grouper, entry, 0, grouper->row, 1);
  }
}

static void reread_groups(Grouper *grouper) {
  MvStep *step = grouper->step;
  MvHashGroup **entries = NULL;
  int count = 0;
  for (uint32_t i = 0; i < grouper->groups.count && mv_ok(step->ctx); i++) {
    const Group *group = mv_hash_group_state(grouper->groups.groups[i]);
    if (!needs_rereading(grouper, group)) continue;
    /* Better to give up now than halfway. */
    mv_spend(step, group->rows);
    MV_APPEND(step->ctx, entries, count, grouper->groups.groups[i]);
  }
  MvRows *reader = count > 0 ? mv_reader(step, grouper->node->by_keys, MV_AS_IT_IS, false) : NULL;
  if (!reader) return;
  do {
    for (int i = 0; i < count && mv_ok(step->ctx); i++) reread_group(grouper, entries[i], reader);
  } while (mv_run_pending_scans(step));
}

/* Losses go first, so that a group whose rows are all replaced starts afresh. */
void mv_step_aggregate(MvStep *step, const MvNode *node) {
  Grouper grouper = open_grouper(step, node);
  MvSpool *old = mv_step_spool(step);
  MvSpool *now = mv_step_spool(step);
  sqlite3_stmt *lookup = mv_select_stored(step, node, "");
  for (int sign = -1; sign <= 1; sign += 2)
    for (int i = 0; i < node->input_count && mv_ok(step->ctx); i++)
      if (node->inputs[i].is_live) add_changes(&grouper, i, sign, lookup, old);
  reread_groups(&grouper);
  spool_group_rows(&grouper, now);
  if (mv_ok(step->ctx))
    mv_replace_rows(step, node, mv_spool_rows(step->ctx, old, mv_state_width(node), 0), now);
}

static bool group_narrow_row(void *data, const MvRows *at) {
  Grouper *grouper = data;
  MvStep *step = grouper->step;
  bool is_full = step->scratch.allowance < grouper->reserve && grouper->groups.count > 0;
  MvHashGroup *entry =
      is_full ? mv_hash_find(&grouper->groups, at->row) : mv_hash_group(&grouper->groups, at->row);
  if (entry)
    add_to_group(grouper, entry, grouper->input, at->row, 1);
  else if (is_full)
    mv_spool_add_row(grouper->overflow[grouper->input], at->row, at->width, 0);
  else
    mv_fail_arena(&step->scratch);
  return mv_ok(step->ctx);
}

static bool group_arguments(void *data, int count, sqlite3_value **values) {
  Grouper *grouper = data;
  MvRows narrow = {.width = grouper->narrow[grouper->input].count, .row = grouper->row};
  for (int i = 0; i < count && i < narrow.width; i++)
    if (!mv_value_peek(values[i], &narrow.row[i])) mv_fail_memory(grouper->step->ctx);
  return mv_ok(grouper->step->ctx) && group_narrow_row(grouper, &narrow);
}

static void group_whole_input(Grouper *grouper) {
  MvStep *step = grouper->step;
  MvCtx *ctx = step->ctx;
  const MvNode *input = grouper->node->inputs[grouper->input].node;
  const MvColumnList *narrow = &grouper->narrow[grouper->input];
  MvStrings columns = {0};
  for (int i = 0; i < narrow->count; i++)
    MV_APPEND(ctx, columns.items, columns.count,
              mv_format(ctx, "i0.\"%w\"", input->columns[narrow->items[i]].name));
  const char *list = columns.count > 0 ? mv_strings_join(ctx, &columns, "%s", ", ") : "NULL";
  MvStatement statement = {.step = step, .reads_all = true};
  const char *from = mv_whole_sql(&statement, input, false);
  bool by_sink = step->graph->is_utf8 && mv_visitor_takes(ctx, narrow->count + 1);
  if (by_sink) list = mv_format(ctx, "_mv_sink(?%d, %s)", statement.count + 1, list);
  sqlite3_stmt *stmt =
      mv_statement_prepare(&statement, mv_format(ctx, "SELECT %s FROM %s AS i0", list, from));
  if (!by_sink)
    mv_visit(mv_statement_rows(ctx, stmt, narrow->count), group_narrow_row, grouper);
  else if (!mv_run_sink(ctx, stmt, statement.count + 1, group_arguments, grouper))
    mv_fail(ctx, "the authorizer hides a function that it needs");
  mv_release(ctx, stmt);
}

/* Groups as many keys as there is memory for. `pending` has, for each input, the rows that the last
 * pass left, or NULL in the first. Returns whether this one has left any. */
static bool group_in_one_pass(MvStep *step, const MvNode *node, MvSpool **pending,
                              MvSpool *content) {
  MvCtx *ctx = step->ctx;
  Grouper grouper = open_grouper(step, node);
  grouper.reserve = step->scratch.allowance / 3;
  grouper.overflow = mv_alloc(ctx, sizeof(MvSpool *) * (size_t)node->input_count);
  if (node->aggregates && mv_ok(ctx)) mv_hash_state(&grouper.groups, NULL);
  bool has_left_rows = false;
  for (int i = 0; i < node->input_count && mv_ok(ctx); i++) {
    grouper.input = i;
    grouper.overflow[i] = mv_step_spool(step);
    if (!node->inputs[i].is_live || !mv_ok(ctx)) continue;
    if (pending[i]) {
      mv_visit(mv_spool_rows(ctx, pending[i], grouper.narrow[i].count, 0), group_narrow_row,
               &grouper);
      mv_spool_clear(pending[i]);
    } else {
      group_whole_input(&grouper);
    }
    pending[i] = grouper.overflow[i];
    has_left_rows |= pending[i]->count > 0;
  }
  if (!node->has_any_spelling && mv_ok(ctx)) mv_hash_table_sort(&grouper.groups);
  spool_group_rows(&grouper, content);
  return has_left_rows;
}

const MvSpool *mv_build_aggregate(MvStep *step, const MvNode *node) {
  MvCtx *ctx = step->ctx;
  MvSpool *content = mv_step_spool(step);
  MvSpool **pending = mv_alloc(ctx, sizeof(MvSpool *) * (size_t)node->input_count);
  for (bool has_more = true; has_more && mv_ok(ctx) && mv_ok(step->workspace->ctx);) {
    MvCtx pass = mv_child(ctx);
    MvStep within = mv_step_within(step, &pass);
    has_more = group_in_one_pass(&within, node, pending, content);
    mv_join(ctx, &pass);
  }
  return mv_ok(ctx) ? content : NULL;
}
