#include "aggregate/codec.h"

void mv_put_number(sqlite3_str *out, int64_t number) {
  uint64_t bits = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
  char bytes[10];
  int size = 0;
  for (; bits >= 0x80; bits >>= 7) bytes[size++] = (char)(bits | 0x80);
  bytes[size++] = (char)bits;
  sqlite3_str_append(out, bytes, size);
}

void mv_put_value(sqlite3_str *out, const MvValue *value) {
  mv_put_number(out, value->type);
  if (value->type == SQLITE_INTEGER || value->type == SQLITE_FLOAT) {
    mv_put_number(out, value->integer);
  } else if (value->type != SQLITE_NULL) {
    mv_put_number(out, value->size);
    sqlite3_str_append(out, value->bytes, value->size);
  }
}

int64_t mv_get_number(MvDecoder *in) {
  uint64_t bits = 0;
  for (int shift = 0; shift < 64 && in->at < in->end && !in->is_damaged; shift += 7) {
    uint8_t byte = (uint8_t)*in->at++;
    bits |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return (int64_t)(bits >> 1 ^ (0 - (bits & 1)));
  }
  in->is_damaged = true;
  return 0;
}

int64_t mv_get_between(MvDecoder *in, int64_t least, int64_t most) {
  int64_t number = mv_get_number(in);
  in->is_damaged |= number < least || number > most;
  return in->is_damaged ? 0 : number;
}

MvValue mv_get_value(MvDecoder *in) {
  MvValue value = {.type = (int)mv_get_between(in, SQLITE_INTEGER, SQLITE_NULL)};
  if (value.type == SQLITE_INTEGER || value.type == SQLITE_FLOAT) {
    value.integer = mv_get_number(in);
  } else if (value.type != SQLITE_NULL) {
    value.size = (int)mv_get_between(in, 0, INT32_MAX);
    in->is_damaged |= value.size > in->end - in->at;
    value.bytes = in->at;
    if (!in->is_damaged) in->at += value.size;
  }
  return in->is_damaged ? mv_null() : value;
}
