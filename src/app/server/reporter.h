#pragma once

#include <map>
#include <set>
#include <string>

#include "app/server/options.h"
#include "operations/run/alerts/alerts.h"
#include "operations/run/run.h"

namespace podium::server {

/// Reports each cycle that changed something, and each trouble when it begins and ends.
class Reporter : public operations::Observer {
 public:
  explicit Reporter(Console console) : console_(std::move(console)) {}

  void Notice(const std::string& text) override { console_.say(text); }
  [[nodiscard]] bool ShouldRecord(const operations::RunReport& report) const override;

  void Report(const operations::RunReport& report);

  /// Reports an error unless it is what `task` gave last time too.
  void Report(const std::string& task, const Result<void>& result);

  /// For an error that may come with every request: reports one a minute.
  void ReportThrottled(const Error& error);

 private:
  [[nodiscard]] bool Knows(const lake::TableName& table, const operations::Trouble& trouble) const;
  void ReportTroubles(const operations::TableReport& table);

  Console console_;
  std::map<lake::TableName, std::set<std::string>> troubles_;  ///< Their keys.
  std::map<std::string, std::string> last_errors_;
  Micros quiet_until_ = 0;
  std::set<std::string> remarks_;  ///< The notes and warnings of the last cycle.
};

}  // namespace podium::server
