#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace podium::storage {

/// The system calls that durability rests on. Tests override them to cut the power.
/// Nothing here is durable until the file, and the folder that names it, are synced.
class Disk {
 public:
  virtual ~Disk() = default;

  /// The real disk. Thread-safe.
  static Disk& Real();

  /// Fails if `path` exists.
  [[nodiscard]] virtual Result<void> CreateFile(const std::string& path, std::string_view bytes);

  /// Succeeds if `path` exists.
  [[nodiscard]] virtual Result<void> CreateFolder(const std::string& path);

  [[nodiscard]] virtual Result<void> Rename(const std::string& from, const std::string& to);

  /// Flushes a file's bytes, or a folder's list of names.
  [[nodiscard]] virtual Result<void> Sync(const std::string& path);

  /// Succeeds if `path` is already gone.
  [[nodiscard]] virtual Result<void> Remove(const std::string& path);
};

/// A whole local file. kNotFound if there is none.
Result<std::string> ReadFile(const std::string& path);

/// Replaces a small file atomically and durably. From its first byte, only its owner can read it.
Result<void> WritePrivateFile(const std::string& path, std::string_view bytes);

/// The error for a failed system call, from `errno`: "cannot ACTION PATH: cause".
std::unexpected<Error> SystemError(std::string_view action, std::string_view path);

}  // namespace podium::storage
