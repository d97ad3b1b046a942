#include "lower/scalar.h"

MvScalar mv_column_scalar(MvCtx *ctx, int input, int column, MvType type) {
  MvScalar scalar = {.type = type};
  MV_APPEND(ctx, scalar.pieces, scalar.count, (MvPiece){.input = input, .column = column});
  return scalar;
}

void mv_add_text(MvCtx *ctx, MvScalar *scalar, const char *text) {
  if (*text) MV_APPEND(ctx, scalar->pieces, scalar->count, (MvPiece){.text = text});
}

void mv_add_scalar(MvCtx *ctx, MvScalar *scalar, MvScalar more) {
  for (int i = 0; i < more.count; i++)
    MV_APPEND(ctx, scalar->pieces, scalar->count, more.pieces[i]);
}

MvScalar mv_compose(MvCtx *ctx, const char *pattern, const MvScalar *operands) {
  MvScalar scalar = {.type = mv_computed_type()};
  for (const char *hole = strchr(pattern, '$'); hole; hole = strchr(pattern, '$')) {
    mv_add_text(ctx, &scalar, mv_copy_bytes(ctx, pattern, (size_t)(hole - pattern)));
    mv_add_scalar(ctx, &scalar, *operands++);
    pattern = hole + 1;
  }
  mv_add_text(ctx, &scalar, pattern);
  return scalar;
}

MvScalar mv_retyped(MvCtx *ctx, const char *before, MvScalar scalar, const char *after) {
  MvScalar wrapped = {.type = scalar.type};
  MV_APPEND(ctx, wrapped.pieces, wrapped.count,
            (MvPiece){.text = before, .encloses = scalar.count});
  mv_add_scalar(ctx, &wrapped, scalar);
  mv_add_text(ctx, &wrapped, after);
  return wrapped;
}

MvScalar mv_bare_value(MvScalar scalar) {
  while (scalar.count > 2 && scalar.pieces[0].encloses == scalar.count - 2)
    scalar = (MvScalar){scalar.pieces + 1, scalar.count - 2, scalar.type};
  return scalar;
}

MvScalar mv_collated(MvCtx *ctx, MvScalar scalar, const char *collation) {
  MvScalar collated = mv_retyped(ctx, "(", scalar, mv_format(ctx, " COLLATE \"%w\")", collation));
  collated.type.collation = collation;
  collated.type.claim = MV_CLAIMS_BY_COLLATE;
  return collated;
}

MvScalar mv_scalars_join(MvCtx *ctx, const MvScalars *scalars, const char *separator,
                         const char *if_none) {
  MvScalar joined = {.type = mv_computed_type()};
  for (int i = 0; i < scalars->count; i++) {
    if (i > 0) mv_add_text(ctx, &joined, separator);
    mv_add_scalar(ctx, &joined, scalars->items[i]);
  }
  if (scalars->count == 0) mv_add_text(ctx, &joined, if_none);
  return joined;
}

MvInputSet mv_inputs_of(MvScalar scalar) {
  MvInputSet inputs = 0;
  for (int i = 0; i < scalar.count; i++)
    if (!scalar.pieces[i].text) inputs |= mv_input_bit(scalar.pieces[i].input);
  return inputs;
}

bool mv_same_scalar(MvScalar a, MvScalar b) {
  if (a.count != b.count) return false;
  for (int i = 0; i < a.count; i++)
    if (!mv_same_text(a.pieces[i].text, b.pieces[i].text) ||
        a.pieces[i].input != b.pieces[i].input || a.pieces[i].column != b.pieces[i].column)
      return false;
  return true;
}

MvScalar mv_moved_scalar(MvCtx *ctx, MvScalar scalar, int input) {
  MvScalar moved = {.type = scalar.type};
  mv_add_scalar(ctx, &moved, scalar);
  for (int i = 0; i < moved.count; i++)
    if (!moved.pieces[i].text) moved.pieces[i].input = input;
  return moved;
}
