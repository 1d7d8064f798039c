#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <ranges>
#include <span>
#include <vector>

namespace podium::serving {

/// An entry of a sparse vector.
struct Weighted {
  uint32_t number;
  float weight;
};

inline constexpr auto kIsHeavier = [](const Weighted& left, const Weighted& right) {
  return left.weight != right.weight ? left.weight > right.weight : left.number < right.number;
};

inline void KeepHeaviest(std::vector<Weighted>& entries, size_t count) {
  const auto end = entries.begin() + static_cast<ptrdiff_t>(std::min(count, entries.size()));
  std::ranges::partial_sort(entries, end, kIsHeavier);
  entries.erase(end, entries.end());
}

/// Lists of entries, end to end.
struct SparseRows {
  std::vector<uint32_t> starts = {0};
  std::vector<Weighted> entries;

  [[nodiscard]] size_t size() const { return starts.size() - 1; }
  [[nodiscard]] std::span<const Weighted> operator[](size_t row) const {
    return std::span(entries).subspan(starts[row], starts[row + 1] - starts[row]);
  }

  [[nodiscard]] SparseRows Transposed(size_t columns) const {
    SparseRows other{std::vector<uint32_t>(columns + 1), std::vector<Weighted>(entries.size())};
    for (const Weighted& entry : entries) ++other.starts[entry.number + 1];
    std::inclusive_scan(other.starts.begin(), other.starts.end(), other.starts.begin());
    std::vector<uint32_t> next = other.starts;
    for (uint32_t row = 0; row < size(); ++row) {
      for (const auto [column, weight] : (*this)[row])
        other.entries[next[column]++] = {row, weight};
    }
    return other;
  }
};

/// A sum for each of many numbers, few of which are used at a time.
class SparseSums {
 public:
  explicit SparseSums(size_t size) : sums_(size), used_(size + 1) {}

  [[nodiscard]] float operator[](uint32_t number) const { return sums_[number]; }
  [[nodiscard]] std::span<const uint32_t> used() const { return std::span(used_).first(count_); }

  /// Adds `scale` times each weight. All of those products must be above 0.
  void Add(std::span<const Weighted> entries, float scale) {
    for (const auto [number, weight] : entries) {
      // Without a branch, which could not be predicted.
      used_[count_] = number;
      count_ += static_cast<size_t>(sums_[number] == 0);
      sums_[number] += scale * weight;
    }
  }

  [[nodiscard]] std::vector<Weighted> Entries() const {
    const auto entry = [&](uint32_t number) { return Weighted{number, sums_[number]}; };
    return {std::from_range, used() | std::views::transform(entry)};
  }

  void Clear() {
    for (const uint32_t number : used()) sums_[number] = 0;
    count_ = 0;
  }

 private:
  std::vector<float> sums_;
  std::vector<uint32_t> used_;
  size_t count_ = 0;
};

}  // namespace podium::serving
