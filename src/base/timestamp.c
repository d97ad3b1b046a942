#include "base/timestamp.h"

#include "base/anchor.h"
#include "base/connection.h"
#include "base/sql.h"
#include "base/text.h"
#include "sql/timestamp.h"

/* SQLite's date functions cannot do this job: they take 'now' and '12:30' for times, February 30
 * for a date, and neither 'YYYY-MM' nor '+0200'. */
typedef struct IsoReader {
  const char *at;
  const char *end;
  bool valid;
} IsoReader;

static bool iso_accept(IsoReader *reader, const char *characters) {
  bool found = reader->at < reader->end && *reader->at && strchr(characters, *reader->at);
  reader->at += found;
  return found;
}

static bool iso_at_digit(const IsoReader *reader) {
  return reader->at < reader->end && mv_is_digit(*reader->at);
}

static int iso_field(IsoReader *reader, int digits, int lowest, int highest) {
  int number = 0;
  for (; digits > 0 && iso_at_digit(reader); digits--) number = number * 10 + (*reader->at++ - '0');
  if (digits == 0 && number >= lowest && number <= highest) return number;
  reader->valid = false;
  return lowest;
}

static int days_in_month(int year, int month) {
  static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

static int64_t days_since_epoch(int year, int month, int day) {
  /* Years start in March here, which puts the leap day last; 400 more keep them positive. */
  int64_t years = year + 400 - (month <= 2);
  int64_t day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
  return years * 365 + years / 4 - years / 100 + years / 400 + day_of_year - 719468 - 146097;
}

static int64_t iso_time_of_day(IsoReader *reader) {
  int64_t time = iso_field(reader, 2, 0, 24) * MV_HOUR;
  if (!iso_accept(reader, ":")) return time;
  time += iso_field(reader, 2, 0, 59) * MV_MINUTE;
  if (!iso_accept(reader, ":")) return time;
  time += iso_field(reader, 2, 0, 59) * MV_SECOND;
  if (!iso_accept(reader, ".")) return time;
  if (!iso_at_digit(reader)) reader->valid = false;
  for (int64_t unit = MV_SECOND / 10; iso_at_digit(reader); unit /= 10)
    time += (*reader->at++ - '0') * unit;
  return time;
}

static int64_t iso_offset(IsoReader *reader) {
  while (iso_accept(reader, " ")) continue;
  if (reader->end - reader->at == 3 && sqlite3_strnicmp(reader->at, "UTC", 3) == 0) reader->at += 3;
  if (iso_accept(reader, "Zz") || !iso_accept(reader, "+-")) return 0;
  int sign = reader->at[-1] == '-' ? -1 : 1;
  int64_t offset = iso_field(reader, 2, 0, 14) * MV_HOUR;
  if (iso_accept(reader, ":") || iso_at_digit(reader))
    offset += iso_field(reader, 2, 0, 59) * MV_MINUTE;
  return sign * offset;
}

static MvTimeForm read_iso(IsoReader reader, int64_t *instant) {
  int year = iso_field(&reader, 4, 0, 9999);
  if (!reader.valid || !iso_accept(&reader, "-")) return MV_TIME_INVALID;
  int month = iso_field(&reader, 2, 1, 12);
  MvTimeForm form = iso_accept(&reader, "-") ? MV_TIME_DATE : MV_TIME_MONTH;
  int day = form == MV_TIME_DATE ? iso_field(&reader, 2, 1, days_in_month(year, month)) : 1;
  *instant = days_since_epoch(year, month, day) * MV_DAY;
  if (form == MV_TIME_DATE && iso_accept(&reader, "Tt ")) {
    form = MV_TIME_ISO;
    *instant += iso_time_of_day(&reader);
    *instant -= iso_offset(&reader);
  }
  return reader.valid && reader.at == reader.end ? form : MV_TIME_INVALID;
}

/* Julian days are those of the years 0 to 9999; as Unix seconds they would lie in early 1970. */
static MvTimeForm read_number(MvValue value, int64_t *instant) {
  if (value.type != SQLITE_INTEGER && value.type != SQLITE_FLOAT) return MV_TIME_INVALID;
  double number = value.type == SQLITE_INTEGER ? (double)value.integer : value.real;
  double size = number < 0 ? -number : number;
  if (!(size < 1e17)) return MV_TIME_INVALID;
  /* 1e11 seconds is the year 5138, and 1e11 milliseconds 1973, so the size tells the unit. */
  int64_t unit = MV_SECOND;
  if (size >= 1e11) unit = MV_MILLISECOND;
  if (size >= 1e14) unit = 1;
  /* The Julian days of the years 0 to 9999. */
  if (number >= 1721059.5 && number < 5373484.5)
    *instant = (int64_t)(number * 86400000.0 + 0.5) * MV_MILLISECOND - INT64_C(210866760000000000);
  else if (value.type == SQLITE_INTEGER)
    *instant = value.integer * unit;
  else
    *instant = (int64_t)(number * (double)unit + (number < 0 ? -0.5 : 0.5));
  return MV_TIME_NUMBER;
}

MvTimeForm mv_timestamp_read(MvCtx *ctx, MvValue value, int64_t *instant) {
  if (value.type == SQLITE_NULL) return MV_TIME_BLANK;
  if (value.type != SQLITE_TEXT) return read_number(value, instant);
  IsoReader reader = {value.bytes, value.bytes + value.size, true};
  while (reader.at < reader.end && mv_is_space(*reader.at)) reader.at++;
  while (reader.at < reader.end && mv_is_space(reader.end[-1])) reader.end--;
  if (reader.at == reader.end) return MV_TIME_BLANK;
  MvTimeForm form = read_iso(reader, instant);
  return form != MV_TIME_INVALID ? form : read_number(mv_value_numeric(ctx, value), instant);
}

bool mv_timestamp_require(MvCtx *ctx, MvValue value, int64_t *instant) {
  MvTimeForm form = mv_timestamp_read(ctx, value, instant);
  if (form == MV_TIME_INVALID)
    mv_fail_code(
        ctx, SQLITE_MISMATCH,
        "%s is not a timestamp; use ISO text such as '2024-01-31 12:00:00', a Unix time or a Julian day",
        mv_value_describe(ctx, &value));
  return form != MV_TIME_INVALID && form != MV_TIME_BLANK;
}

const char *mv_timestamp_sql(MvCtx *ctx, const char *expression) {
  return mv_format(ctx, MV_SQL_TIMESTAMP, expression);
}

static void instant_function(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  MvCtx ctx = mv_open(sqlite3_user_data(call));
  MvValue value = {0};
  int64_t instant = 0;
  if (!mv_value_read(argv[0], &value))
    mv_fail_memory(&ctx);
  else if (mv_timestamp_require(&ctx, value, &instant))
    sqlite3_result_int64(call, instant);
  if (!mv_ok(&ctx)) {
    sqlite3_result_error(call, mv_error(&ctx), -1);
    sqlite3_result_error_code(call, ctx.rc);
  }
  mv_close(&ctx);
}

static void clock_function(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc, (void)argv;
  sqlite3_result_int64(call, mv_now(&(MvCtx){.connection = sqlite3_user_data(call)}));
}

static int64_t floor_divide(int64_t dividend, int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0);
}

