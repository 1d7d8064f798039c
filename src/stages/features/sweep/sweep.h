#pragma once

#include <span>
#include <vector>

#include "stages/features/sweep/accumulator.h"

namespace podium::features {

/// Puts one entity's events in the order that a sweep needs.
void SortEvents(const Program& program, std::span<const Event*> events);

/// Follows one entity's values through time. Each event joins and leaves each measure at most
/// once, however many times are asked for. Every feature value comes from here.
class Sweep {
 public:
  /// `program` must outlive it.
  explicit Sweep(const Program& program);

  /// Turns to another entity, before all of its events.
  void Start(Events events);

  /// `at` never goes back.
  void AdvanceTo(Micros at);

  [[nodiscard]] bool IsActive() const { return active_events_ > 0; }

  /// Writes each measure to its column. Gives a measure whose sum does not fit, or null.
  [[nodiscard]] const Measure* Write(std::span<sql::VectorWriter> columns, size_t row) const;

 private:
  void MoveWindows();
  void SetCounted(uint32_t index, bool is_counted);

  /// A measure holds the counted events from its `tail` on.
  struct Track {
    Accumulator accumulator;
    size_t tail = 0;
  };

  const Program& program_;
  Events events_;
  Micros at_ = kAlways;
  std::vector<Track> tracks_;
  std::vector<bool> is_counted_;
  /// The events that are yet to start and to stop counting, the next one last.
  std::vector<uint32_t> starting_;
  std::vector<uint32_t> stopping_;
  size_t activity_tail_ = 0;
  int64_t active_events_ = 0;
};

}  // namespace podium::features
