#include "check/pass.h"

#include "base/sql.h"
#include "rows/feed.h"
#include "rows/scan.h"
#include "trust/pin.h"
#include "trust/vet.h"

enum { BATCH_CHUNKS = 2, MOST_SHARED_COUNTS = 400 };

/* How one check takes its rows: directly, or through `stmt` from each batch. */
typedef struct Lane {
  MvAudited *audited;
  MvTally *tally;     /* NULL if SQL does the counting */
  sqlite3_stmt *stmt; /* the rows that pass the filters, or without a tally mv_counts_sql() */
  MvRows *filtered_rows;
} Lane;

struct MvPass {
  MvAudit *audit;
  const MvShape *shape;
  MvWorkspace *workspace;
  MvTally **direct;
  int direct_count;
  Lane *lanes;
  int lane_count;
  int64_t rows;

  MvSpool *batch; /* NULL if no lane needs SQL */
  MvRows *batch_rows;
  MvShape batch_shape; /* only the columns that those lanes may use */
  int *batch_columns;
  MvValue *batch_row;
  sqlite3_stmt *all_counts; /* of every lane without a tally in one scan, until one of them fails */
};

static bool needs_only_its_row(const MvCheckForm *form) {
  const MvCheck *check = form->check;
  if (form->kind == MV_CUSTOM_SQL) return false;
  return (!check->settled_where || mv_vet_row_expression(form->ctx, check->settled_where)) &&
         (!check->settled_query || mv_vet_row_expression(form->ctx, check->settled_query));
}

static bool needs_sql(const Lane *lane) {
  return !lane->tally || mv_check_has_filter(&lane->audited->form);
}

static void open_batch(MvPass *pass) {
  MvCtx *ctx = pass->audit->ctx;
  MvNames words = {0};
  mv_names_add(ctx, &words, pass->shape->columns[0].name); /* a table needs a column */
  for (int i = 0; i < pass->lane_count; i++) {
    if (needs_sql(&pass->lanes[i])) mv_add_check_words(ctx, &words, &pass->lanes[i].audited->form);
  }
  for (int i = 0, count = 0; i < pass->shape->count; i++) {
    if (mv_names_find(&words, pass->shape->columns[i].name) < 0) continue;
    MV_APPEND(ctx, pass->batch_shape.columns, pass->batch_shape.count, pass->shape->columns[i]);
    MV_APPEND(ctx, pass->batch_columns, count, i);
  }
  pass->batch_row = mv_alloc(ctx, sizeof(MvValue) * (size_t)pass->batch_shape.count);
  /* A workspace of its own, because a batch must never go to the file. */
  pass->batch = mv_spool_new(mv_workspace_new(ctx, INT64_MAX), false);
  if (pass->batch) pass->batch->unhashed = true;
  pass->batch_rows = mv_spool_rows(ctx, pass->batch, pass->batch_shape.count, 0);
}

static sqlite3_stmt *prepare_on_batch(const MvPass *pass, MvCtx *ctx, const char *sql) {
  sqlite3_stmt *stmt = mv_prepare(ctx, mv_pinned(ctx, sql), NULL);
  mv_feed_bind(ctx, stmt, 1, pass->batch_rows);
  return stmt;
}

/* LIMIT has SQLite fetch each column once for all the counts. */
static const char *batch_sql(const MvPass *pass, MvCtx *ctx, const char *subject) {
  return mv_format(ctx, "(SELECT * FROM %s(?1) LIMIT -1) AS \"%w\"",
                   mv_feed(ctx, &pass->batch_shape), subject);
}

/* Only the tested columns are fetched, each in its place. */
static const char *tested_columns_sql(const MvCheckForm *form, const MvShape *shape) {
  MvNames columns = {0};
  for (int i = 0; i < shape->count; i++) {
    const char *name = shape->columns[i].name;
    MV_APPEND(form->ctx, columns.items, columns.count,
              mv_names_find(&form->columns, name) < 0 ? "NULL"
                                                      : mv_format(form->ctx, "\"%w\"", name));
  }
  return mv_names_join(form->ctx, &columns, "%s", ", ");
}

