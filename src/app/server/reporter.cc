#include "app/server/reporter.h"

#include <algorithm>

#include "base/text.h"
#include "io/http/metrics.h"

namespace podium::server {
namespace {

using operations::TableReport;

bool HasChanged(const TableReport& table) {
  return table.status == TableReport::Status::kDone &&
         table.outcome.work.action != step::Action::kNone;
}

std::string WithoutDigits(std::string text) {
  std::erase_if(text, IsDigit);
  return text;
}

std::string Summary(const TableReport& table) {
  const step::RowCounts& rows = table.outcome.rows;
  return Format(
      "{} {}{}", table.name.ToString(), WithThousands(rows.written),
      rows.quarantined > 0 ? Format(" ({} quarantined)", WithThousands(rows.quarantined)) : "");
}

}  // namespace

bool Reporter::Knows(const lake::TableName& table, const operations::Trouble& trouble) const {
  return troubles_.contains(table) && troubles_.at(table).contains(trouble.Key());
}

bool Reporter::ShouldRecord(const operations::RunReport& report) const {
  return std::ranges::any_of(report.tables, [&](const TableReport& table) {
    const auto is_known = [&](const operations::Trouble& each) { return Knows(table.name, each); };
    return HasChanged(table) || !std::ranges::all_of(operations::TroublesOf(table), is_known);
  });
}

void Reporter::ReportTroubles(const TableReport& table) {
  if (table.status == TableReport::Status::kSkipped) return;
  std::set<std::string> current;
  for (const operations::Trouble& trouble : operations::TroublesOf(table)) {
    current.insert(trouble.Key());
    if (!Knows(table.name, trouble))
      console_.complain(Within(trouble.table, trouble.error).error());
  }
  std::set<std::string>& known = troubles_[table.name];
  if (current.empty() && !known.empty()) console_.say(table.name.ToString() + " is well again");
  known = std::move(current);
}

void Reporter::Report(const operations::RunReport& report) {
  std::vector<std::string> changes;
  std::vector<std::string> remarks = report.warnings;
  for (const TableReport& table : report.tables) {
    if (HasChanged(table)) changes.push_back(Summary(table));
    for (const std::string& note : table.outcome.notes) {
      remarks.push_back(Format("{}: {}", table.name.ToString(), note));
    }
    for (const step::CheckResult& check : table.outcome.checks) {
      if (check.status != step::CheckResult::Status::kWarned) continue;
      remarks.push_back(
          Format("{}: check `{}`: {}", table.name.ToString(), check.name, check.detail));
    }
  }
  if (!changes.empty()) {
    console_.say(Format("{} wrote in {:.2f}s: {}",
                        FormatInstant(report.started_at / kSecond * kSecond),
                        http::InSeconds(report.duration), Join(changes, ", ")));
  }
  const std::set<std::string> made = std::exchange(remarks_, {});
  for (const std::string& remark : remarks) {
    remarks_.insert(WithoutDigits(remark));
    if (!made.contains(WithoutDigits(remark))) console_.warn(remark);
  }
  for (const TableReport& table : report.tables) ReportTroubles(table);
}

void Reporter::Report(const std::string& task, const Result<void>& result) {
  const std::string cause = result ? "" : WithoutDigits(result.error().message);
  if (std::exchange(last_errors_[task], cause) == cause || result) return;
  console_.complain(Within(task, result.error()).error());
}

void Reporter::ReportThrottled(const Error& error) {
  if (http::SteadyClock() < quiet_until_) return;
  quiet_until_ = http::SteadyClock() + kMinute;
  console_.complain(error);
}

}  // namespace podium::server
