#pragma once

#include <map>
#include <set>
#include <string>

#include "app/server/service.h"
#include "operations/run/alerts/alerts.h"
#include "operations/run/run.h"
#include "serving/training/ranking_report.h"

namespace podium::server {

/// Prints each cycle that changed something, and each trouble when it begins and ends. Troubles are
/// also posted to `on_failure` whenever one begins, and again until that is delivered.
class Reporter : public operations::Observer {
 public:
  Reporter(Console console, operations::Where where)
      : console_(std::move(console)), where_(std::move(where)) {}

  void Notice(const std::string& text) override { console_.say(text); }
  [[nodiscard]] bool ShouldRecord(const operations::RunReport& report) const override;

  void Report(const operations::RunReport& report);
  void Report(const serving::RankingReport& report);

  /// Prints an error unless it is what `subject` gave last time too.
  void Report(const std::string& subject, const Result<void>& result);

  /// For an error that may come with every request: prints one a minute.
  void ReportThrottled(const Error& error);

  /// Marks the task for `health`, and raises an alert if it has begun to fail.
  void NoteTask(operations::Task task, const Result<void>& result);

  /// Forgets the tables that the project no longer has.
  void NoteProject(const project::Project& project);

  /// May take some seconds.
  void SendDueAlert(Micros now);

 private:
  using Troubles = std::vector<operations::Trouble>;

  void ReportTroubles(const operations::TableReport& table);

  Console console_;
  operations::Where where_;
  std::map<lake::TableName, Troubles> of_tables_;
  std::map<operations::Task, Troubles> of_tasks_;
  std::map<std::string, std::string> last_errors_;  ///< By subject.
  std::set<std::string> remarks_;                   ///< The notes and warnings of the last cycle.
  std::string last_run_id_;
  bool has_unsent_alert_ = false;
  Micros next_alert_at_ = 0;
  Micros quiet_until_ = 0;
};

}  // namespace podium::server
