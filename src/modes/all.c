#include "modes/all.h"

#include "base/json.h"
#include "tracked/tracked.h"
#include "watermark/watermark.h"

static const char *explain_full(MvExplanation *explanation) {
  return mv_json_object(
      explanation->ctx, NULL,
      MV_FIELDS({"eligible", mv_text("true"), true},
                {"plan", mv_text("run the whole query, and write the rows that differ")}));
}

const MvModeHooks *mv_mode_hooks(MvMode mode) {
  static const MvModeHooks full = {.explain = explain_full};
  switch (mode) {
  case MV_MODE_INCREMENTAL:
    return mv_watermark_hooks();
  case MV_MODE_TRACKED:
    return mv_tracked_hooks();
  default:
    return &full;
  }
}
