/* Turns what a check measured into what it would measure after a change, by running its SQL form
 * on the rows that come and go. It knows no run, and keeps nothing. */
#ifndef MV_CHECK_ADJUST_H
#define MV_CHECK_ADJUST_H

#include "check/tally.h"

/* The rows that a table gains and loses. A row may be on both sides. */
typedef struct MvRowChange {
  const MvShape *shape;
  const MvSpool *added; /* both NULL if nothing changed */
  const MvSpool *removed;
  unsigned skip;   /* the marks of records that do not count */
  bool is_applied; /* the table already has the new rows */
} MvRowChange;

/* How a unique check can learn how many rows have a key. */
typedef enum MvKeyLookup { MV_KEYS_UNINDEXED, MV_KEYS_INDEXED, MV_KEYS_DISTINCT } MvKeyLookup;

typedef struct MvAdjustment {
  MvCheckForm form; /* it reads nothing but one row at a time, and a relationship's target */
  MvRowChange subject;
  MvRowChange target; /* of a relationships check; it must be applied */
  MvKeyLookup lookup;
  const char *index; /* the one to look keys up in; NULL leaves that to SQLite */
  MvMeasure measure;
} MvAdjustment;

/* Updates `measure`. If it returns false, or the form's context has an error, only a pass over the
 * subject can tell. */
MV_PRIVATE bool mv_adjust_measure(MvAdjustment *adjustment);

/* Whether SQLite, to compare a column with another, may make numbers of its texts. It can then use
 * no index on that column. */
MV_PRIVATE bool mv_is_converted_for(const MvColumn *column, const MvColumn *other);

#endif
