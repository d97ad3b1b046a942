/* A query as a tree of relations, in which each use of a CTE or plain view is a subquery of its
 * own, with the means to write it out again with parts replaced. Only its tables have names then,
 * so any part of it can stand in other SQL. */
#ifndef MV_BIND_RELATION_H
#define MV_BIND_RELATION_H

#include "bind/type.h"
#include "schema/scope.h"

enum { MV_MOST_TABLES = 64, MV_ROWID = -2 };

/* A set of a tree's tables, by position. */
typedef uint64_t MvTableSet;

typedef struct MvBlock MvBlock;
typedef struct MvRelation MvRelation;

typedef struct MvBaseTable {
  MvObject object;
  MvShape shape;
  int rowid_column; /* its INTEGER PRIMARY KEY; MV_ROWID if it has none; -1 without rowids */
} MvBaseTable;

/* Something that a relation reads: an item of FROM, or a subquery in an expression. */
typedef struct MvPart {
  int index;              /* in its relation */
  int table;              /* in the tree, or -1 */
  MvRelation *relation;   /* or NULL. With neither, it is a function such as json_each. */
  MvTableSet tables;      /* all that it reads, at any depth */
  const MvTableRef *name; /* NULL for a subquery written in place */
  const MvSource *source; /* NULL outside FROM */
  const MvExpr *expr;     /* the IN, EXISTS or scalar subquery, outside FROM */
  const char *alias;      /* in FROM; made up if it has none */
  MvNames columns;        /* in FROM: but for hidden ones; none if they are not known */
  bool nullable;          /* it is the right side of a LEFT JOIN */
  bool is_virtual;        /* a virtual table, or a function whose rows can change by themselves */
} MvPart;

/* Whether it can be read apart from its block, which a function such as json_each cannot. */
static inline bool mv_stands_alone(const MvPart *part) {
  return part && (part->table >= 0 || part->relation);
}

/* A value that a block computes for each of its joined rows. */
typedef struct MvTerm {
  const MvExpr *expr; /* NULL for a column that a star or USING implies */
  const char *name;   /* of a result column */
  const char *sql; /* with qualified columns; NULL unless they are all the block's own, and it has
                      no subquery, aggregate or window */
  const MvPart *part; /* that all its columns come from, or NULL */
  int column;         /* the part's only column in it, or MV_ROWID; -1 if there are several */
  bool plain;         /* it is that column and nothing else */
  MvType type;
} MvTerm;

typedef struct MvTerms {
  MvTerm *items;
  int count;
} MvTerms;

typedef struct MvParts {
  MvPart **items;
  int count;
} MvParts;

/* One SELECT of a compound. */
struct MvBlock {
  const MvRelation *relation;
  const MvCore *core;
  const MvBlock *outer; /* the block in whose expressions it stands, or NULL */
  MvParts from;
  MvScope scope; /* of those */
  MvParts subqueries;
  MvTableSet tables;
  bool understood; /* false for VALUES, and for joins other than inner and left ones in a row */
  bool
      has_known_names; /* false for VALUES, and where an alias or USING of a join hides its items */
  bool merges_columns; /* a RIGHT or FULL join can make one column of two */
  bool is_guessed;     /* in an outline: some columns of FROM are unknown, so terms may be wrong */
  bool aggregates;
  bool has_windows;
  MvTerms outputs; /* with stars expanded; none if that is not possible */
  MvTerms groups;
};

typedef struct MvTree {
  MvRelation *root;
  MvBaseTable *tables;
  int table_count;
  MvNames aggregates;     /* the names of the aggregate functions in it */
  MvNames overridden;     /* the functions in it that the host defines */
  bool overrides;         /* the host has redefined one of SQLite's aggregates that it calls */
  bool is_unusual;        /* see mv_any_tree() */
  bool is_outline;        /* see mv_outline() */
  MvRelation **relations; /* the root first, and each before those that it is the first to read */
  int relation_count;
} MvTree;

struct MvRelation {
  const MvTree *tree;
  const MvTokens *tokens;
  const MvSelect *select;
  MvNames renames; /* the column list of its CTE */
  MvParts parts;
  MvBlock *blocks; /* one for each core */
  int block_count;
  MvTableSet tables;
  MvTerms columns;        /* names and types only, as a block that reads it sees them */
  const MvCte *recursion; /* its CTE, if it reads itself */
  bool merges;            /* somewhere in it, rows that compare equal become one */
  const char *sql;
  int index;        /* in the tree */
  const char *view; /* the label of the plain view in whose text it stands, or NULL */
};

/* NULL unless the part is an ordinary table. */
static inline const MvBaseTable *mv_part_table(const MvBlock *block, const MvPart *part) {
  return part && part->table >= 0 ? &block->relation->tree->tables[part->table] : NULL;
}

/* `sql` must be vetted, and outlive the result. Fails, naming the construct, on a recursive CTE, a
 * table outside main, a virtual table, or a query too large to expand. */
MV_PRIVATE const MvTree *mv_tree(MvCtx *ctx, const char *sql);

/* Also takes a recursive CTE, whose use of itself is a part like a function, and virtual tables. */
MV_PRIVATE const MvTree *mv_any_tree(MvCtx *ctx, const char *sql);

/* The subquery or CTE of `SELECT * FROM (query)`, or NULL. ORDER BY and LIMIT do not count. */
MV_PRIVATE const MvSelect *mv_select_behind_star(const MvSelect *select);

/* The columns that a name in main is to be taken to have, as a table; none to look it up. */
typedef MvNames MvAssumedColumns(MvCtx *ctx, const char *name);

/* A tree for following columns to their sources, which takes any query that compiles. `assumed` may
 * be NULL. NULL on error. It differs from the others in this:
 * - The uses of a CTE or plain view share one relation, and subqueries in expressions have none.
 * - Tables may be attached or missing, and as many as there are, so an MvTableSet means nothing.
 * - Names that are not certain resolve to a best guess; see MvBlock.is_guessed.
 * - It cannot be written out by the functions below. Edit its tokens instead: those of a plain view
 *   have their tables qualified, so that the text can be moved. */
MV_PRIVATE const MvTree *mv_outline(MvCtx *ctx, const char *sql, MvAssumedColumns *assumed);

/* Whether the query has an ORDER BY, of its own or behind `SELECT * FROM (query)`. */
MV_PRIVATE bool mv_is_ordered(const MvSelect *select);

/* `parts` has, by MvPart.index, a query to read in place of the part, or NULL. */
MV_PRIVATE const char *mv_block_sql(MvCtx *ctx, const MvBlock *block, const char *const *parts);

/* Its FROM and WHERE clauses alone, with the aliases that they use written out. */
MV_PRIVATE const char *mv_block_rows_sql(MvCtx *ctx, const MvBlock *block);

/* The relation with this text for each block; NULL for one leaves it as it is. */
MV_PRIVATE const char *mv_relation_sql(MvCtx *ctx, const MvRelation *relation,
                                       const char *const *blocks);

/* `sql` with the names of the relation's columns. */
MV_PRIVATE const char *mv_relation_named(MvCtx *ctx, const MvRelation *relation, const char *sql);

#endif
