#include "tables/lake/read/legacy_calendar.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::lake {
namespace {

using sql::Kind;

/// Spark compares its versions as text, and the oldest recorded none.
std::string WritersSql(const std::vector<std::string>& paths) {
  return PODIUM_SQL(R"(
      SELECT file_name,
             version < '3.0.0' OR list_contains(keys, 'legacyDateTime'),
             version < '3.1.0' OR list_contains(keys, 'legacyINT96'),
             file_name IN (SELECT file_name FROM parquet_schema({paths}) WHERE type = 'INT96'),
             zone IN ('UTC', 'Etc/UTC', 'GMT', 'Etc/GMT', 'Z', '+00:00')
      FROM (
        SELECT file_name, list(name) AS keys,
               coalesce(any_value(value::VARCHAR) FILTER (name = 'version'), '') AS version,
               coalesce(any_value(value::VARCHAR) FILTER (name = 'timeZone'), 'UTC') AS zone
        FROM (SELECT *, regexp_extract(key::VARCHAR, '^org[.]apache[.]spark[.](.*)', 1) AS name
              FROM parquet_kv_metadata({paths}))
        WHERE name <> '' GROUP BY file_name))",
                    sql::QuotePaths(paths));
}

/// The Julian calendar has a leap day in each century year, and the two agree in the third century.
std::string DaysToAdd(const std::string& date) {
  const std::string century =
      PODIUM_SQL("floor(({date} - DATE '1970-01-01' + 719470) / 36525)", date);
  return PODIUM_SQL("(2 - {century} + floor({century} / 4))::INTEGER", century);
}

std::string RebasedInstant(const std::string& value, const LegacyCalendar& calendar) {
  if (!calendar.is_utc) {
    const std::string problem = sql::QuoteText(
        "Spark wrote a time before 1900 in its legacy calendar and a zone other than UTC; "
        "write it again with the rebase modes set to CORRECTED");
    return PODIUM_SQL("if(year({value}) < 1900, error({problem}), {value})", value, problem);
  }
  const std::string days = DaysToAdd(value + "::DATE");
  return PODIUM_SQL(
      "if({value}::DATE < DATE '1582-10-15', {value} + to_hours(24::BIGINT * {days}), {value})",
      value, days);
}

}  // namespace

Result<std::map<std::string, LegacyCalendar>> FindLegacyCalendars(
    sql::Engine& engine, const std::vector<std::string>& paths) {
  std::map<std::string, LegacyCalendar> calendars;
  if (paths.empty()) return calendars;
  for (const auto& row : PODIUM_TRY(engine.Texts(WritersSql(paths)))) {
    const bool has_int96 = row[3] == "true";
    const LegacyCalendar calendar{.dates = row[1] == "true",
                                  .instants = row[has_int96 ? 2 : 1] == "true",
                                  .has_int96 = has_int96,
                                  .is_utc = row[4] == "true"};
    if (calendar.dates || calendar.instants) calendars[*row[0]] = calendar;
  }
  return calendars;
}

std::string Rebased(const std::string& value, const sql::Type& type, const LegacyCalendar& calendar,
                    int depth) {
  if (type.kind == Kind::kDate && calendar.dates) {
    const std::string days = DaysToAdd(value);
    return PODIUM_SQL("if({value} < DATE '1582-10-15', {value} + {days}, {value})", value, days);
  }
  const bool is_instant =
      type.kind == Kind::kTimestampTz || (type.kind == Kind::kTimestamp && calendar.has_int96);
  if (is_instant && calendar.instants) return RebasedInstant(value, calendar);

  const std::string item = Format("dated{}", depth);
  std::vector<std::string> parts;
  bool changes = false;
  for (const auto& [name, child] : type.children) {
    const std::string& owner = type.kind == Kind::kMap ? item : value;
    const std::string part =
        type.kind == Kind::kList
            ? item
            : PODIUM_SQL("struct_extract({owner}, {name})", owner, sql::QuoteText(name));
    const std::string rebased = Rebased(part, child, calendar, depth + 1);
    changes |= rebased != part;
    parts.push_back(type.kind == Kind::kList ? rebased
                                             : Format("{} := {}", sql::QuoteName(name), rebased));
  }
  if (!changes) return value;
  if (type.kind == Kind::kList) {
    return PODIUM_SQL("list_transform({value}, lambda {item}: {parts})", value, item,
                      Join(parts, ""));
  }
  const std::string members = PODIUM_SQL("struct_pack({parts})", Join(parts, ", "));
  if (type.kind == Kind::kStruct)
    return PODIUM_SQL("if({value} IS NULL, NULL, {members})", value, members);
  return PODIUM_SQL(
      "map_from_entries(list_transform(map_entries({value}), lambda {item}: {members}))", value,
      item, members);
}

}  // namespace podium::lake
