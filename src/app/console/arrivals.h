#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "base/time.h"
#include "tables/iceberg/catalog.h"

namespace podium::console {

/// Counts the records that stream in, second by second. Thread-safe, and quick enough for the
/// collector to call.
class Arrivals {
 public:
  static constexpr int64_t kSecondsKept = 120;
  static constexpr int64_t kSecondsInRate = 5;

  void Note(const iceberg::TableName& table, int64_t records, Micros at);

  /// A run that began at `started_at` has put the table's earlier records in bronze. Gives when the
  /// oldest of those came, if there were any.
  std::optional<Micros> NoteIngested(const iceberg::TableName& table, Micros started_at);

  /// When the oldest record that bronze lacks came.
  [[nodiscard]] std::optional<Micros> WaitingSince(const iceberg::TableName& table) const;

  /// Records a second, over the last whole seconds.
  [[nodiscard]] double Rate(const iceberg::TableName& table, Micros now) const;

  /// All tables' records in each whole second that is kept, oldest first.
  [[nodiscard]] std::vector<int64_t> History(Micros now) const;

 private:
  struct Source {
    struct Slot {
      int64_t second = 0;
      int64_t records = 0;
    };

    [[nodiscard]] int64_t RecordsIn(int64_t second) const;

    std::array<Slot, kSecondsKept + 1> slots;  ///< A ring, with room for the current second.
    std::optional<Micros> waiting_since;
    Micros last_at = 0;
  };

  mutable std::mutex mutex_;
  std::map<iceberg::TableName, Source> sources_;
};

}  // namespace podium::console
