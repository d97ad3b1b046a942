/* Which cadences and pins a user may set. Each call takes linear time. */
#ifndef MV_POLICY_BOUNDS_H
#define MV_POLICY_BOUNDS_H

#include "base/text.h"
#include "policy/graph.h"

/* Fails if the cadence and pin of `node`, a view or an endpoint, are out of bounds. Put the new
 * values in the graph first.
 *
 * Call it only when the user sets a cadence or turns a pin on: the default cadence, unpinning and
 * changes elsewhere never fail. Pausing is always allowed, and unpins; so clear `pinned` when
 * pausing, unless the user asks for a pin as well, which is refused here.
 *
 * An endpoint has a floor and no ceiling. It sets a ceiling upstream, but never stops a pin: only
 * a view does, whose own cadence would be faster than all that it reads. */
MV_PRIVATE void mv_cadence_validate(MvCtx *ctx, const MvViewGraph *graph, int node);

enum { MV_CADENCE_OPTIONS = 8 };

/* A row of mv_cadence_options. */
typedef struct MvCadenceOption {
  int64_t cadence;
  bool allowed;       /* setting it succeeds, with `pinned` equal to `needs_pin` */
  bool needs_pin;     /* it is allowed only with a pin */
  const char *reason; /* why it is refused or needs a pin, or else a remark, or else NULL */
  MvNames affects;    /* if allowed, the other views whose effective cadence would change */
} MvCadenceOption;

/* MV_CADENCE_OPTIONS rows for `view`, fastest first; NULL on error. */
MV_PRIVATE const MvCadenceOption *mv_cadence_options(MvCtx *ctx, const MvViewGraph *graph,
                                                     int view);

#endif
