/* Reads one SELECT statement into a tree, to inspect it and to rewrite its text.
 *
 * This is pure text work. The reader takes all of SQLite's SELECT syntax, but resolves only the
 * names that the text itself defines: CTEs and windows. It takes some text that SQLite refuses, so
 * compile a query first. Names are unquoted; compare them with mv_same_name().
 *
 * A MvSelect is WITH, one or more MvCores joined by UNION and the like, ORDER BY and LIMIT. A core
 * reads MvSources, and holds MvExprs; syntax/expr.h walks and compares those. A plain view is a
 * table reference like any other: parse its SELECT separately. The tree belongs to the context, and
 * must not be changed.
 *
 * To rewrite: `first` and `end` are the token indexes of a node's text, `end` one past it, as
 * mv_tokens_text() and mv_edit() take them. A clause that is absent has an empty span at the place
 * where it would go. */
#ifndef MV_SYNTAX_PARSE_H
#define MV_SYNTAX_PARSE_H

#include "base/text.h"
#include "syntax/token.h"

/* Each parenthesis, CASE, BETWEEN and prefix operator that encloses a token is one level. So it is
 * safe to recurse into selects and sources, but not into operands: a + b + ... has no bound. */
enum { MV_MAX_NESTING = 200 };

typedef struct MvCore MvCore;
typedef struct MvCte MvCte;
typedef struct MvExpr MvExpr;
typedef struct MvSelect MvSelect;
typedef struct MvSource MvSource;

typedef struct MvSpan {
  int first;
  int end;
} MvSpan;

typedef struct MvExprs {
  MvExpr **items;
  int count;
} MvExprs;

/* A table, view, table-valued function or CTE, named in FROM or after IN. */
typedef struct MvTableRef {
  const char *schema; /* NULL if unqualified */
  const char *name;
  int first; /* of [schema.]name alone */
  int end;
  bool has_arguments; /* parentheses follow, even empty ones */
  MvExprs arguments;
  const MvCte *cte;       /* the CTE that it names, or NULL */
  const MvSelect *select; /* the innermost one around it */
  const MvSource *source; /* NULL after IN */
} MvTableRef;

typedef enum MvNullsOrder { MV_NULLS_DEFAULT, MV_NULLS_FIRST, MV_NULLS_LAST } MvNullsOrder;

typedef struct MvOrderTerm {
  MvExpr *expr; /* COLLATE is part of it */
  bool descending;
  MvNullsOrder nulls;
} MvOrderTerm;

/* What follows OVER, or one definition in a WINDOW clause. The partition, order and frame are those
 * in effect: what comes from `base` is filled in, and has its spans in the WINDOW clause. */
typedef struct MvWindow {
  int first; /* of the name or the parentheses after OVER or AS */
  int end;
  const char *name; /* that a WINDOW clause gives it, or NULL */
  const char *base; /* the window that it names or extends, or NULL */
  MvExprs partition;
  MvOrderTerm *order;
  int order_count;
  MvSpan frame;    /* from ROWS, RANGE or GROUPS on; empty for the default */
  MvExprs offsets; /* the expressions in the frame */
} MvWindow;

typedef enum MvExprKind {
  MV_EXPR_LITERAL,  /* token `first` is a number, string, blob or NULL */
  MV_EXPR_VARIABLE, /* a parameter */
  MV_EXPR_COLUMN,   /* [[schema.]qualifier.]name. If no column has the name, SQLite tries result
                       aliases, then reads TRUE and FALSE as numbers and "name" as a string. */
  MV_EXPR_CALL,     /* name(operands); also CURRENT_TIME, CURRENT_DATE and CURRENT_TIMESTAMP */
  MV_EXPR_AND,      /* two operands */
  MV_EXPR_OR,       /* two operands */
  MV_EXPR_UNARY,    /* `name` is NOT, -, + or ~ */
  MV_EXPR_BINARY,   /* `name` is the operator. == reads as =, != as <>, and IS [NOT] DISTINCT FROM
                       as "IS NOT" or "IS". x IS NULL is of this kind. */
  MV_EXPR_LIKE,     /* value, pattern[, escape]; `name` is LIKE, GLOB, REGEXP or MATCH */
  MV_EXPR_BETWEEN,  /* value, low, high */
  MV_EXPR_ISNULL,   /* x ISNULL; negated, x NOTNULL or x NOT NULL */
  MV_EXPR_IN,       /* the value, then the list; or with `select`; or with `table`, then its
                       arguments. x IN ((SELECT ...)) is a list of one here, though newer versions
                       of SQLite ignore the extra parentheses. */
  MV_EXPR_EXISTS,   /* `select` */
  MV_EXPR_SUBQUERY, /* `select` */
  MV_EXPR_ROW,      /* (a, b, ...), or a row of VALUES */
  MV_EXPR_CASE,     /* [base,] when, then, ...[, else] */
  MV_EXPR_CAST,     /* `name` is the type as written, perhaps "" */
  MV_EXPR_COLLATE,  /* `name` is the collation */
  MV_EXPR_RAISE     /* `name` is the action; [message] */
} MvExprKind;

typedef struct MvFunctionCall {
  int argument_count; /* the leading operands. Those of ORDER BY, FILTER and OVER (...) follow. */
  bool distinct;
  bool star;          /* count(*) */
  MvSpan modifiers;   /* all that follows the last argument */
  MvOrderTerm *order; /* f(x ORDER BY y), or f(x) WITHIN GROUP (ORDER BY y) */
  int order_count;
  MvExpr *filter; /* or NULL */
  MvWindow *over; /* or NULL */
} MvFunctionCall;

