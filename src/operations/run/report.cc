#include "operations/run/report.h"

#include <array>

namespace podium::operations {
namespace {

Json CheckResultJson(const step::CheckResult& check) {
  return Json::Object({{"name", check.name},
                       {"status", NameOf(check.status)},
                       {"failing_rows", check.failing_rows},
                       {"detail", Json::TextOrNull(check.detail)},
                       {"samples", Json::List(check.samples, Json::Raw)}});
}

}  // namespace

void RunReport::WarnIfFailed(const std::string& what, const Result<void>& result) {
  if (!result) warnings.push_back(what + ": " + result.error().message);
}

std::optional<Code> RunReport::Failure() const {
  std::optional<Code> gravest;
  for (const TableReport& table : tables) {
    if (table.status == TableReport::Status::kFailed) return table.error->code;
    if (!table.outcome.problems.empty()) gravest = table.outcome.problems.front().code;
    if (table.status == TableReport::Status::kBlocked && !gravest) gravest = Code::kCheckFailed;
  }
  return gravest;
}

std::string_view NameOf(TableReport::Status status) {
  return std::array{"done", "failed", "blocked", "skipped", "held"}.at(std::to_underlying(status));
}

std::string_view NameOf(step::Action action) {
  return std::array{"none", "create", "update", "rebuild"}.at(std::to_underlying(action));
}

std::string_view NameOf(step::CheckResult::Status status) {
  return std::array{"passed", "warned", "failed", "accepted"}.at(std::to_underlying(status));
}

Json ErrorJson(const Error& error) {
  return Json::Object({{"message", error.message}, {"hint", Json::TextOrNull(error.hint)}});
}

Json TableReportJson(const TableReport& table) {
  const step::Outcome& outcome = table.outcome;
  return Json::Object(
      {{"name", table.name.ToString()},
       {"status", NameOf(table.status)},
       {"action", NameOf(outcome.work.action)},
       {"reason", Json::TextOrNull(outcome.work.reason)},
       {"rows_in", outcome.rows.read},
       {"rows_written", outcome.rows.written},
       {"rows_duplicate", outcome.rows.duplicate},
       {"rows_filtered", outcome.rows.filtered},
       {"rows_quarantined", outcome.rows.quarantined},
       {"rows_deleted", outcome.rows.deleted},
       {"seconds", Seconds(table.duration)},
       {"checks", Json::List(outcome.checks, CheckResultJson)},
       {"stale", Json::TextOrNull(table.staleness)},
       {"notes", Json::Texts(outcome.notes)},
       {"problems", Json::List(outcome.problems, ErrorJson)},
       {"outages",
        Json::List(table.outages, [](const Outage& outage) { return ErrorJson(outage.cause); })},
       {"error", table.error.transform(ErrorJson)}});
}

}  // namespace podium::operations
