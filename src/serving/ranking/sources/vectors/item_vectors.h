#pragma once

#include <atomic>
#include <mutex>
#include <ranges>
#include <shared_mutex>
#include <string>
#include <unordered_map>

#include "base/hash.h"
#include "serving/ranking/sources/vectors/vector_index.h"

namespace podium::serving {

/// Items' vectors of one length, searched exactly while that is quick and by clusters after that.
/// One thread at a time may change it, while any number call `Nearest` and `is_quick`.
class ItemVectors {
 public:
  /// An exact search of this many numbers takes about a millisecond.
  static constexpr size_t kMostExactNumbers = 4'000'000;

  struct Update {
    std::string_view id;
    std::span<const float> vector;  ///< Empty removes the item.
  };

  ItemVectors(size_t length, Distance distance, size_t most_exact_numbers = kMostExactNumbers)
      : length_(length),
        distance_(distance),
        most_exact_(most_exact_numbers / length),
        index_(MakeExactIndex(length, distance)) {}

  [[nodiscard]] size_t size() const { return labels_.size(); }
  [[nodiscard]] auto ids() const { return labels_ | std::views::keys; }

  /// Each id comes once. One whose vector stays the same costs only the comparison.
  void Apply(std::span<const Update> updates);

  /// Whether the vectors have outgrown exact search, or half have changed since their clusters were
  /// found. Until `Rebuild`, searches are right but slower.
  [[nodiscard]] bool NeedsRebuild() const;

  /// Searches go on meanwhile. It gives up with the first error of `check_wanted`.
  [[nodiscard]] Result<void> Rebuild(const std::function<Result<void>()>& check_wanted);

  [[nodiscard]] bool is_quick() const { return is_quick_; }

  /// Nearest first, with ties by id.
  [[nodiscard]] std::vector<std::string> Nearest(std::span<const float> query, size_t count) const;

 private:
  using Label = VectorIndex::Label;

  [[nodiscard]] std::unique_lock<std::shared_mutex> LockToWrite();
  [[nodiscard]] std::vector<float> Gather(std::span<const Label> labels) const;

  size_t length_;
  Distance distance_;
  size_t most_exact_;

  /// A waiting writer holds the gate, so that a stream of readers cannot keep it out.
  mutable std::mutex gate_;
  mutable std::shared_mutex mutex_;
  std::unique_ptr<VectorIndex> index_;
  std::vector<const std::string*> ids_;  ///< By label; null where that is free.
  std::atomic<bool> is_quick_ = true;

  std::unordered_map<std::string, Label, TextHash, std::equal_to<>> labels_;
  std::vector<Label> free_labels_;
  size_t clustered_ = 0;  ///< How many there were when the clusters were found; 0 if it has none.
  size_t changes_ = 0;    ///< Since then.
};

}  // namespace podium::serving
