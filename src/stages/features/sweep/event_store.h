#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/pool.h"
#include "base/result.h"
#include "io/sql/engine.h"
#include "io/storage/spill_file.h"
#include "stages/features/sweep/accumulator.h"

namespace podium::features {

struct Entity {
  std::string_view name;
  Events events;
  /// In order of time. A request asks for the values at its `time`. It is stored as an event that
  /// never counts, whose one input is the asker's number for it.
  Events requests;
};

/// Events and requests, by entity. Entities are dealt into shards by hash. A pass has as many
/// shards in memory as fit the budget, and at least one; later ones wait on disk.
class EventStore {
 public:
  static constexpr size_t kShards = 256;

  EventStore(const Program& program, int64_t budget_bytes, std::string scratch_folder);

  /// `query` gives the columns that `Event::Column` lists, with no null before the inputs.
  [[nodiscard]] Result<void> AddEvents(sql::Engine& engine, const std::string& query);

  /// `query` gives an entity, which may be null, a time and a number for each request.
  [[nodiscard]] Result<void> AddRequests(sql::Engine& engine, const std::string& query);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] size_t first_shard() const { return first_shard_; }
  [[nodiscard]] size_t end_shard() const { return end_shard_; }
  [[nodiscard]] int64_t CountEvents() const { return event_count_; }

  /// Of a shard of this pass, after the last addition. Threads may ask for different ones at once.
  [[nodiscard]] const std::vector<Entity>& Entities(size_t shard);

  /// Frees this pass's shards and turns to the next ones; false if there are none. An error says
  /// that this pass lacked some of its entities' events.
  [[nodiscard]] Result<bool> NextPass();

 private:
  /// What one thread has added to one shard.
  struct Part {
    std::vector<std::string> blocks;  ///< Of event records.
    int64_t bytes = 0;
  };
  using ThreadParts = std::array<Part, kShards>;

  /// A shard of this pass, once it is sorted.
  struct Shard {
    std::vector<std::string> restored_blocks;
    std::vector<const Event*> events;
    std::vector<Entity> entities;
  };

  Result<int64_t> Add(sql::Engine& engine, const std::string& query,
                      const std::vector<sql::Type>& inputs);
  void AddBatch(const sql::Batch& batch);
  [[nodiscard]] size_t EndOfPass() const;
  void Spill(const Part& part, size_t shard);
  std::vector<std::string> Restore(size_t shard);

  const Program& program_;
  size_t first_shard_ = 0;
  std::atomic<size_t> end_shard_ = kShards;
  int64_t budget_bytes_;
  Pool<ThreadParts> parts_;
  int64_t event_count_ = 0;
  storage::SpillFile file_;

  std::mutex mutex_;                            ///< Guards the next three.
  std::array<int64_t, kShards> shard_bytes_{};  ///< In memory or not.
  std::array<std::vector<storage::SpillFile::Extent>, kShards> spilled_;
  std::optional<Error> error_;

  std::array<std::optional<Shard>, kShards> shards_;
};

}  // namespace podium::features
