#include "check/blind.h"

#include "base/cause.h"
#include "base/memo.h"
#include "syntax/parse.h"
#include "trust/masking.h"

#define DECIMAL_DIGITS "0123456789"

/* Digits with only separators, signs and units of money or share around them; or nothing at all. */
static bool looks_like_amount(const char *text) {
  static const char parts[] = DECIMAL_DIGITS " ,._'/%$()€£¥₹−\u00a0\u202f";
  const char *unsigned_part = text + strspn(text, "+-");
  return !*text || (strpbrk(text, DECIMAL_DIGITS) && !unsigned_part[strspn(unsigned_part, parts)]);
}

/* Three numbers, as in 31/01/2020 or 2020-1-31. */
static bool starts_like_date(const char *text) {
  size_t first = strspn(text, DECIMAL_DIGITS);
  if ((first != 1 && first != 2 && first != 4) || strspn(text + first, "-/.") != 1) return false;
  const char *rest = text + first + 1;
  size_t second = strspn(rest, DECIMAL_DIGITS);
  return (second == 1 || second == 2) && rest[second] == text[first] &&
         mv_is_digit(rest[second + 1]);
}

static bool is_time_in_words(const char *text) {
  static const char *const phrases[] = {"now",           "now(%",         "now %",     "now-%",
                                        "now+%",         "today%",        "yesterday", "tomorrow",
                                        "current_date%", "current_time%", "date(%",    "datetime(%",
                                        "% ago",         "% day",         "% days"};
  static const char *const months[] = {"%jan%", "%feb%", "%mar%", "%apr%", "%may%", "%jun%",
                                       "%jul%", "%aug%", "%sep%", "%oct%", "%nov%", "%dec%"};
  for (int i = 0; i < MV_COUNT(phrases); i++)
    if (sqlite3_strlike(phrases[i], text, 0) == 0) return true;
  bool has_year = sqlite3_strglob("*[ ,/-][12][09][0-9][0-9]*", text) == 0;
  for (int i = 0; has_year && i < MV_COUNT(months); i++)
    if (sqlite3_strlike(months[i], text, 0) == 0) return true;
  return false;
}

static void refuse_unread_bound(MvCtx *ctx, const char *key, const MvLimit *bound) {
  if (bound->value.type != SQLITE_TEXT) return;
  const char *text = mv_trim(ctx, bound->value.bytes);
  if (looks_like_amount(text) || starts_like_date(text) || is_time_in_words(text))
    mv_fail(
        ctx,
        "%s %.200s is not read as a number or a timestamp, and would be compared as text; write it like 1000 or \"2024-01-31\", or use an expression check",
        key, bound->literal);
}

void mv_refuse_unread_bounds(const MvCheckForm *form) {
  if (!mv_ok(form->ctx) || !mv_has_text_bounds(form)) return;
  refuse_unread_bound(form->ctx, "min", &form->options->min);
  refuse_unread_bound(form->ctx, "max", &form->options->max);
}

/* A check only counts its failing rows, so it does not depend on the columns that a `*` gives:
 *   SELECT * FROM t WHERE a < 0    gives    SELECT count(*) FROM (SELECT 1 FROM t WHERE a < 0) */
static const char *counting_sql(MvCtx *ctx, const char *failing) {
  const MvParsed *parsed = mv_parse(ctx, failing);
  if (!parsed) return failing;
  const MvCore *core = parsed->select->cores[0];
  bool compares_rows = parsed->select->core_count > 1 || core->distinct || core->group.count > 0;
  MvEdits edits = {0};
  for (int i = 0; i < core->column_count && !compares_rows; i++)
    if (!core->columns[i].expr)
      mv_edit(ctx, &edits, core->columns[i].first, core->columns[i].end, "1");
  return mv_format(ctx, "SELECT count(*) FROM (%s)",
                   mv_tokens_edited(ctx, &parsed->tokens, 0, parsed->tokens.count, &edits));
}

static const void *look_for_masked_check(MvCtx *ctx, const char *failing, const void *unused) {
  (void)unused;
  MvCtx scratch = mv_child(ctx);
  mv_refuse_masking(&scratch, counting_sql(&scratch, failing));
  mv_join(ctx, &scratch);
  return failing;
}

/* Any other error is left for the check's own run to report. */
void mv_refuse_masked_check(MvCtx *ctx, MvCheckForm form) {
  MvCtx trial = mv_child(ctx);
  form.ctx = &trial;
  /* A row_count's SQL holds its baseline, which would make a new key for the memo at each run. */
  const char *sql =
      form.kind == MV_ROW_COUNT ? mv_considered_sql(&form, "1") : mv_failing_sql(&form);
  mv_memo(&trial, look_for_masked_check, sql, NULL);
  if (mv_is_about_masking(&trial))
    mv_fail_code(ctx, trial.rc, "the check '%s' cannot run: %s", form.check->name,
                 mv_error(&trial));
  mv_tried(ctx, &trial);
}
