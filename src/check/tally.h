/* Checks as accumulators over a stream of rows, so that many share one pass and need no lock. */
#ifndef MV_CHECK_TALLY_H
#define MV_CHECK_TALLY_H

#include "check/form.h"
#include "check/keys.h"
#include "rows/shape.h"

/* What a check measured, in whatever way it ran. */
typedef struct MvMeasure {
  int64_t rows; /* that passed its filters */
  int64_t failures;
  bool has_newest;
  int64_t newest;
  bool has_future; /* values past the horizon were left out, and will count one day */
} MvMeasure;

typedef struct MvTally MvTally;
struct MvTally {
  void (*add)(MvTally *tally, const MvValue *row); /* for each row that passes the filters */
  void (*finish)(MvTally *tally);                  /* or NULL */
  MvCtx *ctx;
  MvMeasure *measure; /* `rows` is the caller's to count */
  int width;          /* of the tested columns */
  int *columns;
  MvCollation *collations;
  MvValue *values; /* unique: room for one key. accepted_values: the sorted values */
  int value_count;
  bool as_numbers; /* relationships: text is compared as a number where it is one */
  int64_t horizon; /* freshness: the last instant that counts */
  MvKeys *keys;
  MvSpool *deferred;
};

/* An accumulator for rows of this shape, or NULL if only SQL can run the check. */
MV_PRIVATE MvTally *mv_tally_new(const MvCheckForm *form, const MvShape *shape,
                                 MvWorkspace *workspace, MvMeasure *measure);

#endif
