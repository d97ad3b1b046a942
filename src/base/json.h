/* Building the JSON that actions return. SQLite does the quoting. */
#ifndef MV_BASE_JSON_H
#define MV_BASE_JSON_H

#include "base/text.h"
#include "base/value.h"

typedef struct MvField {
  const char *name; /* a constant: letters and underscores */
  MvValue value;
  bool is_json; /* the value is JSON text, to be nested */
} MvField;

#define MV_FIELDS(...) ((const MvField[]){__VA_ARGS__, {0}})

/* `object`, or a new one if that is NULL, with the fields set. "" on error. */
MV_PRIVATE const char *mv_json_object(MvCtx *ctx, const char *object, const MvField *fields);

/* An array of strings, one of names, and one of items that are JSON already. */
MV_PRIVATE const char *mv_json_strings(MvCtx *ctx, const MvStrings *strings);
MV_PRIVATE const char *mv_json_names(MvCtx *ctx, const MvNames *names);
MV_PRIVATE const char *mv_json_array(MvCtx *ctx, const MvStrings *items);

/* Whether the text is JSON of that type, such as "array". Unlike json_valid(), it does not answer
 * no when memory runs out. */
MV_PRIVATE bool mv_json_is(MvCtx *ctx, const char *text, const char *type);

/* Reads what mv_json_names() wrote. */
MV_PRIVATE MvNames mv_json_read_names(MvCtx *ctx, const char *array);

#endif
