#include "watermark/dating.h"

#include "base/memo.h"
#include "base/sql.h"
#include "syntax/expr.h"
#include "trust/normalize.h"

/* Views can double the work, and the length of an expression, at each level. */
enum { MOST_TRACING_STEPS = 500, LONGEST_BUCKET_SQL = 10000 };

/* An arm is one SELECT of a compound, at any depth. Only the literals that it selects tell its rows
 * from those of another arm, so each is kept as a condition on those, or as "1". */
typedef struct Tracer {
  MvCtx *ctx;
  MvDating *dating;
  MvStrings grouped_arms;
  MvStrings labelled_arms; /* the grouped ones that select a string */
  MvStrings ungrouped_arms;
  int steps;
} Tracer;

typedef enum ArmKind { ARM_UNDECIDED, ARM_GROUPED, ARM_UNGROUPED } ArmKind;

/* What is known on the way from the result down to a select. */
typedef struct Descent {
  const char **result_names; /* for each column of the select, its name in the result or NULL */
  const char *literals;
  bool has_label;
  ArmKind kind;
  bool behind_table; /* in the query of a materialized input, which only decides `kind` */
} Descent;

static void trace_select(Tracer *tracer, const MvRelation *relation, int column, Descent descent);

/* Whether all the columns in the term are one and the same. */
static bool has_single_operand(const MvTerm *term) {
  return term->part && term->column != -1;
}

static const char *operand_name(const MvPart *part, int column) {
  return column == MV_ROWID ? "rowid" : part->columns.items[column];
}

/* The output as SQL, with `operand` for each column in it, or with NULL their bare names. */
static const char *bucket_expression_sql(MvCtx *ctx, const MvBlock *block, MvTerm origin,
                                         const char *operand) {
  if (origin.plain || !origin.expr)
    return operand ? operand : mv_format(ctx, "\"%w\"", operand_name(origin.part, origin.column));
  MvEdits edits = {0};
  for (const MvExpr *at = origin.expr; at; at = mv_expr_next(origin.expr, at)) {
    MvTerm leaf = mv_bare_term(block, at);
    if (!leaf.plain) continue;
    const char *column = bucket_expression_sql(ctx, block, leaf, operand);
    mv_edit(ctx, &edits, at->first, at->end, mv_format(ctx, "(%s)", column));
  }
  return mv_tokens_edited(ctx, block->relation->tokens, origin.expr->first, origin.expr->end,
                          &edits);
}

static void add_literals(MvCtx *ctx, const MvBlock *block, Descent *descent) {
  for (int i = 0; i < block->outputs.count; i++) {
    const MvExpr *expr = block->outputs.items[i].expr;
    if (!descent->result_names[i] || !expr || expr->kind != MV_EXPR_LITERAL) continue;
    const MvToken *token = &block->relation->tokens->items[expr->first];
    descent->has_label |= token->kind == MV_TOKEN_STRING;
    descent->literals = mv_format(ctx, "%s AND t.\"%w\" IS %.*s", descent->literals,
                                  descent->result_names[i], token->size, token->text);
  }
}

static void decide_arm(Tracer *tracer, Descent *descent, ArmKind kind) {
  if (descent->kind != ARM_UNDECIDED) return;
  descent->kind = kind;
  MvStrings *arms = kind == ARM_GROUPED ? &tracer->grouped_arms : &tracer->ungrouped_arms;
  MV_APPEND(tracer->ctx, arms->items, arms->count, descent->literals);
  if (kind == ARM_GROUPED && descent->has_label)
    MV_APPEND(tracer->ctx, tracer->labelled_arms.items, tracer->labelled_arms.count,
              descent->literals);
}

static void lose_trace(Tracer *tracer, Descent *descent) {
  decide_arm(tracer, descent, ARM_UNGROUPED);
  tracer->dating->has_unknown_source |= descent->kind == ARM_GROUPED && !descent->behind_table;
}

static void trace_item(Tracer *tracer, const MvBlock *block, const MvTerm *origin,
                       const MvRelation *inner, Descent descent) {
  const char **names = mv_alloc(tracer->ctx, sizeof *names * (size_t)inner->columns.count);
  if (!names) return;
  for (int i = 0; i < block->outputs.count; i++) {
    const MvTerm *output = &block->outputs.items[i];
    if (output->plain && output->part == origin->part && output->column >= 0 &&
        output->column < inner->columns.count)
      names[output->column] = descent.result_names[i];
  }
  descent.result_names = names;
  trace_select(tracer, inner, origin->column, descent);
}

