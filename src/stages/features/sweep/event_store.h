#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/pool.h"
#include "base/result.h"
#include "io/sql/engine.h"
#include "stages/features/sweep/accumulator.h"
#include "stages/features/sweep/spill_file.h"

namespace podium::features {

/// Asks for an entity's values.
struct Request {
  std::string_view entity;
  Micros time;
  int64_t row;  ///< The asker's own number.
};

/// Stands for a null entity in a request. It is not UTF-8, so no event has it.
inline constexpr std::string_view kNoEntity = "\xff";

struct Entity {
  std::string_view name;
  Events events;
  std::span<const Request* const> requests;  ///< In order of time.
};

/// Events and requests, by entity. Entities are dealt into shards by hash. A pass has as many
/// shards in memory as fit the budget, and at least one; later ones wait on disk.
class EventStore {
 public:
  static constexpr size_t kShards = 256;

  EventStore(const Program& program, int64_t budget_bytes, std::string scratch_folder);
  ~EventStore();

  /// `query` gives the columns that `EventArena` lists, with no null before the inputs.
  [[nodiscard]] Result<void> AddEvents(sql::Engine& engine, const std::string& query);

  /// `query` gives a request's members.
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
  struct Part;
  struct Shard;
  /// What one thread has added to each shard.
  using Lane = std::array<std::unique_ptr<Part>, kShards>;
  using AddRow = void (*)(Part&, const sql::Batch&, size_t);

  Result<int64_t> Add(sql::Engine& engine, const std::string& query, std::vector<sql::Type> types,
                      AddRow add_row);
  void AddBatch(const sql::Batch& batch, AddRow add_row);
  void KeepToBudget(Lane& lane);
  [[nodiscard]] size_t EndOfPass() const;
  void Spill(const Part& part, size_t shard);
  void Restore(size_t shard, Part& part);

  const Program& program_;
  size_t first_shard_ = 0;
  std::atomic<size_t> end_shard_ = kShards;
  int64_t budget_bytes_;
  Pool<Lane> lanes_;
  int64_t event_count_ = 0;
  SpillFile file_;

  std::mutex mutex_;                            ///< Guards the next three.
  std::array<int64_t, kShards> shard_bytes_{};  ///< In memory or not.
  std::array<std::vector<SpillFile::Extent>, kShards> spilled_;
  std::optional<Error> error_;

  std::array<std::unique_ptr<Shard>, kShards> shards_;
};

}  // namespace podium::features
