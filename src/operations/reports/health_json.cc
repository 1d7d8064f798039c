#include <algorithm>

#include "operations/reports/health.h"

namespace podium::operations {
namespace {

Json WholeSeconds(const std::optional<Micros>& span) {
  return span ? Json(*span / kSecond) : Json();
}

Json LastCheckJson(const LastCheck& check) {
  return Json::Object({{"name", check.name},
                       {"status", check.status},
                       {"detail", Json::TextOrNull(check.detail)},
                       {"clock", check.clock.transform(FormatInstant)}});
}

Json IssueJson(const HealthIssue& issue) {
  return Json::Object({{"kind", issue.kind},
                       {"breaks_promise", issue.breaks_promise},
                       {"detail", issue.detail},
                       {"fix", issue.fix}});
}

Json TableJson(const TableHealth& table) {
  return Json::Object({{"name", table.name.ToString()},
                       {"owner", Json::TextOrNull(table.owner)},
                       {"score", table.Score()},
                       {"age_seconds", WholeSeconds(table.age)},
                       {"freshness_seconds", WholeSeconds(table.promised_age)},
                       {"checks", Json::List(table.checks, LastCheckJson)},
                       {"rows", table.rows},
                       {"data_files", table.data_files},
                       {"small_files", table.small_files},
                       {"delete_files", table.delete_files},
                       {"delete_ratio", table.delete_ratio},
                       {"snapshots", table.snapshots},
                       {"partitions", table.partitions},
                       {"skew", table.skew},
                       {"live_bytes", table.live_bytes},
                       {"stored_bytes", table.stored_bytes},
                       {"monthly_cost_usd", table.monthly_cost},
                       {"findings", Json::List(table.issues, IssueJson)}});
}

}  // namespace

Json HealthJson(const HealthReport& report) {
  const bool is_ok =
      report.issues.empty() && std::ranges::none_of(report.tables, &TableHealth::BreaksPromise);
  return Json::Object({{"ok", is_ok},
                       {"findings", Json::List(report.issues, IssueJson)},
                       {"now", FormatInstant(report.now)},
                       {"tables", Json::List(report.tables, TableJson)}});
}

}  // namespace podium::operations
