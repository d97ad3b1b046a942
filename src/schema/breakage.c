#include "schema/breakage.h"

#include "schema/inputs.h"
#include "syntax/parse.h"

/* The other errors that a change of schema can bring. Most come of a `*` that has changed width. */
static bool is_about_columns(const char *error) {
  static const char *const patterns[] = {"no such column*",
                                         "no such index*",
                                         "ambiguous column name*",
                                         "cannot join using column*",
                                         "SELECTs to the left and right*",
                                         "sub-select returns * columns*",
                                         "expected * columns for*",
                                         "table * has * values for * columns",
                                         "* BY term out of range*",
                                         "* ORDER BY term does not match*",
                                         "view * is circularly defined"};
  for (int i = 0; i < MV_COUNT(patterns); i++)
    if (sqlite3_strglob(patterns[i], error) == 0) return true;
  return false;
}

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
  if (is_about_columns(mv_error(failed))) return MV_BREAKAGE_SCHEMA;
  if (!mv_has_prefix(mv_error(failed), "no such table")) return MV_BREAKAGE_OTHER;
  MvCtx scratch = mv_child(failed);
  bool lacks = reads_what_connection_lacks(&scratch, sql) || mv_is_transient(scratch.rc);
  mv_close(&scratch);
  return lacks ? MV_BREAKAGE_CONNECTION : MV_BREAKAGE_SCHEMA;
}
