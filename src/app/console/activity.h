#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "app/console/arrivals.h"
#include "base/json.h"
#include "operations/run/report.h"
#include "project/project.h"

namespace podium::console {

/// How each table is doing, as far as this server's runs show. Thread-safe.
///
/// A table's lag is how long the oldest record that it should reflect, and does not, has waited.
class Activity {
 public:
  /// `arrivals` must outlive it.
  explicit Activity(Arrivals& arrivals) : arrivals_(arrivals) {}

  /// Takes the project's tables, and forgets any others.
  void NoteProject(const project::Project& project);

  void NoteRun(const operations::RunReport& report);

  /// A command has written the lake. It may have erased a person, so no failing row is kept.
  void NoteCommand();

  /// Whether the server could run at all, the last time that it tried.
  void NoteAttempt(const Result<void>& result);

  /// Adds `changes`, `problem` and `tables` to a JSON object.
  void AppendMembers(std::vector<Json::Member>& members, Micros now) const;

 private:
  struct Table {
    std::vector<iceberg::TableName> upstream;
    bool is_streamed = false;
    std::optional<operations::TableReport> last_run;  ///< That did or found anything.
    std::optional<Micros> behind_since;  ///< For records that its inputs have, and it has not.
    std::optional<Micros> ran_at;
    Micros period = 0;  ///< Between its last two runs.
    int64_t rows_written = 0;
  };

  void NoteTable(const operations::RunReport& run, const operations::TableReport& report);
  [[nodiscard]] Json TableJson(const iceberg::TableName& name, Micros lag, Micros now) const;

  Arrivals& arrivals_;
  mutable std::mutex mutex_;
  std::vector<iceberg::TableName> order_;  ///< Each comes after its upstream.
  std::map<iceberg::TableName, Table> tables_;
  int64_t changes_ = 0;
  std::optional<Error> problem_;
};

}  // namespace podium::console
