#include "maintain/statement.h"

#include "base/sql.h"
#include "maintain/batched_scan.h"
#include "maintain/reader.h"
#include "rows/feed.h"

static int add_stream(MvStatement *statement, MvRows *rows) {
  MV_APPEND(statement->step->ctx, statement->streams, statement->count, rows);
  return statement->count;
}

sqlite3_stmt *mv_statement_prepare(MvStatement *statement, const char *sql) {
  MvCtx *ctx = statement->step->ctx;
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, NULL);
  for (int i = 0; i < statement->count; i++) mv_feed_bind(ctx, stmt, i + 1, statement->streams[i]);
  return stmt;
}

const char *mv_stream_sql(MvStatement *statement, const MvNode *node, MvRows *rows) {
  return mv_format(statement->step->ctx, "%s(?%d)", node->feed, add_stream(statement, rows));
}

static void append_column(sqlite3_str *sql, int input, const MvNode *node, int column) {
  sqlite3_str_appendf(sql, "i%d.\"%w\"", input, node->columns[column].name);
}

const char *mv_columns_sql(MvCtx *ctx, const MvNode *node) {
  return node->shape.count > 0 ? mv_shape_list(ctx, &node->shape, "i0.\"%w\"") : "NULL";
}

const char *mv_key_sql(MvCtx *ctx, const MvNode *node, MvScalar key) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (int i = 0; i < key.count; i++) {
    if (key.pieces[i].text)
      sqlite3_str_appendall(sql, key.pieces[i].text);
    else
      append_column(sql, 0, node, key.pieces[i].column);
  }
  return mv_finish(ctx, sql);
}

const char *mv_order_sql(MvCtx *ctx, const MvNode *node, const MvSortKey *keys, int count) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (int i = 0; i < count; i++) {
    sqlite3_str_appendall(sql, i > 0 ? ", " : " ORDER BY ");
    append_column(sql, 0, node, keys[i].column);
    sqlite3_str_appendf(sql, " COLLATE \"%w\"%s", keys[i].collation, mv_direction_sql(keys[i]));
  }
  return mv_finish(ctx, sql);
}

static bool is_filtered_table(const MvNode *node) {
  while (node->kind == MV_NODE_JOIN && node->input_count == 1) node = node->inputs[0].node;
  return node->kind == MV_NODE_TABLE;
}

/* SQLite reads a table for less than a reader does. But a step has no count of what it reads there,
 * and it may choose a poor index, so a step leaves it only the lookups that it cannot get wrong. */
static bool is_left_to_sqlite(const MvStatement *statement, const MvHop *hop) {
  const MvAccess *access = hop->access;
  if (statement->reads_all)
    return access->keys.count == 0 ||
           (is_filtered_table(access->node) && access->cost != MV_BY_SCAN &&
            mv_is_unconverted(access->keys.items[0].value.type,
                              access->keys.items[0].comparison.affinity));
  bool is_outdated = statement->was & mv_input_bit(hop->input) &&
                     mv_node_has_changed(statement->step, access->node);
  return access->node->kind == MV_NODE_TABLE && !is_outdated &&
         (access->cost == MV_BY_UNIQUE_INDEX || access->keys.count == 0);
}

const char *mv_hop_sql(MvStatement *statement, const MvNode *node, const MvHop *hop) {
  MvCtx *ctx = statement->step->ctx;
  const MvInput *input = &node->inputs[hop->input];
  MvVersion version = statement->was & mv_input_bit(hop->input) ? MV_AS_IT_WAS : MV_AS_IT_IS;
  if (!hop->access)
    return mv_format(ctx, "%s AS i%d", mv_scalar_sql(statement, node, input->call), hop->input);
  if (is_left_to_sqlite(statement, hop) && !(statement->reads_all && version == MV_AS_IT_WAS))
    return mv_format(ctx, "%s AS i%d", mv_whole_sql(statement, input->node, false), hop->input);
  MvScalar arguments = mv_scalars_join(ctx, &hop->arguments, ", ", "");
  const char *values = mv_scalar_sql(statement, node, arguments);
  int parameter =
      add_stream(statement, mv_reader(statement->step, hop->access, version, statement->reads_all));
  return mv_format(ctx, "%s(?%d%s%s) AS i%d", input->node->feed, parameter, *values ? ", " : "",
                   values, hop->input);
}

