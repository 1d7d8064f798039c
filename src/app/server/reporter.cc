#include "app/server/reporter.h"

#include <algorithm>

#include "base/text.h"
#include "io/http/metrics.h"

namespace podium::server {
namespace {

using operations::TableReport;
using operations::Task;
using operations::Trouble;

/// After a failed alert it pauses this many times as long, so a dead webhook delays few cycles.
constexpr int kPausePerAttempt = 5;

bool IsAmong(const Trouble& trouble, const std::vector<Trouble>& known) {
  return std::ranges::contains(known, trouble.Key(), &Trouble::Key);
}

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

bool Reporter::ShouldRecord(const operations::RunReport& report) const {
  return std::ranges::any_of(report.tables, [&](const TableReport& table) {
    const auto is_known = [&](const Trouble& trouble) {
      return of_tables_.contains(table.name) && IsAmong(trouble, of_tables_.at(table.name));
    };
    return HasChanged(table) || !std::ranges::all_of(operations::TroublesOf(table), is_known);
  });
}

void Reporter::ReportTroubles(const TableReport& table) {
  if (table.status == TableReport::Status::kSkipped) return;
  Troubles current = operations::TroublesOf(table);
  Troubles& known = of_tables_[table.name];
  for (const Trouble& trouble : current) {
    if (IsAmong(trouble, known)) continue;
    console_.complain(Within(trouble.table, trouble.error).error());
    has_unsent_alert_ = true;
  }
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
  last_run_id_ = report.id;
  NoteTask(Task::kUpkeep, operations::UpkeepOf(report));
  // A command, or an earlier server, may have left one undelivered.
  has_unsent_alert_ |= operations::HasFailed(where_, Task::kAlert);
}

void Reporter::Report(const serving::RankingReport& report) {
  Report(Format("cannot train `{}`", report.name),
         report.error ? std::unexpected(*report.error) : Result<void>());
  if (const std::string line = report.Describe(); !line.empty())
    (report.objection.empty() ? console_.say : console_.warn)(line);
  for (const std::string& note : report.notes) console_.warn(Format("{}: {}", report.name, note));
}

void Reporter::Report(const std::string& subject, const Result<void>& result) {
  const std::string cause = result ? "" : WithoutDigits(result.error().message);
  if (std::exchange(last_errors_[subject], cause) == cause || result) return;
  console_.complain(Within(subject, result.error()).error());
}

void Reporter::ReportThrottled(const Error& error) {
  if (http::SteadyClock() < quiet_until_) return;
  quiet_until_ = http::SteadyClock() + kMinute;
  console_.complain(error);
}

void Reporter::NoteTask(Task task, const Result<void>& result) {
  operations::MarkTask(where_, task, !result);
  const Troubles known = std::exchange(of_tasks_[task], {});
  if (result) return;
  has_unsent_alert_ |=
      !IsAmong(of_tasks_[task].emplace_back(operations::TroubleOf(task, result.error())), known);
}

void Reporter::NoteProject(const project::Project& project) {
  std::erase_if(of_tables_, [&](const auto& entry) { return !project.FindNode(entry.first); });
}

void Reporter::SendDueAlert(Micros now) {
  const Micros start = http::SteadyClock();
  if (!has_unsent_alert_ || start < next_alert_at_) return;
  operations::Alert alert{last_run_id_, now};
  for (const auto& [task, troubles] : of_tasks_) alert.troubles.append_range(troubles);
  for (const auto& [table, troubles] : of_tables_) alert.troubles.append_range(troubles);
  const Result<void> sent = operations::SendAlert(where_, alert);
  const Micros end = http::SteadyClock();
  has_unsent_alert_ = !sent;
  if (!sent) next_alert_at_ = end + std::max(kPausePerAttempt * (end - start), 5 * kSecond);
  Report("alerts are waiting", sent);
}

}  // namespace podium::server
