/* Who reads what: the views and checks that depend on a table or view. */
#ifndef MV_CATALOG_READERS_H
#define MV_CATALOG_READERS_H

#include "base/text.h"

typedef struct MvReaderOf {
  int64_t id;
  const char *name;
  const char *subject; /* of a check; NULL for a materialized view */
  const char *input;   /* the view that it reads, perhaps through plain views */
} MvReaderOf;

typedef struct MvReaders {
  MvReaderOf *items;
  int count;
} MvReaders;

/* Records the names in the SQL of a "view" or a "check". NULL forgets them. */
MV_PRIVATE void mv_inputs_save(MvCtx *ctx, const char *reader_kind, int64_t id, const char *sql);

/* The views and checks that read `name`, directly or through plain views. With `transitive`, also
 * the readers of those views, nearest first. */
MV_PRIVATE MvReaders mv_readers(MvCtx *ctx, const char *name, bool transitive);

/* `name`, and then the plain views that read it, at any depth. */
MV_PRIVATE MvNames mv_names_over(MvCtx *ctx, const char *name);

#endif
