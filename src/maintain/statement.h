/* The SQL of the nodes without state. Input number n is called `in`. It is the table itself where
 * that is right and cheap, and otherwise a feed of a reader:
 *
 *   SELECT i1."country", i0."amount", i0._mv_id
 *   FROM _mv_feed1(?1) AS i0 CROSS JOIN _mv_feed2(?2, i0."customer") AS i1
 *   WHERE (i1."id" = i0."customer")
 *
 * A reader runs such statements in its turn, so this file and reader.c call each other as the nodes
 * nest. */
#ifndef MV_MAINTAIN_STATEMENT_H
#define MV_MAINTAIN_STATEMENT_H

#include "maintain/step.h"

/* A statement that is being written, and the streams for its first parameters. */
typedef struct MvStatement {
  MvStep *step;
  MvInputSet was; /* the inputs that it reads as they were */
  bool reads_all; /* it is for all of a node's rows, and not for a few */
  MvRows **streams;
  int count;
} MvStatement;

MV_PRIVATE sqlite3_stmt *mv_statement_prepare(MvStatement *statement, const char *sql);

/* Items of FROM: for a stream of rows in the node's shape, and for all its rows as they are. The
 * second is one that SQLite can index if `is_joined`. */
MV_PRIVATE const char *mv_stream_sql(MvStatement *statement, const MvNode *node, MvRows *rows);
MV_PRIVATE const char *mv_whole_sql(MvStatement *statement, const MvNode *node, bool is_joined);

MV_PRIVATE const char *mv_scalar_sql(MvStatement *statement, const MvNode *node, MvScalar scalar);
/* Its select list over its inputs, and its conditions after " WHERE ", if it has any. */
MV_PRIVATE const char *mv_outputs_sql(MvStatement *statement, const MvNode *node);
MV_PRIVATE const char *mv_where_sql(MvStatement *statement, const MvNode *node);
/* The input of a hop, with its alias. */
MV_PRIVATE const char *mv_hop_sql(MvStatement *statement, const MvNode *node, const MvHop *hop);

/* Over the node itself as i0: its columns, a scalar without probes, and " ORDER BY ..." or "". */
MV_PRIVATE const char *mv_columns_sql(MvCtx *ctx, const MvNode *node);
MV_PRIVATE const char *mv_key_sql(MvCtx *ctx, const MvNode *node, MvScalar key);
MV_PRIVATE const char *mv_order_sql(MvCtx *ctx, const MvNode *node, const MvSortKey *keys,
                                    int count);

/* The node's rows that come of `rows` in the place of that input, each with the id of the row that
 * it comes of. Restarting the result restarts `rows`. NULL on error. */
MV_PRIVATE MvRows *mv_forward_rows(MvStatement statement, const MvNode *node, int input,
                                   MvRows *rows);

/* The values of scalars over the node for each row of a delta of it, whose ordinal is the id. */
MV_PRIVATE MvRows *mv_evaluated_rows(MvStep *step, const MvNode *node, const MvScalars *scalars,
                                     const MvDelta *delta);

/* All the rows, with their ids, after the scans that they need have run. NULL on error. */
MV_PRIVATE MvSpool *mv_settled_rows(MvStep *step, MvRows *rows, int width);

#endif
