#include "api/function.h"

#include "base/anchor.h"
#include "base/cause.h"
#include "base/privacy.h"
#include "base/sql.h"
#include "catalog/catalog.h"
#include "catalog/format.h"
#include "catalog/orphans.h"
#include "catalog/settings.h"
#include "catalog/transaction.h"
#include "catalog/upgrade.h"
#include "schema/naming.h"

typedef struct Registration {
  MvConnection *connection;
  const MvSqlFunction *function;
} Registration;

static int parameter_count(const MvSqlFunction *function) {
  int count = 0;
  while (count < MV_MOST_ARGUMENTS && function->parameters[count]) count++;
  return count;
}

const char *mv_function_usage(MvCtx *ctx, const MvSqlFunction *function) {
  MvNames parameters = {(const char **)function->parameters, parameter_count(function)};
  MvNames options = {(const char **)function->options, 0};
  while (options.items && options.items[options.count]) options.count++;
  const char *pairs = options.count
                          ? mv_format(ctx, "%s[%s, value]...", parameters.count ? ", " : "",
                                      mv_names_join(ctx, &options, "'%s'", " | "))
                          : "";
  return mv_format(ctx, "%s(%s%s)", function->name, mv_names_join(ctx, &parameters, "%s", ", "),
                   pairs);
}

const char *mv_user_text(MvCtx *ctx, const char *what, sqlite3_value *value) {
  int type = sqlite3_value_type(value);
  if (type == SQLITE_NULL) return NULL;
  const char *bytes =
      type == SQLITE_BLOB ? sqlite3_value_blob(value) : (const char *)sqlite3_value_text(value);
  size_t size = (size_t)sqlite3_value_bytes(value);
  if (!bytes && (size > 0 || type != SQLITE_BLOB)) mv_fail_memory(ctx);
  if (!bytes) return "";
  if (memchr(bytes, 0, size))
    mv_fail(ctx, "%s holds a NUL character; if it comes from a file, save that as UTF-8", what);
  size_t mark = type == SQLITE_BLOB && size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  return mv_copy_bytes(ctx, bytes + mark, size - mark);
}

static void read_trailing_options(MvCtx *ctx, const MvSqlFunction *function, int argc,
                                  sqlite3_value **argv, MvOptions *options) {
  for (int i = 0; i < argc && mv_ok(ctx); i += 2) {
    int known = mv_choose(ctx, mv_format(ctx, "%s option", function->name),
                          mv_user_text(ctx, "an option", argv[i]), function->options);
    if (known < 0) return;
    const char *key = function->options[known];
    if (i + 1 == argc)
      mv_fail(ctx, "the option '%s' has no value; options are pairs: %s", key,
              mv_function_usage(ctx, function));
    else if (mv_option(options, key))
      mv_fail(ctx, "the option '%s' is given twice; keep one", key);
    else
      MV_APPEND(ctx, options->items, options->count,
                (MvOption){key, mv_user_text(ctx, key, argv[i + 1])});
  }
}

static MvArguments read_arguments(MvCtx *ctx, const MvSqlFunction *function, int argc,
                                  sqlite3_value **argv) {
  MvArguments arguments = {0};
  int count = parameter_count(function);
  if (argc < count || (argc > count && !function->options))
    mv_fail(ctx, "wrong number of arguments; call %s", mv_function_usage(ctx, function));
  for (int i = 0; i < count && mv_ok(ctx); i++) {
    const char *name = function->parameters[i];
    if (!mv_value_read(argv[i], &arguments.values[i])) mv_fail_memory(ctx);
    arguments.values[i] = mv_ok(ctx) ? mv_value_copy(ctx, arguments.values[i]) : mv_null();
    arguments.texts[i] = mv_user_text(ctx, name, argv[i]);
    if (!arguments.texts[i] && strcmp(name, "time") != 0)
      mv_fail(ctx, "%s is NULL; call %s", name, mv_function_usage(ctx, function));
  }
  read_trailing_options(ctx, function, argc - count, argv + count, &arguments.options);
  return arguments;
}

static void upgrade_catalog(MvCtx *ctx) {
  MvLock lock = {0};
  mv_lock(ctx, &lock);
  mv_catalog_upgrade(ctx);
  mv_unlock(ctx, &lock);
  mv_reword(ctx, "cannot upgrade mvmod's catalog: %s", mv_error(ctx));
}

/* Makes sure that the catalog can be read, and learns how long to wait for locks. */
static void open_catalog(MvCtx *ctx, bool may_write) {
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  if (may_write && mv_has_orphans(ctx)) {
    mv_release(ctx, snapshot);
    mv_remove_orphans(ctx);
    snapshot = mv_snapshot(ctx);
  }
  if (may_write && mv_catalog_is_old(ctx) && !sqlite3_db_readonly(ctx->db, "main")) {
    mv_release(ctx, snapshot);
    upgrade_catalog(ctx);
    snapshot = mv_snapshot(ctx);
  }
  mv_settings(ctx);
  mv_release(ctx, snapshot);
}

