#pragma once

#include <map>
#include <span>
#include <vector>

#include "stages/features/sweep/aggregate_state.h"

namespace podium::features {

/// One entity's events, in order of time and then of the program's `tie`.
using Events = std::span<const Event* const>;

/// A measure's value over a set of events that changes.
class Accumulator {
 public:
  /// Both must outlive it.
  Accumulator(const Program& program, const Measure& measure) : operation_(program, measure) {}

  /// Empties the set, which will be drawn from `events`.
  void Reset(Events events);

  /// Adds the event at `index` if `sign` is 1, and takes it out if -1.
  void Change(size_t index, int sign);

  /// False if a sum does not fit its type.
  [[nodiscard]] bool Write(Micros at, sql::VectorWriter& out, size_t row) const;

 private:
  void WriteLast(sql::VectorWriter& out, size_t row) const;

  Operation operation_;
  Events events_;
  AggregateState whole_;
  std::map<Scalar, AggregateState> by_key_;
  std::vector<uint64_t> members_;  ///< For `last`: a bit per event. The last word is never zero.
  int64_t member_count_ = 0;
};

}  // namespace podium::features
