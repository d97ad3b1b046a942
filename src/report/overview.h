/* The lineage with each node's state in a word, as mv_graph() and mv_report() show it. */
#ifndef MV_REPORT_OVERVIEW_H
#define MV_REPORT_OVERVIEW_H

#include "catalog/agenda.h"

typedef enum MvTone { MV_TONE_BAD, MV_TONE_WARN, MV_TONE_GOOD, MV_TONE_IDLE, MV_TONES } MvTone;

typedef struct MvNodeState {
  const char *word; /* such as "blocked"; for a node with nothing to report, its kind */
  MvTone tone;
  bool is_subject; /* it is a materialized view, or has checks */
} MvNodeState;

typedef struct MvOverview {
  const MvViewGraph *graph;
  const MvCadence *cadences;
  MvNodeState *states;
  MvNodeList subjects; /* the worst first, then by name */
} MvOverview;

/* Takes a snapshot that lasts with the context. NULL on error. */
MV_PRIVATE const MvOverview *mv_overview(MvCtx *ctx);

MV_PRIVATE const char *mv_tone_name(MvTone tone);
MV_PRIVATE const char *mv_node_kind_name(MvVertexKind kind);

#endif
