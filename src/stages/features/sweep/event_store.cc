#include "stages/features/sweep/event_store.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <unordered_map>

#include "base/bytes.h"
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

/// Hands a query's rows to C++ on DuckDB's own threads, with no copy of the result.
class Sink : public sql::RowFunction {
 public:
  Sink(std::vector<sql::Type> parameters, std::function<void(const sql::Batch&)> take)
      : RowFunction({std::move(parameters), {Kind::kBoolean}}), take_(std::move(take)) {}

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override {
    take_(arguments);
    for (size_t row = 0; row < arguments.rows(); ++row) result.SetInteger(row, 1);
  }

 private:
  std::function<void(const sql::Batch&)> take_;
};

std::string_view EntityAt(const sql::Batch& batch, size_t row) {
  return batch[0].IsNull(row) ? kNoEntity : batch[0].Text(row);
}

/// Numbers entities in the order in which it meets them.
using Numbers = std::pmr::unordered_map<std::string_view, uint32_t>;

/// Rows grouped by the number of their entity, with a counting sort.
template <typename Row>
class Grouped {
 public:
  void Add(const Row* row, Numbers& numbers) {
    const auto next = static_cast<uint32_t>(numbers.size());
    numbered_.emplace_back(numbers.try_emplace(row->entity, next).first->second, row);
  }

  /// Moves the rows to `rows`.
  void Sort(size_t entities, std::vector<const Row*>& rows) {
    starts_.assign(entities + 2, 0);
    for (const auto& [number, row] : numbered_) ++starts_[number + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    rows.resize(numbered_.size());
    for (const auto& [number, row] : numbered_) rows[starts_[number + 1]++] = row;
    rows_ = rows;
  }

  [[nodiscard]] std::span<const Row*> Of(uint32_t number) const {
    return rows_.subspan(starts_[number], starts_[number + 1] - starts_[number]);
  }

 private:
  std::vector<std::pair<uint32_t, const Row*>> numbered_;
  std::vector<size_t> starts_;
  std::span<const Row*> rows_;
};

}  // namespace

struct EventStore::Part {
  EventArena arena;
  std::vector<const Event*> events;
  std::vector<Request> requests;
  int64_t reported_bytes = 0;

  [[nodiscard]] int64_t Bytes() const {
    return arena.bytes() + (std::ssize(requests) * int64_t{sizeof(Request)}) +
           ((std::ssize(events) + std::ssize(requests)) * kIndexBytesPerRow);
  }
};

struct EventStore::Shard {
  Part restored;
  std::vector<const Event*> events;
  std::vector<const Request*> requests;
  std::vector<Entity> entities;
};

EventStore::EventStore(const Program& program, int64_t budget_bytes, std::string scratch_folder)
    : program_(program),
      budget_bytes_(budget_bytes),
      lanes_([] { return std::make_unique<Lane>(); }),
      file_(std::move(scratch_folder)) {}

EventStore::~EventStore() = default;

Result<void> EventStore::AddEvents(sql::Engine& engine, const std::string& query) {
  std::vector<sql::Type> types = {{}, {Kind::kBigInt}, {Kind::kBigInt}, {Kind::kBigInt}};
  types.insert(types.end(), program_.inputs.begin(), program_.inputs.end());
  event_count_ += PODIUM_TRY(
      Add(engine, query, std::move(types), [](Part& part, const sql::Batch& batch, size_t row) {
        part.events.push_back(part.arena.Add({&batch[0], batch.columns()}, row));
      }));
  return {};
}

Result<void> EventStore::AddRequests(sql::Engine& engine, const std::string& query) {
  PODIUM_TRY(Add(engine, query, {{}, {Kind::kBigInt}, {Kind::kBigInt}},
                 [](Part& part, const sql::Batch& batch, size_t row) {
                   part.requests.push_back({part.arena.Copy(EntityAt(batch, row)),
                                            batch[1].At<Micros>(row), batch[2].At<int64_t>(row)});
                 }));
  return {};
}

Result<int64_t> EventStore::Add(sql::Engine& engine, const std::string& query,
                                std::vector<sql::Type> types, AddRow add_row) {
  std::vector<std::string> arguments;
  arguments.reserve(types.size());
  while (arguments.size() < types.size()) arguments.push_back(Format("#{}", arguments.size() + 1));
  const std::string sink = PODIUM_TRY(engine.Define(std::make_shared<Sink>(
      std::move(types), [this, add_row](const sql::Batch& batch) { AddBatch(batch, add_row); })));
  const int64_t rows = PODIUM_TRY(engine.Integer(PODIUM_SQL(
      "SELECT count({sink}({arguments})) FROM ({query})", sink, Join(arguments, ", "), query)));
  if (error_) return std::unexpected(*error_);
  return rows;
}

