/* Sets up SQLite's sorter for building an index on the published table. */
#ifndef MV_PUBLISH_SORTER_H
#define MV_PUBLISH_SORTER_H

#include "publish/writer.h"

/* Returns whether it lent the sorter a thread, for mv_sorter_end(). */
MV_PRIVATE bool mv_sorter_begin(const MvWriter *writer, const char *create_index);
MV_PRIVATE void mv_sorter_end(const MvWriter *writer, bool lent);

#endif
