#include "report/html.h"

static void append_escaped(sqlite3_str *out, const char *text) {
  while (text && *text) {
    size_t plain = strcspn(text, "&<>\"'");
    sqlite3_str_append(out, text, (int)plain);
    text += plain;
    if (*text) sqlite3_str_appendf(out, "&#%d;", *text++);
  }
}

/* Writes the piece up to its next field, and moves past that. Returns where the field's name
 * starts, or NULL at the end. */
static const char *next_page_field(MvPage *page, const char **piece) {
  size_t plain = strcspn(*piece, "{");
  sqlite3_str_append(page->out, *piece, (int)plain);
  if (!(*piece)[plain]) return NULL;
  const char *field = *piece + plain + 1;
  *piece = field + strcspn(field, "}") + 1;
  return field;
}

static bool is_page_field(const char *field, const char *name) {
  return strncmp(field, name, strlen(name)) == 0 && field[strlen(name)] == '}';
}

void mv_page_add(MvPage *page, const char *piece, const MvField *fields) {
  for (const char *field; (field = next_page_field(page, &piece));) {
    for (const MvField *given = fields; given && given->name; given++) {
      if (!is_page_field(field, given->name)) continue;
      if (given->value.type == SQLITE_INTEGER)
        sqlite3_str_appendf(page->out, "%lld", (sqlite3_int64)given->value.integer);
      if (given->value.type == SQLITE_TEXT) append_escaped(page->out, given->value.bytes);
    }
  }
}

void mv_page_add_row(MvPage *page, const char *piece, sqlite3_stmt *row) {
  for (const char *field; (field = next_page_field(page, &piece));) {
    for (int i = 0; i < sqlite3_column_count(row); i++) {
      const char *name = sqlite3_column_name(row, i);
      if (name && (!is_page_field(field, name) || sqlite3_column_type(row, i) == SQLITE_NULL))
        continue;
      const char *text = name ? (const char *)sqlite3_column_text(row, i) : NULL;
      if (!text) mv_fail_memory(page->ctx);
      append_escaped(page->out, text);
    }
  }
}

void mv_page_add_node(MvPage *page, const char *piece, int node, int x, int y) {
  const MvVertex *shown = &page->overview->graph->nodes[node];
  const MvNodeState *state = &page->overview->states[node];
  mv_page_add(page, piece,
              MV_FIELDS({"id", mv_int(node)}, {"name", mv_text(shown->name)},
                        {"kind", mv_text(mv_node_kind_name(shown->kind))},
                        {"state", mv_text(state->word)},
                        {"tone", mv_text(mv_tone_name(state->tone))},
                        {"target", mv_text(state->is_subject ? "d" : "n")}, {"x", mv_int(x)},
                        {"y", mv_int(y)}));
}
