#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "operations/run/executors.h"
#include "operations/run/lineage.h"
#include "operations/run/report.h"
#include "operations/run/session.h"

namespace podium::operations {

struct RunOptions {
  std::optional<Micros> now;
  std::vector<std::string> select;  ///< See `Select`.
  std::vector<std::string> accept;
  std::vector<std::string> mark_read;
  bool full_refresh = false;
  bool dry_run = false;
  std::string engine = kEmbeddedEngine;  ///< One of `ExecutorBackends`.
  bool resume = false;         ///< Ends the holds that `rollback` put on the selected tables.
  Micros wait = 10 * kMinute;  ///< For another run to end.
};

/// Hears of a run as it goes. `Started` and `Finished` come from the threads that build the tables,
/// several at once.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void Notice(const std::string& /*text*/) {}

  /// Until `Finished`, any thread may call `progress` for a share from 0 to 1.
  virtual void Started(const lake::TableName& /*table*/,
                       const std::function<double()>& /*progress*/) {}
  virtual void Finished(const TableReport& /*report*/) {}

  /// A server runs again and again, and must not record the same trouble each time.
  [[nodiscard]] virtual bool ShouldRecord(const RunReport& /*report*/) const { return true; }

  /// Calls `Started` with the context's meter, from zero.
  void Start(const step::Context& context, const lake::TableName& table);

  /// For `Session::Lock`: gives a notice of whom the command waits for.
  OnWait TellOfWait();
};

/// Finishes a `forget` that was cut short, if there is one: `ResumeErasure`, of a later layer.
using ErasureResumer =
    std::function<Result<void>(Session&, const step::Context&, Micros wait, Observer&)>;

/// Brings the selected tables up to date, or with `dry_run` says what that would take.
/// An error means that nothing was written. A table that fails is in the report instead, and stops
/// only the tables that are made from it.
Result<RunReport> Run(Session& session, const RunOptions& options, Observer& observer,
                      const ErasureResumer& resume_erasure);

/// The part of a dry run that says what each table needs; with `resume`, also those that are held.
Result<std::vector<TableReport>> PlanRun(const step::Context& context, const TableSet& selected,
                                         bool resume);

/// The part of `Run` that goes through the graph. `context.lake` is open for writing. Tables that
/// do not read each other run side by side, and the reports are in the graph's order.
std::vector<TableReport> RunNodes(const step::Context& context, const TableSet& selected,
                                  Observer& observer);

/// One table, after those that gave `reports`, while no other runs.
TableReport RunInTurn(const step::Context& context, const project::Node& node,
                      const std::vector<TableReport>& reports, Observer& observer);

}  // namespace podium::operations
