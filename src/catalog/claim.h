/* How ticks on several connections come to run a view once. A tick commits a `running` row before
 * it stages, and holds the view's lease until that row gets its result. A `running` row without a
 * lease is a run that died.
 *
 * In the caller's transaction the write lock does that job, and nothing is written. Where there can
 * be no lease, two ticks may both stage the view, and the later one gives way. */
#ifndef MV_CATALOG_CLAIM_H
#define MV_CATALOG_CLAIM_H

#include "catalog/lease.h"
#include "catalog/view.h"

typedef struct MvClaim {
  int64_t view_id;
  int64_t runs_before; /* the view's run_count when it was found due */
  int64_t started_at;
  int64_t run_id; /* of the `running` row, or 0 */
  MvCtx *owner;   /* of the lease */
  MvLease *lease;
  bool lost;
} MvClaim;

#define MV_DEAD_RUN "the run was killed, cancelled or locked out before it could record a result"

/* Writes the `running` row, if a lease can be had. Needs the write lock. */
MV_PRIVATE void mv_claim_begin(MvCtx *ctx, MvClaim *claim, int64_t keep);

/* Gives up the lease, once the result is committed: until then others still see the `running` row.
 */
MV_PRIVATE void mv_claim_end(MvClaim *claim);

/* Records the run as interrupted if it has died. Needs the write lock. */
MV_PRIVATE void mv_claim_reap(MvCtx *ctx, int64_t view_id, int64_t run_id, int64_t keep);

/* Whether a run that the present snapshot shows as running has died. Needs no lock. */
MV_PRIVATE bool mv_claim_is_dead(MvCtx *ctx, int64_t view_id, int64_t run_id);

/* Whether a run without a lease was overtaken, going by `view` as just read. */
static inline bool mv_claim_is_lost(MvClaim *claim, const MvView *view) {
  claim->lost = !claim->run_id && view->run_count != claim->runs_before;
  return claim->lost;
}

#endif
