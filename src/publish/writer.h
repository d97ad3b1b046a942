/* A change set on its way into a published table. This is all that the files which pair, apply and
 * reload need to know: nothing here tells what query or mode gave the changes. */
#ifndef MV_PUBLISH_WRITER_H
#define MV_PUBLISH_WRITER_H

#include "publish/diff.h"
#include "publish/target.h"
#include "rows/progress.h"

/* An index that mvmod keeps on the published table. */
typedef struct MvOwnIndex {
  const char *role; /* a word for its name */
  bool unique;
  const char *terms;
} MvOwnIndex;

typedef struct MvOwnIndexes {
  MvOwnIndex *items;
  int count;
} MvOwnIndexes;

typedef struct MvWriter {
  MvCtx *ctx;
  const char *name;       /* of the table */
  int64_t view_id;        /* for the names of mvmod's indexes */
  const MvTarget *target; /* the table as it stands */

  /* The table as it is to be. */
  const MvShape *shape;
  bool reshapes;          /* the target is missing, or its columns are not those of `shape` */
  const MvUniqueKey *key; /* by which a changed row becomes an UPDATE; it may have no terms */
  const MvOwnIndexes *indexes;
  int64_t row_count;

  MvChanges *changes;
  MvWorkspace *workspace;
  MvProgress *progress; /* may be NULL */
  MvStrings *warnings;
} MvWriter;

#endif
