/* Any text is safe to read and gives a sound tree, and the reader agrees with SQLite about it. */
#include "fuzz/require.h"
#include "support/reader_oracle.h"
#include "syntax/expr.h"

static bool is_column_a(void *data, const MvCore *core, const char *name) {
  (void)data, (void)core;
  return mv_same_name(name, "a");
}

static void check_expr(const MvParsed *parsed, const MvExpr *root) {
  for (const MvExpr *at = root; at; at = mv_expr_next(root, at)) {
    require(at->first < at->end, "an expression has no text");
    int free_from = at->first;
    for (int i = 0; i < at->operands.count; i++) {
      require(at->operands.items[i]->first >= free_from, "operands overlap");
      free_from = at->operands.items[i]->end;
    }
    require(free_from <= at->end, "an operand lies outside its parent");
  }
  require(mv_expr_equal(&parsed->tokens, root, root, NULL, NULL), "an expression is not itself");
}

static void check_select(MvCtx *ctx, const MvParsed *parsed, const MvSelect *select) {
  for (int c = 0; c < select->core_count; c++) {
    const MvCore *core = select->cores[c];
    for (int i = 0; i < core->expressions.count; i++)
      check_expr(parsed, core->expressions.items[i]);
    for (int i = 0; i < core->group.count; i++)
      mv_group_term(&parsed->tokens, core, i, is_column_a, NULL);
    require(!core->where == !mv_expr_conjuncts(ctx, core->where).count, "conjuncts are lost");
  }
  const MvParsed *alone =
      mv_parse(ctx, mv_tokens_text(ctx, &parsed->tokens, select->first, select->end));
  require(alone && alone->tokens.count == select->end - select->first, "a select's span is wrong");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static sqlite3 *db;
  if (!db) db = open_reader_database();
  MvCtx ctx = {.db = db};
  const char *sql = mv_copy_bytes(&ctx, (const char *)data, size);
  const MvParsed *parsed = mv_parse(&ctx, sql);
  require(!parsed == !mv_ok(&ctx), "the result and the error disagree");
  for (int i = 0; parsed && i < parsed->select_count; i++)
    check_select(&ctx, parsed, parsed->selects[i]);
  mv_clear_error(&ctx);
  ReaderVerdict verdict = judge_reader(&ctx, sql);
  require(!verdict.fault, verdict.fault);
  mv_close(&ctx);
  return 0;
}
