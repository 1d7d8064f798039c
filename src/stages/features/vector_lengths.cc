#include "stages/features/vector_lengths.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "tables/lake/scan.h"

namespace podium::features {
namespace {

/// Lines: the table's version, and then each checked value's name and the length of its vectors.
constexpr const char* kLengthsProperty = "podium.vector-lengths";

/// The values that `nearest` searches, each with a place that says so.
std::map<std::string, project::Place> SearchedValues(const project::Project& project,
                                                     const Plan& plan) {
  std::map<std::string, project::Place> searched;
  for (const project::RankingSpec& ranking : project.rankings) {
    if (ranking.item != plan.spec.name) continue;
    for (const project::CandidateSpec& source : ranking.candidates) {
      if (source.kind != project::CandidateSpec::Kind::kNearest) continue;
      const sql::Column* column = sql::FindColumn(plan.values, source.vector.name);
      if (column != nullptr && column->type.kind == sql::Kind::kList)
        searched.emplace(column->name, source.vector.place);
    }
  }
  return searched;
}

/// The commonest few, each as the length, how many have it, and the first of those.
Result<sql::TextRows> LengthsIn(sql::Engine& engine, const Plan& plan, const std::string& value,
                                const sql::Relation& rows) {
  const std::string vector = sql::QuoteName(value);
  const std::string entity = plan.EntityText();
  return engine.Texts(PODIUM_SQL(R"(
      SELECT len({vector}), count(*), array_to_string(min({entity}, 3), '`, `')
      FROM {rows} WHERE len({vector}) > 0 GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5)",
                                 vector, entity, rows));
}

std::unexpected<Error> UnequalLengths(const project::Place& place, const std::string& value,
                                      const sql::TextRows& lengths) {
  const auto describe = [](const sql::TextRows::value_type& row) {
    const int64_t items = std::stoll(*row[1]);
    return Format("{} in {} (`{}`{})", *row[0], Counted(items, "item"), Abbreviate(*row[2], 120),
                  items > 3 ? ", …" : "");
  };
  return Fail(Code::kCheckFailed,
              Format("{}: `nearest` needs vectors of one length, but that of `{}` is {}",
                     place.ToString(), value, JoinEach(lengths, ", and ", describe)),
              "correct those items' vectors, or make them null, and run again");
}

/// Empty unless it was recorded for exactly the rows that the writer started from.
std::string RecordedLength(const lake::TableWriter& table, const std::string& value) {
  const std::vector<std::string> lines = Split(table.Property(kLengthsProperty), "\n");
  if (table.base() == nullptr || lines.empty() || lines[0] != table.base()->version()) return "";
  for (size_t i = 1; i + 1 < lines.size(); i += 2) {
    if (lines[i] == value) return lines[i + 1];
  }
  return "";
}

Result<bool> AddsOnlyLength(sql::Engine& engine, const Plan& plan, const lake::TableWriter& table,
                            const std::string& value, const std::string& length) {
  if (table.added().empty()) return true;
  const sql::Relation added =
      PODIUM_TRY(lake::ScanSql(table.services(), table.draft().CurrentSchema(), table.added()));
  return std::ranges::all_of(PODIUM_TRY(LengthsIn(engine, plan, value, added)),
                             [&](const auto& row) { return row[0] == length; });
}

}  // namespace

Result<void> CheckVectorLengths(const step::Context& context, const Plan& plan,
                                lake::TableWriter& realtime) {
  sql::Engine& engine = context.engine();
  std::string record;
  for (const auto& [value, place] : SearchedValues(context.project, plan)) {
    std::string length = RecordedLength(realtime, value);
    if (length.empty() || !PODIUM_TRY(AddsOnlyLength(engine, plan, realtime, value, length))) {
      const sql::Relation rows = PODIUM_TRY(realtime.ScanStaged());
      const sql::TextRows lengths = PODIUM_TRY(LengthsIn(engine, plan, value, rows));
      if (lengths.size() > 1) return UnequalLengths(place, value, lengths);
      length = lengths.empty() ? "0" : *lengths[0][0];
    }
    record += Format("\n{}\n{}", value, length);
  }
  if (!record.empty()) realtime.SetProperty(kLengthsProperty, realtime.version() + record);
  return {};
}

}  // namespace podium::features
