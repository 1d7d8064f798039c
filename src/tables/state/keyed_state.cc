// The stamp is one more key of the database. The first change deletes it, and `Commit` writes it
// and flushes. Flushes are atomic and in order, so whenever the disk has a stamp, it has just the
// rows that were committed with it. Changes too large for memory are flushed early, and if they are
// then not committed, the state opens empty.

#include "tables/state/keyed_state.h"

#include <rocksdb/snapshot.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <list>
#include <map>

#include "base/bytes.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "io/sql/held_rows.h"
#include "io/sql/repeats.h"
#include "io/sql/sql_format.h"
#include "io/sql/vector.h"
#include "tables/state/derived_database.h"
#include "tables/state/idle_databases.h"
#include "tables/state/keyed_space.h"

namespace podium::lake {
namespace {

/// Shorter than the key of any row, and before them all.
constexpr std::string_view kStampKey("\0", 1);
constexpr int kKeyedStateFormat = 1;

/// A guess, for the planner.
constexpr uint64_t kBytesPerValue = 10;

/// False, leaving `held` unfinished, if the rows take more than `room`. Otherwise they use it up.
Result<bool> HoldRows(sql::RowReader& reader, sql::HeldRows& held, size_t& room) {
  while (const std::optional<sql::KeyedRows> next = PODIUM_TRY(reader.Next())) {
    held.Add(*next);
    if (held.CountBytes() > room) return false;
  }
  room -= held.CountBytes();
  return true;
}

/// Rows that each statement reads from the database.
class RowsOnDisk : public sql::EncodedRows {
 public:
  using Open = std::function<std::unique_ptr<sql::RowReader>()>;

  RowsOnDisk(int64_t estimate, Open open, std::atomic<bool>& is_damaged)
      : estimate_(estimate), open_(std::move(open)), is_damaged_(is_damaged) {}

  [[nodiscard]] int64_t EstimateRows() const override { return estimate_; }

  [[nodiscard]] Result<std::unique_ptr<sql::RowReader>> Read(
      size_t /*part*/, const std::vector<bool>& /*wanted*/) const override {
    return std::make_unique<Reader>(open_(), is_damaged_);
  }

 private:
  struct Reader : sql::RowReader {
    Reader(std::unique_ptr<sql::RowReader> given, std::atomic<bool>& flag)
        : rows(std::move(given)), is_damaged(flag) {}

    Result<std::optional<sql::KeyedRows>> Next() override {
      Result<std::optional<sql::KeyedRows>> next = rows->Next();
      if (!next) is_damaged = true;
      return next;
    }

    std::unique_ptr<sql::RowReader> rows;
    std::atomic<bool>& is_damaged;
  };

  int64_t estimate_;
  Open open_;
  std::atomic<bool>& is_damaged_;
};

/// Sorted, and each once.
Result<std::vector<uint64_t>> ReadHashes(sql::Engine& engine, const sql::Relation& hashes) {
  std::vector<uint64_t> all;
  const std::string query = PODIUM_SQL("SELECT #1::UBIGINT FROM {hashes}", hashes);
  PODIUM_TRY(engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      if (!batch[0].IsNull(row)) all.push_back(batch[0].At<uint64_t>(row));
    }
  }));
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

}  // namespace

struct KeyedState::State {
  /// A space, once its shape is known to be the one that it was written with.
  struct Bound {
    KeyedSpace space;
    sql::RowCodec codec;
  };

  Result<void> OpenDatabase() {
    if (database != nullptr) return {};
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    return CheckStatus(rocksdb::DB::Open(DerivedDatabaseOptions(), folder, &database));
  }

  /// The stamp is stored with the fingerprint of each space's types.
  bool ReadStamp() {
    std::string stored;
    if (!OpenDatabase() || !database->Get({}, kStampKey, &stored).ok()) return false;
    ByteReader reader(stored);
    if (reader.Varint() != kKeyedStateFormat) return false;
    stamp = reader.Sized();
    while (!reader.rest().empty()) {
      const std::string name(reader.Sized());
      fingerprints[name] = static_cast<uint64_t>(reader.Varint());
    }
    has_stamp_key = was_committed = is_flushed = true;
    return reader.ok();
  }

