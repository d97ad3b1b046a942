/* The entry of incremental mode in mv_explain. */

#include "base/json.h"
#include "base/sql.h"
#include "watermark/pushdown.h"
#include "watermark/watermark.h"

static const char *free_index_name(MvCtx *ctx, const MvExplanation *explanation,
                                   const MvSourceRange *range) {
  const MvObject *table = &range->table;
  const MvTokens term = mv_tokenize(ctx, range->table_term);
  const char *base = mv_format(ctx, "%s_%s", table->name,
                               term.count == 1 ? mv_token_name(ctx, term.items) : "window");
  const char *suggested = mv_strings_join(ctx, &explanation->indexes, "%s", " ");
  const char *name = base;
  for (int i = 2; mv_object(ctx, table->schema, name).kind != MV_OBJECT_NONE ||
                  (mv_ok(ctx) && strstr(suggested, mv_format(ctx, "\"%w\" ON", name)));
       i++)
    name = mv_format(ctx, "%s_%d", base, i);
  return name;
}

static void suggest_index(MvExplanation *explanation, const MvSourceRange *range) {
  MvCtx *ctx = explanation->ctx;
  const MvObject *table = &range->table;
  bool in_main = mv_same_name(table->schema, "main");
  const char *target = mv_format(ctx, " ON \"%w\"(%s)", table->name, range->table_term);
  for (int i = 0; i < explanation->indexes.count; i++)
    if (strstr(explanation->indexes.items[i], target)) return;
  const char *sql = mv_format(ctx, "CREATE INDEX %s\"%w\"%s;",
                              in_main ? "" : mv_format(ctx, "\"%w\".", table->schema),
                              free_index_name(ctx, explanation, range), target);
  /* Compiling it finds a function that an index may not call. */
  MvCtx trial = mv_child(ctx);
  mv_compile(&trial, sql);
  if (mv_tried(ctx, &trial)) mv_strings_add(ctx, &explanation->indexes, sql);
}

static const char *explain_ranges(MvExplanation *explanation, const MvWindowQuery *windowed) {
  MvCtx *ctx = explanation->ctx;
  MvStrings items = {0};
  for (int i = 0; i < windowed->range_count; i++) {
    const MvSourceRange *range = &windowed->ranges[i];
    const char *table = range->table_term ? mv_object_label(ctx, &range->table) : NULL;
    if (table && !range->index) suggest_index(explanation, range);
    MV_APPEND(ctx, items.items, items.count,
              mv_json_object(ctx, NULL,
                             MV_FIELDS({"table", mv_text(table)},
                                       {"term", mv_text(table ? range->table_term : range->term)},
                                       {"index", mv_text(range->index)})));
  }
  return mv_json_array(ctx, &items);
}

static const char *describe_plan(MvCtx *ctx, const MvView *view, const MvWindowQuery *windowed) {
  return mv_format(ctx, "%s, and upsert the rows whose %s is at least the watermark minus %s",
                   windowed->indexed ? "read the window through an index" : "scan the source",
                   view->incremental_column, view->lookback);
}

/* Why the sampled values of a column do not suit the view's options, or NULL. */
static const char *sample_problem(MvCtx *ctx, const MvView *view, MvSpool *const *sample,
                                  int column, MvStrings *warnings) {
  MvCtx trial = mv_child(ctx);
  MvStrings found = {0};
  mv_judge_sample(&trial, view, sample, column, &found);
  for (int i = 0; warnings && i < found.count; i++)
    mv_strings_add(ctx, warnings, mv_copy(ctx, found.items[i]));
  const char *problem = mv_copy(ctx, mv_error(&trial));
  return mv_tried(ctx, &trial) ? NULL : problem;
}

static bool every_block_allows(const MvRelation *query, int column) {
  for (int i = 0; i < query->block_count; i++)
    if (query->blocks[i].core->group.count > 0 && !mv_is_grouped_by(&query->blocks[i], column))
      return false;
  return true;
}

