#pragma once

// What the generators of sample data share.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "app/init/starter.h"
#include "base/result.h"
#include "base/time.h"

namespace podium::init {

/// SplitMix64 with integer arithmetic alone, so that every compiler and library gives the same
/// draws. Draw at most once per expression: C++ leaves the order of operands open.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  uint64_t Bits() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  /// From 0 to `limit` - 1; 0 if there is no such number.
  int64_t Below(int64_t limit) {
    const unsigned __int128 bits = Bits();
    return limit > 0 ? static_cast<int64_t>((bits * limit) >> 64) : 0;
  }

  /// Like `Below`, but small numbers are far likelier.
  int64_t Skewed(int64_t limit) { return Below(Below(Below(limit) + 1) + 1); }

  /// True `per_mille` times in 1,000.
  bool Chance(int per_mille) { return Below(1000) < per_mille; }

  template <typename Choices>
  const auto& Pick(const Choices& choices) {
    return choices[Below(std::ssize(choices))];
  }

 private:
  uint64_t state_;
};

/// Whole UTC days, of which the last is cut off by the clock.
struct Period {
  Micros start;
  Micros end;  ///< The last whole second before the clock.

  static Period Until(Micros now, int days) {
    const Micros end = FloorDiv(now - 1, kSecond) * kSecond;
    return {(FloorDiv(end, kDay) - days + 1) * kDay, end};
  }
};

using FileSink = std::function<Result<void>(const std::string& name, std::string_view bytes)>;

/// A template's data: the files that it may write, and the call that writes them.
struct Sample {
  std::vector<std::string> files;
  std::function<Result<void>(const FileSink&)> write;
};

/// Segment's events, a file per day of arrival, and a catalogue of items.
Sample ShopSample(const SampleSize& size, Micros now);

Sample OrdersSample(const SampleSize& size, Micros now);

}  // namespace podium::init
