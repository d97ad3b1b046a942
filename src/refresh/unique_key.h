/* Making sure that the wanted rows keep to the view's unique_key. */
#ifndef MV_REFRESH_UNIQUE_KEY_H
#define MV_REFRESH_UNIQUE_KEY_H

#include "refresh/run.h"

typedef struct MvKeyWatch MvKeyWatch;

/* Fails the run, naming the key, if the wanted rows repeat a unique_key, or have a NULL in it
 * under a mode that upserts. NULL if the view has no unique_key. */
MV_PRIVATE MvKeyWatch *mv_key_watch(MvRun *run);
MV_PRIVATE void mv_key_watch_row(MvKeyWatch *watch, const MvValue *row);
MV_PRIVATE void mv_key_watch_end(MvKeyWatch *watch);

#endif
