/* mv_help, which describes the registry. */
#include "api/registry.h"

#include "base/sql.h"

static const char *table_usage(MvCtx *ctx, const MvTable *table) {
  MvNames shown = {0};
  MvNames writable = {0};
  MvStrings writes = {0};
  const char *argument = "";
  for (const MvTableColumn *column = table->columns; column->name; column++) {
    if (column->flags & MV_WRITABLE) mv_names_add(ctx, &writable, column->name);
    if (column->flags & MV_ARGUMENT)
      argument = mv_format(ctx, "(%s)", column->name);
    else
      mv_names_add(ctx, &shown, column->name);
  }
  if (table->insert) mv_strings_add(ctx, &writes, "INSERT");
  if (table->update) mv_strings_add(ctx, &writes, "UPDATE");
  if (table->remove) mv_strings_add(ctx, &writes, "DELETE");
  const char *select = mv_format(ctx, "SELECT %s FROM %s%s", mv_names_join(ctx, &shown, "%s", ", "),
                                 table->name, argument);
  if (writes.count == 0) return select;
  return mv_format(ctx, "%s -- %s: %s", select, mv_strings_join(ctx, &writes, "%s", ", "),
                   mv_names_join(ctx, &writable, "%s", ", "));
}

static void add_help(MvSpool *spool, const char *name, const char *usage, const char *summary) {
  mv_spool_add_row(spool, MV_BIND(mv_text(name), mv_text(usage), mv_text(summary)), 3,
                   spool->count + 1);
}

static MvRows *help_rows(MvCtx *ctx, MvValue unused) {
  (void)unused;
  MvSpool *spool = mv_table_spool(ctx);
  for (int i = 0; spool && i < MV_API_GROUPS; i++) {
    MvApiGroup group = mv_api_group(i);
    for (int j = 0; j < group.function_count; j++) {
      const MvSqlFunction *function = &group.functions[j];
      add_help(spool, function->name, mv_function_usage(ctx, function), function->summary);
    }
    for (int j = 0; j < group.table_count; j++) {
      const MvTable *table = &group.tables[j];
      add_help(spool, table->name, table_usage(ctx, table), table->summary);
    }
  }
  return mv_spool_rows(ctx, spool, 3, 0);
}

static const MvTable help_tables[] = {
    {"mv_help", "Each function and table, and how to use it.",
     MV_COLUMNS({"name", "TEXT", MV_NAME}, {"usage", "TEXT"}, {"summary", "TEXT"}),
     .rows = help_rows},
};

MvApiGroup mv_help_api(void) {
  return (MvApiGroup){NULL, 0, help_tables, MV_COUNT(help_tables)};
}
