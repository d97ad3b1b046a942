/* A query as a graph of nodes, each of which can tell how its rows change when its inputs' do.
 * lower/ makes the graph, and maintain/ runs it. SQLite evaluates every expression.
 *
 *   SELECT c.country, sum(o.amount) FROM orders o JOIN customers c ON c.id = o.customer
 *   GROUP BY 1 ORDER BY 2 DESC LIMIT 3
 *
 *   Table orders ----+
 *                    +-- Join -- Aggregate -- Top -- Join (keeps the rows that are shown)
 *   Table customers -+
 *
 * A node's columns are numbered as they are made, and keep their numbers. Most are never used, so
 * pruning marks those that are as live, and gives each a slot in the node's rows.
 *
 * A node without state must give the same rows whatever order its inputs' rows come in, since a row
 * that it loses is computed again, and has to match the one that it gained. Whatever picks, ranks
 * or adds up has a state table, which holds the node's rows. */
#ifndef MV_LOWER_GRAPH_H
#define MV_LOWER_GRAPH_H

#include "bind/grouping.h"
#include "lower/scalar.h"

enum { MV_MOST_INPUTS = 64 };

typedef enum MvNodeKind {
  MV_NODE_TABLE,
  MV_NODE_FUNCTION, /* such as json_each; only ever a part of the Join that reads it */
  MV_NODE_JOIN,     /* an inner join of any number of inputs, with conditions and a select list */
  MV_NODE_OUTER,    /* an outer join of two */
  MV_NODE_SUBQUERY, /* the same as a Join of one input, but its expressions probe further ones */
  MV_NODE_UNION,    /* UNION ALL */
  /* These have state. */
  MV_NODE_AGGREGATE, /* also DISTINCT */
  MV_NODE_PARTITION, /* any SQL over one input and its probes, run again for each affected key */
  MV_NODE_WINDOW,
  MV_NODE_TOP,
  MV_NODE_WHOLE, /* a part of the query as it was written, run again if what it reads has changed */
  MV_NODE_BAND,  /* the rows that a threshold will reach next; it is no node's input */
  MV_NODE_SORT   /* the root of an ordered view; its state is the keys that the view leaves out */
} MvNodeKind;

typedef struct MvNode MvNode;
typedef struct MvAccess MvAccess;
typedef struct MvHop MvHop;
typedef struct MvRoute MvRoute;

/* Numbers of columns. */
typedef struct MvColumnList {
  int *items;
  int count;
} MvColumnList;

typedef struct MvSortKey {
  int column;
  bool descending;
  bool nulls_first;
  const char *collation;
} MvSortKey;

static inline const char *mv_direction_sql(MvSortKey key) {
  if (key.descending) return key.nulls_first ? " DESC NULLS FIRST" : " DESC";
  return key.nulls_first ? "" : " NULLS LAST";
}

typedef struct MvSortKeys {
  MvSortKey *items;
  int count;
} MvSortKeys;

/* How two values are compared. The collation is one of SQLite's own. */
typedef struct MvComparison {
  MvAffinity affinity; /* what both are converted to */
  const char *collation;
  bool null_safe; /* NULL equals NULL */
} MvComparison;

typedef struct MvLink {
  MvScalar near;
  MvScalar far;
  MvComparison comparison;
} MvLink;

typedef struct MvLinks {
  MvLink *items;
  int count;
} MvLinks;

/* A comparison of `link.near`, over input 0, with `link.far`, which is the same for every row. When
 * that moves, only the rows that it passes can come out otherwise. */
typedef struct MvThreshold {
  MvLink link;
  bool is_solved; /* the bound is far + offset, but for rounding; see lower/threshold.c */
  double offset;
  const MvAccess *access; /* to the rows between two bounds */
  MvNode *band;           /* or NULL; see maintain/threshold.c */
} MvThreshold;

typedef struct MvInput {
  MvNode *node;
  bool is_live;
  bool is_preserved; /* Outer: its rows stay without a match */
  bool is_crossed;   /* Join: the query fixed its place with CROSS JOIN */
  MvScalar call;     /* of a Function: its name and arguments */
  MvScalar left_on;  /* and its condition, if it is on the right of a LEFT JOIN */
  MvColumnList arm;  /* Union: its column for each of the node's */

  /* A probe is an input that a subquery reads. Only those of its rows bear on a row of input 0 for
   * which each link holds; `far` is on the probe. */
  bool is_probe;
  MvLinks links;
  MvThreshold *thresholds; /* if it has any, it bears on the rows only through them */
  int threshold_count;

  /* See lower/route.h. */
  const MvRoute *route; /* Join, Outer: from a row of this input to the others */
  const MvHop *forward; /* from a row of input 0 to this probe */
  const MvHop *back;    /* from a changed row of this probe to input 0 */
} MvInput;

/* A condition that no row meets in which a column of an input is NULL, or above `most`. */
typedef struct MvCeiling {
  int input;
  int column;
  int64_t most;
} MvCeiling;

