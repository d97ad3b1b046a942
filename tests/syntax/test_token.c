#include "syntax/token.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* `expected` has a letter for each token's kind, then its text, then a space. */
static void assert_tokens(const char *sql, const char *expected) {
  MvCtx ctx = {0};
  MvTokens tokens = mv_tokenize(&ctx, sql);
  const char *letters = "EWQSNBVYI";
  const char *seen = "";
  for (int i = 0; i < tokens.count; i++) {
    const MvToken *token = &tokens.items[i];
    seen = mv_format(&ctx, "%s%c%.*s ", seen, letters[token->kind], token->size, token->text);
  }
  assert_string_equal(seen, expected);
  assert_int_equal(tokens.items[tokens.count].kind, MV_TOKEN_END);
  mv_close(&ctx);
}

static void splits_every_kind(void **state) {
  (void)state;
  assert_tokens("", "");
  assert_tokens("a$1 größe\"a\"\"b\"[c\"]`d``` 'it''s'",
                "Wa$1 Wgröße Q\"a\"\"b\" Q[c\"] Q`d``` S'it''s' ");
  assert_tokens("1 1. .5e-3 0xFf 1_000 1.e2.a", "N1 N1. N.5e-3 N0xFf N1_000 N1.e2 Y. Wa ");
  assert_tokens("x'0a' X'' x '0'", "Bx'0a' BX'' Wx S'0' ");
  assert_tokens("? ?12a :a @b $c::d(e')", "V? V?12 Wa V:a V@b V$c::d(e') ");
  assert_tokens("->>->-<<=<>!=|||==", "Y->> Y-> Y- Y<< Y= Y<> Y!= Y|| Y| Y== ");
}

static void skips_blanks(void **state) {
  (void)state;
  assert_tokens("\xef\xbb\xbfx--y\rz\n/*/ ' */y \v/* open", "Wx Wy ");
  assert_tokens("a/*", "Wa Y/ Y* ");
}

static void marks_illegal_text(void **state) {
  (void)state;
  assert_tokens("1a 1e+ x'0' x'zz' ! : $a(b \\", "I1a I1e Y+ Ix'0' Ix'zz' I! I: I$a(b I\\ ");
  assert_tokens("'a''", "I'a'' ");
  assert_tokens("[a", "I[a ");
}

static void compares_and_unquotes(void **state) {
  (void)state;
  MvCtx ctx = {0};
  MvTokens tokens = mv_tokenize(&ctx, "sElect \"a\"\"b\" [[[x] 'it''s' <= \"\"");
  assert_true(mv_token_is(&tokens.items[0], "SELECT"));
  assert_false(mv_token_is(&tokens.items[0], "SELECTS"));
  assert_false(mv_token_is(&tokens.items[0], "SEL"));
  assert_false(mv_token_is(&tokens.items[4], "<"));
  const char *names[] = {"sElect", "a\"b", "[[x", "it's", "<=", ""};
  for (int i = 0; i < MV_COUNT(names); i++)
    assert_string_equal(mv_token_name(&ctx, &tokens.items[i]), names[i]);
  mv_close(&ctx);
}

static void applies_edits(void **state) {
  (void)state;
  MvCtx ctx = {0};
  MvTokens tokens = mv_tokenize(&ctx, " SELECT /* c */ a FROM\"t\" -- end");
  assert_string_equal(mv_tokens_text(&ctx, &tokens, 0, 4), "SELECT /* c */ a FROM\"t\"");
  MvEdits edits = {0};
  mv_edit(&ctx, &edits, 4, 4, "WHERE 1");
  mv_edit(&ctx, &edits, 3, 4, "u");
  mv_edit(&ctx, &edits, 1, 2, "b");
  mv_edit(&ctx, &edits, 1, 1, "1,");
  mv_edit(&ctx, &edits, 1, 1, "2,");
  assert_string_equal(mv_tokens_edited(&ctx, &tokens, 0, 4, &edits),
                      "SELECT /* c */ 1,2,b FROM u WHERE 1");
  assert_string_equal(mv_tokens_edited(&ctx, &tokens, 1, 3, &edits), "1,2,b FROM");
  assert_true(mv_ok(&ctx));
  mv_edit(&ctx, &edits, 0, 3, "");
  mv_tokens_edited(&ctx, &tokens, 0, 4, &edits);
  assert_int_equal(ctx.rc, SQLITE_INTERNAL);
  mv_close(&ctx);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(splits_every_kind),  cmocka_unit_test(skips_blanks),
      cmocka_unit_test(marks_illegal_text), cmocka_unit_test(compares_and_unquotes),
      cmocka_unit_test(applies_edits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
