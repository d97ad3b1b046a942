/* mv_attention: what runs and audits have recorded, and what they would find if they ran now.
 * Nothing here writes. */
#ifndef MV_SCHEDULE_ATTENTION_H
#define MV_SCHEDULE_ATTENTION_H

#include "rows/row.h"

/* The rows of mv_attention, the worst first. NULL without a catalog. */
MV_PRIVATE MvRows *mv_attention(MvCtx *ctx);

/* Fails, naming the first few, if there are any. */
MV_PRIVATE void mv_raise_attention(MvCtx *ctx);

#endif