static void prepare_lane(const MvPass *pass, Lane *lane, MvStrings *counts) {
  MvCheckForm form = lane->audited->form;
  MvCtx *ctx = form.ctx;
  form.from = batch_sql(pass, ctx, form.check->subject);
  if (lane->tally) {
    lane->stmt = prepare_on_batch(pass, ctx,
                                  mv_considered_sql(&form, tested_columns_sql(&form, pass->shape)));
    lane->filtered_rows = mv_statement_rows(ctx, lane->stmt, pass->shape->count);
    return;
  }
  const char *own_counts = mv_counts_sql(&form);
  lane->stmt =
      prepare_on_batch(pass, ctx, mv_format(ctx, "SELECT %s FROM %s", own_counts, form.from));
  MV_APPEND(pass->audit->ctx, counts->items, counts->count, mv_ok(ctx) ? own_counts : "0, 0");
}

static void prepare_lanes(MvPass *pass, const char *subject) {
  MvCtx *ctx = pass->audit->ctx;
  MvStrings counts = {0};
  for (int i = 0; i < pass->lane_count && mv_ok(ctx); i++) {
    if (!needs_sql(&pass->lanes[i])) continue;
    if (!pass->batch) open_batch(pass);
    if (mv_ok(ctx)) prepare_lane(pass, &pass->lanes[i], &counts);
  }
  if (counts.count < 2 || counts.count > MOST_SHARED_COUNTS || !mv_ok(ctx)) return;
  pass->all_counts = prepare_on_batch(pass, ctx,
                                      mv_format(ctx, "SELECT %s FROM %s",
                                                mv_strings_join(ctx, &counts, "%s", ", "),
                                                batch_sql(pass, ctx, subject)));
  if (!mv_is_transient(ctx->rc)) mv_clear_error(ctx);
}

static void add_lane(MvPass *pass, MvAudited *audited) {
  const MvCheckForm *form = &audited->form;
  MvCtx *ctx = pass->audit->ctx;
  bool adds_up = mv_check_is_row_local(form->kind);
  Lane lane = {audited};
  if (!adds_up || !mv_check_has_filter(form))
    lane.tally = mv_tally_new(form, pass->shape, pass->workspace, &audited->measure);
  if (!lane.tally && !adds_up) return;
  if (!needs_sql(&lane)) MV_APPEND(ctx, pass->direct, pass->direct_count, lane.tally);
  MV_APPEND(ctx, pass->lanes, pass->lane_count, lane);
}

static MvPass *new_pass(MvAudit *audit, const MvShape *shape, MvWorkspace *workspace) {
  MvPass *pass = mv_alloc(audit->ctx, sizeof *pass);
  if (pass) *pass = (MvPass){audit, shape, workspace};
  return mv_ok(audit->ctx) ? pass : NULL;
}

static bool awaits(const MvAudited *audited, const char *subject) {
  return mv_audited_is_pending(audited) && mv_same_name(audited->result.subject, subject);
}

MvPass *mv_pass_begin(MvAudit *audit, const char *subject, const MvShape *shape,
                      MvWorkspace *workspace) {
  MvPass *pass = new_pass(audit, shape, workspace);
  for (int i = 0; pass && i < audit->count; i++)
    if (awaits(audit->items[i], subject) && needs_only_its_row(&audit->items[i]->form))
      add_lane(pass, audit->items[i]);
  if (pass) prepare_lanes(pass, subject);
  return mv_ok(audit->ctx) ? pass : NULL;
}

static void add_counts(MvMeasure *measure, sqlite3_stmt *row, int column) {
  measure->failures += sqlite3_column_int64(row, column);
  measure->rows += sqlite3_column_int64(row, column + 1);
}

/* Returns false if the lanes have to count on their own, so that an error stays with its check. */
static bool count_all_lanes(MvPass *pass) {
  MvCtx trial = mv_child(pass->audit->ctx);
  bool counted = mv_step(&trial, pass->all_counts);
  for (int i = 0, column = 0; counted && i < pass->lane_count; i++) {
    if (pass->lanes[i].tally) continue;
    add_counts(&pass->lanes[i].audited->measure, pass->all_counts, column);
    column += 2;
  }
  sqlite3_reset(pass->all_counts);
  if (!mv_tried(pass->audit->ctx, &trial)) pass->all_counts = NULL;
  return counted;
}

static void run_batch(MvPass *pass) {
  bool counted = count_all_lanes(pass);
  for (int i = 0; i < pass->lane_count && mv_ok(pass->audit->ctx); i++) {
    Lane *lane = &pass->lanes[i];
    MvCtx *ctx = &lane->audited->ctx;
    MvMeasure *measure = &lane->audited->measure;
    while (!lane->tally && !counted && mv_step(ctx, lane->stmt)) add_counts(measure, lane->stmt, 0);
    for (; lane->tally && mv_next(lane->filtered_rows); measure->rows++)
      lane->tally->add(lane->tally, lane->filtered_rows->row);
    if (mv_is_transient(ctx->rc)) mv_fail_code(pass->audit->ctx, ctx->rc, "%s", mv_error(ctx));
  }
  mv_spool_clear(pass->batch);
}

