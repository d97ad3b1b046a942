/* A compiled view: what follows from a view's definition and the schema, whatever the data and
 * whoever asks. */
#ifndef MV_REFRESH_COMPILE_H
#define MV_REFRESH_COMPILE_H

#include "catalog/view.h"
#include "publish/target.h"

typedef struct MvCompiledView {
  const char *query;  /* vetted */
  const char *pinned; /* the same at the run's one instant, and so the text to run; trust/pin.h */
  bool ordered;       /* it has an ORDER BY, which the table's rowids are to follow */
  MvShape shape;      /* the columns that the table is to have */
  const MvTarget *target;
  bool reshapes;   /* the target is missing, or its columns are not those of `shape` */
  MvUniqueKey key; /* by which a changed row becomes an UPDATE; it may have no terms */
} MvCompiledView;

/* Also fills in view->inputs. If the query does not compile, `outcome` is set to what kind of
 * failure that is. */
MV_PRIVATE MvCompiledView mv_compile_view(MvCtx *ctx, MvView *view, MvOutcome *outcome);

/* The kind of failure, given the error in `failed` from vetting the view's query. */
MV_PRIVATE MvOutcome mv_compile_outcome(const MvCtx *failed, const MvView *view);

/* The kind of failure for any other error. */
MV_PRIVATE MvOutcome mv_error_outcome(const MvCtx *failed);

#endif
