#include "base/text.h"

#include <stdlib.h>

int mv_names_find(const MvNames *names, const char *name) {
  for (int i = 0; i < names->count; i++)
    if (mv_same_name(names->items[i], name)) return i;
  return -1;
}

void mv_names_add(MvCtx *ctx, MvNames *names, const char *name) {
  if (mv_names_find(names, name) < 0) MV_APPEND(ctx, names->items, names->count, name);
}

static int compare_listed_names(const void *a, const void *b) {
  return sqlite3_stricmp(*(const char *const *)a, *(const char *const *)b);
}

void mv_names_sort(MvNames *names) {
  if (names->count > 0)
    qsort((void *)names->items, (size_t)names->count, sizeof *names->items, compare_listed_names);
}

bool mv_names_search(const MvNames *sorted, const char *name) {
  return sorted->count > 0 && bsearch((const void *)&name, (const void *)sorted->items,
                                      (size_t)sorted->count, sizeof name, compare_listed_names);
}

const char *mv_names_join(MvCtx *ctx, const MvNames *names, const char *format,
                          const char *separator) {
  return mv_strings_join(ctx, &(MvStrings){names->items, names->count}, format, separator);
}

int mv_strings_find(const MvStrings *strings, const char *text) {
  for (int i = 0; i < strings->count; i++)
    if (mv_same_text(strings->items[i], text)) return i;
  return -1;
}

void mv_strings_add(MvCtx *ctx, MvStrings *strings, const char *text) {
  if (mv_strings_find(strings, text) < 0) MV_APPEND(ctx, strings->items, strings->count, text);
}

const char *mv_strings_join(MvCtx *ctx, const MvStrings *strings, const char *format,
                            const char *separator) {
  sqlite3_str *joined = sqlite3_str_new(NULL);
  for (int i = 0; i < strings->count; i++) {
    if (i > 0) sqlite3_str_appendall(joined, separator);
    sqlite3_str_appendf(joined, format, strings->items[i]);
  }
  return mv_finish(ctx, joined);
}

const char *mv_trim(MvCtx *ctx, const char *text) {
  if (!text) return NULL;
  while (mv_is_space(*text)) text++;
  size_t size = strlen(text);
  while (size > 0 && mv_is_space(text[size - 1])) size--;
  return mv_copy_bytes(ctx, text, size);
}

int mv_choose(MvCtx *ctx, const char *what, const char *word, const char *const *choices) {
  const char *trimmed = mv_trim(ctx, word);
  MvNames allowed = {(const char **)choices, 0};
  while (choices[allowed.count]) allowed.count++;
  int position = mv_names_find(&allowed, trimmed);
  if (position < 0)
    mv_fail(ctx, "unknown %s %.200Q; use one of: %s", what, word,
            mv_names_join(ctx, &allowed, "%s", ", "));
  return position;
}

bool mv_boolean(MvCtx *ctx, const char *what, const char *word) {
  static const char *const words[] = {"0", "1", "false", "true", "off", "on", "0.0", "1.0"};
  int position =
      mv_names_find(&(MvNames){(const char **)words, MV_COUNT(words)}, mv_trim(ctx, word));
  if (position < 0)
    mv_fail(ctx, "%s must be 0 or 1 (or true, false, on, off), not %.200Q", what, word);
  return position % 2 == 1;
}

const char *mv_read_decimal(MvCtx *ctx, const char *text, double *number) {
  const char *at = mv_trim(ctx, text ? text : "");
  int digits = 0;
  double scale = 1;
  double fraction = 0; /* summed apart, so that a large number rounds only once */
  for (*number = 0; mv_is_digit(*at); at++, digits++) *number = *number * 10 + (*at - '0');
  if (*at == '.')
    for (at++; mv_is_digit(*at); at++, digits++) fraction += (*at - '0') * (scale /= 10);
  *number += fraction;
  while (mv_is_space(*at)) at++;
  return digits > 0 ? at : NULL;
}
