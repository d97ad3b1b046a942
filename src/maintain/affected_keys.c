#include "maintain/affected_keys.h"

#include "base/sql.h"
#include "bind/term.h"
#include "maintain/pushdown.h"

static bool is_survey(const MvTrace *trace) {
  return !trace->tables;
}

static bool is_empty(const MvTrace *trace, const MvValueSet *set) {
  return !mv_ok(trace->binder.ctx) || (!is_survey(trace) && set->values->count == 0);
}

MvValueSet *mv_value_set(MvTrace *trace, MvAffinity affinity) {
  MvValueSet *set = mv_alloc(trace->binder.ctx, sizeof *set);
  if (set)
    *set = (MvValueSet){is_survey(trace) ? NULL : mv_spool_new(trace->binder.workspace, false),
                        affinity};
  return mv_ok(trace->binder.ctx) ? set : NULL;
}

void mv_value_set_add(MvValueSet *set, const MvValue *value) {
  set->has_null |= value->type == SQLITE_NULL;
  if (set->values) mv_spool_add_row(set->values, value, 1, 0);
}

static void add_selected(MvTrace *trace, MvValueSet *set, const char *sql) {
  sqlite3_stmt *stmt = NULL;
  MvRows *rows = mv_bound_rows(&trace->binder, sql, 1, &stmt);
  while (mv_next(rows)) {
    mv_value_set_add(set, rows->row);
    if (set->values->count > trace->binder.most_rows) mv_fail_too_costly(trace->binder.ctx);
  }
  mv_release(trace->binder.ctx, stmt);
}

static const char *bound_values(MvTrace *trace, const MvValueSet *set, const char *name,
                                const char *collation) {
  return mv_bound(&trace->binder, set->values,
                  &(MvShape){&(MvColumn){name, "", set->affinity, collation}, 1}, 0);
}

const char *mv_filter_sql(MvTrace *trace, const char *sql, const char *collation,
                          const MvFilter *filter) {
  MvCtx *ctx = trace->binder.ctx;
  /* A column without a type still keeps TEXT affinity off its values, which an expression does not.
   */
  bool untyped = filter->exact || filter->set->affinity == MV_AFFINITY_NONE;
  const char *collate = mv_same_name(collation, filter->collation)
                            ? ""
                            : mv_format(ctx, " COLLATE \"%w\"", filter->collation);
  const char *in =
      mv_format(ctx, "%s%s%s IN (SELECT %sv FROM %s)", filter->exact ? "+" : "", sql, collate,
                untyped ? "+" : "", bound_values(trace, filter->set, "v", "BINARY"));
  return filter->with_nulls ? mv_format(ctx, "(%s OR %s IS NULL)", in, sql) : in;
}

void mv_note_lookup(MvTrace *trace, const MvBlock *block, const MvTerm *term,
                    const char *collation) {
  MvCtx *ctx = trace->binder.ctx;
  MvLookup lookup = trace->needed ? mv_lookup(ctx, block, term, collation) : (MvLookup){0};
  if (lookup.cost != MV_BY_SCAN || !lookup.term) return;
  const MvBaseTable *table = &trace->tree->tables[lookup.term->part->table];
  const char *column =
      lookup.term->column >= 0 ? table->shape.columns[lookup.term->column].name : "key";
  const char *collate = mv_same_name(collation, lookup.term->type.collation)
                            ? ""
                            : mv_format(ctx, " COLLATE \"%w\"", collation);
  mv_strings_add(ctx, trace->missing_indexes,
                 mv_format(ctx, "CREATE INDEX \"%w_%w%s\" ON \"%w\"(%s%s)", table->object.name,
                           column, lookup.term->plain ? "" : "_expr", table->object.name,
                           mv_unqualified_sql(ctx, lookup.term), collate));
}

void mv_look_up(const MvRooted *rooted, const MvTerm *term, const MvFilter *filter,
                const MvTerm *wanted, MvValueSet *set) {
  MvTrace *trace = rooted->trace;
  MvCtx *ctx = trace->binder.ctx;
  const MvPart *part = term->part;
  mv_note_lookup(trace, rooted->block, term, filter->collation);
  if (is_survey(trace)) return;
  const char *query = part->relation && term->plain
                          ? mv_narrow_relation(trace, part->relation, term->column, filter)
                          : NULL;
  add_selected(trace, set,
               mv_format(ctx, "SELECT %s FROM %s WHERE %s", wanted->sql,
                         mv_part_sql(ctx, trace->tree, part, query),
                         mv_term_filter_sql(trace, term, filter)));
}

static void note_needed_columns(MvTrace *trace, const MvTerm *term) {
  MvCtx *ctx = trace->binder.ctx;
  int table = term->part->table;
  if (!trace->needed) return;
  MvTokens tokens = mv_tokenize(ctx, term->sql);
  for (int i = 1; i < tokens.count; i++) {
    int column =
        mv_token_is(&tokens.items[i - 1], ".")
            ? mv_shape_find(&trace->tree->tables[table].shape, mv_token_name(ctx, &tokens.items[i]))
            : -1;
    if (column >= 0) trace->needed[table][column] = MV_COLUMN_LOGGED;
  }
}

