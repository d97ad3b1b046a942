#include "base/cause.h"

#include "base/text.h"

MvCause mv_cause(const MvCtx *failed) {
  static const struct {
    const char *pattern;
    MvCause cause;
  } wordings[] = {
      {"no such table*", MV_CAUSE_NO_TABLE},
      {"no such column*", MV_CAUSE_NO_COLUMN},
      {"no such index*", MV_CAUSE_NO_INDEX},
      /* Most of these come of a `*` that has changed width. */
      {"ambiguous column name*", MV_CAUSE_MISFIT},
      {"cannot join using column*", MV_CAUSE_MISFIT},
      {"SELECTs to the left and right*", MV_CAUSE_MISFIT},
      {"sub-select returns * columns*", MV_CAUSE_MISFIT},
      {"expected * columns for*", MV_CAUSE_MISFIT},
      {"table * has * values for * columns", MV_CAUSE_MISFIT},
      {"table * has no column named*", MV_CAUSE_MISFIT},
      {"table * has * columns but * values were supplied", MV_CAUSE_MISFIT},
      {"* values for * columns", MV_CAUSE_MISFIT},
      {"* columns assigned * values", MV_CAUSE_MISFIT},
      {"* BY term out of range*", MV_CAUSE_MISFIT},
      {"* ORDER BY term does not match*", MV_CAUSE_MISFIT},
      {"view * is circularly defined", MV_CAUSE_MISFIT},
      {"no such function*", MV_CAUSE_NO_EXTENSION},
      {"unknown function*", MV_CAUSE_NO_EXTENSION},
      {"no such collation*", MV_CAUSE_NO_EXTENSION},
      {"no such module*", MV_CAUSE_NO_EXTENSION},
      {"unknown database*", MV_CAUSE_NO_EXTENSION},
      {"*syntax error*", MV_CAUSE_SYNTAX},
      {"*unsafe use*", MV_CAUSE_UNSAFE},
      {"*not authorized*", MV_CAUSE_AUTHORIZER},
      {"*authorizer*", MV_CAUSE_AUTHORIZER},
  };
  for (int i = 0; i < MV_COUNT(wordings) && !mv_ok(failed); i++)
    if (sqlite3_strglob(wordings[i].pattern, mv_error(failed)) == 0) return wordings[i].cause;
  return MV_CAUSE_OTHER;
}

bool mv_is_about_missing(const MvCtx *failed) {
  return sqlite3_strglob("no such *", mv_error(failed)) == 0;
}

const char *mv_missing_name(const MvCtx *failed) {
  const char *colon = strstr(mv_error(failed), ": ");
  return colon ? colon + 2 : "";
}

bool mv_is_about_masking(const MvCtx *failed) {
  return mv_has_prefix(mv_error(failed), MV_AUTHORIZER_HIDES);
}

const char *mv_quoted_input(const MvCtx *failed) {
  static const char *const openings[] = {"JSON path error near ",
                                         "bad JSON path: ", "fts5: syntax error near ",
                                         "malformed MATCH expression: ", "unknown special query: "};
  for (int i = 0; i < MV_COUNT(openings); i++)
    if (mv_has_prefix(mv_error(failed), openings[i])) return mv_error(failed) + strlen(openings[i]);
  return NULL;
}
