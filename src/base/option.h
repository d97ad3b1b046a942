/* Named values from a user: a function's trailing options, or the columns of a write. */
#ifndef MV_BASE_OPTION_H
#define MV_BASE_OPTION_H

#include "base/text.h"

typedef struct MvOption {
  const char *key;
  const char *text; /* the value as text; NULL for NULL */
} MvOption;

typedef struct MvOptions {
  MvOption *items;
  int count;
} MvOptions;

/* The statement that is inserting a row into one of mvmod's tables. */
typedef struct MvInsert {
  bool replaces;   /* it says OR REPLACE */
  int64_t *rowids; /* of the rows that it has inserted so far */
  int count;
} MvInsert;

static inline bool mv_has_inserted(const MvInsert *insert, int64_t rowid) {
  for (int i = 0; i < insert->count; i++)
    if (insert->rowids[i] == rowid) return true;
  return false;
}

/* NULL if it was not given. */
static inline const MvOption *mv_option(const MvOptions *options, const char *key) {
  for (int i = 0; i < options->count; i++)
    if (mv_same_name(options->items[i].key, key)) return &options->items[i];
  return NULL;
}

static inline bool mv_option_flag(MvCtx *ctx, const MvOptions *options, const char *key,
                                  bool fallback) {
  const MvOption *option = mv_option(options, key);
  return option ? mv_boolean(ctx, key, option->text) : fallback;
}

/* Sets `*field` if the option was given. */
static inline void mv_option_read(const MvOptions *options, const char *key, const char **field) {
  const MvOption *option = mv_option(options, key);
  if (option) *field = option->text;
}

/* The same, with blank text as NULL. */
static inline void mv_option_read_filled(MvCtx *ctx, const MvOptions *options, const char *key,
                                         const char **field) {
  const MvOption *option = mv_option(options, key);
  if (option) *field = option->text && *mv_trim(ctx, option->text) ? option->text : NULL;
}

#endif
