#include "refresh/refusal.h"

#include <stdarg.h>

void mv_refuse(MvRun *run, const char *format, ...) {
  MvCtx *ctx = run->ctx;
  sqlite3_str *text = sqlite3_str_new(NULL);
  va_list arguments;
  va_start(arguments, format);
  sqlite3_str_vappendf(text, format, arguments);
  va_end(arguments);
  const char *cause = mv_finish(ctx, text);
  if (run->request->force)
    mv_strings_add(ctx, &run->warnings, mv_format(ctx, "forced in spite of this: %s", cause));
  else if (run->request->unsaved)
    mv_fail(ctx, "%s; to go ahead anyway, add the option 'force', 1", cause);
  else
    mv_fail(ctx, "%s; to publish anyway, run SELECT mv_refresh(%Q, 'force', 1)", cause,
            run->view->name);
}
