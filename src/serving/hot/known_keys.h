#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace podium::serving {

/// The hashes of a silver table's keys, at eight bytes each. A copy is cheap, and never changes.
class KnownKeys {
 public:
  [[nodiscard]] bool Contains(uint64_t hash) const {
    return std::ranges::any_of(
        runs_, [&](const auto& run) { return std::ranges::binary_search(*run, hash); });
  }

  [[nodiscard]] size_t size() const {
    size_t count = 0;
    for (const auto& run : runs_) count += run->size();
    return count;
  }

  /// Each run is at least twice the size of the next, so a hash is merged only a few times.
  [[nodiscard]] KnownKeys With(std::vector<uint64_t> hashes) const {
    KnownKeys more = *this;
    std::ranges::sort(hashes);
    for (; !more.runs_.empty() && more.runs_.back()->size() < 2 * hashes.size();
         more.runs_.pop_back()) {
      std::vector<uint64_t> merged;
      merged.reserve(hashes.size() + more.runs_.back()->size());
      std::ranges::set_union(hashes, *more.runs_.back(), std::back_inserter(merged));
      hashes = std::move(merged);
    }
    if (!hashes.empty()) more.runs_.push_back(std::make_shared<const Run>(std::move(hashes)));
    return more;
  }

 private:
  using Run = std::vector<uint64_t>;

  std::vector<std::shared_ptr<const Run>> runs_;
};

}  // namespace podium::serving
