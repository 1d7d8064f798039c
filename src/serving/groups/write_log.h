#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace podium::serving {

/// The keys of the last records that were written to a group's space. Only a process that syncs the
/// space itself adds to it. Thread-safe.
class WriteLog {
 public:
  /// Nothing stands for keys that are not known, and may be any.
  using Keys = std::optional<std::vector<std::string>>;

  /// How far a reader has read.
  struct Cursor {
    int64_t next = -1;
  };

  void Add(Keys keys);

  /// Those that were added since `cursor`, each once, and moves it past them.
  [[nodiscard]] Keys Read(Cursor& cursor) const;

 private:
  mutable std::mutex mutex_;
  std::deque<std::string> keys_;
  int64_t first_ = -1;  ///< The place of the first of `keys_`; negative until the first `Add`.
};

}  // namespace podium::serving
