/* SQLite alone says which rows tie. The query is run twice without its limit, with ties broken in
 * opposite ways:
 *   SELECT a, b FROM t ORDER BY c LIMIT 3
 *   SELECT a, b FROM t ORDER BY c, 1 COLLATE BINARY ASC, 2 COLLATE BINARY ASC
 *   SELECT a, b FROM t ORDER BY c, 1 COLLATE BINARY DESC, 2 COLLATE BINARY DESC
 * Between two groups of tied rows, both have given the same rows so far. Inside a group they have
 * not, unless all its rows are identical, and then it does not matter which are kept. */
#include "refresh/ties.h"

#include "base/sql.h"
#include "bind/relation.h"

/* Without ORDER BY, only the LIMIT may have kept the query from going on and on. */
enum { MOST_UNORDERED_ROWS = 10000000 };

typedef struct Limited {
  const MvTokens *tokens;
  const MvSelect *limiting;
  const MvSelect *select; /* whose rows those are: the same, or one behind it with the ORDER BY */
} Limited;

/* The positions of some rows in the result without its limit. */
typedef struct Positions {
  int64_t first;
  int64_t end;
} Positions;

typedef struct TiedResult {
  MvSpool *rows; /* at least up to the end of `tail` */
  Positions kept;
  Positions head; /* the group that the start of `kept` cuts; empty if it falls between two */
  Positions tail; /* the same for its end */
} TiedResult;

/* Whether the query may, without its limit, search for ever for another row. Sorting reads all of a
 * recursion anyway, but a series comes sorted. */
static bool may_never_end(const MvParsed *parsed, bool is_sorted) {
  for (int i = 0; i < parsed->table_count; i++) {
    const MvTableRef *table = parsed->tables[i];
    if (table->cte && table->cte->recursive && !is_sorted) return true;
    if (mv_same_name(table->name, "generate_series") && table->arguments.count < 2) return true;
  }
  return false;
}

static bool reads_sorted_subquery(const MvParsed *parsed, const MvSelect *select) {
  for (int i = select->index + 1; i < parsed->select_count; i++) {
    const MvSelect *inner = parsed->selects[i];
    if (inner->first < select->end && !inner->expr && inner->order_count > 0) return true;
  }
  return false;
}

/* In the text of a tree, views and CTEs are written out, so each subquery can run on its own.
 * SQLite keeps the order of a subquery for a query that has none, so such a query is not unordered.
 */
static Limited find_limit(MvCtx *ctx, const char *sql) {
  MvCtx trial = mv_child(ctx);
  const MvTree *tree = mv_any_tree(&trial, sql);
  if (tree) sql = mv_copy(ctx, tree->root->sql);
  bool is_written_out = mv_tried(ctx, &trial);
  const MvParsed *parsed = mv_ok(ctx) ? mv_parse(ctx, sql) : NULL;
  if (!parsed) return (Limited){0};
  const MvSelect *limiting = parsed->select;
  while (limiting && !limiting->limit) limiting = mv_select_behind_star(limiting);
  const MvSelect *select = limiting;
  while (select && select->order_count == 0) {
    const MvSelect *behind = mv_select_behind_star(select);
    if (!behind || behind->limit) break;
    select = behind;
  }
  bool is_sorted = select && select->order_count > 0;
  bool is_known = is_written_out || (is_sorted && select == parsed->select);
  if (!select || !is_known || may_never_end(parsed, is_sorted) ||
      (!is_sorted && reads_sorted_subquery(parsed, select)))
    mv_fail(ctx, "it has no LIMIT that can be lifted");
  return (Limited){.tokens = &parsed->tokens, .limiting = limiting, .select = select};
}

/* As in SQLite, a negative number is no limit, or no offset. */
static Positions kept_stretch(MvCtx *ctx, Limited query) {
  const MvSelect *select = query.limiting;
  const char *with = mv_tokens_text(ctx, query.tokens, select->first, select->cores[0]->first);
  const MvExpr *clauses[] = {select->offset, select->limit};
  int64_t values[] = {0, 0};
  for (int i = 0; i < MV_COUNT(clauses); i++) {
    if (!clauses[i]) continue;
    const char *value = mv_tokens_text(ctx, query.tokens, clauses[i]->first, clauses[i]->end);
    values[i] = mv_select_int(ctx, mv_format(ctx, "%s SELECT (%s) + 0", with, value), NULL);
  }
  int64_t first = values[0] < 0 ? 0 : values[0];
  bool is_endless = values[1] < 0 || values[1] > INT64_MAX - first;
  return (Positions){first, is_endless ? INT64_MAX : first + values[1]};
}

static MvRows *unlimited_rows(const MvDiffRules *rules, Limited query, const char *direction) {
  MvCtx *ctx = rules->ctx;
  const MvSelect *select = query.select;
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendall(
      sql, mv_tokens_text(ctx, query.tokens, select->first, select->limit_clause.first));
  for (int i = 1; i <= rules->width && select->order_count > 0; i++)
    sqlite3_str_appendf(sql, ", %d COLLATE BINARY %s", i, direction);
  if (select->order_count == 0) sqlite3_str_appendf(sql, " LIMIT %d", MOST_UNORDERED_ROWS);
  MvRows *rows = mv_statement_rows(ctx, mv_compile(ctx, mv_finish(ctx, sql)), rules->width);
  return mv_deadline_rows(ctx, rules->deadline, rows);
}

