/* mv_audit: running a subject's checks on its present data. */
#ifndef MV_CHECK_SUBJECT_AUDIT_H
#define MV_CHECK_SUBJECT_AUDIT_H

#include "catalog/agenda.h"

/* Runs and records the enabled checks, or only the one named. Returns the results as JSON. With
 * `raise`, fails if one of them would block a publish. */
MV_PRIVATE const char *mv_audit_subject(MvCtx *ctx, const char *subject, const char *only,
                                        bool raise);

/* The same for a tick, using up the source's slot. NULL, with nothing recorded, if another
 * connection used the slot while the checks ran. */
MV_PRIVATE const char *mv_audit_if_due(MvCtx *ctx, MvAgenda *agenda, int source);

#endif
