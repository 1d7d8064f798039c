#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "io/process/child.h"
#include "io/storage/scratch_folder.h"

namespace podium::spark {

/// The PySpark process. It cancels its jobs and ends when this object goes or this process dies.
/// While one exists, SIGINT and SIGTERM wait for that and then end this process.
class Driver {
 public:
  /// Everything that Python and Java print goes to a new file at `log`.
  Driver(std::string python, std::string log);
  ~Driver();

  [[nodiscard]] Result<void> Start();

  /// Waits for the answer to a request that podium_spark/driver.py knows. SQL that Spark cannot run
  /// is kUnsupported, and a failed job kSql.
  [[nodiscard]] Result<std::vector<std::string>> Ask(const Json& request);

 private:
  std::string python_;
  std::string log_;
  storage::ScratchFolder folder_;  ///< Private, for the package and Spark's settings.
  process::Child process_;
};

}  // namespace podium::spark
