#pragma once

// What `explore` needs: which places of a list to give away, and which items have been shown least.

#include <atomic>
#include <cstdint>
#include <string_view>
#include <vector>

namespace podium::serving {

/// How often this process has shown each item. Items share counters, so that any number of them
/// takes the same memory. Thread-safe.
class Exposure {
 public:
  void Note(std::string_view id) { counts_[PlaceOf(id)].fetch_add(1, std::memory_order_relaxed); }
  [[nodiscard]] uint32_t Of(std::string_view id) const {
    return counts_[PlaceOf(id)].load(std::memory_order_relaxed);
  }

 private:
  [[nodiscard]] size_t PlaceOf(std::string_view id) const;

  std::vector<std::atomic<uint32_t>> counts_ = std::vector<std::atomic<uint32_t>>(1 << 20);
};

/// Evenly spaced places below `length`, in order. Each is among them with the chance `share`.
std::vector<size_t> DrawPlaces(size_t length, double share);

/// `count` numbers below `size`, of which some may be equal; all of them if they are no more.
std::vector<size_t> DrawSample(size_t size, size_t count);

}  // namespace podium::serving
