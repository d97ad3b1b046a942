/* Names, strings, and the words that users type for settings and options. */
#ifndef MV_BASE_TEXT_H
#define MV_BASE_TEXT_H

#include "base/context.h"

/* Identifiers, in which case does not count. */
typedef struct MvNames {
  const char **items;
  int count;
} MvNames;

/* Any other text, such as SQL, JSON or messages. Case counts: 'X' is not the literal 'x'. */
typedef struct MvStrings {
  const char **items;
  int count;
} MvStrings;

/* Names match as SQLite's do. NULL matches only NULL. */
static inline bool mv_same_name(const char *a, const char *b) {
  return sqlite3_stricmp(a, b) == 0;
}

static inline bool mv_same_text(const char *a, const char *b) {
  return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool mv_has_prefix(const char *text, const char *prefix) {
  return sqlite3_strnicmp(text, prefix, (int)strlen(prefix)) == 0;
}

static inline bool mv_is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool mv_is_digit(char c) {
  return c >= '0' && c <= '9';
}

/* The position of `name`, or -1. */
MV_PRIVATE int mv_names_find(const MvNames *names, const char *name);

/* Whether `name` is in an array of names. */
#define MV_IS_ONE_OF(name, words)                                                                  \
  (mv_names_find(&(MvNames){(const char **)(words), MV_COUNT(words)}, name) >= 0)

/* Adds `name`, without copying it, unless it is there. */
MV_PRIVATE void mv_names_add(MvCtx *ctx, MvNames *names, const char *name);

/* Each name written through `format`, such as "\"%w\"", with `separator` between them. */
MV_PRIVATE const char *mv_names_join(MvCtx *ctx, const MvNames *names, const char *format,
                                     const char *separator);

/* The same three for strings. */
MV_PRIVATE int mv_strings_find(const MvStrings *strings, const char *text);
MV_PRIVATE void mv_strings_add(MvCtx *ctx, MvStrings *strings, const char *text);
MV_PRIVATE const char *mv_strings_join(MvCtx *ctx, const MvStrings *strings, const char *format,
                                       const char *separator);

/* For long lists: after sorting, mv_names_search() tells whether `name` is there. */
MV_PRIVATE void mv_names_sort(MvNames *names);
MV_PRIVATE bool mv_names_search(const MvNames *sorted, const char *name);

/* A copy without outer white space. NULL stays NULL. */
MV_PRIVATE const char *mv_trim(MvCtx *ctx, const char *text);

/* The position of `word` in the NULL-terminated `choices`, ignoring case and outer spaces. If it is
 * not there, returns -1 with an error that names `what` and lists the choices. */
MV_PRIVATE int mv_choose(MvCtx *ctx, const char *what, const char *word,
                         const char *const *choices);

/* Reads 0/1, true/false or on/off. */
MV_PRIVATE bool mv_boolean(MvCtx *ctx, const char *what, const char *word);

/* Reads a number such as `15` or `1.5` from the start of `text`. Returns the rest without outer
 * spaces, such as a unit, or NULL if there is no number. */
MV_PRIVATE const char *mv_read_decimal(MvCtx *ctx, const char *text, double *number);

#endif