static void add_from_images(MvTrace *trace, const MvTerm *term, const MvSpool *images,
                            MvValueSet *set) {
  MvCtx *ctx = trace->binder.ctx;
  const MvBaseTable *table = &trace->tree->tables[term->part->table];
  if (images->count == 0) return;
  if (term->plain) {
    MvRows *rows = mv_spool_rows(ctx, images, term->column + 1 > 0 ? term->column + 1 : 0, 0);
    while (mv_next(rows))
      mv_value_set_add(set, term->column == MV_ROWID ? MV_BIND(mv_int(rows->id))
                                                     : &rows->row[term->column]);
    return;
  }
  const char *query =
      mv_format(ctx, "SELECT *, _mv_id AS %s FROM %s",
                table->rowid_column == MV_ROWID ? mv_shape_rowid(&table->shape) : "_mv_id",
                mv_bound(&trace->binder, images, &table->shape, 0));
  add_selected(trace, set,
               mv_format(ctx, "SELECT %s FROM %s", term->sql,
                         mv_part_sql(ctx, trace->tree, term->part, query)));
}

static void trace_relation(MvTrace *trace, const MvRelation *relation, int column,
                           MvValueSet *set) {
  if (!mv_column_is_separable(relation, column)) {
    trace->opaque |= relation->tables & trace->changed;
    return;
  }
  /* What remains is in its ORDER BY, which without LIMIT changes no row. */
  for (int i = 0; i < relation->block_count; i++)
    mv_trace_block(trace, &relation->blocks[i], &relation->blocks[i].outputs.items[column], set);
}

/* For an expression over one column of a subquery, which must pass its values on as they are. */
static void trace_through_expression(const MvRooted *rooted, const MvTerm *term, MvValueSet *set) {
  MvTrace *trace = rooted->trace;
  MvCtx *ctx = trace->binder.ctx;
  const MvRelation *relation = term->part->relation;
  if (term->column < 0 || relation->merges) {
    trace->opaque |= relation->tables & trace->changed;
    return;
  }
  const MvTerm *column = &relation->columns.items[term->column];
  MvValueSet *values = mv_value_set(trace, column->type.affinity);
  if (values) trace_relation(trace, relation, term->column, values);
  if (!values || is_survey(trace) || is_empty(trace, values) || !column->type.collation) return;
  add_selected(trace, set,
               mv_format(ctx, "SELECT %s FROM %s AS \"%w\"", term->sql,
                         bound_values(trace, values, column->name, column->type.collation),
                         term->part->alias));
}

void mv_trace_own_rows(const MvRooted *rooted, const MvTerm *term, MvValueSet *set) {
  MvTrace *trace = rooted->trace;
  const MvPart *part = term->part;
  if (!(part->tables & trace->changed)) return;
  if (part->relation && term->plain) {
    trace_relation(trace, part->relation, term->column, set);
  } else if (part->relation) {
    trace_through_expression(rooted, term, set);
  } else if (is_survey(trace)) {
    note_needed_columns(trace, term);
  } else {
    add_from_images(trace, term, trace->tables[part->table].before, set);
    add_from_images(trace, term, trace->tables[part->table].after, set);
  }
}

/* The term's values wherever its part, or a part that the tree reaches through it, has changed. */
static void trace_part(const MvRooted *rooted, const MvTerm *term, MvValueSet *set) {
  MvTrace *trace = rooted->trace;
  mv_trace_own_rows(rooted, term, set);
  for (int i = 0; i < rooted->links.count; i++) {
    const MvLink *link = &rooted->links.items[i];
    MvValueSet *far =
        link->near.part == term->part ? mv_value_set(trace, link->far.type.affinity) : NULL;
    if (!far) continue;
    if (link->kind == MV_LINK_JOIN)
      trace_part(rooted, &link->far, far);
    else if (link->kind == MV_LINK_CORRELATED)
      mv_trace_block(trace, &link->child->relation->blocks[0], &link->far, far);
    else
      trace_relation(trace, link->child->relation, 0, far);
    /* A NULL that comes or goes decides NOT IN for every row; emptiness decides it for NULLs. */
    if (link->kind == MV_LINK_ANY_IN && far->has_null && !is_survey(trace))
      trace->opaque |= link->child->tables & trace->changed;
    if (!is_empty(trace, far))
      mv_look_up(rooted, &link->near,
                 &(MvFilter){far, link->collation,
                             link->kind == MV_LINK_ANY_IN || (link->null_safe && far->has_null)},
                 term, set);
  }
}

/* The term's value where a left join has filled its part with NULLs. */
static void add_padded_value(MvTrace *trace, const MvTerm *term, MvValueSet *set) {
  MvCtx *ctx = trace->binder.ctx;
  if (term->plain || is_survey(trace)) {
    mv_value_set_add(set, MV_BIND(mv_null()));
    return;
  }
  const MvRelation *relation = term->part->relation;
  const char *no_rows =
      relation ? mv_format(ctx, "SELECT * FROM (%s) LIMIT 0", relation->sql) : NULL;
  add_selected(trace, set,
               mv_format(ctx, "SELECT %s FROM (SELECT 1) LEFT JOIN %s ON 0", term->sql,
                         mv_part_sql(ctx, trace->tree, term->part, no_rows)));
}

void mv_trace_block(MvTrace *trace, const MvBlock *block, const MvTerm *term, MvValueSet *set) {
  if (!(block->tables & trace->changed) || !mv_ok(trace->binder.ctx)) return;
  if (!mv_stands_alone(term->part)) {
    trace->opaque |= block->tables & trace->changed;
    return;
  }
  MvRooted rooted = {trace, block, mv_links(trace->binder.ctx, block, term->part)};
  trace->opaque |= rooted.links.unreached & trace->changed;
  /* No link leads to the rows in which a left join found nothing for the key's part. */
  if (term->part->nullable) add_padded_value(trace, term, set);
  trace_part(&rooted, term, set);
}
