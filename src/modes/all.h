/* The list of the modes: the one place that knows them all. */
#ifndef MV_MODES_ALL_H
#define MV_MODES_ALL_H

#include "refresh/mode.h"

MV_PRIVATE const MvModeHooks *mv_mode_hooks(MvMode mode);

#endif