/* The columns that some block groups by; none if a term is not selected. */
static MvNames grouping_key(MvCtx *ctx, const MvEligibility *eligibility, bool *possible) {
  const MvRelation *query = eligibility->tree->root;
  MvNames key = {0};
  for (int i = 0; i < query->block_count; i++) {
    const MvBlock *block = &query->blocks[i];
    for (int term = 0; term < block->core->group.count; term++) {
      int column = 0;
      while (column < eligibility->columns.count && !mv_is_group_term(block, column, term))
        column++;
      *possible &= column < eligibility->columns.count;
      if (*possible) mv_names_add(ctx, &key, eligibility->columns.items[column]);
    }
  }
  return key;
}

static bool holds_iso_times(MvCtx *ctx, MvSpool *const *sample, int column) {
  MvRows *rows = sample ? mv_spool_rows(ctx, sample[column], 1, 0) : NULL;
  while (mv_next(rows)) {
    MvPoint point = mv_point(ctx, *rows->row);
    if (mv_point_is_time(&point) && !point.is_number) return true;
  }
  return false;
}

/* Times come first, then the columns that an index leads to. */
static const char *suggest_options(MvCtx *ctx, const MvEligibility *eligibility,
                                   MvSpool *const *sample) {
  enum { TIME_RANK = 0, INDEXED_RANK, OTHER_RANK, RANKS };
  const MvRelation *query = eligibility->tree->root;
  bool possible = mv_ineligible_constructs(ctx, eligibility->tree).count == 0;
  MvNames key = grouping_key(ctx, eligibility, &possible);
  MvNames ranked[RANKS] = {{0}};
  for (int i = 0; possible && i < eligibility->columns.count; i++) {
    MvView trial = {.incremental_column = eligibility->columns.items[i], .lookback = "0"};
    if (!every_block_allows(query, i) || sample_problem(ctx, &trial, sample, i, NULL)) continue;
    int rank = TIME_RANK;
    if (!holds_iso_times(ctx, sample, i))
      rank = mv_pushdown_is_indexed(ctx, query, i) ? INDEXED_RANK : OTHER_RANK;
    MV_APPEND(ctx, ranked[rank].items, ranked[rank].count, trial.incremental_column);
  }
  for (int rank = INDEXED_RANK; rank < RANKS; rank++)
    for (int i = 0; i < ranked[rank].count; i++) mv_names_add(ctx, ranked, ranked[rank].items[i]);
  if (ranked->count == 0) return NULL;
  return mv_json_object(
      ctx, NULL,
      MV_FIELDS({"incremental_column", mv_text(mv_json_names(ctx, ranked)), true},
                {"unique_key", mv_text(key.count ? mv_json_names(ctx, &key) : NULL), true}));
}

const char *mv_explain_incremental(MvExplanation *explanation) {
  MvCtx *ctx = explanation->ctx;
  const MvView *view = explanation->view;
  MvEligibility eligibility = mv_defined_eligibility(ctx, view);
  if (!mv_ok(ctx)) return "";
  bool runs = explanation->may_run && !mv_ineligible_constructs(ctx, eligibility.tree).count;
  MvSpool *const *sample = runs ? mv_sample_rows(ctx, view, eligibility.columns.count) : NULL;
  const char *problem =
      eligibility.column < 0
          ? NULL
          : sample_problem(ctx, view, sample, eligibility.column, &explanation->warnings);
  if (problem) mv_strings_add(ctx, &eligibility.blockers, problem);
  for (int i = 0; i < eligibility.warnings.count; i++)
    mv_strings_add(ctx, &explanation->warnings, eligibility.warnings.items[i]);
  bool eligible = eligibility.blockers.count == 0;
  const char *json = mv_json_object(
      ctx, NULL,
      MV_FIELDS({"eligible", mv_text(eligible ? "true" : "false"), true},
                {"blocked_by", mv_text(mv_json_strings(ctx, &eligibility.blockers)), true}));
  if (!eligible)
    return mv_json_object(
        ctx, json,
        MV_FIELDS({"suggested", mv_text(suggest_options(ctx, &eligibility, sample)), true}));
  MvWindowQuery windowed = mv_push_down_window(ctx, eligibility.tree->root, eligibility.column);
  return mv_json_object(
      ctx, json,
      MV_FIELDS({"plan", mv_text(describe_plan(ctx, view, &windowed))},
                {"next_window", mv_text(mv_describe_next_window(ctx, view))},
                {"reads", mv_text(explain_ranges(explanation, &windowed)), true}));
}
