/* Looking up tables and views by name. */
#ifndef MV_SCHEMA_OBJECT_H
#define MV_SCHEMA_OBJECT_H

#include "base/text.h"
#include "rows/shape.h"

typedef enum MvObjectKind {
  MV_OBJECT_NONE,
  MV_OBJECT_TABLE,
  MV_OBJECT_VIEW,
  MV_OBJECT_VIRTUAL, /* made by CREATE VIRTUAL TABLE */
  MV_OBJECT_MODULE,  /* an eponymous virtual table or table-valued function */
  MV_OBJECT_INDEX    /* it shares the names of tables */
} MvObjectKind;

typedef struct MvObject {
  MvObjectKind kind;
  const char *schema;
  const char *name; /* as it was created, or as asked for if there is none */
  const char *sql;  /* "" if there is none */
} MvObject;

MV_PRIVATE bool mv_schema_exists(const MvCtx *ctx, const char *schema);

MV_PRIVATE MvObject mv_object(MvCtx *ctx, const char *schema, const char *name);

/* What an unqualified name means in plain SQL on this connection: temp, main, then attached. */
MV_PRIVATE MvObject mv_object_unqualified(MvCtx *ctx, const char *name);

/* The object for a name that a user gave as a value: `t`, or `main.t` or `aux.t`. */
MV_PRIVATE MvObject mv_object_named(MvCtx *ctx, const char *name);

/* `t` for an object in main, else `aux.t`: for messages and the catalog. */
MV_PRIVATE const char *mv_object_label(MvCtx *ctx, const MvObject *object);

/* The quoted and qualified name, for SQL. */
MV_PRIVATE const char *mv_object_sql(MvCtx *ctx, const MvObject *object);

/* Whether the text of a schema row is CREATE VIRTUAL TABLE, however it is spaced. */
MV_PRIVATE bool mv_creates_virtual_table(MvCtx *ctx, const char *sql);

/* The query behind a plain view. A column list becomes a CTE around it, and a table that a
 * temporary one hides is qualified. */
MV_PRIVATE const char *mv_view_query(MvCtx *ctx, const MvObject *view);

/* The columns of any table, view or module, hidden ones included. */
MV_PRIVATE MvNames mv_column_names(MvCtx *ctx, const MvObject *object);

/* The columns of an ordinary table, generated ones included. */
MV_PRIVATE MvShape mv_table_shape(MvCtx *ctx, const MvObject *table);

/* Whether the word, such as STRICT or WITHOUT, follows the table's column list. */
MV_PRIVATE bool mv_table_has_option(MvCtx *ctx, const MvObject *table, const char *word);

/* The query of a view in the database `home`, with each table that a temporary one hides qualified.
 */
MV_PRIVATE const char *mv_bind_past_temporary(MvCtx *ctx, const char *query, const char *home);
/* SQLite reads one statement from a schema row and ignores the rest, so the rest is unchecked. */
MV_PRIVATE const char *mv_first_statement(MvCtx *ctx, const char *sql);
/* Counts them. */
MV_PRIVATE int64_t mv_table_rows(MvCtx *ctx, const MvObject *table);
#endif
