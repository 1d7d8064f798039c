#include "stages/silver/judge/quarantine.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/bronze/table.h"
#include "stages/step/gates.h"

namespace podium::silver {
namespace {

constexpr int64_t kRowsJudged = 1000;

/// A table property: `run --accept` has let the batches up to this one through.
constexpr const char* kAcceptedBatchProperty = "podium.accepted-batch";

struct Window {
  int64_t first_batch = 0;
  int64_t rows = 0;
};

/// The latest batches that together hold `kRowsJudged` rows, or all of them.
Result<Window> LatestBatches(const Workspace& work, const lake::Table& source, int64_t last_batch) {
  for (int64_t reach = 1;; reach *= 32) {
    const sql::Relation rows = PODIUM_TRY(bronze::ScanAfterBatch(source, last_batch - reach));
    const std::string is_excluded = bronze::ExcludedSql(work.plan.source);
    const sql::TextRows batches =
        PODIUM_TRY(work.engine.Texts(PODIUM_SQL("SELECT _batch_id, count(*) FROM {rows} WHERE NOT "
                                                "{is_excluded} GROUP BY ALL ORDER BY 1 DESC",
                                                rows, is_excluded)));
    Window window;
    for (const auto& batch : batches) {
      window = {std::stoll(*batch[0]), window.rows + std::stoll(*batch[1])};
      if (window.rows >= kRowsJudged) return window;
    }
    if (reach >= last_batch) return window;
  }
}

}  // namespace

Result<void> CountAndQuarantine(Workspace& work) {
  constexpr size_t kMostRulesNamed = 5;
  step::RowCounts& rows = work.outcome.rows;
  const sql::TextRows counts = PODIUM_TRY(work.engine.Texts(
      PODIUM_SQL("SELECT _verdict, count(*) FROM {judged} GROUP BY ALL", work.judged)));
  for (const auto& row : counts) {
    const int64_t count = std::stoll(*row[1]);
    rows.read += count;
    if (std::stoi(*row[0]) == kFiltered) rows.filtered = count;
    if (std::stoi(*row[0]) == kQuarantined) rows.quarantined = count;
  }
  if (rows.quarantined == 0) return {};

  const std::string members = sql::QuoteNames(sql::NamesOf(QuarantineColumns()), "_row.");
  const sql::Relation bad = WithVerdict(work.judged, kQuarantined);
  const sql::Relation rejected = PODIUM_TRY(work.Keep(
      "rejected",
      PODIUM_SQL("SELECT {members} FROM (SELECT _rejected[1] AS _row FROM {bad})", members, bad)));
  PODIUM_TRY(work.quarantine->Append(rejected.SelectAll()));
  const sql::TextRows rules = PODIUM_TRY(work.engine.Texts(PODIUM_SQL(R"(
      SELECT count(*), rule,
        arg_min(_source_file || ':' || _offset || ': ' || reason, (_batch_id, _sequence))
      FROM {rejected} GROUP BY rule ORDER BY 1 DESC, 2 LIMIT {kMostRulesNamed})",
                                                                      rejected, kMostRulesNamed)));
  for (const auto& rule : rules) {
    work.outcome.notes.push_back(Format("{} quarantined by {}, first {}",
                                        WithThousands(std::stoll(*rule[0])), *rule[1],
                                        rule[2].value_or("")));
  }
  return {};
}

Result<void> CheckQuarantinedShare(Workspace& work, const lake::Table& source, int64_t last_batch) {
  const std::optional<double> limit = work.plan.spec.max_quarantined;
  if (!limit) return {};
  lake::TableWriter& table = *work.table;
  Window window = PODIUM_TRY(LatestBatches(work, source, last_batch));
  const int64_t accepted =
      std::strtoll(table.Property(kAcceptedBatchProperty).c_str(), nullptr, 10);
  const sql::Relation quarantine = PODIUM_TRY(work.quarantine->ScanStaged());
  const std::string in_window = PODIUM_SQL("FROM {quarantine} WHERE _batch_id >= {first_batch}",
                                           quarantine, window.first_batch);
  // Rows that were accepted count neither as bad nor as good.
  window.rows -= PODIUM_TRY(
      work.Count(PODIUM_RELATION("{in_window} AND _batch_id <= {accepted}", in_window, accepted)));
  const std::string refused = PODIUM_SQL(
      "SELECT _source_file, _offset, rule, reason {in_window} AND _batch_id > {accepted}",
      in_window, accepted);

  step::CheckResult result =
      PODIUM_TRY(step::CountViolations(work.engine, "max_quarantined", refused));
  const double share = static_cast<double>(result.failing_rows) /
                       static_cast<double>(std::max<int64_t>(window.rows, 1));
  if (share <= *limit + 1e-12) {
    result = {.name = result.name};
  } else {
    result.detail = Format("{} of the latest {} are quarantined: {:.1f}%, where {:g}% is allowed",
                           WithThousands(result.failing_rows), Counted(window.rows, "row"),
                           share * 100, *limit * 100);
    // This is committed only if the failure is accepted.
    table.SetProperty(kAcceptedBatchProperty, std::to_string(last_batch));
  }
  work.outcome.checks.push_back(std::move(result));
  return {};
}

}  // namespace podium::silver
