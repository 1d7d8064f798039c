#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace podium::storage {

/// Immutable files named by absolute URIs, such as `file:///srv/lake/x`. Thread-safe.
/// A store reads any location, and changes only those under its root.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// The URI that all writes stay under, with no closing slash.
  [[nodiscard]] virtual const std::string& Root() const = 0;

  /// kNotFound if there is no such file.
  [[nodiscard]] virtual Result<std::string> Read(const std::string& location) = 0;

  /// Creates a file under a name never used before. Durable on success; after a failure part
  /// of it may remain.
  [[nodiscard]] virtual Result<void> Write(const std::string& location, std::string_view bytes) = 0;

  /// Like `Write`, but takes over a finished local file.
  [[nodiscard]] virtual Result<void> Adopt(const std::string& local_path,
                                           const std::string& location) = 0;

  /// Succeeds if the file is already gone.
  [[nodiscard]] virtual Result<void> Remove(const std::string& location) = 0;

  /// The name under which the query engine opens `location`.
  [[nodiscard]] virtual std::string EnginePath(const std::string& location) const = 0;
};

}  // namespace podium::storage
