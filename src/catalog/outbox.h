/* The notifications. Those that write need the write lock, and write none while `notify` is off. */
#ifndef MV_CATALOG_OUTBOX_H
#define MV_CATALOG_OUTBOX_H

#include "base/text.h"
#include "policy/notice.h"

MV_PRIVATE void mv_notify(MvCtx *ctx, const char *kind, MvAudience audience, const char *subject,
                          const char *title, const char *body);
MV_PRIVATE void mv_notify_of(MvCtx *ctx, const char *kind, MvAudience audience,
                             const MvNames *subjects, const char *title, const char *body);

MV_PRIVATE void mv_outbox_rename(MvCtx *ctx, const char *old_name, const char *new_name);

/* The host's callback, as mvmod.h describes it. */
typedef int MvCourier(void *data, sqlite3_int64 id, const char *kind, const char *audience,
                      const char *subjects, const char *title, const char *body);

MV_PRIVATE void mv_outbox_set_courier(MvCtx *ctx, MvCourier *courier, void *data);

/* Offers the courier what is committed and undelivered. It works whatever error the context has,
 * and gives it none: what is left is offered again. */
MV_PRIVATE void mv_outbox_deliver(const MvCtx *parent);

#endif
