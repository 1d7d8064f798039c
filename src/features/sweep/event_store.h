#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/pool.h"
#include "base/result.h"
#include "engine/engine.h"
#include "features/sweep/accumulator.h"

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

/// Events and requests in memory, by entity. Entities are dealt into shards by hash, and the store
/// holds as many shards as fit its budget, so that a large table takes several passes.
class EventStore {
 public:
  static constexpr size_t kShards = 256;

  /// Takes shards from `first_shard` on: at least one, whatever its size.
  EventStore(const Program& program, size_t first_shard, int64_t budget_bytes);
  ~EventStore();

  /// `query` gives the columns that `EventArena` lists, with no null before the inputs.
  [[nodiscard]] Result<void> AddEvents(engine::Engine& engine, const std::string& query);

  /// `query` gives a request's members.
  [[nodiscard]] Result<void> AddRequests(engine::Engine& engine, const std::string& query);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] size_t first_shard() const { return first_shard_; }
  [[nodiscard]] size_t end_shard() const { return end_shard_; }
  [[nodiscard]] int64_t CountEvents() const;

  /// After the last addition. Threads may ask for different shards at once.
  [[nodiscard]] const std::vector<Entity>& Entities(size_t shard);

 private:
  struct Part;
  struct Shard;
  /// What one thread has added to each shard.
  using Lane = std::array<std::unique_ptr<Part>, kShards>;
  using AddRow = void (*)(Part&, const engine::Batch&, size_t);

  Result<void> Add(engine::Engine& engine, const std::string& query,
                   std::vector<engine::Type> types, AddRow add_row);
  void AddBatch(const engine::Batch& batch, AddRow add_row);
  void KeepToBudget(Lane& lane);

  const Program& program_;
  size_t first_shard_;
  std::atomic<size_t> end_shard_ = kShards;
  int64_t budget_bytes_;
  Pool<Lane> lanes_;
  std::mutex budget_mutex_;
  std::array<int64_t, kShards> shard_bytes_{};
  std::array<std::unique_ptr<Shard>, kShards> shards_;
};

}  // namespace podium::features
