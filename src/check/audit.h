/* Runs a set of checks, each to a result of its own. A check that cannot run is `errored` and stops
 * no other; only a transient error (busy, cancelled, out of memory) reaches the audit's context. */
#ifndef MV_CHECK_AUDIT_H
#define MV_CHECK_AUDIT_H

#include "catalog/history.h"
#include "catalog/settings.h"
#include "check/tally.h"
#include "schema/inputs.h"

/* One check on its way to a result. */
typedef struct MvAudited {
  MvCtx ctx;
  MvCheckForm form;
  MvMeasure measure;
  MvCheckRecord result;

  /* For a check of a source; see check/shared.h. */
  const char *held_view; /* the view whose run has it, or NULL */
  bool is_shareable;
  bool is_reused;
  int64_t data_version;
} MvAudited;

typedef struct MvAudit {
  MvCtx *ctx;
  MvAudited **items;
  int count;
} MvAudit;

/* Adds an enabled check, which must outlive the audit, and returns it; NULL on error. */
MV_PRIVATE MvAudited *mv_audit_add(MvAudit *audit, const MvCheck *check);

static inline bool mv_audited_is_pending(const MvAudited *audited) {
  return audited->result.status == MV_CHECK_PENDING;
}

MV_PRIVATE bool mv_audit_has_pending(const MvAudit *audit);

/* Turns the measure, or the error in the check's context, into its result. */
MV_PRIVATE void mv_audit_judge(MvAudit *audit, MvAudited *audited);

/* Runs the SQL form of each pending check on the subject as it is stored now. NULL means all. */
MV_PRIVATE void mv_audit_in_place(MvAudit *audit, const char *subject);

/* Gives each pending check this status and message. */
MV_PRIVATE void mv_audit_abandon(MvAudit *audit, MvCheckStatus status, const char *message);

MV_PRIVATE bool mv_audited_blocks(const MvAudited *audited, MvGate gate);
MV_PRIVATE bool mv_audit_blocks(const MvAudit *audit, MvGate gate);

/* "name (3 failing; SELECT * FROM mv_failing_rows(7))" for each check that blocks. */
MV_PRIVATE MvStrings mv_audit_complaints(const MvAudit *audit, MvGate gate);

/* Makes the diagnostics read rows that were not published. */
MV_PRIVATE void mv_audit_redirect(MvAudit *audit, const MvStandIn *unpublished);

/* The write that saved the check could return no warning, so its runs carry them. */
MV_PRIVATE void mv_audited_warn(MvCtx *ctx, const MvAudited *audited, MvStrings *warnings);

/* Gives the new results ids, and saves them. `run_id` is 0 outside a run. */
MV_PRIVATE void mv_audit_save(MvAudit *audit, int64_t run_id, int64_t keep);

MV_PRIVATE const char *mv_audit_json(const MvAudit *audit);

#endif
