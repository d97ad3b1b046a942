/* From changed rows to the values of a key that they can affect. maintain/pushdown.h then computes
 * the query for those values alone.
 *
 * A key is a term on one item of FROM. A joined row differs only if it holds a changed row, in its
 * old or its new state. On the way from the key's item to that row, take the first changed one: all
 * before it are as they were. So joining the changed rows back to the key, through the tables as
 * they are now, finds every affected value, however many tables changed at once. It may find more,
 * which only costs time. */
#ifndef MV_MAINTAIN_AFFECTED_KEYS_H
#define MV_MAINTAIN_AFFECTED_KEYS_H

#include "capture/log.h"
#include "maintain/budget.h"
#include "maintain/join_graph.h"

typedef struct MvValueSet {
  MvSpool *values; /* NULL in a survey */
  MvAffinity affinity;
  bool has_null;
} MvValueSet;

/* The rows whose value is in a set. */
typedef struct MvFilter {
  const MvValueSet *set;
  const char *collation;
  bool with_nulls;
  bool exact; /* no affinity applies, and so no index */
} MvFilter;

typedef struct MvTrace {
  MvBinder binder;
  const MvTree *tree;
  const MvFollowed *tables; /* by position in the tree. NULL for a survey, which runs no SQL. */
  MvTableSet changed;
  MvTableSet opaque; /* found: changed tables whose changes could affect any row */
  char **needed;     /* found by a survey, if not NULL: for each table, the columns that it reads */
  MvStrings *missing_indexes; /* and with them: CREATE INDEX statements that would save scans */
} MvTrace;

MV_PRIVATE MvValueSet *mv_value_set(MvTrace *trace, MvAffinity affinity);
MV_PRIVATE void mv_value_set_add(MvValueSet *set, const MvValue *value);

/* Adds the values of `term` that the changes can affect in the block, which must be separable by
 * it. */
MV_PRIVATE void mv_trace_block(MvTrace *trace, const MvBlock *block, const MvTerm *term,
                               MvValueSet *set);

/* A condition on `sql`, an expression whose own collation is `collation`. */
MV_PRIVATE const char *mv_filter_sql(MvTrace *trace, const char *sql, const char *collation,
                                     const MvFilter *filter);

/* A block, seen from the item of FROM that holds its key. */
typedef struct MvRooted {
  MvTrace *trace;
  const MvBlock *block;
  MvLinks links;
} MvRooted;

/* Adds the term's values in the changed rows of its own part. */
MV_PRIVATE void mv_trace_own_rows(const MvRooted *rooted, const MvTerm *term, MvValueSet *set);

/* Adds `wanted` of the rows of its part whose `term` passes the filter. */
MV_PRIVATE void mv_look_up(const MvRooted *rooted, const MvTerm *term, const MvFilter *filter,
                           const MvTerm *wanted, MvValueSet *set);

/* In a survey: notes the index that looking the term up lacks. */
MV_PRIVATE void mv_note_lookup(MvTrace *trace, const MvBlock *block, const MvTerm *term,
                               const char *collation);

#endif
