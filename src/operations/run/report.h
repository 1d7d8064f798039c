#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "base/time.h"
#include "stages/step/outcome.h"
#include "tables/iceberg/table_name.h"

namespace podium::operations {

/// Data that should be reaching a table, and is not. It fails no run.
struct Outage {
  std::string kind;  ///< `source` or `delivery`.
  Error cause;
  std::string command;  ///< The one to try.
};

struct TableReport {
  enum class Status {
    kDone,
    kFailed,
    kBlocked,  ///< By one of its checks.
    kSkipped,  ///< Because a table that it reads failed or is blocked.
    kHeld,     ///< Since it was rolled back. Tables that read it go on.
  };

  iceberg::TableName name;
  Status status = Status::kDone;
  step::Outcome outcome;
  std::optional<Error> error;
  Micros duration = 0;
  std::string staleness;  ///< How it breaks its `freshness` promise, if it does.
  std::vector<Outage> outages;
  std::string owner;

  /// Whether the tables that read it can go on.
  [[nodiscard]] bool IsPublished() const {
    return status == Status::kDone || status == Status::kHeld;
  }
};

struct RunReport {
  std::string id;
  Micros started_at = 0;
  Micros now = 0;  ///< The run's clock.
  Micros duration = 0;
  std::optional<Micros> executor_start;  ///< How much of `duration` went to starting the executor.
  std::vector<TableReport> tables;
  std::vector<std::string> warnings;  ///< What went wrong around the tables, as in their upkeep.

  void WarnIfFailed(const std::string& what, const Result<void>& result);

  /// The gravest kind of error in the run, if any.
  [[nodiscard]] std::optional<Code> Failure() const;
};

/// The words that reports, the run log and alerts use.
std::string_view NameOf(TableReport::Status status);
std::string_view NameOf(step::Action action);
std::string_view NameOf(step::CheckResult::Status status);

inline double Seconds(Micros span) { return static_cast<double>(span) / kSecond; }

Json ErrorJson(const Error& error);
Json TableReportJson(const TableReport& table);

}  // namespace podium::operations