static void append_scalar(sqlite3_str *sql, MvStatement *statement, const MvNode *node,
                          MvScalar scalar) {
  for (int i = 0; i < scalar.count; i++) {
    const MvPiece *piece = &scalar.pieces[i];
    if (piece->text)
      sqlite3_str_appendall(sql, piece->text);
    else if (piece->column == MV_INPUT_ITSELF)
      sqlite3_str_appendall(sql, mv_hop_sql(statement, node, node->inputs[piece->input].forward));
    else
      append_column(sql, piece->input, node->inputs[piece->input].node, piece->column);
  }
}

const char *mv_scalar_sql(MvStatement *statement, const MvNode *node, MvScalar scalar) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  append_scalar(sql, statement, node, scalar);
  return mv_finish(statement->step->ctx, sql);
}

const char *mv_outputs_sql(MvStatement *statement, const MvNode *node) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (int i = 0; i < node->live.count; i++) {
    const MvNodeColumn *column = &node->columns[node->live.items[i]];
    if (i > 0) sqlite3_str_appendall(sql, ", ");
    append_scalar(sql, statement, node, column->value);
    sqlite3_str_appendf(sql, " AS %s", column->name);
  }
  return mv_finish(statement->step->ctx, sql);
}

static const char *conditions_sql(MvStatement *statement, const MvNode *node, const char *keyword) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (int i = 0; i < node->conditions.count; i++) {
    sqlite3_str_appendall(sql, i > 0 ? " AND " : keyword);
    append_scalar(sql, statement, node, node->conditions.items[i]);
  }
  return mv_finish(statement->step->ctx, sql);
}

const char *mv_where_sql(MvStatement *statement, const MvNode *node) {
  return conditions_sql(statement, node, " WHERE ");
}

/* A function on the right of a LEFT JOIN brings its own condition. */
static void append_joined(sqlite3_str *sql, MvStatement *statement, const MvNode *node, int input,
                          const char *join, const char *item) {
  MvScalar on = node->inputs[input].left_on;
  sqlite3_str_appendf(sql, "%s%s", on.count > 0 ? " LEFT JOIN " : join, item);
  if (on.count > 0) sqlite3_str_appendf(sql, " ON %s", mv_scalar_sql(statement, node, on));
}

static const char *whole_input_sql(MvStatement *statement, const MvNode *node, int input) {
  const MvNode *below = node->inputs[input].node;
  if (below->kind == MV_NODE_FUNCTION) return mv_hop_sql(statement, node, &(MvHop){.input = input});
  bool is_joined = node->kind != MV_NODE_SUBQUERY && node->input_count > 1;
  return mv_format(statement->step->ctx, "%s AS i%d", mv_whole_sql(statement, below, is_joined),
                   input);
}

static const char *whole_from_sql(MvStatement *statement, const MvNode *node) {
  MvCtx *ctx = statement->step->ctx;
  if (node->kind == MV_NODE_OUTER) {
    int left = !node->inputs[0].is_preserved;
    const char *first = whole_input_sql(statement, node, left);
    const char *second = whole_input_sql(statement, node, !left);
    return mv_format(ctx, " FROM %s %s JOIN %s%s", first,
                     node->inputs[!left].is_preserved ? "FULL" : "LEFT", second,
                     conditions_sql(statement, node, " ON "));
  }
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (int i = 0; i < node->input_count && !node->inputs[i].is_probe; i++) {
    const char *join = node->inputs[i].is_crossed ? " CROSS JOIN " : ", ";
    append_joined(sql, statement, node, i, i > 0 ? join : " FROM ",
                  whole_input_sql(statement, node, i));
  }
  sqlite3_str_appendall(sql, mv_where_sql(statement, node));
  return mv_finish(ctx, sql);
}

static const char *whole_union_sql(MvStatement *statement, const MvNode *node) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (int i = 0; i < node->input_count; i++) {
    const MvInput *input = &node->inputs[i];
    sqlite3_str_appendall(sql, i > 0 ? " UNION ALL SELECT " : "(SELECT ");
    for (int j = 0; j < node->live.count; j++) {
      append_column(sql, 0, input->node, input->arm.items[node->live.items[j]]);
      sqlite3_str_appendf(sql, " AS %s, ", node->shape.columns[j].name);
    }
    sqlite3_str_appendf(sql, "NULL FROM %s AS i0", mv_whole_sql(statement, input->node, false));
  }
  sqlite3_str_appendall(sql, ")");
  return mv_finish(statement->step->ctx, sql);
}