typedef struct MvCall {
  MvAggregateKind kind;
  int input;    /* other than 0 for count(DISTINCT) */
  int argument; /* a column of that input; -1 for count(*) */
} MvCall;

/* How a window function's value follows from the rows before it. */
typedef enum MvCarry {
  MV_CARRY_NOTHING, /* it reads no further back than MvNode.lookback rows */
  MV_CARRY_COUNT,   /* row_number(), dense_rank(), and count() from the start */
  MV_CARRY_RANK,
  MV_CARRY_SUM, /* from the running sum, which the next column has */
  MV_CARRY_RUNNING_SUM,
  MV_CARRY_TYPE, /* a sum stays REAL once its frame has held one */
  MV_CARRY_MIN,
  MV_CARRY_MAX
} MvCarry;

typedef struct MvNodeColumn {
  const char *name;
  MvType type;
  MvScalar value;         /* over the node's inputs; no pieces if the node works it out itself */
  const MvCall *call;     /* Aggregate; and the kind of a Window's MV_CARRY_SUM */
  MvCarry carry;          /* Window */
  bool is_rank;           /* Window: row_number(), rank() or dense_rank() */
  bool counts_peers_once; /* dense_rank() */
  bool is_live;
  int slot;
} MvNodeColumn;

struct MvNode {
  MvNodeKind kind;
  MvInput *inputs;
  int input_count;
  MvNodeColumn *columns;
  int column_count;
  MvScalars conditions;
  MvLinks equalities;  /* those among the conditions */
  MvCeiling *ceilings; /* likewise */
  int ceiling_count;

  /* An Aggregate, a Window, a Top, a Sort and a Partition that groups begin with the columns of
   * input 0, under the same numbers. This is how many. */
  int passed;
  MvColumnList keys;   /* by which its rows fall into groups or partitions; own columns */
  MvColumnList groups; /* Partition: its GROUP BY, of which `keys` has those that mvmod can hash */
  bool aggregates;     /* Partition: it groups. Aggregate: it has a row even without input. */
  int last_extreme;    /* the column of the min() or max() that bare columns come with, or 0 */
  MvSortKeys order;    /* of the rows of input 0 */
  int written_order;   /* how many of those keys the query asks for; the rest only break ties */

  bool has_any_spelling; /* Aggregate: nothing depends on which of equal keys stands for a group */
  bool has_one_spelling; /* Aggregate: SQLite's choice among them is not known */
  MvSortKeys sequence; /* Window: the ORDER BY of all its calls, if it can start in mid-partition */
  int lookback;        /* and how many rows before and after a row those read */
  int lookahead;
  /* Window: nothing reads the rows whose value in this column, a rank, is above `limit`. Their
   * window values are NULL. 0 if there is none. */
  int limited_rank;
  int64_t limit; /* Top */
  int64_t offset;

  const MvBaseTable *table; /* Table */
  int table_position;
  const char *sql;   /* Whole */
  const char *why;   /* Whole: what keeps it from being followed */
  MvTableSet tables; /* Whole: those that its SQL reads. Any node, once pruned: all below it. */
  bool is_volatile;  /* its rows can change by themselves */
  bool is_clock;     /* Whole: it is one expression of the run's instant */

  /* Set by pruning. */
  bool is_live;
  int number;        /* in MvGraph.nodes */
  int readers;       /* how often it is an input */
  MvColumnList live; /* the column in each slot */
  MvShape shape;
  const char *feed;    /* for rows of that shape; see rows/feed.h */
  MvSortKeys *indexes; /* of its state table */
  int index_count;
  const MvAccess *by_keys; /* Aggregate, Partition: to input 0 */
};

typedef struct MvGraph {
  MvNode **nodes; /* each after its inputs, so that the root is last */
  int count;
  MvNode *root;
  MvColumnList outputs; /* the root's column for each of the view's */
  MvSortKeys order;     /* of a view that a LIMIT keeps short, and that is therefore sorted whole */
  bool is_limited;      /* a LIMIT bounds the result */
  bool is_utf8;
  MvStrings missing_indexes; /* CREATE INDEX statements that would save scans */
} MvGraph;

static inline bool mv_has_state(const MvNode *node) {
  return node->kind >= MV_NODE_AGGREGATE && node->kind != MV_NODE_SORT;
}

static inline int mv_slot(const MvNode *node, int column) {
  MV_ASSERT(node->columns[column].is_live);
  return node->columns[column].slot;
}

static inline bool mv_column_list_has(const MvColumnList *list, int column) {
  for (int i = 0; i < list->count; i++)
    if (list->items[i] == column) return true;
  return false;
}

/* The last column of a Top tells what each of its rows is. */
typedef enum MvZone { MV_ZONE_SKIPPED, MV_ZONE_SHOWN, MV_ZONE_SPARE, MV_ZONE_FENCE } MvZone;

#endif