/* The rows of a materialized rollup are groups, also for a query that only copies them. */
static void trace_behind_table(Tracer *tracer, const MvBlock *block, const MvTerm *origin,
                               Descent *descent) {
  const MvObject *table = &mv_part_table(block, origin->part)->object;
  if (!has_single_operand(origin) || !mv_same_name(table->schema, "main")) return;
  MvCtx trial = mv_child(tracer->ctx);
  const MvView *input = mv_view_find(&trial, table->name);
  const MvTree *tree = NULL;
  if (input && input->published.query) tree = mv_outline(&trial, input->published.query, NULL);
  if (tree && tree->root->columns.count == origin->part->columns.count) {
    int grouped_before = tracer->grouped_arms.count;
    Descent behind = *descent;
    behind.behind_table = true;
    trace_item(tracer, block, origin, tree->root, behind);
    descent->kind = tracer->grouped_arms.count > grouped_before ? ARM_GROUPED : ARM_UNGROUPED;
  }
  mv_tried(tracer->ctx, &trial);
}

static void add_dated_source(Tracer *tracer, const MvBlock *block, MvTerm origin, bool grouped) {
  MvCtx *ctx = tracer->ctx;
  MvDatedSource source = {.table = mv_part_table(block, origin.part)->object,
                          .bucket = bucket_expression_sql(ctx, block, origin, NULL),
                          .grouped = grouped};
  if (has_single_operand(&origin)) source.column = operand_name(origin.part, origin.column);
  source.position = source.column ? mv_format(ctx, "\"%w\"", source.column)
                                  : mv_format(ctx, "(%s)", source.bucket);
  MV_APPEND(ctx, tracer->dating->sources, tracer->dating->source_count, source);
}

/* Applies the block's expression to the sources that were found beneath it. */
static void wrap_sources(Tracer *tracer, const MvBlock *block, MvTerm origin, int first) {
  MvDating *dating = tracer->dating;
  int kept = first;
  for (int i = first; i < dating->source_count; i++) {
    MvDatedSource source = dating->sources[i];
    source.bucket = bucket_expression_sql(tracer->ctx, block, origin, source.bucket);
    if (strlen(source.bucket) <= LONGEST_BUCKET_SQL)
      dating->sources[kept++] = source;
    else
      dating->has_unknown_source |= source.grouped;
  }
  dating->source_count = kept;
}

static void trace_block(Tracer *tracer, const MvBlock *block, int column, Descent descent) {
  add_literals(tracer->ctx, block, &descent);
  if (block->aggregates && !mv_is_grouped_by(block, column)) {
    tracer->dating->has_moving_rows |= !descent.behind_table;
    lose_trace(tracer, &descent);
    return;
  }
  if (block->aggregates) decide_arm(tracer, &descent, ARM_GROUPED);
  if (descent.behind_table && descent.kind != ARM_UNDECIDED) return;
  MvTerm origin = block->outputs.items[column];
  const MvPart *part = origin.part;
  if (part && part->relation && has_single_operand(&origin)) {
    int first = tracer->dating->source_count;
    trace_item(tracer, block, &origin, part->relation, descent);
    wrap_sources(tracer, block, origin, first);
  } else if (mv_part_table(block, part)) {
    if (descent.kind == ARM_UNDECIDED) trace_behind_table(tracer, block, &origin, &descent);
    decide_arm(tracer, &descent, ARM_UNGROUPED);
    if (!descent.behind_table) add_dated_source(tracer, block, origin, descent.kind == ARM_GROUPED);
  } else {
    lose_trace(tracer, &descent);
  }
}

static void trace_select(Tracer *tracer, const MvRelation *relation, int column, Descent descent) {
  for (int i = 0; i < relation->block_count && mv_ok(tracer->ctx); i++) {
    const MvBlock *block = &relation->blocks[i];
    /* An arm without FROM gives the same rows in every run. */
    if (block->from.count == 0) continue;
    bool is_understood = block->outputs.count == relation->columns.count && column >= 0 &&
                         column < block->outputs.count;
    if (is_understood && tracer->steps++ < MOST_TRACING_STEPS) {
      trace_block(tracer, block, column, descent);
      continue;
    }
    Descent lost = descent;
    if (block->core->group.count > 0 && relation->index == 0 && !lost.behind_table)
      decide_arm(tracer, &lost, ARM_GROUPED);
    lose_trace(tracer, &lost);
  }
}