  Result<void> WriteStamp(const std::string& next) {
    std::string stored;
    AppendVarint(stored, kKeyedStateFormat);
    AppendSized(stored, next);
    for (const auto& [name, fingerprint] : fingerprints) {
      AppendSized(stored, name);
      AppendVarint(stored, fingerprint);
    }
    PODIUM_TRY(OpenDatabase());
    is_flushed = false;
    PODIUM_TRY(CheckStatus(database->Put(UnloggedWrite(), kStampKey, stored)));
    has_stamp_key = true;
    // A compaction that is left running is abandoned with the process, and files would pile up.
    rocksdb::WaitForCompactOptions wait;
    wait.flush = true;
    PODIUM_TRY(CheckStatus(database->WaitForCompact(wait)));
    stamp = next;
    was_committed = is_flushed = true;
    return {};
  }

  Result<void> DeleteStampKey() {
    if (!std::exchange(has_stamp_key, false)) return {};
    return CheckStatus(database->Delete(UnloggedWrite(), kStampKey));
  }

  Result<void> Remove() {
    tables_on_disk.clear();
    database.reset();
    stamp.clear();
    fingerprints.clear();
    has_stamp_key = was_committed = is_flushed = false;
    is_half_changed = false;
    is_damaged = false;
    std::error_code problem;
    std::filesystem::remove_all(folder, problem);
    if (!problem) return {};
    return Fail(Code::kIo, Format("cannot remove {}: {}", folder, problem.message()));
  }

  Result<Bound> Bind(const Space& space) {
    const auto bind = [&] { return sql::RowCodec::Bind(engine, space.shape); };
    const auto codec = PODIUM_TRY(engine.Memo<const sql::RowCodec>("shape " + space.shape, bind));
    const uint64_t fingerprint = codec->fingerprint();
    if (fingerprints.emplace(space.name, fingerprint).first->second != fingerprint) {
      is_damaged = true;
      return Fail(Code::kCorrupt, Format("keyed state has other types for `{}`", space.name));
    }
    PODIUM_TRY(Note(OpenDatabase()));
    return Bound{KeyedSpace(*database, space.name), *codec};
  }

  SortedRows Sorted(const Bound& bound, const sql::Relation& rows) {
    return [this, &bound, &rows](const sql::RowCodec::Visit& visit) {
      return bound.codec.Encode(engine, PODIUM_SQL("FROM {rows} ORDER BY 1", rows), visit);
    };
  }

  /// A state that proved damaged is removed when it closes, so that it fails only once.
  template <typename T>
  Result<T> Note(Result<T> result) {
    if (!result && result.error().code == Code::kCorrupt) is_damaged = true;
    return result;
  }

  Result<void> Change(const std::function<Result<void>()>& write) {
    is_flushed = false;
    Result<void> done = Note(DeleteStampKey().and_then(write));
    is_half_changed |= !done;
    return done;
  }

  sql::Relation ShareFromDisk(const Bound& bound, int64_t estimate, RowsOnDisk::Open open) {
    auto rows = std::make_shared<RowsOnDisk>(estimate, std::move(open), is_damaged);
    return tables_on_disk.emplace_back(bound.codec, std::move(rows)).relation();
  }

  sql::Engine& engine;
  std::string folder;
  std::unique_ptr<rocksdb::DB> database;  ///< Null until it is needed.
  std::string stamp;
  std::map<std::string, uint64_t> fingerprints;  ///< By the space's name.
  bool has_stamp_key = false;
  bool was_committed = false;
  bool is_flushed = false;  ///< It holds just what opening it again would give.
  bool is_half_changed = false;
  std::atomic<bool> is_damaged = false;
  size_t room_for_rows = MemoryFor(MemoryUse::kKeyedState) / 4;
  std::list<sql::EncodedTable> tables_in_memory;
  std::list<sql::EncodedTable> tables_on_disk;
};

