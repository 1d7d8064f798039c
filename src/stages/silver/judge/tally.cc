#include "stages/silver/judge/tally.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/silver/judge/judge.h"

namespace podium::silver {
namespace {

/// Among more rows, counting the keys costs more than the statement that it may spare.
constexpr int64_t kMostRowsToCountKeys = 2048;

}  // namespace

Result<Tally> Tally::Of(sql::Engine& engine, const Plan& plan, const sql::Relation& judged,
                        int64_t rows) {
  Tally tally{.rows = rows};
  std::vector<std::pair<std::string, int64_t*>> counts;
  const auto count = [&](Verdict verdict, const std::string& value, int64_t& result) {
    counts.emplace_back(
        PODIUM_SQL("count({value}) FILTER (WHERE _verdict = {verdict})", value, +verdict), &result);
  };
  count(kKept, "*", tally.kept);
  count(kDelete, "*", tally.deletes);
  count(kFiltered, "*", tally.filtered);
  count(kQuarantined, "*", tally.quarantined);
  for (const project::ColumnSpec& column : plan.spec.columns) {
    if (!column.sql) count(kKept, sql::QuoteName(column.name), tally.filled[column.name]);
  }
  int64_t keys = 0;
  if (!plan.spec.key.empty() && rows <= kMostRowsToCountKeys) {
    counts.emplace_back(PODIUM_SQL("count(DISTINCT CASE WHEN {kIsValid} THEN hash({key}) END)",
                                   kIsValid, sql::QuoteNames(plan.spec.key)),
                        &keys);
  }

  const std::string outputs = JoinEach(counts, ", ", [](const auto& each) { return each.first; });
  const sql::TextRows found =
      PODIUM_TRY(engine.Texts(PODIUM_SQL("SELECT {outputs} FROM {judged}", outputs, judged)));
  for (size_t i = 0; i < counts.size(); ++i) *counts[i].second = std::stoll(*found[0][i]);
  tally.may_repeat_keys = keys < tally.valid();
  return tally;
}

}  // namespace podium::silver
