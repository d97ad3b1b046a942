#include "base/privacy.h"

#include "base/cause.h"
#include "base/text.h"

/* U+FDD0 and U+FDD1, which Unicode sets aside for such use. They pass through JSON and UTF-16. */
#define VALUE_START "\xef\xb7\x90"
#define VALUE_END "\xef\xb7\x91"
enum { VALUE_MARK_SIZE = 3 };

bool mv_has_values(const char *message) {
  return message && strstr(message, VALUE_START);
}

static bool is_value_mark(const char *at) {
  return mv_has_prefix(at, VALUE_START) || mv_has_prefix(at, VALUE_END);
}

void mv_show_values(char *message) {
  if (!message) return;
  char *out = message;
  for (const char *at = message; *at;) {
    if (is_value_mark(at))
      at += VALUE_MARK_SIZE;
    else
      *out++ = *at++;
  }
  *out = 0;
}

const char *mv_private(MvCtx *ctx, const char *text) {
  /* A mark inside the text would end the value early. */
  char *plain = mv_alloc(ctx, strlen(text) + 1);
  if (!plain) return "";
  mv_show_values(memcpy(plain, text, strlen(text) + 1));
  return mv_format(ctx, VALUE_START "%s" VALUE_END, plain);
}

/* SQLite gives this error for a statement that it cannot compile again, and FTS5 for a word in a
 * search such as 'anna-kowalski'. Only in the second case does the statement still compile. */
static bool is_unknown_search_column(const MvCtx *ctx, sqlite3_stmt *failed) {
  if (mv_cause(ctx) != MV_CAUSE_NO_COLUMN) return false;
  sqlite3_stmt *again = NULL;
  int rc = sqlite3_prepare_v2(ctx->db, sqlite3_sql(failed), -1, &again, NULL);
  sqlite3_finalize(again);
  return rc != SQLITE_ERROR;
}

void mv_mark_quoted_input(MvCtx *ctx, sqlite3_stmt *failed) {
  const char *error = mv_error(ctx);
  const char *input =
      is_unknown_search_column(ctx, failed) ? mv_missing_name(ctx) : mv_quoted_input(ctx);
  if (input && *input && !mv_has_values(error))
    mv_reword(ctx, "%.*s%s", (int)(input - error), error, mv_private(ctx, input));
}

const char *mv_withhold_values(MvCtx *ctx, const char *message) {
  if (!mv_has_values(message)) return message;
  sqlite3_str *kept = sqlite3_str_new(NULL);
  for (const char *start; (start = strstr(message, VALUE_START));) {
    sqlite3_str_append(kept, message, (int)(start - message));
    sqlite3_str_appendall(kept, "<value>");
    const char *end = strstr(start, VALUE_END);
    message = end ? end + VALUE_MARK_SIZE : "";
  }
  sqlite3_str_appendf(kept, "%s (values are not kept; a dry run or mv_audit shows them)", message);
  return mv_finish(ctx, kept);
}
