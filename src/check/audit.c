#include "check/audit.h"

#include "base/json.h"
#include "base/sql.h"
#include "base/time.h"
#include "catalog/catalog.h"
#include "catalog/quoted_names.h"
#include "catalog/readers.h"
#include "catalog/streak.h"
#include "check/blind.h"
#include "schema/columns.h"
#include "syntax/token.h"
#include "trust/normalize.h"
#include "trust/pin.h"
#include "trust/vet.h"

static void close_audited(void *audited) {
  mv_close(&((MvAudited *)audited)->ctx);
}

MvAudited *mv_audit_add(MvAudit *audit, const MvCheck *check) {
  MvCtx *ctx = audit->ctx;
  MvAudited *audited = mv_alloc(ctx, sizeof *audited);
  if (!audited || !mv_defer(ctx, close_audited, audited)) return NULL;
  audited->ctx = mv_child(ctx);
  audited->form = mv_check_form(&audited->ctx, check);
  audited->form.now = mv_now(ctx);
  audited->form.baseline = check->baseline;
  audited->result = (MvCheckRecord){.check_id = check->id,
                                    .name = check->name,
                                    .subject = check->subject,
                                    .is_warning = check->is_warning,
                                    .failures = MV_NO_COUNT,
                                    .observed = MV_NO_COUNT,
                                    .checked_at = audited->form.now};
  MV_APPEND(ctx, audit->items, audit->count, audited);
  mv_refuse_unread_bounds(&audited->form);
  if (mv_ok(&audited->ctx))
    mv_refuse_masked_check(ctx, audited->form);
  else
    mv_audit_judge(audit, audited);
  return mv_ok(ctx) ? audited : NULL;
}

bool mv_audit_has_pending(const MvAudit *audit) {
  for (int i = 0; i < audit->count; i++)
    if (mv_audited_is_pending(audit->items[i])) return true;
  return false;
}

/* Fills in the counts, and returns whether the check passes. */
static bool weigh_measure(MvAudited *audited) {
  const MvMeasure *measure = &audited->measure;
  const MvCheckOptions *options = audited->form.options;
  MvCheckRecord *result = &audited->result;
  if (audited->form.kind == MV_ROW_COUNT) {
    int64_t least = 0;
    int64_t most = 0;
    mv_row_count_limits(&audited->form, &least, &most);
    result->observed = measure->rows;
    return measure->rows >= least && measure->rows <= most;
  }
  if (audited->form.kind == MV_FRESHNESS) {
    int64_t age = audited->form.now - measure->newest;
    if (measure->has_newest) result->observed = age / MV_SECOND;
    result->failures = !measure->has_newest || age > options->max_age;
    return result->failures == 0;
  }
  result->failures = measure->failures;
  double allowed = options->tolerance_is_percent
                       ? options->tolerance * (double)measure->rows / 100 + 1e-9
                       : options->tolerance;
  return (double)measure->failures <= allowed;
}

void mv_audit_judge(MvAudit *audit, MvAudited *audited) {
  MvCtx *own = &audited->ctx;
  MvCheckRecord *result = &audited->result;
  MvCheckForm diagnostic = audited->form;
  diagnostic.ctx = audit->ctx;
  diagnostic.portable = true;
  if (mv_ok(own)) {
    result->status = weigh_measure(audited) ? MV_CHECK_PASSED : MV_CHECK_FAILED;
    result->diagnostic_sql = mv_failing_sql(&diagnostic);
    return;
  }
  if (mv_is_transient(own->rc)) mv_fail_code(audit->ctx, own->rc, "%s", mv_error(own));
  result->status = MV_CHECK_ERRORED;
  result->error = mv_error(own);
  /* A value that is no timestamp is bad data, not a check that cannot run. */
  if (own->rc != SQLITE_MISMATCH || !strstr(result->error, "is not a timestamp")) return;
  result->status = MV_CHECK_FAILED;
  result->failures = 1;
  result->diagnostic_sql = mv_bad_timestamps_sql(&diagnostic);
}

static int64_t select_vetted(MvCtx *ctx, const char *sql) {
  return mv_select_int(ctx, mv_pinned(ctx, mv_vet(ctx, sql)), NULL);
}

static void select_newest(MvCtx *ctx, const char *sql, MvMeasure *measure) {
  sqlite3_stmt *stmt = mv_prepare(ctx, mv_pinned(ctx, mv_vet(ctx, sql)), NULL);
  measure->has_newest = mv_step(ctx, stmt) && sqlite3_column_type(stmt, 0) != SQLITE_NULL;
  if (measure->has_newest) measure->newest = sqlite3_column_int64(stmt, 0);
  mv_release(ctx, stmt);
}

