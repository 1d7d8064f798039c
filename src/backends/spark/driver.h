#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "io/storage/descriptor.h"
#include "io/storage/scratch_folder.h"

namespace podium::spark {

/// The PySpark process. It cancels its jobs and ends when this object goes or this process dies.
/// While one exists, SIGINT and SIGTERM wait for that and then end this process.
class Driver {
 public:
  /// Everything that Python and Java print goes to a new file at `log`.
  static Result<std::unique_ptr<Driver>> Start(const std::string& python, const std::string& log);

  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  /// Waits for the answer to a request that podium_spark/driver.py knows. SQL that Spark cannot run
  /// is kUnsupported, and a failed job kSql.
  [[nodiscard]] Result<std::vector<std::string>> Ask(const Json& request);

 private:
  explicit Driver(std::string log);

  Result<void> WritePackage();
  Result<void> Spawn(const std::string& python);
  Result<std::string> Exchange(std::string_view line);

  std::string log_;
  storage::ScratchFolder folder_;
  storage::Descriptor socket_{-1};
  pid_t pid_ = 0;
};

}  // namespace podium::spark
