#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "io/storage/descriptor.h"

namespace podium::storage {

/// Keeps bytes on disk, in a file with no name, so that not even a crash leaves them behind.
/// The first `Append` makes it. Thread-safe.
class SpillFile {
 public:
  struct Extent {
    int64_t offset = 0;
    size_t size = 0;
  };

  explicit SpillFile(std::string folder) : folder_(std::move(folder)) {}

  [[nodiscard]] Result<Extent> Append(std::string_view bytes);
  [[nodiscard]] Result<std::string> Read(Extent extent) const;

 private:
  Result<Extent> Reserve(size_t size);

  std::string folder_;
  std::mutex mutex_;
  std::optional<Descriptor> file_;
  int64_t size_ = 0;
};

}  // namespace podium::storage