void mv_pass_row(MvPass *pass, const MvValue *row) {
  pass->rows++;
  for (int i = 0; i < pass->direct_count; i++) pass->direct[i]->add(pass->direct[i], row);
  if (!pass->batch) return;
  for (int i = 0; i < pass->batch_shape.count; i++)
    pass->batch_row[i] = row[pass->batch_columns[i]];
  mv_spool_add_row(pass->batch, pass->batch_row, pass->batch_shape.count, 0);
  if (pass->batch->chunk_count >= BATCH_CHUNKS) run_batch(pass);
}

void mv_pass_end(MvPass *pass) {
  if (pass && pass->batch && mv_ok(pass->audit->ctx)) run_batch(pass);
  for (int i = 0; pass && i < pass->lane_count && mv_ok(pass->audit->ctx); i++) {
    Lane *lane = &pass->lanes[i];
    MvAudited *audited = lane->audited;
    if (!mv_check_has_filter(&audited->form)) audited->measure.rows = pass->rows;
    if (lane->tally && lane->tally->finish) lane->tally->finish(lane->tally);
    mv_release(&audited->ctx, lane->stmt);
    mv_audit_judge(pass->audit, audited);
  }
}

/* A stored table's other checks are as fast in SQL, which can also use its indexes. */
static bool gains_from_pass(const MvCheckForm *form) {
  return !mv_check_has_filter(form) && form->kind != MV_ROW_COUNT && form->kind != MV_NOT_NULL;
}

/* The columns of the table that those checks test. */
static MvShape scanned_columns(const MvAudit *audit, const MvObject *table) {
  MvShape all = mv_table_shape(audit->ctx, table);
  MvShape scanned = {0};
  for (int i = 0; i < audit->count; i++) {
    const MvCheckForm *form = &audit->items[i]->form;
    if (!awaits(audit->items[i], table->name) || !gains_from_pass(form)) continue;
    for (int j = 0; j < form->columns.count; j++) {
      int column = mv_shape_find(&all, form->columns.items[j]);
      if (column >= 0 && mv_shape_find(&scanned, form->columns.items[j]) < 0)
        MV_APPEND(audit->ctx, scanned.columns, scanned.count, all.columns[column]);
    }
  }
  return scanned;
}

static bool pass_stored_row(void *pass, const MvRows *stored) {
  mv_pass_row(pass, stored->row);
  return mv_ok(((MvPass *)pass)->audit->ctx);
}

static void scan_table(MvAudit *audit, const MvObject *table, MvWorkspace *workspace) {
  MvCtx *ctx = audit->ctx;
  MvShape shape = scanned_columns(audit, table);
  MvPass *pass = new_pass(audit, &shape, workspace);
  for (int i = 0; pass && i < audit->count; i++) {
    MvAudited *audited = audit->items[i];
    if (!awaits(audited, table->name) || mv_check_has_filter(&audited->form) ||
        audited->form.kind == MV_ROW_COUNT)
      continue;
    Lane lane = {audited, mv_tally_new(&audited->form, &shape, workspace, &audited->measure)};
    if (lane.tally) MV_APPEND(ctx, pass->direct, pass->direct_count, lane.tally);
    if (lane.tally) MV_APPEND(ctx, pass->lanes, pass->lane_count, lane);
  }
  if (!pass || pass->lane_count == 0) return;
  /* If the scan fails, as on a generated column, each check meets the error in its SQL form. */
  MvCtx scan = mv_child(ctx);
  mv_visit(mv_scan_rows(&scan, mv_format(&scan, "%s AS t", mv_object_sql(&scan, table)),
                        mv_shape_list(&scan, &shape, "t.\"%w\""), shape.count, NULL),
           pass_stored_row, pass);
  if (mv_tried(ctx, &scan)) mv_pass_end(pass);
}

void mv_audit_stored(MvAudit *audit, const char *subject, MvWorkspace *workspace) {
  MvObject object = mv_object(audit->ctx, "main", subject);
  if (object.kind == MV_OBJECT_TABLE) scan_table(audit, &object, workspace);
  mv_audit_in_place(audit, subject);
}
