#pragma once

#include "stages/learning/item_model.h"

namespace podium::learning {

/// A stretch of training: its threads, and its part of the whole progress. Only the calling thread
/// reports, and no thread outlives a call.
class Work {
 public:
  Work(int threads, Progress progress);

  /// The part from one share of this work to another.
  [[nodiscard]] Work Part(double from, double to) const;

  [[nodiscard]] size_t threads() const { return threads_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }

  /// kBusy if the work is to end.
  [[nodiscard]] Result<void> Report(double share) const;

  /// Runs `task` for each index below `count`, in any order. `thread` is below `threads()`, and
  /// no two tasks have the same one at once.
  [[nodiscard]] Result<void> ForEach(
      size_t count, const std::function<void(size_t index, size_t thread)>& task) const;

 private:
  size_t threads_;
  Progress progress_;
};

/// Training's only source of chance: well-mixed bits that depend on nothing but the two numbers.
constexpr uint64_t Draw(uint64_t first, uint64_t second) {
  uint64_t bits = ((first + 1) * 0x9E3779B97F4A7C15) ^ ((second + 1) * 0xD1B54A32D192ED03);
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

/// Likewise, from 0 up to 1.
constexpr double DrawShare(uint64_t first, uint64_t second) {
  return static_cast<double>(Draw(first, second) >> 11) * 0x1p-53;
}

}  // namespace podium::learning
