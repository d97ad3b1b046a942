#include "rows/progress.h"

#include "base/connection.h"

enum { ROWS_BETWEEN_REPORTS = 4096, OPS_BETWEEN_REPORTS = 500000 };

typedef struct Observation {
  MvObserver *observer;
  void *data;
} Observation;

struct MvProgress {
  Observation host;
  const char *view;
  const char *stage;
  int64_t rows;
  int64_t unreported_ops;
  bool cancelled;
};

typedef struct CountedRows {
  MvRows rows;
  MvRows *source;
  MvProgress *progress;
} CountedRows;

static Observation *host_observation(MvCtx *ctx) {
  static const char key = 0;
  return mv_attachment(ctx, &key, sizeof(Observation), NULL);
}

void mv_progress_set_observer(MvCtx *ctx, MvObserver *observer, void *data) {
  Observation *host = host_observation(ctx);
  if (host) *host = (Observation){observer, data};
}

MvProgress *mv_progress_new(MvCtx *ctx, const char *view) {
  const Observation *host = host_observation(ctx);
  MvProgress *progress = host && host->observer ? mv_alloc(ctx, sizeof *progress) : NULL;
  if (progress) *progress = (MvProgress){*host, view};
  return progress;
}

static void tell_observer(MvProgress *progress) {
  const Observation *host = &progress->host;
  progress->unreported_ops = 0;
  if (!progress->cancelled)
    progress->cancelled =
        host->observer(host->data, progress->view, progress->stage, progress->rows);
}

static void count_progress_row(MvProgress *progress) {
  if (++progress->rows % ROWS_BETWEEN_REPORTS == 0) tell_observer(progress);
}

void mv_progress_stage(MvCtx *ctx, MvProgress *progress, const char *stage) {
  if (!progress || !mv_ok(ctx)) return;
  if (progress->rows % ROWS_BETWEEN_REPORTS != 0) tell_observer(progress); /* the last total */
  progress->stage = stage;
  progress->rows = 0;
  tell_observer(progress);
  mv_progress_flush(ctx, progress);
}

void mv_progress_row(MvCtx *ctx, MvProgress *progress) {
  if (!progress || !mv_ok(ctx)) return;
  count_progress_row(progress);
  mv_progress_flush(ctx, progress);
}

static bool next_counted_row(MvRows *rows) {
  CountedRows *counted = (CountedRows *)rows;
  if (counted->progress->cancelled || !mv_next(counted->source)) return false;
  rows->row = counted->source->row;
  rows->id = counted->source->id;
  rows->ordinal = counted->source->ordinal;
  count_progress_row(counted->progress);
  return true;
}

MvRows *mv_progress_rows(MvCtx *ctx, MvProgress *progress, MvRows *source) {
  if (!progress || !source) return source;
  CountedRows *counted = mv_alloc(ctx, sizeof *counted);
  if (!counted) return NULL;
  *counted = (CountedRows){
      {next_counted_row, .ctx = source->ctx, .width = source->width}, source, progress};
  return &counted->rows;
}

bool mv_progress_ops(MvProgress *progress, int ops) {
  if (!progress) return false;
  progress->unreported_ops += ops;
  if (progress->unreported_ops >= OPS_BETWEEN_REPORTS) tell_observer(progress);
  return progress->cancelled;
}

void mv_progress_flush(MvCtx *ctx, const MvProgress *progress) {
  if (!progress || !progress->cancelled) return;
  mv_clear_error(ctx);
  mv_fail_code(ctx, SQLITE_INTERRUPT, "cancelled by the host's callback in the %s stage",
               progress->stage);
}
