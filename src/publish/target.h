/* The published table as it stands, and what the user has attached to it. */
#ifndef MV_PUBLISH_TARGET_H
#define MV_PUBLISH_TARGET_H

#include "base/text.h"
#include "rows/row.h"
#include "schema/object.h"

/* An index or a trigger. */
typedef struct MvAttached {
  const char *schema; /* "main", or "temp" for a temporary trigger */
  const char *name;
  const char *sql;
  bool ours; /* named _mv_* */
} MvAttached;

/* Terms that no two rows share, as SQL over the table's columns. */
typedef struct MvUniqueKey {
  const char *index; /* its name; NULL for a unique_key */
  MvStrings terms;
  MvNames collations;
  const char *where;
  MvNames columns; /* those that the terms mention */
  bool referenced; /* by a foreign key */
} MvUniqueKey;

typedef struct MvTarget {
  MvObject object;
  MvShape shape;
  const char *rowid; /* its name; NULL if there is no table whose rows can be compared */
  MvAttached *indexes;
  int index_count;
  MvAttached *triggers;
  int trigger_count;
  bool has_user_triggers;
  MvUniqueKey *keys; /* the user's unique indexes; one that a foreign key refers to comes first */
  int key_count;
  MvUniqueKey parent_key; /* mvmod's index for a unique_key, if a foreign key depends on it alone */
  MvNames children;       /* the tables with a foreign key to it */
} MvTarget;

/* Never NULL. */
MV_PRIVATE const MvTarget *mv_target(MvCtx *ctx, const char *name);

/* Before mvmod drops its index MvTarget.parent_key: makes one of the user's in its place, since
 * SQLite refuses every write to a child whose parent has none. Returns its SQL. */
MV_PRIVATE const char *mv_hand_over_parent_key(MvCtx *ctx, const MvTarget *target);

/* Whether a foreign key names this table, which need not exist. */
MV_PRIVATE bool mv_is_parent(MvCtx *ctx, const char *name);

/* Whether a trigger or a foreign key would notice a row being deleted and inserted again. */
static inline bool mv_target_is_watched(const MvTarget *target) {
  return target->has_user_triggers || target->children.count > 0;
}

/* Whether the user's triggers could write back to the table, which cannot be told from a run's own
 * writes. */
MV_PRIVATE bool mv_may_edit_itself(MvCtx *ctx, const MvTarget *target);

/* The select list that reads the table's rows, as `t`, in another shape: NULL for a new column. */
MV_PRIVATE const char *mv_target_columns_as(MvCtx *ctx, const MvTarget *target,
                                            const MvShape *shape);

/* All of those rows for mv_visit(), in the order of their rowids, which are their ids. */
MV_PRIVATE MvRows *mv_target_rows(MvCtx *ctx, const MvTarget *target, const MvShape *shape);

/* The query for one column of the table, as `t`. */
MV_PRIVATE const char *mv_target_column_sql(MvCtx *ctx, const MvTarget *target, const char *column);
#endif