/* OFFSET keeps it a subquery, which SQLite can index, and LIMIT tells roughly how large it is. */
static const char *indexable_sql(MvStatement *statement, const MvNode *node, const char *feed) {
  sqlite3_int64 limit = 16;
  for (int64_t size = mv_node_size(statement->step, node); limit < size;) limit *= 16;
  MvCtx *ctx = statement->step->ctx;
  return mv_format(ctx, "(SELECT %s FROM %s AS i0 LIMIT %lld OFFSET 0)", mv_columns_sql(ctx, node),
                   feed, limit);
}

const char *mv_whole_sql(MvStatement *statement, const MvNode *node, bool is_joined) {
  MvCtx *ctx = statement->step->ctx;
  if (!mv_ok(ctx)) return "";
  if (node->kind == MV_NODE_TABLE) return mv_object_sql(ctx, &node->table->object);
  if (mv_has_state(node)) {
    const char *feed =
        mv_stream_sql(statement, node, mv_whole_reader(statement->step, node, MV_AS_IT_IS));
    return is_joined ? indexable_sql(statement, node, feed) : feed;
  }
  MV_ASSERT(statement->reads_all);
  MvInputSet was = statement->was;
  statement->was = 0;
  const char *sql = NULL;
  if (node->kind == MV_NODE_UNION) {
    sql = whole_union_sql(statement, node);
  } else {
    const char *outputs = node->live.count > 0 ? mv_outputs_sql(statement, node) : "NULL";
    /* SQLite 3.40 refuses some queries once it has merged a FULL JOIN into them. */
    bool is_full =
        node->kind == MV_NODE_OUTER && node->inputs[0].is_preserved && node->inputs[1].is_preserved;
    sql = mv_format(ctx, "(SELECT %s%s%s)", outputs, whole_from_sql(statement, node),
                    is_full ? " LIMIT -1 OFFSET 0" : "");
  }
  statement->was = was;
  return sql;
}

/* A stream on its way into a statement, or through a mere choice of columns. */
typedef struct Forward {
  MvRows rows;
  MvRows driver; /* `source` as the statement sees it: once, and from where it stands */
  MvStep *step;
  MvRows *source;
  const int *slots; /* for each column, that of `source`; or NULL */
  sqlite3_stmt *stmt;
  MvRows *results;
} Forward;

/* SQLite counts the rows that it scans, so a join that found no index shows in time. */
static bool next_driving_row(MvRows *driver) {
  Forward *forward = (Forward *)((char *)driver - offsetof(Forward, driver));
  mv_spend(forward->step,
           sqlite3_stmt_status(forward->stmt, SQLITE_STMTSTATUS_FULLSCAN_STEP, true) +
               sqlite3_stmt_status(forward->stmt, SQLITE_STMTSTATUS_AUTOINDEX, true));
  if (!mv_ok(driver->ctx) || !mv_next(forward->source)) return false;
  driver->row = forward->source->row;
  driver->id = forward->source->id;
  return true;
}

static bool next_forward_row(MvRows *rows) {
  Forward *forward = (Forward *)rows;
  MvRows *from = forward->slots ? forward->source : forward->results;
  if (!mv_next(from)) return false;
  for (int i = 0; forward->slots && i < rows->width; i++)
    rows->row[i] = from->row[forward->slots[i]];
  if (!forward->slots) rows->row = from->row;
  rows->id = from->id;
  return true;
}

static void seek_forward(MvRows *rows, const MvValue *values) {
  Forward *forward = (Forward *)rows;
  sqlite3_reset(forward->stmt);
  mv_restart(forward->source, values);
}

static Forward *new_forward(MvStep *step, int width, MvRows *source) {
  Forward *forward =
      mv_ok(step->ctx) ? mv_rows_new(step->ctx, sizeof *forward, width, next_forward_row) : NULL;
  if (!forward) return NULL;
  forward->rows.seek = seek_forward;
  forward->driver = (MvRows){.next = next_driving_row, .ctx = step->ctx, .width = source->width};
  forward->step = step;
  forward->source = source;
  return forward;
}

