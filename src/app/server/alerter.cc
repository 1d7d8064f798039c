#include "app/server/alerter.h"

#include <algorithm>

#include "io/http/metrics.h"

namespace podium::server {
namespace {

using operations::Task;
using operations::Trouble;

/// After a failed attempt it pauses this many times as long, so a dead webhook delays few cycles.
constexpr int kPausePerAttempt = 5;

}  // namespace

void Alerter::Replace(std::vector<Trouble>& known, std::vector<Trouble> current) {
  has_unsent_ |= std::ranges::any_of(current, [&](const Trouble& trouble) {
    return !std::ranges::contains(known, trouble.Key(), &Trouble::Key);
  });
  known = std::move(current);
}

void Alerter::Note(const operations::RunReport& report) {
  last_run_id_ = report.id;
  for (const operations::TableReport& table : report.tables) {
    if (table.status == operations::TableReport::Status::kSkipped) continue;
    Replace(of_tables_[table.name], operations::TroublesOf(table));
  }
  Note(Task::kUpkeep, operations::UpkeepOf(report));
  // A command, or an earlier server, may have left one undelivered.
  has_unsent_ |= operations::HasFailed(where_, Task::kAlert);
}

void Alerter::Note(Task task, const Result<void>& result) {
  operations::MarkTask(where_, task, !result);
  std::vector<Trouble> current;
  if (!result) current.push_back(operations::TroubleOf(task, result.error()));
  Replace(of_tasks_[task], std::move(current));
}

void Alerter::NoteProject(const project::Project& project) {
  std::erase_if(of_tables_,
                [&](const auto& entry) { return project.FindNode(entry.first) == nullptr; });
}

bool Alerter::IsDue() const { return has_unsent_ && http::SteadyClock() >= next_attempt_; }

Result<void> Alerter::Send(Micros now) {
  operations::Alert alert{last_run_id_, now};
  for (const auto& [task, troubles] : of_tasks_) alert.troubles.append_range(troubles);
  for (const auto& [table, troubles] : of_tables_) alert.troubles.append_range(troubles);
  const Micros start = http::SteadyClock();
  Result<void> sent = operations::SendAlert(where_, alert);
  const Micros end = http::SteadyClock();
  has_unsent_ = !sent;
  if (!sent) next_attempt_ = end + std::max(kPausePerAttempt * (end - start), 5 * kSecond);
  return sent;
}

}  // namespace podium::server
