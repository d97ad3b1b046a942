/* An expression over the inputs of a node: SQL text, with holes for the inputs' columns and for the
 * inputs themselves. The holes are filled when a statement is put together, since an input is
 * sometimes a table, sometimes its changes, and sometimes the table as it was. */
#ifndef MV_LOWER_SCALAR_H
#define MV_LOWER_SCALAR_H

#include "bind/type.h"

enum { MV_INPUT_ITSELF = -1 };

typedef uint64_t MvInputSet;

typedef struct MvPiece {
  const char *text; /* NULL for a hole */
  int input;
  int column;   /* or MV_INPUT_ITSELF, as an item of FROM */
  int encloses; /* if mv_retyped() made it, the number of pieces that it wraps */
} MvPiece;

/* It can stand as an operand without parentheses. Pieces are shared, so add only to a new one. */
typedef struct MvScalar {
  MvPiece *pieces;
  int count;
  MvType type;
} MvScalar;

typedef struct MvScalars {
  MvScalar *items;
  int count;
} MvScalars;

MV_PRIVATE MvScalar mv_column_scalar(MvCtx *ctx, int input, int column, MvType type);

MV_PRIVATE void mv_add_text(MvCtx *ctx, MvScalar *scalar, const char *text);
MV_PRIVATE void mv_add_scalar(MvCtx *ctx, MvScalar *scalar, MvScalar more);

/* The pattern with the operands in the places of its $ signs, as a computed value. */
MV_PRIVATE MvScalar mv_compose(MvCtx *ctx, const char *pattern, const MvScalar *operands);
#define MV_COMPOSE(ctx, pattern, ...) mv_compose(ctx, pattern, (const MvScalar[]){__VA_ARGS__})

/* The scalar inside text that changes at most how it compares, and never its value. The type is
 * left as it was. mv_bare_value() takes all such text off again, so that an index on the value is
 * found. */
MV_PRIVATE MvScalar mv_retyped(MvCtx *ctx, const char *before, MvScalar scalar, const char *after);
MV_PRIVATE MvScalar mv_bare_value(MvScalar scalar);

/* The scalar under COLLATE, which keeps its affinity. */
MV_PRIVATE MvScalar mv_collated(MvCtx *ctx, MvScalar scalar, const char *collation);

/* The scalars joined by the separator; `if_none` if there are none. */
MV_PRIVATE MvScalar mv_scalars_join(MvCtx *ctx, const MvScalars *scalars, const char *separator,
                                    const char *if_none);

/* The column that the scalar is, or -1 if it is anything more. */
static inline int mv_plain_column(MvScalar scalar) {
  return scalar.count == 1 && !scalar.pieces[0].text ? scalar.pieces[0].column : -1;
}

static inline MvInputSet mv_input_bit(int input) {
  return (MvInputSet)1 << input;
}

MV_PRIVATE MvInputSet mv_inputs_of(MvScalar scalar);
MV_PRIVATE bool mv_same_scalar(MvScalar a, MvScalar b);

/* A scalar over one input, as that would be if the input had this number. */
MV_PRIVATE MvScalar mv_moved_scalar(MvCtx *ctx, MvScalar scalar, int input);

#endif
