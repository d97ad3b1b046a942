/* What a query's columns are called, and their types, depend a little on the SQLite that reads it.
 * A table must not be reshaped for that alone, only for a change to the query or its sources. */
#ifndef MV_REFRESH_STEADY_SHAPE_H
#define MV_REFRESH_STEADY_SHAPE_H

#include "catalog/view.h"

/* The shape of `query`, which is the view's own, vetted. A column keeps the name and type that it
 * has in the table where another SQLite, or other settings, would explain the difference. Call
 * mv_view_read_inputs() first. Sets view->probed_types. */
MV_PRIVATE MvShape mv_steady_shape(MvCtx *ctx, MvView *view, const char *query);

#endif
