#pragma once

#include <map>
#include <string>
#include <vector>

#include "operations/run/alerts/alerts.h"

namespace podium::server {

/// Posts a server's troubles to `on_failure` whenever one begins, and again until that is
/// delivered. It also marks the failed tasks, for `health`.
class Alerter {
 public:
  explicit Alerter(operations::Where where) : where_(std::move(where)) {}

  void Note(const operations::RunReport& report);
  void Note(operations::Task task, const Result<void>& result);

  /// Forgets the tables that the project no longer has.
  void NoteProject(const project::Project& project);

  [[nodiscard]] bool IsDue() const;

  /// May take some seconds.
  [[nodiscard]] Result<void> Send(Micros now);

 private:
  void Replace(std::vector<operations::Trouble>& known, std::vector<operations::Trouble> current);

  operations::Where where_;
  std::map<lake::TableName, std::vector<operations::Trouble>> of_tables_;
  std::map<operations::Task, std::vector<operations::Trouble>> of_tasks_;
  std::string last_run_id_;
  bool has_unsent_ = false;
  Micros next_attempt_ = 0;
};

}  // namespace podium::server