void EventStore::AddBatch(const sql::Batch& batch, AddRow add_row) {
  const Pool<Lane>::Loan lane = lanes_.Borrow();
  for (size_t row = 0; row < batch.rows(); ++row) {
    std::unique_ptr<Part>& part = (*lane)[Hash64(EntityAt(batch, row)) % kShards];
    if (part == nullptr) part = std::make_unique<Part>();
    add_row(*part, batch, row);
  }
  KeepToBudget(*lane);
}

void EventStore::KeepToBudget(Lane& lane) {
  std::unique_lock lock(mutex_);
  for (size_t shard = 0; shard < kShards; ++shard) {
    if (Part* part = lane[shard].get()) {
      shard_bytes_[shard] += part->Bytes() - std::exchange(part->reported_bytes, part->Bytes());
    }
  }
  const size_t end = end_shard_ = EndOfPass();
  lock.unlock();

  int64_t waiting = 0;
  for (size_t shard = end; shard < kShards; ++shard) {
    if (lane[shard] != nullptr) waiting += lane[shard]->Bytes();
  }
  if (waiting < std::min(budget_bytes_ / 16, kMostWaitingBytes)) return;
  for (size_t shard = end; shard < kShards; ++shard) {
    if (const std::unique_ptr<Part> part = std::move(lane[shard])) Spill(*part, shard);
  }
}

size_t EventStore::EndOfPass() const {
  size_t end = first_shard_ + 1;
  int64_t total = shard_bytes_[first_shard_];
  while (end < kShards && total + shard_bytes_[end] <= budget_bytes_) total += shard_bytes_[end++];
  return end;
}

void EventStore::Spill(const Part& part, size_t shard) {
  std::string bytes;
  bytes.reserve(part.Bytes());
  AppendVarint(bytes, part.requests.size());
  for (const Request& request : part.requests) {
    AppendSized(bytes, request.entity);
    AppendVarint(bytes, request.time);
    AppendVarint(bytes, request.row);
  }
  for (const Event* event : part.events) EventArena::Save(*event, program_.inputs, bytes);
  const Result<SpillFile::Extent> extent = file_.Append(bytes);
  const std::scoped_lock lock(mutex_);
  if (extent) {
    spilled_[shard].push_back(*extent);
  } else {
    error_ = extent.error();
  }
}

void EventStore::Restore(size_t shard, Part& part) {
  for (const SpillFile::Extent extent : spilled_[shard]) {
    const Result<std::string> bytes = file_.Read(extent);
    if (!bytes) {
      const std::scoped_lock lock(mutex_);
      error_ = bytes.error();
      return;
    }
    ByteReader in(*bytes);
    for (Int128 left = in.Varint(); left > 0; --left) {
      part.requests.push_back({part.arena.Copy(in.Sized()), static_cast<Micros>(in.Varint()),
                               static_cast<int64_t>(in.Varint())});
    }
    for (std::string_view saved = in.rest(); !saved.empty();) {
      part.events.push_back(part.arena.Restore(saved, program_.inputs));
    }
  }
}

Result<bool> EventStore::NextPass() {
  if (error_) return std::unexpected(*error_);
  for (; first_shard_ < end_shard_; ++first_shard_) {
    shards_[first_shard_].reset();
    for (const std::unique_ptr<Lane>& lane : lanes_.all()) (*lane)[first_shard_].reset();
  }
  if (first_shard_ == kShards) return false;
  end_shard_ = EndOfPass();
  return true;
}

const std::vector<Entity>& EventStore::Entities(size_t shard) {
  if (shards_[shard] != nullptr) return shards_[shard]->entities;
  std::pmr::monotonic_buffer_resource memory;
  Numbers numbers(&memory);
  Grouped<Event> events;
  Grouped<Request> requests;
  const auto add = [&](const Part& part) {
    for (const Event* event : part.events) events.Add(event, numbers);
    for (const Request& request : part.requests) requests.Add(&request, numbers);
  };
  shards_[shard] = std::make_unique<Shard>();
  Shard& sorted = *shards_[shard];
  Restore(shard, sorted.restored);
  add(sorted.restored);
  for (const std::unique_ptr<Lane>& lane : lanes_.all()) {
    if (const Part* part = (*lane)[shard].get()) add(*part);
  }
  events.Sort(numbers.size(), sorted.events);
  requests.Sort(numbers.size(), sorted.requests);
  sorted.entities.resize(numbers.size());
  for (const auto& [name, number] : numbers) {
    SortEvents(program_, events.Of(number));
    std::ranges::sort(requests.Of(number), {}, &Request::time);
    sorted.entities[number] = {name, events.Of(number), requests.Of(number)};
  }
  return sorted.entities;
}

}  // namespace podium::features
