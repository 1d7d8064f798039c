#include "tables/lake/read/legacy_calendar.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::lake {
namespace {

using sql::Kind;

/// Spark compares its versions as text, and the oldest recorded none.
constexpr std::string_view kWriters = R"(
  SELECT file_name,
         version < '3.0.0' OR list_contains(keys, 'legacyDateTime'),
         version < '3.1.0' OR list_contains(keys, 'legacyINT96'),
         file_name IN (SELECT file_name FROM parquet_schema(files) WHERE type = 'INT96'),
         zone IN ('UTC', 'Etc/UTC', 'GMT', 'Etc/GMT', 'Z', '+00:00')
  FROM (
    SELECT file_name, list(name) AS keys,
           coalesce(any_value(value::VARCHAR) FILTER (name = 'version'), '') AS version,
           coalesce(any_value(value::VARCHAR) FILTER (name = 'timeZone'), 'UTC') AS zone
    FROM (SELECT *, regexp_extract(key::VARCHAR, '^org[.]apache[.]spark[.](.*)', 1) AS name
          FROM parquet_kv_metadata(files))
    WHERE name <> '' GROUP BY file_name))";

/// The Julian calendar has a leap day in each century year, and the two agree in the third century.
std::string DaysToAdd(const std::string& date) {
  const std::string century = Format("floor(({} - DATE '1970-01-01' + 719470) / 36525)", date);
  return Format("(2 - {0} + floor({0} / 4))::INTEGER", century);
}

std::string RebasedInstant(const std::string& value, const LegacyCalendar& calendar) {
  if (!calendar.is_utc) {
    return Format(
        "if(year({0}) < 1900, error('Spark wrote a time before 1900 in its legacy calendar and a "
        "zone other than UTC; write it again with the rebase modes set to CORRECTED'), {0})",
        value);
  }
  return Format("if({0}::DATE < DATE '1582-10-15', {0} + to_hours(24::BIGINT * {1}), {0})", value,
                DaysToAdd(value + "::DATE"));
}

std::string Rebased(const std::string& value, const sql::Type& type, const LegacyCalendar& calendar,
                    int depth) {
  if (type.kind == Kind::kDate && calendar.dates) {
    return Format("if({0} < DATE '1582-10-15', {0} + {1}, {0})", value, DaysToAdd(value));
  }
  const bool is_instant =
      type.kind == Kind::kTimestampTz || (type.kind == Kind::kTimestamp && calendar.has_int96);
  if (is_instant && calendar.instants) return RebasedInstant(value, calendar);

  const std::string item = Format("dated{}", depth);
  std::vector<std::string> parts;
  bool changes = false;
  for (const auto& [name, child] : type.children) {
    const std::string part =
        type.kind == Kind::kList
            ? item
            : Format("struct_extract({}, {})", type.kind == Kind::kMap ? item : value,
                     sql::QuoteText(name));
    const std::string rebased = Rebased(part, child, calendar, depth + 1);
    changes |= rebased != part;
    parts.push_back(type.kind == Kind::kList ? rebased
                                             : Format("{} := {}", sql::QuoteName(name), rebased));
  }
  if (!changes) return value;
  if (type.kind == Kind::kList) {
    return Format("list_transform({}, lambda {}: {})", value, item, parts[0]);
  }
  const std::string members = Format("struct_pack({})", Join(parts, ", "));
  if (type.kind == Kind::kStruct)
    return PODIUM_SQL("if({value} IS NULL, NULL, {members})", value, members);
  return Format("map_from_entries(list_transform(map_entries({}), lambda {}: {}))", value, item,
                members);
}

}  // namespace

Result<std::map<std::string, LegacyCalendar>> FindLegacyCalendars(
    sql::Engine& engine, const std::vector<std::string>& paths) {
  std::map<std::string, LegacyCalendar> calendars;
  if (paths.empty()) return calendars;
  std::vector<std::string> quoted;
  quoted.reserve(paths.size());
  for (const std::string& path : paths) quoted.push_back(sql::QuotePath(path));
  const sql::TextRows writers = PODIUM_TRY(engine.Texts(
      ReplaceAll(std::string(kWriters), "(files)", Format("([{}])", Join(quoted, ", ")))));
  for (const auto& row : writers) {
    const bool has_int96 = row[3] == "true";
    const LegacyCalendar calendar{.dates = row[1] == "true",
                                  .instants = row[has_int96 ? 2 : 1] == "true",
                                  .has_int96 = has_int96,
                                  .is_utc = row[4] == "true"};
    if (calendar.dates || calendar.instants) calendars[*row[0]] = calendar;
  }
  return calendars;
}

std::string Rebased(const std::string& value, const sql::Type& type,
                    const LegacyCalendar& calendar) {
  return Rebased(value, type, calendar, 0);
}

}  // namespace podium::lake
