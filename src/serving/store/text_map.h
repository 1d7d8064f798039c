#pragma once

#include <boost/unordered/concurrent_flat_map.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.h"

namespace podium::serving {

/// Thread-safe.
template <typename T>
using TextMap = boost::concurrent_flat_map<std::string, T, TextHash, std::equal_to<>>;

/// The value of each key, or an empty one. The lookups overlap their waits for memory.
template <typename T>
std::vector<T> FindAll(const TextMap<T>& map, std::span<const std::string_view> keys) {
  std::vector<T> values(keys.size());
  size_t next = 0;
  map.cvisit(keys.begin(), keys.end(), [&](const auto& entry) {
    while (keys[next] != entry.first) ++next;
    values[next++] = entry.second;
  });
  return values;
}

}  // namespace podium::serving
