/* Judges the query reader by SQLite's own compiler and authorizer. */
#ifndef TESTS_READER_ORACLE_H
#define TESTS_READER_ORACLE_H

#include "syntax/parse.h"

typedef struct ReaderVerdict {
  bool compiled;      /* SQLite takes the first statement as a SELECT */
  const char *fault;  /* how the reader refuses it or misses a table that it reads; or NULL */
  const char *unread; /* a table that the reader lists and the authorizer never saw; or NULL */
} ReaderVerdict;

/* Runs nothing. ctx->db must have no views, and loses its authorizer. */
ReaderVerdict judge_reader(MvCtx *ctx, const char *sql);

/* A database with t(a, b), its index i, u(a, c), v(a) and "end"("left", "over", "with"). */
sqlite3 *open_reader_database(void);

#endif
