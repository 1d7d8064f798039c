#pragma once

#include <map>
#include <optional>

#include "stages/features/sweep/event.h"
#include "stages/features/sweep/exact_sum.h"
#include "stages/features/sweep/program.h"

namespace podium::features {

/// What a measure aggregates, and how. It refers to its program.
struct Operation {
  Operation(const Program& program, const Measure& its_measure);

  /// Whether the event passes the measure's filter and has its inputs.
  [[nodiscard]] bool Takes(const Event& event) const {
    const auto lacks = [&](const std::optional<size_t>& input) {
      return input && !event.Has(*input);
    };
    return !lacks(measure->filter) && !lacks(measure->argument) && !lacks(measure->by);
  }

  /// The event's time, if the measure has no argument.
  [[nodiscard]] Scalar ArgumentOf(const Event& event) const {
    if (argument == nullptr) return {event.time};
    return event.input(*measure->argument).Read(*argument);
  }

  /// Calls `use` with each of the event's keys. The measure has `by`.
  template <typename Use>
  void ForEachKey(const Event& event, Use use) const {
    if (!has_many_keys) return use(event.input(*measure->by).Read(*key));
    for (const Cell& item : event.input(*measure->by).Items()) use(item.Read(*key));
  }

  [[nodiscard]] bool IsSum() const {
    return measure->aggregate == Aggregate::kSum || measure->aggregate == Aggregate::kAvg;
  }

  const Measure* measure;
  const sql::Type* argument = nullptr;
  const sql::Type* key = nullptr;
  const sql::Type* result;  ///< Of the value, or of one key's.
  bool has_many_keys = false;
};

/// The state of a value, or of one key of its map. Gold and served values both come from here.
class AggregateState {
 public:
  /// Adds `events` that have this argument, or whose sum it is. A `sign` of -1 takes them out.
  void Change(const Operation& operation, const Scalar& argument, int sign, int64_t events = 1);

  [[nodiscard]] bool empty() const { return events_ == 0; }

  /// Nothing is null. Clears `fits` if a sum is too large for its type.
  [[nodiscard]] std::optional<Scalar> Read(const Operation& operation, Micros at, bool& fits) const;

 private:
  [[nodiscard]] Scalar ReadSum(const Operation& operation, bool& fits) const;

  int64_t events_ = 0;
  IntegerSum integers_;
  RealSum reals_;
  std::map<Scalar, int64_t> occurrences_;
};

/// Whether a decimal can hold these digits.
bool FitsDecimal(Int128 unscaled);

}  // namespace podium::features
