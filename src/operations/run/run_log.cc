#include "operations/run/run_log.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "io/sql/sql_text.h"
#include "operations/run/alerts/logged_troubles.h"
#include "stages/step/published_views.h"

namespace podium::operations {
namespace {

using sql::Kind;

lake::TableName RunsTable() { return {"meta", "runs"}; }

/// The rows of a log, which are JSON objects with a member for each column.
struct Log {
  lake::TableName name;
  lake::Layout layout;
  std::vector<Json> rows;

  /// The values follow those that every log starts with.
  void Add(const RunReport& run, const TableReport& table, std::vector<Json> values) {
    values.insert(values.begin(), {run.id, FormatInstant(run.started_at), FormatInstant(run.now),
                                   table.name.ToString()});
    std::vector<Json::Member> members;
    members.reserve(values.size());
    for (size_t i = 0; i < values.size(); ++i)
      members.emplace_back(layout.columns.at(i).name, values[i]);
    rows.push_back(Json::Object(members));
  }
};

Log NewLog(lake::TableName name, std::string description, std::vector<sql::Column> columns) {
  columns.insert(columns.begin(), {{"run_id", {}},
                                   {"started_at", {Kind::kTimestampTz}},
                                   {"clock", {Kind::kTimestampTz}},
                                   {"table_name", {}}});
  return {std::move(name), {.columns = std::move(columns), .description = std::move(description)}};
}

Log RunsLog(const RunReport& run) {
  const sql::Type count{Kind::kBigInt};
  Log log = NewLog(RunsTable(), "What each run did to each table",
                   {{"status", {}},
                    {"action", {}},
                    {"reason", {}},
                    {"rows_in", count},
                    {"rows_written", count},
                    {"rows_duplicate", count},
                    {"rows_filtered", count},
                    {"rows_quarantined", count},
                    {"rows_deleted", count},
                    {"seconds", {Kind::kDouble}},
                    {"error", {}}});
  for (const TableReport& table : run.tables) {
    const step::Outcome& outcome = table.outcome;
    std::vector<std::string> errors;
    if (table.error) errors.push_back(table.error->message);
    for (const Error& problem : outcome.problems) errors.push_back(problem.message);
    log.Add(
        run, table,
        {NameOf(table.status), NameOf(outcome.work.action), Json::TextOrNull(outcome.work.reason),
         outcome.rows.read, outcome.rows.written, outcome.rows.duplicate, outcome.rows.filtered,
         outcome.rows.quarantined, outcome.rows.deleted,
         static_cast<double>(table.duration) / kSecond, Json::TextOrNull(Join(errors, "\n"))});
  }
  return log;
}

/// Sample rows are left out: a log must not become one more place that holds people's data.
Log ChecksLog(const RunReport& run) {
  Log log = NewLog(
      {"meta", "checks"}, "The result of each check in each run",
      {{"check_name", {}}, {"status", {}}, {"failing_rows", {Kind::kBigInt}}, {"detail", {}}});
  for (const TableReport& table : run.tables) {
    for (const step::CheckResult& check : table.outcome.checks) {
      log.Add(
          run, table,
          {check.name, NameOf(check.status), check.failing_rows, Json::TextOrNull(check.detail)});
    }
    if (!table.staleness.empty())
      log.Add(run, table, {"freshness", "failed", Json(), table.staleness});
  }
  return log;
}

Result<std::unique_ptr<lake::TableWriter>> Stage(lake::Lake& lake, const Log& log) {
  auto writer = PODIUM_TRY(lake.Begin(log.name, log.layout, lake::WriteMode::kAmend));
  if (log.rows.empty()) return writer;
  const sql::Type rows = sql::Type::ListOf({.kind = Kind::kStruct, .children = log.layout.columns});
  PODIUM_TRY(writer->Append(Format("SELECT unnest({}::JSON::{}, max_depth := 2)",
                                   sql::QuoteText(Json::List(log.rows).text()), rows.ToSql())));
  return writer;
}

bool IsEventful(const TableReport& table) {
  return table.outcome.work.action != step::Action::kNone || table.error ||
         !table.outcome.problems.empty() || !table.outcome.checks.empty() ||
         !table.staleness.empty();
}

}  // namespace

Result<void> LogRun(lake::Lake& lake, const RunReport& report) {
  if (std::ranges::none_of(report.tables, IsEventful) && !ChangesWhoIsInTrouble(lake, report)) {
    return {};
  }
  const auto runs = PODIUM_TRY(Stage(lake, RunsLog(report)));
  const auto checks = PODIUM_TRY(Stage(lake, ChecksLog(report)));
  lake::Progress progress = {{"clock", FormatInstant(report.now)}};
  if (!PODIUM_TRY(step::AwaitsViews(lake))) {
    progress[step::kPublishesViewsKey] = "true";
  }
  ListTroubles(lake, report, progress);
  runs->SetProgress(std::move(progress));
  return lake.Commit({runs.get(), checks.get()});
}

Result<std::optional<Micros>> LastRunClock(lake::Lake& lake) {
  const lake::TablePtr runs = PODIUM_TRY(lake.Find(RunsTable()));
  if (runs == nullptr || !runs->progress()) return std::nullopt;
  return ParseIsoInstant(lake::ValueOf(*runs->progress(), "clock"));
}

}  // namespace podium::operations