static MvValue call_guarded(MvCtx *ctx, const MvSqlFunction *function,
                            const MvArguments *arguments) {
  if (function->access >= MV_ACCESS_WRITE && mv_inside_write(ctx))
    mv_fail(
        ctx,
        "it cannot run inside a statement that writes, where it could neither commit nor undo its work; call it from a SELECT of its own");
  bool in_transaction = !sqlite3_get_autocommit(ctx->db);
  bool may_only_read = mv_option_flag(ctx, &arguments->options, "if_pending", false);
  if (function->access >= MV_ACCESS_WRITE && !may_only_read) mv_lock_before_reading(ctx);
  open_catalog(ctx, function->access >= MV_ACCESS_WRITE);
  MvLock lock = {0};
  if (function->access == MV_ACCESS_LOCKED) mv_lock(ctx, &lock);
  if (!mv_ok(ctx)) {
    const char *first = arguments->texts[0];
    mv_reword(ctx, "%s(%s): %s", function->name, first ? mv_format(ctx, "%.200Q", first) : "",
              mv_error(ctx));
    return mv_null();
  }
  MvValue result = function->call(ctx, arguments);
  mv_unlock(ctx, &lock);
  /* An action that goes on after a failure must not hide that it cost the caller's work. */
  if (in_transaction && sqlite3_get_autocommit(ctx->db))
    mv_fail(ctx, "%s(): a write failed or was interrupted, and SQLite rolled the transaction back",
            function->name);
  return result;
}

static void report_error(sqlite3_context *call, const MvCtx *ctx) {
  int rc = ctx->rc & 0xff;
  /* SQLite would run the statement again after SQLITE_SCHEMA. */
  bool keeps_code = mv_is_transient(rc) && rc != SQLITE_SCHEMA && rc != SQLITE_ABORT;
  mv_show_values(ctx->error);
  sqlite3_result_error(call, mv_error(ctx), -1);
  sqlite3_result_error_code(
      call, keeps_code || rc == SQLITE_CORRUPT || rc == SQLITE_AUTH ? rc : SQLITE_ERROR);
}

static MvValue with_values_shown(MvCtx *ctx, MvValue result) {
  if (result.type != SQLITE_TEXT || !mv_has_values(result.bytes)) return result;
  char *shown = mv_alloc(ctx, (size_t)result.size + 1);
  if (shown) mv_show_values(memcpy(shown, result.bytes, (size_t)result.size));
  return mv_text(shown);
}

static void dispatch(sqlite3_context *call, int argc, sqlite3_value **argv) {
  const Registration *registration = sqlite3_user_data(call);
  const MvSqlFunction *function = registration->function;
  MvConnection *connection = registration->connection;
  MvCtx ctx = {.db = connection->db, .connection = connection};
  if (function->access != MV_ACCESS_NONE) ctx = mv_open(connection);
  sqlite3_int64 last_rowid = sqlite3_last_insert_rowid(ctx.db);
  MvArguments arguments = read_arguments(&ctx, function, argc, argv);
  MvValue result = mv_null();
  if (function->access != MV_ACCESS_NONE && connection->in_action)
    mv_fail(&ctx, "%s() cannot run inside another mvmod action; call it from a SELECT of its own",
            function->name);
  if (mv_ok(&ctx) && function->access == MV_ACCESS_NONE) {
    result = function->call(&ctx, &arguments);
  } else if (mv_ok(&ctx)) {
    connection->actions++;
    connection->in_action = true;
    mv_use_default_naming(&ctx);
    connection->action_writes = function->access >= MV_ACCESS_WRITE;
    result = call_guarded(&ctx, function, &arguments);
    connection->in_action = connection->action_writes = connection->locked_out = false;
    /* Removing an authorizer does not recompile what it made harmless. */
    if (mv_cause(&ctx) == MV_CAUSE_AUTHORIZER) mv_statements_forget(connection);
  }
  result = with_values_shown(&ctx, result);
  if (mv_ok(&ctx))
    mv_value_result(call, &result, SQLITE_TRANSIENT);
  else
    report_error(call, &ctx);
  mv_close(&ctx);
  sqlite3_set_last_insert_rowid(ctx.db, last_rowid);
}

static void free_registration(void *registration) {
  mv_connection_release(((Registration *)registration)->connection);
  sqlite3_free(registration);
}

int mv_function_register(MvConnection *connection, const MvSqlFunction *function) {
  Registration *registration = sqlite3_malloc(sizeof *registration);
  if (!registration) return SQLITE_NOMEM;
  *registration = (Registration){mv_connection_retain(connection), function};
  int flags = function->access == MV_ACCESS_NONE ? SQLITE_INNOCUOUS | SQLITE_DETERMINISTIC
                                                 : SQLITE_DIRECTONLY;
  return sqlite3_create_function_v2(connection->db, function->name, -1, SQLITE_UTF8 | flags,
                                    registration, dispatch, NULL, NULL, free_registration);
}
