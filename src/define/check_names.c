#include "define/check_names.h"

#include "check/form.h"
#include "trust/normalize.h"

static bool same_sql(MvCtx *ctx, const char *a, const char *b) {
  return a && b ? mv_same_text(mv_sql_signature(ctx, a), mv_sql_signature(ctx, b)) : a == b;
}

bool mv_same_test(MvCtx *ctx, const MvCheck *a, const MvCheck *b) {
  if (!mv_same_name(a->subject, b->subject) || !mv_same_text(a->type, b->type) ||
      !mv_same_name(a->column_name, b->column_name) ||
      !same_sql(ctx, a->settled_query, b->settled_query))
    return false;
  return mv_same_text(mv_check_form(ctx, a).options->signature,
                      mv_check_form(ctx, b).options->signature);
}

bool mv_may_be_earlier_self(MvCtx *ctx, const MvCheck *saved, const MvCheck *check) {
  if (saved->id == check->id || mv_same_name(saved->name, check->name)) return true;
  MvCtx trial = mv_child(ctx);
  bool has_same_text = same_sql(&trial, saved->query, check->query) &&
                       same_sql(&trial, mv_check_form(&trial, saved).options->where,
                                mv_check_form(&trial, check).options->where);
  return mv_tried(ctx, &trial) && has_same_text;
}

static bool has_numbered_name(const MvCheck *check, const char *base) {
  if (!mv_has_prefix(check->name, base)) return false;
  const char *rest = check->name + strlen(base);
  return !*rest || (*rest == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
}

/* Whether the two could be one check before and after an edit of its limits. */
static bool same_purpose(MvCtx *ctx, const MvCheck *a, const MvCheck *b) {
  const MvCheckOptions *left = mv_check_form(ctx, a).options;
  const MvCheckOptions *right = mv_check_form(ctx, b).options;
  return mv_same_text(a->type, b->type) && mv_same_name(a->column_name, b->column_name) &&
         a->is_warning == b->is_warning && same_sql(ctx, a->settled_query, b->settled_query) &&
         same_sql(ctx, a->settled_where, b->settled_where) &&
         mv_same_name(left->time_column, right->time_column) && left->recent == right->recent &&
         mv_same_name(left->to, right->to);
}

static bool same_bounds_given(MvCtx *ctx, const MvCheck *a, const MvCheck *b) {
  const MvCheckOptions *left = mv_check_form(ctx, a).options;
  const MvCheckOptions *right = mv_check_form(ctx, b).options;
  return !left->min.value.type == !right->min.value.type &&
         !left->max.value.type == !right->max.value.type &&
         left->limits_change == right->limits_change;
}

/* The saved check that `check` is or edits. NULL if there is none, or it could be one of several.
 */
static const MvCheck *find_earlier_self(MvCtx *ctx, const MvCheck *check, const char *base,
                                        const MvInsert *insert) {
  MvChecks saved = mv_checks_of(ctx, check->subject);
  const MvCheck *alike = NULL;
  const MvCheck *possible = NULL;
  int possible_count = 0;
  for (int i = 0; i < saved.count; i++) {
    const MvCheck *other = &saved.items[i];
    if (!has_numbered_name(other, base) || !same_purpose(ctx, other, check)) continue;
    if (mv_same_test(ctx, other, check)) return other;
    if (mv_has_inserted(insert, other->id)) continue;
    if (!alike && same_bounds_given(ctx, other, check)) alike = other;
    possible = other;
    possible_count++;
  }
  if (alike) return alike;
  return possible_count == 1 ? possible : NULL;
}

const char *mv_default_check_name(MvCtx *ctx, const MvCheck *check, const MvInsert *insert) {
  MvCheckForm form = mv_check_form(ctx, check);
  const char *base = mv_format(ctx, "%s_%s%s", check->subject,
                               mv_names_join(ctx, &form.columns, "%s_", ""), check->type);
  const MvCheck *earlier = check->id ? NULL : find_earlier_self(ctx, check, base, insert);
  if (earlier) return earlier->name;
  for (int number = 1;; number++) {
    const char *name = number == 1 ? base : mv_format(ctx, "%s_%d", base, number);
    const MvCheck *holder = mv_check_named(ctx, name);
    if (!holder || holder->id == check->id) return name;
  }
}
