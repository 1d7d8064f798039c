#pragma once

// A feature group's aggregates, as the sweep runs them. SQL has already computed their inputs.

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "io/sql/type.h"
#include "project/spec.h"

namespace podium::features {

using project::Aggregate;

/// Times that no event has.
inline constexpr Micros kNever = INT64_MAX;
inline constexpr Micros kAlways = -INT64_MAX;

/// Holds the events from `Start(at)` up to but not including `at`.
struct Window {
  Micros length;
  Micros hop;

  /// With the hop that suits its length.
  static constexpr Window Hopping(Micros length) {
    if (length <= kMinute) return {length, kSecond};
    if (length <= kHour) return {length, kMinute};
    return {length, length <= 7 * kDay ? kHour : kDay};
  }

  [[nodiscard]] constexpr Micros Start(Micros at) const { return FloorDiv(at - length, hop) * hop; }

  /// The first time at which it no longer holds `time`.
  [[nodiscard]] constexpr Micros LeavesAt(Micros time) const {
    return ((FloorDiv(time, hop) + 1) * hop) + length;
  }
};

/// One aggregate. It skips an event in which one of the inputs that it numbers is null.
struct Measure {
  std::string name;
  Aggregate aggregate = Aggregate::kCount;
  std::optional<size_t> filter;
  std::optional<size_t> argument;
  std::optional<size_t> by;
  std::optional<Window> window;
  size_t length = 1;  ///< Of `last`.
  sql::Type type;     ///< Of the result; a map with `by`.
};

struct Program {
  /// Scalars and, for `by`, lists of scalars.
  std::vector<sql::Type> inputs;
  std::vector<Measure> measures;
  /// The input that orders events of one time.
  std::optional<size_t> tie;
  /// An entity is active while it has an event, in this window if there is one.
  std::optional<Window> activity;
};

}  // namespace podium::features
