#include "stages/features/sweep/event_store.h"

#include <algorithm>
#include <memory_resource>
#include <numeric>
#include <unordered_map>

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/function.h"
#include "io/sql/sql_format.h"
#include "stages/features/sweep/sweep.h"

namespace podium::features {
namespace {

using sql::Kind;

/// What sorting and grouping add to each row, and a guess at its share of its entity.
constexpr int64_t kIndexBytesPerRow = 40;

/// A thread gathers this much for later passes, or a 16th of the budget, before it writes it out.
constexpr int64_t kMostWaitingBytes = 16 << 20;

/// Records are kept in blocks of about this size, since one growing buffer would waste half of it.
constexpr size_t kBlockBytes = 16 << 10;

}  // namespace

EventStore::EventStore(const Program& program, int64_t budget_bytes, std::string scratch_folder)
    : program_(program),
      budget_bytes_(budget_bytes),
      parts_([] { return std::make_unique<ThreadParts>(); }),
      file_(std::move(scratch_folder)) {}

Result<void> EventStore::AddEvents(sql::Engine& engine, const std::string& query) {
  event_count_ += PODIUM_TRY(Add(engine, query, program_.inputs));
  return {};
}

Result<void> EventStore::AddRequests(sql::Engine& engine, const std::string& query) {
  const std::string events =
      PODIUM_SQL("SELECT #1, #2, {kNever}, {kNever}, #3 FROM ({query})", kNever, query);
  PODIUM_TRY(Add(engine, events, {{Kind::kBigInt}}));
  return {};
}

Result<int64_t> EventStore::Add(sql::Engine& engine, const std::string& query,
                                const std::vector<sql::Type>& inputs) {
  const std::vector<sql::Type> types = Event::ColumnTypes(inputs);
  std::string arguments = "#1";
  for (size_t column = 2; column <= types.size(); ++column) arguments += Format(", #{}", column);
  // A function gets the rows on DuckDB's own threads, with no copy of the result.
  const auto take = [this](const sql::Batch& batch, sql::VectorWriter& result) {
    AddBatch(batch);
    for (size_t row = 0; row < batch.rows(); ++row) result.SetInteger(row, 1);
  };
  const std::string sink = PODIUM_TRY(sql::DefineLambda(engine, {types, {Kind::kBoolean}}, take));
  const int64_t rows = PODIUM_TRY(engine.Integer(
      PODIUM_SQL("SELECT count({sink}({arguments})) FROM ({query})", sink, arguments, query)));
  if (error_) return std::unexpected(*error_);
  return rows;
}

void EventStore::AddBatch(const sql::Batch& batch) {
  const Pool<ThreadParts>::Loan parts = parts_.Borrow();
  std::array<int64_t, kShards> added{};
  std::string record;
  for (size_t row = 0; row < batch.rows(); ++row) {
    record.clear();
    Event::Append({&batch[0], batch.columns()}, row, record);
    const size_t shard = Hash64(Event::FirstOf(record).entity()) % kShards;
    std::vector<std::string>& blocks = (*parts)[shard].blocks;
    if (blocks.empty()) blocks.emplace_back();
    if (blocks.back().size() + record.size() > kBlockBytes) {
      blocks.back().shrink_to_fit();
      blocks.emplace_back().reserve(kBlockBytes);
    }
    blocks.back() += record;
    added[shard] += std::ssize(record) + kIndexBytesPerRow;
  }

  std::unique_lock lock(mutex_);
  for (size_t shard = 0; shard < kShards; ++shard) {
    shard_bytes_[shard] += added[shard];
    (*parts)[shard].bytes += added[shard];
  }
  const size_t end = end_shard_ = EndOfPass();
  lock.unlock();

  int64_t waiting = 0;
  for (size_t shard = end; shard < kShards; ++shard) waiting += (*parts)[shard].bytes;
  if (waiting < std::min(budget_bytes_ / 16, kMostWaitingBytes)) return;
  for (size_t shard = end; shard < kShards; ++shard)
    Spill(std::exchange((*parts)[shard], {}), shard);
}

size_t EventStore::EndOfPass() const {
  size_t end = first_shard_ + 1;
  int64_t total = shard_bytes_[first_shard_];
  while (end < kShards && total + shard_bytes_[end] <= budget_bytes_) total += shard_bytes_[end++];
  return end;
}

void EventStore::Spill(const Part& part, size_t shard) {
  if (part.blocks.empty()) return;
  const Result<storage::SpillFile::Extent> extent = file_.Append(Join(part.blocks, ""));
  const std::scoped_lock lock(mutex_);
  if (extent) {
    spilled_[shard].push_back(*extent);
  } else {
    error_ = extent.error();
  }
}

std::vector<std::string> EventStore::Restore(size_t shard) {
  std::vector<std::string> blocks;
  for (const storage::SpillFile::Extent extent : spilled_[shard]) {
    Result<std::string> block = file_.Read(extent);
    if (!block) {
      const std::scoped_lock lock(mutex_);
      error_ = block.error();
      break;
    }
    blocks.push_back(*std::move(block));
  }
  return blocks;
}

Result<bool> EventStore::NextPass() {
  if (error_) return std::unexpected(*error_);
  for (; first_shard_ < end_shard_; ++first_shard_) {
    shards_[first_shard_].reset();
    for (const std::unique_ptr<ThreadParts>& parts : parts_.all()) (*parts)[first_shard_] = Part();
  }
  if (first_shard_ == kShards) return false;
  end_shard_ = EndOfPass();
  return true;
}

const std::vector<Entity>& EventStore::Entities(size_t shard) {
  if (shards_[shard]) return shards_[shard]->entities;
  Shard& sorted = shards_[shard].emplace(Restore(shard));

  // A counting sort into buckets: entity number n has its events in 2n and its requests in 2n + 1.
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<std::string_view, size_t> numbers(&memory);
  std::vector<std::pair<size_t, const Event*>> bucketed;
  const auto add = [&](std::string_view records) {
    for (; !records.empty(); records.remove_prefix(Event::FirstOf(records).size)) {
      const Event& event = Event::FirstOf(records);
      const size_t number = numbers.try_emplace(event.entity(), numbers.size()).first->second;
      bucketed.emplace_back((2 * number) + (event.from == kNever ? 1 : 0), &event);
    }
  };
  std::ranges::for_each(sorted.restored_blocks, add);
  for (const auto& parts : parts_.all()) std::ranges::for_each((*parts)[shard].blocks, add);
  std::vector<size_t> starts((2 * numbers.size()) + 2);
  for (const auto& [bucket, event] : bucketed) ++starts[bucket + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  sorted.events.resize(bucketed.size());
  for (const auto& [bucket, event] : bucketed) sorted.events[starts[bucket + 1]++] = event;

  const auto members = [&](size_t bucket) {
    return std::span(sorted.events).subspan(starts[bucket], starts[bucket + 1] - starts[bucket]);
  };
  sorted.entities.resize(numbers.size());
  for (const auto& [name, number] : numbers) {
    SortEvents(program_, members(2 * number));
    std::ranges::sort(members((2 * number) + 1), {}, &Event::time);
    sorted.entities[number] = {name, members(2 * number), members((2 * number) + 1)};
  }
  return sorted.entities;
}

}  // namespace podium::features
