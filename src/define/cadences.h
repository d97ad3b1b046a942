/* Setting the cadences of views, sources and endpoints. */
#ifndef MV_DEFINE_CADENCES_H
#define MV_DEFINE_CADENCES_H

#include "base/option.h"
#include "catalog/view.h"

/* Fails if the view's cadence or pin is out of bounds. `new_query` says that its query is not the
 * saved one. */
MV_PRIVATE void mv_view_check_bounds(MvCtx *ctx, const MvView *view, bool new_query);

/* A write to mv_sources, whose rowid is a node of mv_agenda_graph(). */
MV_PRIVATE void mv_source_update(MvCtx *ctx, int64_t rowid, const MvOptions *columns);

/* Writes to mv_endpoints. An insert returns the id. A different endpoint under a taken name fails
 * with SQLITE_CONSTRAINT, unless the statement replaces. */
MV_PRIVATE int64_t mv_endpoint_insert(MvCtx *ctx, const MvOptions *columns, const MvInsert *insert);
MV_PRIVATE void mv_endpoint_update(MvCtx *ctx, int64_t id, const MvOptions *columns);
MV_PRIVATE void mv_endpoint_delete(MvCtx *ctx, int64_t id);

#endif
