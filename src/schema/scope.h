/* SQLite's rules for the names that one FROM clause offers. */
#ifndef MV_SCHEMA_SCOPE_H
#define MV_SCHEMA_SCOPE_H

#include "schema/object.h"
#include "syntax/parse.h"

/* One item of FROM. Joins in parentheses are flattened. */
typedef struct MvFromItem {
  const MvSource *source;
  const char *name; /* by which columns are qualified, or NULL */
  MvNames columns;  /* none if they are not known */
  const char *schema;
  bool has_rowid;
} MvFromItem;

typedef struct MvScope {
  MvFromItem *items;
  int count;
} MvScope;

typedef struct MvScopeColumn {
  int item;   /* -1 if there is none */
  int column; /* -1 for its rowid */
} MvScopeColumn;

MV_PRIVATE bool mv_is_rowid_name(const char *name);

/* What a COLUMN expression names. */
MV_PRIVATE MvScopeColumn mv_scope_find(const MvScope *scope, const MvExpr *expr);

/* The earlier item with which USING or NATURAL joins this column of `item`, or -1. */
MV_PRIVATE int mv_scope_joined(const MvScope *scope, int item, const char *name);

/* Steps `at`, which starts as {0, -1}, through the columns of `table.*`, or of `*` for NULL. */
MV_PRIVATE bool mv_scope_next(const MvScope *scope, const char *table, MvScopeColumn *at);

#endif