/* From 3.46 SQLite knows that 'now' is in UTC, as it does of a time that ends in Z, and so ignores
 * the modifier 'utc'. Older versions cut the seconds off at a millisecond without rounding, which
 * would make 1.000 of the double nearest to 1.001; the last digit 1 prevents that. */
static void now_function(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc, (void)argv;
  const MvConnection *connection = sqlite3_user_data(call);
  int64_t days = floor_divide(connection->run_instant, MV_DAY);
  int ms = (int)((connection->run_instant - days * MV_DAY) / MV_MILLISECOND);
  int year = 1970 + (int)floor_divide(days * 400, 146097) + 1;
  while (days_since_epoch(year, 1, 1) > days) year--;
  int month = 12;
  while (days_since_epoch(year, month, 1) > days) month--;
  int day = (int)(days - days_since_epoch(year, month, 1)) + 1;
  char text[40];
  sqlite3_snprintf(sizeof text, text, "%04d-%02d-%02d %02d:%02d:%02d.%03d%s", year, month, day,
                   ms / 3600000, ms / 60000 % 60, ms / 1000 % 60, ms % 1000,
                   sqlite3_libversion_number() >= 3046000 ? "Z" : "1");
  sqlite3_result_text(call, text, -1, SQLITE_TRANSIENT);
}

static void duration_function(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  if (sqlite3_value_type(argv[0]) == SQLITE_NULL) return;
  MvCtx ctx = {0};
  sqlite3_result_text(call, mv_duration_text(&ctx, sqlite3_value_int64(argv[0])), -1,
                      SQLITE_TRANSIENT);
  if (!mv_ok(&ctx)) sqlite3_result_error_nomem(call);
  mv_close(&ctx);
}

int mv_time_functions_register(MvConnection *connection) {
  int pure = SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
  int rc = mv_register_function(connection, "_mv_instant", 1, pure, instant_function);
  if (rc == SQLITE_OK)
    rc = mv_register_function(connection, "_mv_duration", 1, pure, duration_function);
  if (rc == SQLITE_OK)
    rc = mv_register_function(connection, "_mv_clock", 0, SQLITE_INNOCUOUS, clock_function);
  if (rc == SQLITE_OK)
    rc = mv_register_function(connection, "_mv_now", 0, SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY,
                              now_function);
  return rc;
}
