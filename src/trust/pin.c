#include "trust/pin.h"

#include "base/memo.h"
#include "base/sql.h"
#include "syntax/expr.h"
#include "trust/call_edits.h"
#include "trust/volatility.h"

/* An authorizer that ignores a function makes NULL of its calls, and none of these is ever NULL. */
static void require_allowed(MvCtx *ctx, const char *function, const char *arguments) {
  MvCtx trial = mv_child(ctx);
  const char *sql = mv_format(&trial, "SELECT 1 WHERE %s(%s) NOT NULL", function, arguments);
  bool has_value = mv_step(&trial, mv_compile(&trial, sql));
  if (!mv_tried(ctx, &trial) || !has_value)
    mv_fail_code(
        ctx, SQLITE_AUTH,
        "the authorizer hides the function %s(), through which a run reads the clock; use a connection that allows it",
        function);
}

static void pin_tokens(MvEditedText *text, int first, int end, const char *sql) {
  if (text->edits.count == 0) require_allowed(text->ctx, "_mv_now", "");
  mv_edit(text->ctx, &text->edits, first, end, sql);
}

static bool is_word(const MvEditedText *text, const MvExpr *expr, const char *word) {
  return mv_same_name(mv_expr_string(text->ctx, text->tokens, expr), word);
}

static void pin_time_argument(MvEditedText *text, const MvExpr *argument) {
  MvExprs choices = mv_expr_choices(text->ctx, argument);
  if (is_word(text, argument, "now")) pin_tokens(text, argument->first, argument->end, "_mv_now()");
  if (choices.count == 0 || (argument->call && !mv_is_builtin(text->ctx, argument->name))) return;
  for (int i = 0; i < choices.count; i++) pin_time_argument(text, choices.items[i]);
}

static void pin_date_call(MvEditedText *text, const MvExpr *call) {
  int count = call->call->argument_count;
  int time = mv_same_name(call->name, "strftime");
  int close = call->end - 1;
  if (mv_same_name(call->name, "timediff")) {
    for (int i = 0; i < count; i++) pin_time_argument(text, call->operands.items[i]);
  } else if (count == time) {
    pin_tokens(text, close, close, time ? ", _mv_now()" : "_mv_now()");
  } else if (count > time) {
    const MvExpr *argument = call->operands.items[time];
    pin_time_argument(text, argument);
    if (!is_word(text, argument, "subsec") && !is_word(text, argument, "subsecond")) return;
    /* As a time, that word stands for 'now' with itself as a modifier. */
    pin_tokens(text, argument->first, argument->end, "_mv_now()");
    mv_edit(text->ctx, &text->edits, close, close, ", 'subsec'");
  }
}

static void pin_call(MvEditedText *text, const MvExpr *call) {
  static const char *const keywords[][2] = {
      {"current_date", "date"}, {"current_time", "time"}, {"current_timestamp", "datetime"}};
  MvCtx *ctx = text->ctx;
  if (mv_is_date_function(call->name) && mv_is_builtin(ctx, call->name)) pin_date_call(text, call);
  for (int i = 0; i < MV_COUNT(keywords); i++) {
    const char *function = keywords[i][1];
    if (!mv_same_name(call->name, keywords[i][0]) || !mv_is_builtin(ctx, call->name) ||
        !mv_is_builtin(ctx, function))
      continue;
    require_allowed(ctx, function, "0");
    pin_tokens(text, call->first, call->end, mv_format(ctx, "%s(_mv_now())", function));
  }
}

static const void *pin_query(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  return mv_volatile_part(ctx, sql) ? mv_edit_calls(ctx, sql, pin_call) : NULL;
}

const char *mv_pinned(MvCtx *ctx, const char *sql) {
  const char *pinned = mv_memo(ctx, pin_query, sql, NULL);
  return pinned ? pinned : sql;
}
