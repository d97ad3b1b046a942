/* Everything that mvmod offers in SQL, in groups by topic. */
#ifndef MV_API_REGISTRY_H
#define MV_API_REGISTRY_H

#include "api/function.h"
#include "api/table.h"

typedef struct MvApiGroup {
  const MvSqlFunction *functions;
  int function_count;
  const MvTable *tables;
  int table_count;
} MvApiGroup;

MV_PRIVATE MvApiGroup mv_view_api(void);
MV_PRIVATE MvApiGroup mv_refresh_api(void);
MV_PRIVATE MvApiGroup mv_mode_api(void);
MV_PRIVATE MvApiGroup mv_check_api(void);
MV_PRIVATE MvApiGroup mv_schedule_api(void);
MV_PRIVATE MvApiGroup mv_general_api(void);
MV_PRIVATE MvApiGroup mv_help_api(void);

/* Each of those in turn. */
enum { MV_API_GROUPS = 7 };
MV_PRIVATE MvApiGroup mv_api_group(int index);

/* Registers the function through which the tables' SQL reads the schedule. */
MV_PRIVATE int mv_schedule_register(MvConnection *connection);

/* The same for mv_views.pending. */
MV_PRIVATE int mv_pending_register(MvConnection *connection);

#endif
