#include "policy/notice.h"

MvNotices mv_setback_notices(MvSetback setback) {
  MvNotices notices = {0};
  bool is_blocked = setback.fault == MV_FAULT_BLOCKED;
  int kind = is_blocked ? MV_NOTICE_BLOCKED : MV_NOTICE_FAILING;
  if (setback.manual) notices.to_caller = kind;

  /* A view that stops running concerns everyone at once, whoever ran it. A tick gathers its failing
   * views into one notification. The caller of a manual run may put it right before a tick comes,
   * and no tick ever comes to a paused view. */
  if (setback.fault == MV_FAULT_SUSPENDED)
    notices.to_all = MV_NOTICE_SUSPENDED;
  else if (setback.fault == MV_FAULT_BROKEN)
    notices.to_all = MV_NOTICE_BROKEN;
  else if (is_blocked && !setback.manual)
    notices.to_all = kind;
  else if (!setback.paused)
    notices.at_tick = kind;

  notices.to_all &= ~setback.announced;
  notices.at_tick &= ~setback.announced;
  return notices;
}
