#pragma once

// How a table that has outlived its bronze is rebuilt. The records that are left are judged again,
// quarantined ones too. The rows whose records `retain` has dropped are carried over: converted to
// the new columns, they join the judged rows, and take the same steps from there on.

#include <memory>
#include <string>

#include "base/result.h"
#include "stages/silver/backlog.h"
#include "stages/silver/carry_over/conversion.h"
#include "stages/silver/definition.h"
#include "stages/silver/keys/withdrawn.h"
#include "stages/silver/published.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

class CarryOver {
 public:
  /// For a rebuild. Null if there is nothing to carry, or if the run gives those rows up. An error
  /// if what becomes of them cannot be known. The arguments must outlive the result.
  static Result<std::unique_ptr<CarryOver>> Begin(Workspace& work, const Backlog& backlog);

  CarryOver(Workspace& work, const Backlog& backlog, Published published, Definition definition);

  /// `bronze_rows`, with positions, and the records that only the quarantine still has.
  [[nodiscard]] Result<std::string> WithQuarantined(const std::string& bronze_rows) const;

  /// Adds the carried rows to `work.judged`.
  [[nodiscard]] Result<void> AddRows();

  /// Tells of them, if there were any.
  void Report() const;

 private:
  Result<void> BindEarlierPlan();
  Result<void> FindRecordsLeft();
  [[nodiscard]] Result<void> StopUnlessAccepted(const std::string& doubt) const;
  [[nodiscard]] std::string WithoutRecord(const std::string& rows) const;
  [[nodiscard]] Result<std::string> ForTasks(const std::string& records) const;
  [[nodiscard]] Result<std::string> StoredRows() const;
  Result<std::string> RowsThatRecordsGave();
  Result<std::string> WithoutResentRows(const std::string& rows, const std::string& records);
  Result<std::string> RowsOfTable();
  Result<std::string> RowsOfState();
  Result<std::string> WithDroppedLogins(const std::string& rows);

  Workspace& work_;
  const Backlog& backlog_;
  Published published_;
  Definition definition_;
  std::optional<Plan> earlier_;
  Conversion conversion_;
  Withdrawn withdrawn_;
  std::string arrivals_;  ///< The batch and sequence of each record in bronze or `withdrawn_`.
  int64_t carried_ = 0;
};

}  // namespace podium::silver
