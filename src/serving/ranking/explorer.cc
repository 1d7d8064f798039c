#include "serving/ranking/explorer.h"

#include <cmath>
#include <random>
#include <ranges>

#include "base/hash.h"
#include "base/random.h"

namespace podium::serving {
namespace {

std::mt19937_64& Generator() {
  thread_local std::mt19937_64 generator(RandomBits());
  return generator;
}

}  // namespace

size_t Exposure::PlaceOf(std::string_view id) const { return Hash64(id) % counts_.size(); }

std::vector<size_t> DrawPlaces(size_t length, double share) {
  const double offset = std::uniform_real_distribution<double>()(Generator());
  const auto before = [&](size_t place) {
    return std::floor((static_cast<double>(place) * share) + offset);
  };
  std::vector<size_t> places;
  for (size_t place = 0; place < length; ++place) {
    if (before(place + 1) > before(place)) places.push_back(place);
  }
  return places;
}

std::vector<size_t> DrawSample(size_t size, size_t count) {
  if (size <= count) return {std::from_range, std::views::iota(size_t{0}, size)};
  std::vector<size_t> sample(count);
  std::uniform_int_distribution<size_t> any(0, size - 1);
  for (size_t& each : sample) each = any(Generator());
  return sample;
}

}  // namespace podium::serving
