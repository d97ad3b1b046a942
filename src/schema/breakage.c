#include "schema/breakage.h"

#include "base/cause.h"
#include "schema/inputs.h"
#include "syntax/parse.h"

static bool names_what_connection_lacks(MvCtx *ctx, const char *sql) {
  const MvParsed *parsed = mv_parse(ctx, sql);
  for (int i = 0; parsed && i < parsed->table_count; i++) {
    const MvTableRef *table = parsed->tables[i];
    if (table->schema && !mv_schema_exists(ctx, table->schema)) return true;
    if (table->has_arguments && mv_object(ctx, "main", table->name).kind == MV_OBJECT_NONE)
      return true;
  }
  return false;
}

static bool reads_what_connection_lacks(MvCtx *ctx, const char *sql) {
  if (names_what_connection_lacks(ctx, sql)) return true;
  MvObjects inputs = mv_all_inputs(ctx, sql);
  for (int i = 0; i < inputs.count; i++)
    if (inputs.items[i].kind == MV_OBJECT_VIEW &&
        names_what_connection_lacks(ctx, mv_view_query(ctx, &inputs.items[i])))
      return true;
  return false;
}

MvBreakage mv_breakage(const MvCtx *failed, const char *sql) {
  MvCause cause = mv_cause(failed);
  if (cause == MV_CAUSE_NO_COLUMN || cause == MV_CAUSE_NO_INDEX || cause == MV_CAUSE_MISFIT)
    return MV_BREAKAGE_SCHEMA;
  if (cause != MV_CAUSE_NO_TABLE) return MV_BREAKAGE_OTHER;
  MvCtx scratch = mv_child(failed);
  bool lacks = reads_what_connection_lacks(&scratch, sql) || mv_is_transient(scratch.rc);
  mv_close(&scratch);
  return lacks ? MV_BREAKAGE_CONNECTION : MV_BREAKAGE_SCHEMA;
}
