/* A materialized view as the catalog stores it. */
#ifndef MV_CATALOG_VIEW_H
#define MV_CATALOG_VIEW_H

#include "base/text.h"
#include "policy/failure.h"
#include "rows/shape.h"

typedef enum MvMode { MV_MODE_FULL, MV_MODE_INCREMENTAL, MV_MODE_TRACKED } MvMode;
enum { MV_MODE_COUNT = MV_MODE_TRACKED + 1 };

/* The definition under which the stored rows were published. */
typedef struct MvPublished {
  const char *query; /* NULL before the first publish */
  MvMode mode;
  const char *incremental_column;
  const char *unique_key;
  bool has_inputs; /* false if format 1 could not tell them */
  int64_t inputs;  /* see catalog/meaning.h */
} MvPublished;

typedef struct MvView {
  int64_t id; /* 0 until it is saved */
  const char *name;
  const char *query;         /* as typed */
  const char *settled_query; /* see trust/normalize.h */
  const char *columns;       /* a JSON array of the query's column names when it was saved */
  MvMode mode;
  int64_t cadence; /* 0 while paused */
  bool pinned;
  const char *incremental_column;
  const char *unique_key; /* as typed; see mv_view_key() */
  const char *lookback;   /* a duration, or a plain number */
  int64_t timeout;
  bool timeout_is_set; /* by the user, and not merely the default */
  const char *description;
  const char *replaces_view; /* the SQL view that the first publish replaces, or NULL */

  int64_t generation; /* rises with each publish */
  MvPublished published;
  const char *untyped;      /* NULL, or a 1 for each column that needs no affinity, else a 0 */
  const char *probed_types; /* see refresh/steady_shape.h */
  int64_t inputs;           /* the present digest, once mv_view_read_inputs() has set it */
  int64_t row_count;
  MvValue watermark;
  MvValue refused_watermark; /* of the last run that a purge held back, since the last publish */
  MvStanding standing;
  int64_t run_count;
  int64_t running_id; /* the run that has claimed it, or 0 */
} MvView;

MV_PRIVATE const char *mv_mode_name(MvMode mode);
MV_PRIVATE MvMode mv_mode_named(MvCtx *ctx, const char *word);

/* NULL if there is none. mv_view_require() then fails, saying what the name is instead. */
MV_PRIVATE MvView *mv_view_find(MvCtx *ctx, const char *name);
MV_PRIVATE MvView *mv_view_require(MvCtx *ctx, const char *name);

/* Saves the fields from `name` to `replaces_view`, and what the query reads. */
MV_PRIVATE void mv_view_save_definition(MvCtx *ctx, MvView *view);

/* The same for a saved view whose query is as it was. */
MV_PRIVATE void mv_view_save_options(MvCtx *ctx, const MvView *view);

/* Notes a publish under the saved definition, with the fields from `untyped` to `watermark`. */
MV_PRIVATE void mv_view_save_publish(MvCtx *ctx, const MvView *view);

MV_PRIVATE void mv_view_save_standing(MvCtx *ctx, const MvView *view);

/* Removes what an incremental view has recorded of its sources and inputs. */
MV_PRIVATE void mv_view_forget_sources(MvCtx *ctx, const MvView *view);

/* Removes the view, its runs and its endpoints from the catalog. */
MV_PRIVATE void mv_view_delete(MvCtx *ctx, const MvView *view);

/* A duration or time from the catalog, which may have been edited into anything. */
MV_PRIVATE int64_t mv_stored_duration(sqlite3_stmt *row, int column);
MV_PRIVATE int64_t mv_stored_time(sqlite3_stmt *row, int column);

/* Whether the next run has a query other than the published one, white space and comments aside. */
MV_PRIVATE bool mv_view_query_changed(MvCtx *ctx, const MvView *view);

/* Whether the stored rows were published under the present definition, and no run has failed or
 * been blocked since. */
MV_PRIVATE bool mv_view_is_published(MvCtx *ctx, const MvView *view);

MV_PRIVATE void mv_view_read_inputs(MvCtx *ctx, MvView *view);

/* After that: whether a view that it reads, at any depth, was redefined since its last publish. */
static inline bool mv_view_inputs_changed(const MvView *view) {
  return view->published.has_inputs && view->published.inputs != view->inputs;
}

/* The names in a unique_key, which is comma-separated or a JSON array. None for NULL. */
MV_PRIVATE MvNames mv_view_key(MvCtx *ctx, const char *unique_key);

/* `sql` for compiling only: each view that it reads has the columns of its present query, also if
 * that is not published yet. */
MV_PRIVATE const char *mv_as_defined(MvCtx *ctx, const char *sql);

/* MvView.generation as the catalog has it now. */
MV_PRIVATE int64_t mv_view_generation(MvCtx *ctx, int64_t id);
#endif