/* The input's slot for each of the node's, if the node does no more than choose columns. */
static const int *chosen_slots(MvCtx *ctx, const MvNode *node, int input) {
  bool is_union = node->kind == MV_NODE_UNION;
  if (!is_union && (node->input_count > 1 || node->conditions.count > 0)) return NULL;
  int *slots = mv_alloc(ctx, sizeof *slots * (size_t)node->live.count);
  for (int i = 0; slots && i < node->live.count; i++) {
    int own = node->live.items[i];
    int column =
        is_union ? node->inputs[input].arm.items[own] : mv_plain_column(node->columns[own].value);
    if (column < 0) return NULL;
    slots[i] = mv_slot(node->inputs[input].node, column);
  }
  return slots;
}

static const char *forward_from_sql(MvStatement *statement, const MvNode *node, int input,
                                    MvRows *driver) {
  const MvRoute *route = node->inputs[input].route;
  bool is_left = node->inputs[input].is_preserved;
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendf(sql, "%s AS i%d", mv_stream_sql(statement, node->inputs[input].node, driver),
                      input);
  for (int i = 0; route && i < route->count; i++)
    append_joined(sql, statement, node, route->hops[i].input,
                  is_left ? " LEFT JOIN " : " CROSS JOIN ",
                  mv_hop_sql(statement, node, &route->hops[i]));
  sqlite3_str_appendall(sql, conditions_sql(statement, node, is_left ? " ON " : " WHERE "));
  return mv_finish(statement->step->ctx, sql);
}

MvRows *mv_forward_rows(MvStatement statement, const MvNode *node, int input, MvRows *rows) {
  MvCtx *ctx = statement.step->ctx;
  int width = node->shape.count;
  Forward *forward = new_forward(statement.step, width, rows);
  if (!forward) return NULL;
  forward->slots = chosen_slots(ctx, node, input);
  if (forward->slots) return &forward->rows;
  const char *from = forward_from_sql(&statement, node, input, &forward->driver);
  const char *outputs = mv_outputs_sql(&statement, node);
  forward->stmt =
      mv_statement_prepare(&statement, mv_format(ctx, "SELECT %s%si%d._mv_id FROM %s", outputs,
                                                 width > 0 ? ", " : "", input, from));
  forward->results = mv_statement_rows(ctx, forward->stmt, width);
  return mv_ok(ctx) ? &forward->rows : NULL;
}

static bool next_numbered_row(MvRows *rows) {
  bool found = next_forward_row(rows);
  rows->id = ((Forward *)rows)->source->ordinal;
  return found;
}

MvRows *mv_evaluated_rows(MvStep *step, const MvNode *node, const MvScalars *scalars,
                          const MvDelta *delta) {
  MvCtx *ctx = step->ctx;
  MvRows *rows = mv_delta_rows(ctx, delta);
  int *slots = mv_alloc(ctx, sizeof *slots * (size_t)scalars->count);
  for (int i = 0; slots && i < scalars->count; i++) {
    int column = mv_plain_column(scalars->items[i]);
    if (column >= 0) slots[i] = mv_slot(node, column);
    if (column < 0) slots = NULL;
  }
  if (!slots) {
    MvStatement statement = {.step = step};
    const char *values = mv_key_sql(ctx, node, mv_scalars_join(ctx, scalars, ", ", ""));
    const char *sql = mv_format(ctx, "SELECT %s, i0._mv_ordinal FROM %s AS i0", values,
                                mv_stream_sql(&statement, node, rows));
    return mv_statement_rows(ctx, mv_statement_prepare(&statement, sql), scalars->count);
  }
  Forward *forward = new_forward(step, scalars->count, rows);
  if (!forward) return NULL;
  forward->slots = slots;
  forward->rows.next = next_numbered_row;
  return &forward->rows;
}

MvSpool *mv_settled_rows(MvStep *step, MvRows *rows, int width) {
  MvSpool *spool = mv_ok(step->ctx) ? mv_spool_new(step->workspace, true) : NULL;
  if (!spool) return NULL;
  spool->unhashed = true;
  do {
    mv_spool_clear(spool);
    for (mv_restart(rows, NULL); mv_ok(step->workspace->ctx) && mv_next(rows);) {
      mv_spend(step, MV_COST_IN_SEQUENCE);
      mv_spool_add_row(spool, rows->row, width, rows->id);
    }
  } while (mv_run_pending_scans(step));
  return mv_ok(step->ctx) && mv_ok(step->workspace->ctx) ? spool : NULL;
}
