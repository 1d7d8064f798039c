#include "stages/silver/judge/tally.h"

#include <set>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/silver/judge/judge.h"

namespace podium::silver {
namespace {

/// Among more rows, counting the keys costs more than the statement that it may spare.
constexpr int64_t kMostRowsToCountKeys = 200;

}  // namespace

Result<Tally> Tally::Of(sql::Engine& engine, const Plan& plan, const sql::Relation& judged,
                        int64_t rows) {
  Tally tally{.rows = rows};
  std::string counts;
  std::vector<int64_t*> filled;
  for (const project::ColumnSpec& column : plan.spec.columns) {
    if (column.sql) continue;
    counts += PODIUM_SQL(", count({name})", sql::QuoteName(column.name));
    filled.push_back(&tally.filled[column.name]);
  }
  const bool counts_keys = !plan.spec.key.empty() && rows <= kMostRowsToCountKeys;
  const std::string key = counts_keys ? "hash(" + sql::QuoteNames(plan.spec.key) + ")" : "0";
  const std::string_view grouping = counts_keys ? "1, 2" : "1";
  const sql::TextRows groups = PODIUM_TRY(engine.Texts(PODIUM_SQL(
      "SELECT _verdict, {key} AS _key, count(*){counts} FROM {judged} GROUP BY {grouping}", key,
      counts, judged, grouping)));

  std::set<std::string> keys;
  for (const auto& group : groups) {
    const int verdict = std::stoi(*group[0]);
    const int64_t count = std::stoll(*group[2]);
    if (verdict <= kDelete) keys.insert(*group[1]);
    if (verdict == kDelete) tally.deletes += count;
    if (verdict == kFiltered) tally.filtered += count;
    if (verdict == kQuarantined) tally.quarantined += count;
    if (verdict != kKept) continue;
    tally.kept += count;
    for (size_t i = 0; i < filled.size(); ++i) *filled[i] += std::stoll(*group[3 + i]);
  }
  tally.may_repeat_keys = std::ssize(keys) < tally.valid();
  return tally;
}

}  // namespace podium::silver
