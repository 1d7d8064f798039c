#include "operations/run/run_log.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/step/checkpoint.h"
#include "stages/step/published_views.h"

namespace podium::operations {
namespace {

using sql::Kind;

/// In the log's progress: the tables whose latest row tells of a failure.
constexpr const char* kFailingKey = "trouble";

/// The rows of a log, which are JSON objects with a member for each column.
struct Log {
  lake::TableName name;
  lake::Layout layout;
  std::vector<Json> rows;

  Log(lake::TableName table, std::string description, const std::vector<sql::Column>& own_columns)
      : name(std::move(table)), layout{.description = std::move(description)} {
    const sql::Type time{Kind::kTimestampTz};
    layout.columns = {{"run_id"}, {"started_at", time}, {"clock", time}, {"table_name"}};
    layout.columns.append_range(own_columns);
  }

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

Log RunsLog(const RunReport& run) {
  const sql::Type count{Kind::kBigInt};
  Log log(step::RunLogName(), "What each run did to each table",
          {{"status"},
           {"action"},
           {"reason"},
           {"rows_in", count},
           {"rows_written", count},
           {"rows_duplicate", count},
           {"rows_filtered", count},
           {"rows_quarantined", count},
           {"rows_deleted", count},
           {"seconds", {Kind::kDouble}},
           {"error"}});
  for (const TableReport& table : run.tables) {
    const step::Outcome& outcome = table.outcome;
    std::vector<std::string> errors;
    if (table.error) errors.push_back(table.error->message);
    for (const Error& problem : outcome.problems) errors.push_back(problem.message);
    log.Add(run, table,
            {NameOf(table.status), NameOf(outcome.work.action),
             Json::TextOrNull(outcome.work.reason), outcome.rows.read, outcome.rows.written,
             outcome.rows.duplicate, outcome.rows.filtered, outcome.rows.quarantined,
             outcome.rows.deleted, Seconds(table.duration), Json::TextOrNull(Join(errors, "\n"))});
  }
  return log;
}

/// Sample rows are left out: a log must not become one more place that holds people's data.
Log ChecksLog(const RunReport& run) {
  Log log(CheckLogName(), "The result of each check in each run",
          {{"check_name"}, {"status"}, {"failing_rows", {Kind::kBigInt}}, {"detail"}});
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
  const std::string type =
      sql::Type::ListOf({.kind = Kind::kStruct, .children = log.layout.columns}).ToSql();
  const std::string rows = sql::QuoteText(Json::List(log.rows).text());
  PODIUM_TRY(writer->Append(
      PODIUM_SQL("SELECT unnest({rows}::JSON::{type}, max_depth := 2)", rows, type)));
  return writer;
}

bool IsEventful(const TableReport& table) {
  return table.outcome.work.action != step::Action::kNone || table.error ||
         !table.outcome.problems.empty() || !table.outcome.checks.empty() ||
         !table.staleness.empty();
}

std::set<std::string> LoggedAsFailing(lake::Lake& lake) {
  const lake::TablePtr log = lake.Find(step::RunLogName()).value_or(nullptr);
  if (log == nullptr || !log->progress()) return {};
  std::set<std::string> names(std::from_range,
                              Split(lake::ValueOf(*log->progress(), kFailingKey), " "));
  names.erase("");
  return names;
}

/// Tables that the run left out stay as they were.
std::set<std::string> FailingAfter(std::set<std::string> names, const RunReport& report) {
  names.erase("true");  // What release 0.1.0 put there, for any table.
  for (const TableReport& table : report.tables) {
    if (table.IsPublished() && table.outcome.problems.empty()) {
      names.erase(table.name.ToString());
    } else {
      names.insert(table.name.ToString());
    }
  }
  return names;
}

}  // namespace

Result<void> LogRun(lake::Lake& lake, const RunReport& report, bool is_news) {
  const std::set<std::string> before = LoggedAsFailing(lake);
  const std::set<std::string> failing = FailingAfter(before, report);
  if (failing == before && !(is_news && std::ranges::any_of(report.tables, IsEventful))) return {};
  const auto runs = PODIUM_TRY(Stage(lake, RunsLog(report)));
  const auto checks = PODIUM_TRY(Stage(lake, ChecksLog(report)));
  lake::Progress progress = step::Checkpoint{.clock = FormatInstant(report.now)}.ToProgress();
  if (!PODIUM_TRY(step::AwaitsViews(lake))) progress[step::kPublishesViewsKey] = "true";
  if (!failing.empty()) progress[kFailingKey] = JoinEach(failing, " ", std::identity());
  runs->SetProgress(std::move(progress));
  return lake.Commit({runs.get(), checks.get()});
}

Result<std::optional<Micros>> LastRunClock(lake::Lake& lake) {
  return ParseIsoInstant(
      step::Checkpoint::Of(PODIUM_TRY(lake.Find(step::RunLogName())).get()).clock);
}

}  // namespace podium::operations