static void measure_in_place(MvAudited *audited) {
  MvCtx *ctx = &audited->ctx;
  const MvCheckForm *form = &audited->form;
  MvMeasure *measure = &audited->measure;
  *measure = (MvMeasure){0};
  mv_quoted_names_require(ctx, "_mv_checks", form->check->id, mv_failing_sql(form));
  if (form->kind == MV_FRESHNESS) {
    select_newest(ctx, mv_newest_sql(form), measure);
    measure->has_future = measure->has_newest && measure->newest > mv_horizon(form);
    if (measure->has_future) select_newest(ctx, mv_newest_counted_sql(form), measure);
    return;
  }
  if (form->kind != MV_ROW_COUNT)
    measure->failures =
        select_vetted(ctx, mv_format(ctx, "SELECT count(*) FROM (%s)", mv_failing_sql(form)));
  if (mv_check_weighs_rows(form))
    measure->rows = select_vetted(ctx, mv_considered_sql(form, "count(*)"));
}

void mv_audit_in_place(MvAudit *audit, const char *subject) {
  for (int i = 0; i < audit->count && mv_ok(audit->ctx); i++) {
    MvAudited *audited = audit->items[i];
    if (!mv_audited_is_pending(audited) ||
        (subject && !mv_same_name(audited->result.subject, subject)))
      continue;
    measure_in_place(audited);
    mv_audit_judge(audit, audited);
  }
}

void mv_audit_abandon(MvAudit *audit, MvCheckStatus status, const char *message) {
  for (int i = 0; i < audit->count; i++) {
    if (!mv_audited_is_pending(audit->items[i])) continue;
    audit->items[i]->result.status = status;
    audit->items[i]->result.error = message;
  }
}

bool mv_audited_blocks(const MvAudited *audited, MvGate gate) {
  MvCheckStatus status = audited->result.status;
  if (gate == MV_GATE_OFF || audited->result.is_warning) return false;
  return status == MV_CHECK_FAILED || (gate == MV_GATE_STRICT && status == MV_CHECK_ERRORED);
}

bool mv_audit_blocks(const MvAudit *audit, MvGate gate) {
  for (int i = 0; i < audit->count; i++)
    if (mv_audited_blocks(audit->items[i], gate)) return true;
  return false;
}

static const char *describe_row_count(MvCtx *ctx, const MvAudited *audited) {
  const MvCheckForm *form = &audited->form;
  sqlite3_int64 rows = audited->result.observed;
  int64_t least = 0;
  int64_t most = 0;
  mv_row_count_limits(form, &least, &most);
  bool has_baseline = form->options->limits_change && form->baseline > 0;
  const char *after =
      has_baseline ? mv_format(ctx, ", after %lld", (sqlite3_int64)form->baseline) : "";
  if (rows < least)
    return mv_format(ctx, "%lld rows%s; the least allowed is %lld", rows, after,
                     (sqlite3_int64)least);
  return mv_format(ctx, "%lld rows%s; the most allowed is %lld", rows, after, (sqlite3_int64)most);
}

/* A source's check that reads a view further down can wait for ever, since that view waits for the
 * one that the check holds back. It still blocks: it may mean to compare with the old rows. */
static const char *deadlock_advice(MvCtx *ctx, const MvAudited *audited) {
  if (!audited->held_view || audited->result.status != MV_CHECK_FAILED) return "";
  MvCtx trial = mv_child(ctx);
  MvCheckForm form = audited->form;
  form.ctx = &trial;
  const char *sql = mv_failing_sql(&form);
  MvReaders readers = mv_readers(&trial, audited->held_view, true);
  const char *advice = "";
  for (int i = 0; i < readers.count && !*advice; i++) {
    const MvReaderOf *reader = &readers.items[i];
    if (!reader->subject && mv_reads(&trial, sql, reader->name))
      advice = mv_format(
          ctx,
          "; it reads '%s', which cannot catch up before '%s' is published, so if it needs that, give it the option {\"gate\": false}",
          reader->name, audited->held_view);
  }
  mv_tried(ctx, &trial);
  return advice;
}

static const char *describe_failure(MvCtx *ctx, const MvAudited *audited) {
  const MvCheckRecord *result = &audited->result;
  MvCheckKind kind = audited->form.kind;
  if (result->status == MV_CHECK_ERRORED) return mv_format(ctx, "could not run: %s", result->error);
  if (result->error) return result->error;
  if (kind == MV_ROW_COUNT) return describe_row_count(ctx, audited);
  if (kind == MV_FRESHNESS && result->observed == MV_NO_COUNT)
    return "1 failure: there is no timestamp, or none within a day of now or before";
  if (kind == MV_FRESHNESS)
    return mv_format(ctx, "1 failure: the newest value is %lld seconds old",
                     (sqlite3_int64)result->observed);
  return mv_format(ctx, "%lld %s%s", (sqlite3_int64)result->failures,
                   kind == MV_UNIQUE ? "repeated value" : "failing row",
                   result->failures == 1 ? "" : "s");
}

