/* Setting and validating the definition of a view. */
#ifndef MV_DEFINE_DEFINITION_H
#define MV_DEFINE_DEFINITION_H

#include "base/option.h"
#include "catalog/view.h"

/* The writable columns of mv_views but `query`, which are also options of mv_create. */
#define MV_VIEW_OPTIONS                                                                            \
  "mode", "cadence", "pinned", "incremental_column", "unique_key", "lookback", "timeout",          \
      "description"

/* A view with every default, and no query. */
MV_PRIVATE MvView mv_view_default(const char *name);

/* Applies the options, `query` among them, and validates the result. Nothing is saved. Returns
 * whether anything changed. */
MV_PRIVATE bool mv_view_configure(MvCtx *ctx, MvView *view, const MvOptions *options,
                                  MvStrings *warnings);

/* The same for a saved view, and saves it. Needs the write lock. */
MV_PRIVATE bool mv_view_redefine(MvCtx *ctx, MvView *view, const MvOptions *options,
                                 MvStrings *warnings);

/* Fails if a table or column that the saved query reads is gone. */
MV_PRIVATE void mv_view_require_inputs(MvCtx *ctx, const MvView *view);

/* Fails unless a new view can have this name. */
MV_PRIVATE void mv_require_free_name(MvCtx *ctx, const char *name);

/* An MvEmbedder for a whole query: mv_as_defined(), leaving syntax errors for SQLite to report. */
MV_PRIVATE const char *mv_embed_query(MvCtx *ctx, const char *sql, const void *unused);

#endif