/* A row is a group if it has the literals of a grouped arm and not those of an ungrouped one. An
 * ungrouped arm without literals could well have a 0 or a NULL, so against it only a string counts.
 */
static const char *group_condition(const Tracer *tracer) {
  MvCtx *ctx = tracer->ctx;
  bool has_bare_ungrouped = mv_strings_find(&tracer->ungrouped_arms, "1") >= 0;
  MvStrings groups = has_bare_ungrouped ? tracer->labelled_arms : tracer->grouped_arms;
  if (groups.count == 0) return NULL;
  if (tracer->ungrouped_arms.count == 0) return "1";
  const char *condition = mv_format(ctx, "(%s)", mv_strings_join(ctx, &groups, "%s", " OR "));
  for (int i = 0; i < tracer->ungrouped_arms.count; i++)
    if (!mv_same_text(tracer->ungrouped_arms.items[i], "1"))
      condition = mv_format(ctx, "%s AND NOT (%s)", condition, tracer->ungrouped_arms.items[i]);
  return condition;
}

/* The name of the function whose result the column is, or NULL. */
static const char *function_behind(const MvRelation *relation, int column) {
  while (relation && column >= 0 && column < relation->blocks[0].outputs.count) {
    MvTerm origin = relation->blocks[0].outputs.items[column];
    if (!origin.plain)
      return origin.expr && origin.expr->kind == MV_EXPR_CALL ? origin.expr->name : NULL;
    relation = origin.part->relation;
    column = origin.column;
  }
  return NULL;
}

static void find_group_sizes(MvDating *dating, const MvRelation *query, int width) {
  dating->size = dating->sum = (MvGroupSize){.column = -1};
  for (int i = width - 1; i >= 0; i--) {
    const char *function = function_behind(query, i);
    if (mv_same_name(function, "count")) dating->size = (MvGroupSize){.column = i, .exact = true};
    if (mv_same_name(function, "sum") || mv_same_name(function, "total")) dating->sum.column = i;
  }
  if (!dating->size.exact) dating->size = dating->sum;
}

const char *mv_rowid_name(MvCtx *ctx, const MvObject *table) {
  MvShape shape = mv_table_shape(ctx, table);
  return mv_table_has_option(ctx, table, "WITHOUT") ? NULL : mv_shape_rowid(&shape);
}

/* Returns false if its SQL does not compile, as when a column is hidden behind a join's alias. */
static bool finish_source(MvCtx *ctx, MvDatedSource *source) {
  source->rowid = mv_rowid_name(ctx, &source->table);
  source->is_view =
      mv_same_name(source->table.schema, "main") && mv_view_find(ctx, source->table.name);
  const char *from = mv_object_sql(ctx, &source->table);
  source->id = mv_sql_signature(ctx, mv_format(ctx, "%s FROM %s", source->bucket, from));
  const char *sql =
      mv_format(ctx, "SELECT %s, %s, %s FROM %s WHERE %s NOT NULL", source->bucket,
                source->position, source->rowid ? source->rowid : "NULL", from, source->position);
  MvCtx trial = mv_child(ctx);
  mv_compile(&trial, sql);
  if (!mv_tried(ctx, &trial)) return false;
  source->rows = mv_push_down_first_column(ctx, sql);
  return mv_ok(ctx);
}

/* Arms that read a table in the same way share one source. */
static void finish_sources(MvCtx *ctx, MvDating *dating) {
  int kept = 0;
  for (int i = 0; i < dating->source_count; i++) {
    MvDatedSource source = dating->sources[i];
    if (!finish_source(ctx, &source)) {
      dating->has_unknown_source |= source.grouped;
      continue;
    }
    int at = 0;
    while (at < kept && !mv_same_text(dating->sources[at].id, source.id)) at++;
    if (at == kept) dating->sources[kept++] = source;
    dating->sources[at].grouped |= source.grouped;
  }
  dating->source_count = kept;
}

