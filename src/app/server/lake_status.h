#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "io/http/metrics.h"
#include "operations/run/lineage.h"
#include "operations/run/report.h"
#include "operations/run/session.h"

namespace podium::server {

/// What a server last saw of its lake, so that no request need open it. Thread-safe.
class LakeStatus {
 public:
  /// `report` is null if the cycle could not run at all.
  void NoteCycle(const operations::RunReport* report);

  /// Reads the tables of the session's project, and forgets any others.
  [[nodiscard]] Result<void> NoteTables(operations::Session& session);

  /// The tables that their last cycle could not publish. A hold is left out: the lake records it.
  [[nodiscard]] operations::TableSet Unpublished() const;

  /// Those of them that stop the tables after them.
  [[nodiscard]] operations::TableSet Stopped() const;

  void AppendMetrics(std::string& out, Micros now) const;

 private:
  struct Table {
    std::optional<Micros> changed_at;
    std::optional<double> quarantine_rate;
    operations::TableReport::Status status = operations::TableReport::Status::kDone;
    bool is_stale = false;
    int64_t rows_read = 0;
    int64_t rows_quarantined = 0;
  };

  mutable std::mutex mutex_;
  std::map<lake::TableName, Table> tables_;
  std::map<std::string, int64_t> cycles_ = {{"done", 0}, {"blocked", 0}, {"failed", 0}};
  http::Histogram durations_;
};

}  // namespace podium::server