MvStrings mv_audit_complaints(const MvAudit *audit, MvGate gate) {
  MvCtx *ctx = audit->ctx;
  MvStrings complaints = {0};
  for (int i = 0; i < audit->count; i++) {
    const MvCheckRecord *result = &audit->items[i]->result;
    if (!mv_audited_blocks(audit->items[i], gate)) continue;
    const char *hint =
        result->id && result->diagnostic_sql
            ? mv_format(ctx, "; see SELECT * FROM mv_failing_rows(%lld)", (sqlite3_int64)result->id)
            : "";
    MV_APPEND(ctx, complaints.items, complaints.count,
              mv_format(ctx, "%s (%s%s%s)", result->name, describe_failure(ctx, audit->items[i]),
                        deadlock_advice(ctx, audit->items[i]), hint));
  }
  return complaints;
}

static bool compares_columns(const MvCheckForm *form) {
  return form->kind == MV_RELATIONSHIPS || form->check->settled_query || form->check->settled_where;
}

static bool diagnostic_compiles(MvCtx *ctx, const char *sql) {
  MvCtx trial = mv_child(ctx);
  mv_compile(&trial, sql);
  return mv_tried(ctx, &trial);
}

/* A CTE has no rowid. Where the SQL needs one, the rows are numbered as a fresh load would. */
static const char *redirected_sql(MvCtx *ctx, const char *sql, MvStandIn stand_in) {
  static const char *const spellings[] = {"rowid", "_rowid_", "oid"};
  const char *plain = mv_shadow(ctx, sql, &stand_in, 1);
  MvNames wanted = {0};
  MvTokens tokens = mv_tokenize(ctx, plain);
  for (int i = 0; i < MV_COUNT(spellings); i++) {
    if (sqlite3_strlike(mv_format(ctx, "%%\"%s\"%%", spellings[i]), stand_in.columns, 0) == 0)
      continue;
    for (int j = 0; j < tokens.count; j++)
      if (mv_token_names(&tokens.items[j], spellings[i])) mv_names_add(ctx, &wanted, spellings[i]);
  }
  if (wanted.count == 0 || diagnostic_compiles(ctx, plain)) return plain;
  stand_in.columns =
      mv_format(ctx, "%s%s", stand_in.columns, mv_names_join(ctx, &wanted, ", %s", ""));
  stand_in.query =
      mv_format(ctx, "SELECT *%s FROM (%s)",
                mv_names_join(ctx, &wanted, ", row_number() OVER ()", ""), stand_in.query);
  return mv_shadow(ctx, sql, &stand_in, 1);
}

void mv_audit_redirect(MvAudit *audit, const MvStandIn *unpublished) {
  for (int i = 0; i < audit->count; i++) {
    MvCheckRecord *result = &audit->items[i]->result;
    if (!result->diagnostic_sql) continue;
    MvCtx trial = mv_child(audit->ctx);
    MvStandIn stand_in = *unpublished;
    if (compares_columns(&audit->items[i]->form))
      stand_in.query = mv_query_as_stored(&trial, stand_in.query);
    const char *redirected =
        mv_copy(audit->ctx, redirected_sql(&trial, result->diagnostic_sql, stand_in));
    result->diagnostic_sql = mv_tried(audit->ctx, &trial) ? redirected : NULL;
  }
}

void mv_audit_save(MvAudit *audit, int64_t run_id, int64_t keep) {
  int64_t first_id = audit->count ? mv_next_ids(audit->ctx, "check_run", audit->count) : 0;
  for (int i = 0; i < audit->count; i++) {
    if (audit->items[i]->is_reused) continue;
    MvCheckRecord *result = &audit->items[i]->result;
    result->id = first_id + i;
    if (!result->is_warning && result->status == MV_CHECK_FAILED)
      mv_announce_failed_check(audit->ctx, result);
    mv_check_run_save(audit->ctx, result, run_id, keep);
  }
  MvNames subjects = {0};
  for (int i = 0; i < audit->count; i++)
    mv_names_add(audit->ctx, &subjects, audit->items[i]->result.subject);
  for (int i = 0; i < subjects.count; i++) mv_announce_recovery(audit->ctx, subjects.items[i]);
}

void mv_audited_warn(MvCtx *ctx, const MvAudited *audited, MvStrings *warnings) {
  const MvCheck *check = audited->form.check;
  mv_warn_of_strings(ctx, check->query, check->settled_query, warnings);
  mv_warn_of_strings(ctx, audited->form.options->where, check->settled_where, warnings);
}

static const char *result_json(MvCtx *ctx, const MvAudited *audited) {
  const char *json = mv_check_run_json(ctx, &audited->result);
  MvStrings warnings = {0};
  mv_audited_warn(ctx, audited, &warnings);
  if (warnings.count == 0) return json;
  return mv_json_object(ctx, json,
                        MV_FIELDS({"warnings", mv_text(mv_json_strings(ctx, &warnings)), true}));
}

const char *mv_audit_json(const MvAudit *audit) {
  MvStrings results = {0};
  for (int i = 0; i < audit->count; i++)
    MV_APPEND(audit->ctx, results.items, results.count, result_json(audit->ctx, audit->items[i]));
  return mv_json_array(audit->ctx, &results);
}