/* Narrows the group around `cut`, given that one group ends and another starts at `boundary`. */
static void note_boundary(Positions *group, int64_t cut, int64_t boundary) {
  if (boundary <= cut) group->first = boundary;
  if (boundary >= cut && boundary < group->end) group->end = boundary;
}

static int64_t at_most(int64_t value, int64_t most) {
  return value < most ? value : most;
}

/* Equal sums of hashes stand for the same rows. A chance match splits a group, which can raise a
 * false alarm but hides nothing. Without ORDER BY, all rows are one group. */
static TiedResult read_tied_result(const MvDiffRules *rules, Limited query) {
  MvCtx *ctx = rules->ctx;
  Positions kept = kept_stretch(ctx, query);
  TiedResult result = {.rows = mv_spool_new(rules->workspace, false),
                       .head.end = kept.first > 0 ? INT64_MAX : 0,
                       .tail.end = INT64_MAX};
  MvSpool *others = mv_spool_new(rules->workspace, false);
  MvRows *rising = unlimited_rows(rules, query, "ASC");
  MvRows *falling = query.select->order_count ? unlimited_rows(rules, query, "DESC") : NULL;
  uint64_t balance = 0;
  while (result.tail.end == INT64_MAX && mv_ok(ctx) && mv_next(rising)) {
    uint32_t hash = mv_spool_add_row(result.rows, rising->row, rules->width, 0);
    if (!falling) continue;
    balance += hash;
    if (!mv_next(falling)) break;
    balance -= mv_spool_add_row(others, falling->row, rules->width, 0);
    if (balance != 0) continue;
    note_boundary(&result.head, kept.first, result.rows->count);
    note_boundary(&result.tail, kept.end, result.rows->count);
  }
  if (balance != 0) mv_fail(ctx, "it gives other rows each time");
  if (!mv_ok(ctx)) return result;
  mv_spool_clear(others);
  int64_t count = result.rows->count;
  result.kept = (Positions){at_most(kept.first, count), at_most(kept.end, count)};
  note_boundary(&result.head, result.kept.first, count);
  note_boundary(&result.tail, result.kept.end, count);
  return result;
}

typedef struct StretchRows {
  MvRows rows;
  MvRows *source;
  Positions stretch;
} StretchRows;

static bool next_row_of_stretch(MvRows *rows) {
  StretchRows *self = (StretchRows *)rows;
  while (mv_next(self->source) && self->source->ordinal < self->stretch.end) {
    rows->row = self->source->row;
    if (self->source->ordinal >= self->stretch.first) return true;
  }
  return false;
}

/* The diff of a stretch of the result with the stored rows. */
static MvChanges diff_stretch(const MvDiffRules *rules, const TiedResult *result, Positions stretch,
                              MvRows *stored) {
  MvCtx *ctx = rules->ctx;
  StretchRows *wanted = mv_rows_new(ctx, sizeof *wanted, rules->width, next_row_of_stretch);
  if (!mv_ok(ctx)) return (MvChanges){0};
  wanted->source = mv_spool_rows(ctx, result->rows, rules->width, 0);
  wanted->stretch = stretch;
  return mv_near_diff(rules, &wanted->rows, stored);
}

/* The same, with the stored rows for which an earlier diff found no partner. */
static MvChanges diff_rest(const MvDiffRules *rules, const TiedResult *result, Positions stretch,
                           const MvChanges *earlier) {
  if (!mv_ok(rules->ctx)) return (MvChanges){0};
  return diff_stretch(rules, result, stretch, mv_changed_rows(rules->ctx, earlier, earlier->stale));
}

static int64_t pairs_found(const MvChanges *changes) {
  return changes->matched + changes->identical;
}

int64_t mv_differences_beyond_ties(const MvDiffRules *rules, const char *sql, MvRows *stored) {
  MvCtx *ctx = rules->ctx;
  Limited query = find_limit(ctx, sql);
  if (!query.select || !mv_ok(ctx)) return 0;
  TiedResult result = read_tied_result(rules, query);
  Positions kept = result.kept;
  Positions certain = {result.head.end, result.tail.first};
  if (certain.first > certain.end) { /* both cut the same group */
    certain = (Positions){kept.end, kept.end};
    result.tail = certain;
  }
  int64_t head_places = certain.first - kept.first;
  int64_t tail_places = kept.end - certain.end;

  MvChanges middle = diff_stretch(rules, &result, certain, stored);
  MvChanges head = diff_rest(rules, &result, result.head, &middle);
  MvChanges tail = diff_rest(rules, &result, result.tail, &middle);
  MvChanges tail_after_head = diff_rest(rules, &result, result.tail, &head);
  if (!mv_ok(ctx)) return 0;
  /* A stored row may fit both groups, but can take only one place. */
  int64_t filled =
      at_most(at_most(pairs_found(&head), head_places) + at_most(pairs_found(&tail), tail_places),
              pairs_found(&head) + pairs_found(&tail_after_head));
  return mv_changes_writes(&middle) + head_places + tail_places - 2 * filled;
}
