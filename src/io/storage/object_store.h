#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace podium::storage {

struct StoredFile {
  std::string location;
  int64_t size = 0;
  Micros modified = 0;
  std::string version;  ///< As in `VersionedBytes`. Listings of local files leave it empty.
};

struct VersionedBytes {
  std::string bytes;
  std::string version;  ///< Changes with the bytes.
};

/// Immutable files named by absolute URIs, such as `file:///srv/lake/x`. Thread-safe.
/// A store reads any location, and changes only those under its root.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// The URI that all writes stay under, with no closing slash.
  [[nodiscard]] virtual const std::string& Root() const = 0;

  /// kNotFound if there is no such file.
  [[nodiscard]] virtual Result<std::string> Read(const std::string& location) = 0;

  /// Likewise, for a file that `WriteIf` changes.
  [[nodiscard]] virtual Result<VersionedBytes> ReadVersioned(const std::string& location) = 0;

  /// The files at any depth under `folder`, by location; none if it is missing. Symbolic links
  /// are neither listed nor followed.
  [[nodiscard]] virtual Result<std::vector<StoredFile>> List(const std::string& folder) = 0;

  /// Creates a file under a name never used before. Durable on success; after a failure part
  /// of it may remain.
  [[nodiscard]] virtual Result<void> Write(const std::string& location, std::string_view bytes) = 0;

  /// Like `Write`, but readers see the whole file or none of it, and any old one is replaced.
  [[nodiscard]] virtual Result<void> Replace(const std::string& location,
                                             std::string_view bytes) = 0;

  /// Like `Replace`, if the file still has `version`; with an empty one, if there is no file. Of
  /// rival writers, one wins. False if the condition did not hold, which may be the work of this
  /// very call: its first request landed, and the reply was lost. kUnsupported if the server knows
  /// no conditions, and kOutcomeUnknown if the write may have landed.
  [[nodiscard]] virtual Result<bool> WriteIf(const std::string& location, std::string_view bytes,
                                             const std::string& version) = 0;

  /// Like `Write`, but takes over a finished local file.
  [[nodiscard]] virtual Result<void> Adopt(const std::string& local_path,
                                           const std::string& location) = 0;

  /// Succeeds if the file is already gone.
  [[nodiscard]] virtual Result<void> Remove(const std::string& location) = 0;

  /// The name under which the query engine opens `location`.
  [[nodiscard]] virtual std::string EnginePath(const std::string& location) const = 0;
};

}  // namespace podium::storage
