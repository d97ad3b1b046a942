#include "maintain/batched_scan.h"

#include "base/sql.h"
#include "maintain/reader.h"
#include "maintain/statement.h"
#include "rows/scan.h"

/* A scan that only tests a key costs less for each row than a full run does. */
enum { SCANNED_ROWS_FOR_EACH_SPENT = 8 };

typedef struct KeptRow {
  struct KeptRow *next;
  uint8_t bytes[];
} KeptRow;

typedef struct KeptRows {
  KeptRow *first;
  KeptRow *last;
  int pass; /* of the scan that has kept, or is to keep, its rows */
} KeptRows;

struct MvScan {
  MvStep *step;
  const MvAccess *access;
  bool reads_all;
  MvHashTable values; /* each with its KeptRows */
  MvValue *keys;
  int passes; /* made so far */
  bool is_pending;
  MvScan *next;
};

static void convert_keys(MvScan *scan, const MvValue *values) {
  const MvLookupKeys *keys = &scan->access->keys;
  for (int i = 0; i < keys->count; i++)
    scan->keys[i] = mv_converted_key(scan->step, &keys->items[i], values[i]);
}

/* NULL if this pass has no use for rows with these keys. */
static KeptRows *rows_to_keep(MvScan *scan, const MvValue *values) {
  convert_keys(scan, values);
  if (scan->reads_all) return mv_hash_state(&scan->values, scan->keys);
  MvHashGroup *group = mv_hash_find(&scan->values, scan->keys);
  KeptRows *rows = group ? mv_hash_group_state(group) : NULL;
  return rows && rows->pass == scan->passes ? rows : NULL;
}

static bool is_unwanted(void *scan, const MvRows *keys) {
  return !rows_to_keep(scan, keys->row);
}

static void keep_row(MvScan *scan, KeptRows *rows, const MvValue *row, int width) {
  size_t size = sizeof(KeptRow);
  for (int i = 0; i < width; i++) size += mv_encoded_limit(&row[i]);
  KeptRow *kept = mv_arena_need(&scan->step->scratch, size);
  if (!kept) return;
  mv_row_encode(kept->bytes, row, width);
  *(rows->last ? &rows->last->next : &rows->first) = kept;
  rows->last = kept;
}

/* SELECT i0."a", i0."b", i0."b" FROM main."t" AS i0 WHERE _mv_scan(?1, i0."b") IS NOT 0 */
static void run_scan(MvScan *scan) {
  MvStep *step = scan->step;
  MvCtx *ctx = step->ctx;
  const MvNode *node = scan->access->node;
  const MvLookupKeys *keys = &scan->access->keys;
  int width = node->shape.count;
  scan->passes++;
  scan->is_pending = false;
  mv_spend(step, mv_node_size(step, node) / SCANNED_ROWS_FOR_EACH_SPENT);
  MvStrings values = {0};
  for (int i = 0; i < keys->count; i++)
    MV_APPEND(ctx, values.items, values.count, mv_key_sql(ctx, node, keys->items[i].value));
  const char *list = mv_strings_join(ctx, &values, "%s", ", ");
  MvStatement statement = {.step = step, .reads_all = true};
  const char *from = mv_whole_sql(&statement, node, false);
  bool filters = !scan->reads_all && mv_visitor_takes(ctx, keys->count);
  const char *where =
      filters ? mv_format(ctx, " WHERE _mv_scan(?%d, %s) IS NOT 0", statement.count + 1, list) : "";
  sqlite3_stmt *stmt =
      mv_statement_prepare(&statement, mv_format(ctx, "SELECT %s, %s FROM %s AS i0%s",
                                                 mv_columns_sql(ctx, node), list, from, where));
  if (filters) mv_bind_visitor(ctx, stmt, statement.count + 1, keys->count, is_unwanted, scan);
  /* The scan is paid for, whatever it reads on its way. */
  int64_t spent = step->spent;
  int64_t budget = step->budget;
  step->budget = INT64_MAX;
  for (MvRows *rows = mv_statement_rows(ctx, stmt, width + keys->count); mv_next(rows);) {
    KeptRows *kept = rows_to_keep(scan, rows->row + width);
    if (kept) keep_row(scan, kept, rows->row, width);
  }
  step->spent = spent;
  step->budget = budget;
  mv_release(ctx, stmt);
}

bool mv_run_pending_scans(MvStep *step) {
  bool ran = false;
  for (MvScan *scan = step->scans; scan && mv_ok(step->ctx); scan = scan->next) {
    ran |= scan->is_pending;
    if (scan->is_pending) run_scan(scan);
  }
  return ran && mv_ok(step->ctx);
}

typedef struct ScannedRows {
  MvRows rows;
  MvScan *scan;
  const KeptRow *next;
} ScannedRows;

static void seek_scanned(MvRows *rows, const MvValue *values) {
  ScannedRows *scanned = (ScannedRows *)rows;
  MvScan *scan = scanned->scan;
  const MvLookupKeys *keys = &scan->access->keys;
  if (scan->reads_all && scan->passes == 0) run_scan(scan);
  for (int i = 0; i < keys->count; i++) scan->keys[i] = values[keys->items[i].position];
  MvHashGroup *group = mv_hash_find(&scan->values, scan->keys);
  scanned->next = group ? ((KeptRows *)mv_hash_group_state(group))->first : NULL;
  KeptRows *noted = group || scan->reads_all ? NULL : mv_hash_state(&scan->values, scan->keys);
  if (!noted) return;
  noted->pass = scan->passes + 1;
  scan->is_pending = true;
}

static bool next_scanned_row(MvRows *rows) {
  ScannedRows *scanned = (ScannedRows *)rows;
  if (!scanned->next) return false;
  mv_row_decode(scanned->next->bytes, rows->row, rows->width);
  scanned->next = scanned->next->next;
  return true;
}

/* The readers of a node's old and new rows share one. */
static MvScan *scan_for(MvStep *step, const MvAccess *access, bool reads_all) {
  for (MvScan *scan = step->scans; scan; scan = scan->next)
    if (scan->access == access && scan->reads_all == reads_all) return scan;
  MvScan *scan = mv_alloc(step->ctx, sizeof *scan);
  if (!scan) return NULL;
  *scan = (MvScan){.step = step,
                   .access = access,
                   .reads_all = reads_all,
                   .values = mv_key_table(step, &access->keys, sizeof(KeptRows)),
                   .keys = mv_alloc(step->ctx, sizeof(MvValue) * (size_t)access->keys.count),
                   .next = step->scans};
  step->scans = scan;
  return scan;
}

MvRows *mv_scanned_rows(MvStep *step, const MvAccess *access, bool reads_all) {
  MvScan *scan = scan_for(step, access, reads_all);
  ScannedRows *scanned =
      mv_rows_new(step->ctx, sizeof *scanned, access->node->shape.count, next_scanned_row);
  if (!mv_ok(step->ctx)) return NULL;
  scanned->rows.seek = seek_scanned;
  scanned->scan = scan;
  return &scanned->rows;
}
