/* The bytes in which an accumulator is stored. They are the same on every machine: each number is
 * a varint, seven bits to a byte from the low end, with its sign in the lowest bit. */
#ifndef MV_AGGREGATE_CODEC_H
#define MV_AGGREGATE_CODEC_H

#include "base/value.h"

MV_PRIVATE void mv_put_number(sqlite3_str *out, int64_t number);
MV_PRIVATE void mv_put_value(sqlite3_str *out, const MvValue *value);

/* The bytes come from the database file, so they may be anything. */
typedef struct MvDecoder {
  const char *at;
  const char *end;
  bool is_damaged; /* they ran out or made no sense; what is read from then on is 0 or NULL */
} MvDecoder;

MV_PRIVATE int64_t mv_get_number(MvDecoder *in);
MV_PRIVATE int64_t mv_get_between(MvDecoder *in, int64_t least, int64_t most);
/* Text and blobs point into the input. */
MV_PRIVATE MvValue mv_get_value(MvDecoder *in);

#endif