Result<std::unique_ptr<KeyedState>> KeyedState::Open(sql::Engine& engine,
                                                     const std::string& folder) {
  auto state = std::make_unique<State>(engine, folder, TakeIfOpen(folder));
  if (std::error_code ignored; std::filesystem::exists(folder, ignored) && !state->ReadStamp()) {
    PODIUM_TRY(state->Remove());
  }
  return std::unique_ptr<KeyedState>(new KeyedState(std::move(state)));
}

KeyedState::KeyedState(std::unique_ptr<State> state) : state_(std::move(state)) {}

KeyedState::~KeyedState() {
  // Without a stamp, nothing would ever read what was loaded.
  const bool is_unstamped = state_->database != nullptr && !state_->was_committed;
  if (state_->is_damaged || is_unstamped) {
    std::ignore = state_->Remove();
  } else if (state_->is_flushed && sql::IsRepeating(state_->engine)) {
    state_->tables_on_disk.clear();
    LeaveOpen(state_->engine, state_->folder, std::move(state_->database));
  }
}

const std::string& KeyedState::stamp() const { return state_->stamp; }

Result<void> KeyedState::Clear() { return state_->Remove(); }

Result<void> KeyedState::Load(const Space& space, const sql::Relation& rows) {
  const State::Bound bound = PODIUM_TRY(state_->Bind(space));
  return state_->Change([&]() -> Result<void> {
    // Files that are moved in pass what waits in memory, such as the deletion of the stamp.
    PODIUM_TRY(CheckStatus(state_->database->Flush({})));
    return bound.space.Load(state_->Sorted(bound, rows));
  });
}

Result<sql::Relation> KeyedState::Get(const Space& space, const sql::Relation& hashes) {
  const State::Bound bound = PODIUM_TRY(state_->Bind(space));
  std::vector<uint64_t> wanted = PODIUM_TRY(ReadHashes(state_->engine, hashes));
  auto held = std::make_shared<sql::HeldRows>();
  if (PODIUM_TRY(state_->Note(
          HoldRows(*bound.space.Read(wanted, nullptr), *held, state_->room_for_rows)))) {
    return state_->tables_in_memory.emplace_back(bound.codec, std::move(held)).relation();
  }
  const int64_t estimate = std::max<int64_t>(held->EstimateRows(), std::ssize(wanted));
  const auto snapshot = std::make_shared<rocksdb::ManagedSnapshot>(state_->database.get());
  return state_->ShareFromDisk(bound, estimate,
                               [from = bound.space, wanted = std::move(wanted), snapshot] {
                                 return from.Read(wanted, snapshot->snapshot());
                               });
}

Result<sql::Relation> KeyedState::Scan(const Space& space) {
  const State::Bound bound = PODIUM_TRY(state_->Bind(space));
  const uint64_t estimate = bound.space.EstimateBytes() / (kBytesPerValue * bound.codec.columns());
  return state_->ShareFromDisk(bound, static_cast<int64_t>(estimate),
                               [from = bound.space] { return from.ReadAll(); });
}

Result<void> KeyedState::Replace(const Space& space, const sql::Relation& hashes,
                                 const sql::Relation& rows) {
  const State::Bound bound = PODIUM_TRY(state_->Bind(space));
  const std::vector<uint64_t> replaced = PODIUM_TRY(ReadHashes(state_->engine, hashes));
  if (replaced.empty()) return {};
  return state_->Change([&] { return bound.space.Replace(replaced, state_->Sorted(bound, rows)); });
}

Result<void> KeyedState::Commit(const std::string& stamp) {
  if (state_->is_half_changed || state_->is_damaged) {
    return Fail(Code::kCorrupt, "cannot commit keyed state after a change to it has failed");
  }
  return state_->Note(state_->WriteStamp(stamp));
}

}  // namespace podium::lake
