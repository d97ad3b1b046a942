/* The whole schedule as of one moment: the graph, each view's cadence, and what is due. */
#ifndef MV_CATALOG_AGENDA_H
#define MV_CATALOG_AGENDA_H

#include "catalog/dependencies.h"
#include "catalog/settings.h"
#include "policy/cadence.h"
#include "policy/skip.h"

typedef struct MvAgenda {
  MvViewGraph graph; /* linked; empty without a catalog */
  MvSettings settings;
  int64_t revision;
  bool has_cycle;
  const MvCadence *cadences;
  MvSkips skips;
  MvNodeList watched; /* the views that are broken, or could get their slots back; see watch.h */
  bool is_calm; /* mv_attention was found empty, and nothing has changed or fallen due since */
} MvAgenda;

/* An agenda of the caller's own, to keep up to date as it runs views. NULL on error. */
MV_PRIVATE MvAgenda *mv_agenda_load(MvCtx *ctx);

/* The connection's agenda, read again only after the catalog or the schema has changed. It lasts
 * until the next call that could read it, so run no stored SQL meanwhile. NULL on error. */
MV_PRIVATE MvAgenda *mv_agenda(MvCtx *ctx);

/* Its graph alone, which is cheaper after a change of cadence. */
MV_PRIVATE MvViewGraph *mv_agenda_graph(MvCtx *ctx);

/* These save a change and make it in the connection's agenda too, so that an UPDATE of many rows
 * does not read the graph again for each. The view's query must be as it was. `source` is a node
 * of mv_agenda_graph(). */
MV_PRIVATE void mv_agenda_save_options(MvCtx *ctx, const MvView *view);
MV_PRIVATE void mv_agenda_save_source(MvCtx *ctx, int source, int64_t cadence,
                                      int64_t check_cadence);

/* The slots of a view's runs, or of a source's audits. This settles whether the view is skipped,
 * so a caller that runs views asks in the graph's order. */
MV_PRIVATE MvSchedule mv_agenda_schedule(MvAgenda *agenda, int node);

static inline MvSlotAction mv_agenda_action(MvAgenda *agenda, int node, int64_t now) {
  MvSchedule schedule = mv_agenda_schedule(agenda, node);
  return mv_slot_action(&schedule, now);
}

/* The slots of the digest; it has none while no view is failing. */
MV_PRIVATE MvSchedule mv_agenda_digest(MvCtx *ctx, const MvAgenda *agenda);

typedef struct MvOutlook {
  int64_t next_due_at; /* of any run, audit or digest; MV_NEVER_DUE if there is none */
  bool has_chores;     /* a view is claimed, or its failure is not announced */
} MvOutlook;

/* While nothing changes and nothing falls due, this costs the same however many views there are. */
MV_PRIVATE MvOutlook mv_agenda_outlook(MvCtx *ctx, int64_t now);

#endif