static void find_joined_tables(MvCtx *ctx, MvDating *dating, const char *query) {
  MvObjects inputs = mv_all_inputs(ctx, query);
  for (int i = 0; i < inputs.count; i++) {
    const MvObject *table = &inputs.items[i];
    bool is_joined = table->kind == MV_OBJECT_TABLE;
    for (int j = 0; j < dating->source_count; j++)
      is_joined &= !mv_source_reads(&dating->sources[j], table);
    if (is_joined) MV_APPEND(ctx, dating->joined.items, dating->joined.count, *table);
  }
}

typedef struct DatingRequest {
  const char *query;
  const MvShape *shape;
  int column;
} DatingRequest;

static const void *trace_dating(MvCtx *ctx, const char *key, const void *argument) {
  (void)key;
  const DatingRequest *request = argument;
  const MvShape *shape = request->shape;
  Tracer tracer = {.ctx = ctx, .dating = mv_alloc(ctx, sizeof(MvDating))};
  const char **names = mv_alloc(ctx, sizeof *names * (size_t)shape->count);
  const MvTree *tree = mv_outline(ctx, mv_copy(ctx, request->query), NULL);
  if (!tracer.dating || !names || !tree) return NULL;
  const MvRelation *query = tree->root;
  for (int i = 0; i < shape->count; i++) names[i] = shape->columns[i].name;
  if (query->columns.count <= shape->count)
    trace_select(&tracer, query, request->column,
                 (Descent){.result_names = names, .literals = "1"});
  finish_sources(ctx, tracer.dating);
  tracer.dating->is_group = group_condition(&tracer);
  find_joined_tables(ctx, tracer.dating, request->query);
  find_group_sizes(tracer.dating, query, shape->count);
  return tracer.dating;
}

const MvDating *mv_dating(MvCtx *ctx, const char *query, const MvShape *shape, int column,
                          int64_t inputs) {
  static const MvDating none = {.size.column = -1, .sum.column = -1};
  const char *key = mv_format(ctx, "%d %lld %s", column, (sqlite3_int64)inputs, query);
  const MvDating *dating = mv_memo(ctx, trace_dating, key, &(DatingRequest){query, shape, column});
  return dating ? dating : &none;
}

const char *mv_bucket_of_value_sql(MvCtx *ctx, const MvDatedSource *source) {
  return mv_format(ctx, "SELECT %s FROM (SELECT ?1 AS \"%w\")", source->bucket, source->column);
}

MvPoint mv_bucket_of_value(MvCtx *ctx, const MvDatedSource *source, MvValue value) {
  MvPoint bucket = {.form = MV_TIME_BLANK};
  sqlite3_stmt *stmt = mv_prepare(ctx, mv_bucket_of_value_sql(ctx, source), MV_BIND(value));
  if (mv_step(ctx, stmt)) bucket = mv_column_point(ctx, stmt, 0);
  mv_release(ctx, stmt);
  return bucket;
}

/* The source's bucket in which the window starts, or else that start. How the source spells its
 * times is not known, but a wrong spelling gives no bucket, or one that is years away. */
static MvPoint bucket_at_start(MvCtx *ctx, const MvDatedSource *source, const MvRunWindow *window) {
  int64_t instant = window->start.instant;
  MvValue spellings[] = {mv_text(mv_time_text(ctx, instant)), mv_int(instant / MV_SECOND),
                         mv_int(instant / MV_MILLISECOND)};
  for (int i = 0; source->column && i < MV_COUNT(spellings); i++) {
    MvPoint bucket = mv_bucket_of_value(ctx, source, spellings[i]);
    if (mv_point_is_time(&bucket) && bucket.instant <= instant &&
        bucket.instant >= instant - 366 * MV_DAY)
      return bucket;
  }
  return window->start;
}

MvRunWindow mv_own_window(MvCtx *ctx, const MvView *view, const MvDating *dating) {
  MvRunWindow window = mv_run_window(ctx, view);
  if (dating->source_count < 2 || !dating->is_group || !window.by_time) return window;
  MvPoint earliest = bucket_at_start(ctx, &dating->sources[0], &window);
  bool differ = false;
  for (int i = 1; i < dating->source_count; i++) {
    MvPoint bucket = bucket_at_start(ctx, &dating->sources[i], &window);
    differ |= bucket.instant != earliest.instant;
    if (bucket.instant < earliest.instant) earliest = bucket;
  }
  return differ ? mv_window_from(&window, &earliest) : window;
}
