#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/result.h"
#include "io/sql/function.h"
#include "stages/features/summary/terms.h"
#include "stages/features/sweep/event_store.h"
#include "stages/features/sweep/sweep.h"

namespace podium::features {

/// At which times to give an entity's values.
struct Schedule {
  enum class Kind {
    kEveryone,   ///< At each of `times`, if it is active then or has a request.
    kRequested,  ///< At each of `times`, if it has a request.
    kSince,      ///< At each of `times` that is after its earliest request's.
    kOwnTimes,   ///< At the time of each of its requests.
  };

  Kind kind;
  std::vector<Micros> times;  ///< In order.
  /// Also gives each `_summary`, and a row to an idle entity that has one.
  bool summarizes = false;
};

/// A store's values as a table: `_entity`, `_at`, the request's `_row`, `_is_active`, `_summary`,
/// and each measure as `_measure0`, `_measure1`…
class SweepSource : public sql::RowSource {
 public:
  /// `store` must outlive the statement that reads this.
  SweepSource(EventStore& store, Schedule schedule);

  [[nodiscard]] const std::vector<sql::Column>& columns() const override { return columns_; }
  size_t Fill(std::span<sql::VectorWriter> out) override;

  /// After the statement: whether its rows can be trusted.
  [[nodiscard]] Result<void> Status() const { return status_; }

 private:
  /// A place in a shard, at which any thread can carry on.
  struct Position {
    Sweep sweep;
    std::span<const Entity> waiting;
    const Entity* entity = nullptr;
    size_t step = 0;
    size_t end_step = 0;
    size_t batch_bytes = 0;  ///< Of the summaries in the batch that is being filled.
  };

  std::unique_ptr<Position> TakePosition();
  bool NextEntity(Position& position);
  bool WriteNext(Position& position, std::span<sql::VectorWriter> out, size_t row);

  EventStore& store_;
  Schedule schedule_;
  Summarizer summarizer_;
  std::vector<sql::Column> columns_;
  std::atomic<size_t> next_shard_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Position>> paused_;
  Result<void> status_;
};

}  // namespace podium::features
