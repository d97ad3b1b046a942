/* The settings in mv_settings. */
#ifndef MV_CATALOG_SETTINGS_H
#define MV_CATALOG_SETTINGS_H

#include "base/context.h"

typedef enum MvGate { MV_GATE_ON, MV_GATE_OFF, MV_GATE_STRICT } MvGate;

/* The option `gate` of a check on a table or plain view. */
typedef enum MvGateOption { MV_GATE_UNSAID, MV_GATE_ALWAYS, MV_GATE_NEVER } MvGateOption;

/* Whether such a check is also a check of the views that read its subject. */
static inline bool mv_holds_back_readers(MvGate gate, MvGateOption option, bool is_warning) {
  if (option != MV_GATE_UNSAID) return option == MV_GATE_ALWAYS;
  return gate == MV_GATE_STRICT && !is_warning;
}

typedef struct MvSettings {
  MvGate gate;
  bool unmaterialize_missing;
  int64_t history;
  int64_t memory; /* bytes */
  bool always_incremental;
  int64_t busy_timeout;
  int64_t phase;
  bool notify;
  bool digest;
} MvSettings;

typedef struct MvSetting {
  const char *key;
  const char *default_value;
  const char *description;
  /* Stores the value in `settings`, and returns it as it reads back. */
  const char *(*read)(MvCtx *ctx, const char *text, MvSettings *settings);
} MvSetting;

/* The setting at `index`, or NULL past the last. */
MV_PRIVATE const MvSetting *mv_setting(int index);

MV_PRIVATE const char *mv_setting_value(MvCtx *ctx, const MvSetting *setting);

/* NULL restores the default. */
MV_PRIVATE void mv_setting_save(MvCtx *ctx, const MvSetting *setting, const char *text);

/* Also tells the connection its busy_timeout. */
MV_PRIVATE MvSettings mv_settings(MvCtx *ctx);

#endif