/* Parentheses that only group make no node, and lie outside the span of what they hold: add your
 * own when you move an expression's text. */
struct MvExpr {
  MvExprKind kind;
  int first;
  int end;
  int position;         /* among the parent's operands */
  const MvExpr *parent; /* NULL for the whole expression of a clause */
  MvExprs operands;     /* in the order of the text */
  const char *name;
  const char *qualifier; /* COLUMN: the table or alias, or NULL */
  const char *schema;    /* COLUMN: or NULL */
  MvFunctionCall *call;  /* CALL */
  MvSelect *select;
  MvTableRef *table;
  bool negated;  /* LIKE, BETWEEN, ISNULL, IN. NOT EXISTS is a UNARY over EXISTS. */
  bool has_base; /* CASE */
  bool has_else; /* CASE */
};

typedef struct MvResultColumn {
  int first; /* with the alias */
  int end;
  MvExpr *expr;           /* NULL for * and table.* */
  const char *star_table; /* of table.*, or NULL */
  const char *alias;      /* or NULL */
} MvResultColumn;

typedef enum MvJoinKind {
  MV_JOIN_NONE, /* the first source of its list */
  MV_JOIN_COMMA,
  MV_JOIN_INNER,
  MV_JOIN_CROSS,
  MV_JOIN_LEFT,
  MV_JOIN_RIGHT,
  MV_JOIN_FULL
} MvJoinKind;

typedef struct MvSources {
  MvSource **items;
  int count;
} MvSources;

/* One item of FROM: exactly one of `table`, `select` and `nested` is set. */
struct MvSource {
  int first; /* with the alias and INDEXED BY; without the join operator, ON or USING */
  int end;
  MvTableRef *table;
  MvSelect *select;
  MvSources nested;  /* a join in parentheses */
  const char *alias; /* or NULL */
  MvSpan indexing;   /* INDEXED BY name, or NOT INDEXED */
  const MvCore *core;

  MvJoinKind join; /* to all the sources before it */
  bool natural;
  MvSpan constraint; /* ON ... or USING (...) */
  MvExpr *on;        /* or NULL */
  MvNames using_columns;
};

typedef enum MvCompound {
  MV_COMPOUND_NONE, /* the first core */
  MV_COMPOUND_UNION,
  MV_COMPOUND_UNION_ALL,
  MV_COMPOUND_INTERSECT,
  MV_COMPOUND_EXCEPT
} MvCompound;

/* SELECT up to its WINDOW clause, or VALUES. */
struct MvCore {
  int first;
  int end;
  const MvSelect *select;
  MvCompound compound; /* how it combines with the result of all the cores before it */

  MvExprs rows; /* of VALUES, which has no columns, sources or clause spans */

  bool distinct;
  MvResultColumn *columns;
  int column_count;
  MvSources sources;
  MvExpr *where; /* or NULL */
  MvExprs group; /* as written; see mv_group_term() */
  MvExpr *having;
  MvWindow **windows;
  int window_count;

  MvSpan column_list;
  MvSpan from_clause; /* each of these with its keywords */
  MvSpan where_clause;
  MvSpan group_clause;
  MvSpan having_clause;
  MvSpan window_clause;

  /* These two take in the select's ORDER BY if this is its only core, and leave out subqueries. */
  MvExprs expressions; /* every expression that has no parent, in whatever clause */
  MvExprs calls;       /* every CALL in them */
};

typedef enum MvMaterialization {
  MV_CTE_UNHINTED,
  MV_CTE_MATERIALIZED,
  MV_CTE_NOT_MATERIALIZED
} MvMaterialization;

/* A CTE is visible throughout the select that owns it: in itself, and in its earlier siblings too.
 * The word RECURSIVE changes nothing. */
struct MvCte {
  int first; /* from its name to its closing parenthesis */
  int end;
  const char *name;
  MvNames columns; /* if it lists them */
  MvMaterialization materialization;
  MvSelect *select;
  bool recursive;      /* its own text refers to it */
  int reference_count; /* in the whole statement */
};

struct MvSelect {
  int first; /* without the parentheses around it */
  int end;
  int index;              /* in MvParsed.selects */
  const MvSelect *parent; /* the innermost one around it, or NULL */
  const MvCore *outer; /* the core of `parent` that it is in, as for MvCore.expressions; or NULL */
  /* What it is the body of. All three are NULL for the statement itself. */
  const MvCte *cte;
  const MvSource *source;
  const MvExpr *expr;

  MvCte **ctes;
  int cte_count;
  MvCore **cores; /* at least one */
  int core_count;
  MvOrderTerm *order;
  int order_count;
  MvExpr *limit; /* or NULL */
  MvExpr *offset;

  MvSpan with_clause; /* each of these with its keywords */
  MvSpan order_clause;
  MvSpan limit_clause;
};

typedef struct MvParsed {
  MvTokens tokens;
  MvSelect *select;
  /* Every named table reference in the order of the text, at any depth, `IN table` included, and
   * even where SQLite would never look, as in an unused CTE. */
  MvTableRef **tables;
  int table_count;
  MvSelect **selects; /* every SELECT at any depth, each before those inside it */
  int select_count;
} MvParsed;

/* Reads one SELECT, with or without semicolons; otherwise NULL with an error. `sql` must outlive
 * the result. */
MV_PRIVATE const MvParsed *mv_parse(MvCtx *ctx, const char *sql);

#endif
