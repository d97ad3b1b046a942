/* Writes a change set to the published table, under the write lock. */
#ifndef MV_PUBLISH_APPLY_H
#define MV_PUBLISH_APPLY_H

#include "publish/writer.h"

/* Returns false if a row to be changed is no longer as it was staged. */
MV_PRIVATE bool mv_confirm_rows(const MvWriter *writer);

/* Returns false if a row that was to stay is gone. The caller must then undo what was written. */
MV_PRIVATE bool mv_apply(const MvWriter *writer);

#endif
