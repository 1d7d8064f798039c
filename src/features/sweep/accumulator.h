#pragma once

#include <map>
#include <span>
#include <vector>

#include "features/sweep/event.h"
#include "features/sweep/exact_sum.h"

namespace podium::features {

/// One entity's events, in order of time and then of the program's `tie`.
using Events = std::span<const Event* const>;

/// A measure's value over a set of events that changes.
class Accumulator {
 public:
  /// Both must outlive it.
  Accumulator(const Program& program, const Measure& measure);

  /// Empties the set, which will be drawn from `events`.
  void Reset(Events events);

  /// Adds the event at `index` if `sign` is 1, and takes it out if -1.
  void Change(size_t index, int sign);

  /// False if a sum does not fit its type.
  [[nodiscard]] bool Write(Micros at, engine::VectorWriter& out, size_t row) const;

 private:
  /// The state of the value, or of one key of its map.
  struct Tally {
    int64_t events = 0;
    IntegerSum integers;
    RealSum reals;
    std::map<Scalar, int64_t> occurrences;
  };

  void Count(Tally& tally, const Scalar& argument, int sign) const;
  void CountUnder(const Scalar& key, const Scalar& argument, int sign);
  [[nodiscard]] bool Write(const Tally& tally, Micros at, engine::VectorWriter& out,
                           size_t row) const;
  [[nodiscard]] bool WriteSum(const Tally& tally, engine::VectorWriter& out, size_t row) const;
  void WriteLast(engine::VectorWriter& out, size_t row) const;
  [[nodiscard]] Scalar ArgumentOf(const Event& event) const;

  const Program* program_;
  const Measure* measure_;
  const engine::Type* argument_type_;  ///< Null if it takes none.
  Events events_;
  Tally whole_;
  std::map<Scalar, Tally> by_key_;
  std::vector<uint64_t> members_;  ///< For `last`: a bit per event. The last word is never zero.
};

}  // namespace podium::features
