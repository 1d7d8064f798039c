#pragma once

#include <span>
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
  std::string version;  ///< Of an object in a bucket: it changes with the bytes.
};

struct NewFile {
  std::string location;
  std::string bytes;
  std::string local_path;  ///< If set, this finished local file is taken over, in place of `bytes`.
};

/// Immutable files named by absolute URIs, such as `file:///srv/lake/x`. Thread-safe.
/// A store reads any location, and changes only those under its root.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// The URI that all writes stay under, with no closing slash.
  [[nodiscard]] virtual const std::string& Root() const = 0;

  /// kNotFound if there is no such file.
  [[nodiscard]] virtual Result<std::string> Read(const std::string& location);

  /// The files at any depth under `folder`, by location; none if it is missing. Symbolic links
  /// are neither listed nor followed.
  [[nodiscard]] virtual Result<std::vector<StoredFile>> List(const std::string& folder);

  /// Creates a file under a name never used before. Durable on success; after a failure part
  /// of it may remain.
  [[nodiscard]] virtual Result<void> Write(const std::string& location, std::string_view bytes) = 0;

  /// Like `Write`, but readers see the whole file or none of it, and any old one is replaced.
  [[nodiscard]] virtual Result<void> Replace(const std::string& location,
                                             std::string_view bytes) = 0;

  /// Like `Write`, but takes over a finished local file.
  [[nodiscard]] virtual Result<void> Adopt(const std::string& local_path,
                                           const std::string& location) = 0;

  /// Like `Write` or `Adopt` for each, with less waiting. None is durable before all are.
  [[nodiscard]] virtual Result<void> WriteAll(std::span<const NewFile> files);

  /// Succeeds if the file is already gone.
  [[nodiscard]] virtual Result<void> Remove(const std::string& location) = 0;

  /// The name under which the query engine opens `location`.
  [[nodiscard]] virtual std::string EnginePath(const std::string& location) const;

 protected:
  /// The `EnginePath` of a location that this store may change.
  [[nodiscard]] Result<std::string> PathInsideRoot(const std::string& location) const;
};

/// `/x` gives `file:///x`. Nothing is percent-encoded: Iceberg readers take the path literally.
std::string FileUri(std::string_view absolute_path);

/// The path in `file:///x`, `file:/x` or `/x`.
std::string LocalPath(std::string_view location);

}  // namespace podium::storage
