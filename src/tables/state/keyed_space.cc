#include "tables/state/keyed_space.h"

#include <rocksdb/sst_file_writer.h>
#include <rocksdb/write_batch.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/hash.h"
#include "base/text.h"
#include "base/time.h"
#include "tables/state/derived_database.h"

namespace podium::lake {
namespace {

constexpr size_t kPieceBytes = 256 << 10;
constexpr size_t kWriteBatchBytes = 1 << 20;

constexpr char kFirstPieces = 'a';
constexpr char kLaterPieces = 'b';
constexpr char kPastPieces = 'c';

class PieceKey {
 public:
  static constexpr size_t kPrefixBytes = 8;

  PieceKey(const std::string& prefix, uint64_t hash, uint32_t piece) : is_first_(piece == 0) {
    hash = std::byteswap(hash);
    piece = std::byteswap(piece);
    std::memcpy(bytes_.data(), prefix.data(), kPrefixBytes);
    bytes_[kPrefixBytes] = is_first_ ? kFirstPieces : kLaterPieces;
    std::memcpy(&bytes_[kHashAt], &hash, sizeof hash);
    std::memcpy(&bytes_[kPieceAt], &piece, sizeof piece);
  }

  static uint64_t HashIn(const rocksdb::Slice& key) {
    uint64_t hash = 0;
    PODIUM_CHECK(key.size() >= kPieceAt);
    std::memcpy(&hash, key.data() + kHashAt, sizeof hash);
    return std::byteswap(hash);
  }

  [[nodiscard]] bool is_first() const { return is_first_; }
  [[nodiscard]] rocksdb::Slice slice() const {
    return {bytes_.data(), is_first_ ? kPieceAt : bytes_.size()};
  }

 private:
  static constexpr size_t kHashAt = kPrefixBytes + 1;
  static constexpr size_t kPieceAt = kHashAt + 8;

  std::array<char, kPieceAt + 4> bytes_{};
  bool is_first_;
};

/// Calls `put(key, bytes)` for each piece of `rows`.
Result<void> CutIntoPieces(const std::string& prefix, const SortedRows& rows, const auto& put) {
  std::string piece;
  uint64_t hash = 0;
  uint32_t number = 0;
  PODIUM_TRY(rows([&](uint64_t next, std::string_view row) -> Result<void> {
    if (!piece.empty() && (next != hash || piece.size() >= kPieceBytes)) {
      PODIUM_CHECK(next >= hash);
      PODIUM_TRY(put(PieceKey(prefix, hash, number), piece));
      number = next == hash ? number + 1 : 0;
      piece.clear();
    }
    hash = next;
    piece += row;
    return {};
  }));
  return piece.empty() ? Result<void>() : put(PieceKey(prefix, hash, number), piece);
}

/// Gives the pieces of a space from one kind on, or only those of some hashes.
class PieceReader : public sql::RowReader {
 public:
  PieceReader(rocksdb::DB& database, const std::string& prefix, char kind,
              const std::vector<uint64_t>* hashes, const rocksdb::Snapshot* snapshot)
      : prefix_(prefix), end_(prefix + kPastPieces), bound_(end_), hashes_(hashes) {
    rocksdb::ReadOptions options;
    options.snapshot = snapshot;
    options.fill_cache = false;
    options.iterate_upper_bound = &bound_;
    pieces_.reset(database.NewIterator(options));
    pieces_->Seek(prefix + kind);
  }

  Result<std::optional<sql::KeyedRows>> Next() override {
    if (std::exchange(has_started_, true) && pieces_->Valid()) pieces_->Next();
    while (pieces_->Valid()) {
      const uint64_t hash = PieceKey::HashIn(pieces_->key());
      uint64_t wanted = hash;
      if (hashes_ != nullptr) {
        const auto next = std::ranges::lower_bound(*hashes_, hash);
        if (next == hashes_->end()) break;
        wanted = *next;
      }
      if (wanted == hash) return sql::KeyedRows{hash, pieces_->value().ToStringView()};
      pieces_->Seek(PieceKey(prefix_, wanted, 1).slice());
    }
    PODIUM_TRY(CheckStatus(pieces_->status()));
    return std::nullopt;
  }

  [[nodiscard]] rocksdb::Slice key() const { return pieces_->key(); }

 private:
  std::string prefix_;
  std::string end_;
  rocksdb::Slice bound_;
  const std::vector<uint64_t>* hashes_;
  std::unique_ptr<rocksdb::Iterator> pieces_;
  bool has_started_ = false;
};

class HashReader : public sql::RowReader {
 public:
  HashReader(rocksdb::DB& database, const std::string& prefix, const std::vector<uint64_t>& hashes,
             const rocksdb::Snapshot* snapshot)
      : database_(database),
        prefix_(prefix),
        hashes_(hashes),
        later_(database, prefix, kLaterPieces, &hashes, snapshot) {
    options_.snapshot = snapshot;
    // Hashes are scattered, so a block is seldom wanted twice.
    options_.fill_cache = false;
  }

  Result<std::optional<sql::KeyedRows>> Next() override {
    while (next_ < hashes_.size()) {
      const size_t place = next_ % kKeysPerGet;
      if (place == 0) GetMany();
      const uint64_t hash = hashes_[next_++];
      if (statuses_[place].IsNotFound()) continue;
      PODIUM_TRY(CheckStatus(statuses_[place]));
      return sql::KeyedRows{hash, pieces_[place].ToStringView()};
    }
    return later_.Next();
  }

 private:
  static constexpr size_t kKeysPerGet = 32;

  void GetMany() {
    const size_t count = std::min(kKeysPerGet, hashes_.size() - next_);
    std::array<std::optional<PieceKey>, kKeysPerGet> owners;
    std::array<rocksdb::Slice, kKeysPerGet> keys;
    for (size_t i = 0; i < count; ++i) {
      keys[i] = owners[i].emplace(prefix_, hashes_[next_ + i], 0).slice();
      pieces_[i].Reset();
    }
    database_.MultiGet(options_, database_.DefaultColumnFamily(), count, keys.data(),
                       pieces_.data(), statuses_.data(), /*sorted_input=*/true);
  }

  rocksdb::DB& database_;
  std::string prefix_;
  const std::vector<uint64_t>& hashes_;
  PieceReader later_;
  rocksdb::ReadOptions options_;
  std::array<rocksdb::PinnableSlice, kKeysPerGet> pieces_;
  std::array<rocksdb::Status, kKeysPerGet> statuses_;
  size_t next_ = 0;
};

/// A sorted file, which is made with its first key.
class BulkFile {
 public:
  explicit BulkFile(std::string path) : path_(std::move(path)) {}

  Result<void> Put(const PieceKey& key, std::string_view piece) {
    if (!writer_) {
      writer_.emplace(rocksdb::EnvOptions(options_), options_, nullptr,
                      /*invalidate_page_cache=*/false);
      PODIUM_TRY(CheckStatus(writer_->Open(path_)));
    }
    return CheckStatus(writer_->Put(key.slice(), piece));
  }

  Result<void> MoveInto(rocksdb::DB& database) {
    if (!writer_) return {};
    PODIUM_TRY(CheckStatus(writer_->Finish()));
    rocksdb::IngestExternalFileOptions options;
    options.move_files = true;
    options.fill_cache = false;
    return CheckStatus(database.IngestExternalFile({path_}, options));
  }

 private:
  std::string path_;
  rocksdb::Options options_ = BulkFileOptions();
  std::optional<rocksdb::SstFileWriter> writer_;
};

}  // namespace

Result<void> CheckStatus(const rocksdb::Status& status) {
  if (status.ok()) return {};
  if (status.IsNoSpace()) {
    return Fail(Code::kIo, "cannot write keyed state: " + status.ToString(),
                "free some disk space and run again");
  }
  return Fail(Code::kCorrupt, "cannot use keyed state: " + status.ToString());
}

KeyedSpace::KeyedSpace(rocksdb::DB& database, std::string_view name) : database_(&database) {
  const auto bytes = std::bit_cast<std::array<char, PieceKey::kPrefixBytes>>(Hash64(name));
  prefix_.assign(bytes.begin(), bytes.end());
}

Result<void> KeyedSpace::Load(const SortedRows& rows) const {
  BulkFile first(database_->GetName() + "/first.load");
  BulkFile later(database_->GetName() + "/later.load");
  PODIUM_TRY(CutIntoPieces(prefix_, rows, [&](const PieceKey& key, std::string_view piece) {
    return (key.is_first() ? first : later).Put(key, piece);
  }));
  PODIUM_TRY(first.MoveInto(*database_));
  return later.MoveInto(*database_);
}

Result<void> KeyedSpace::Replace(const std::vector<uint64_t>& hashes,
                                 const SortedRows& rows) const {
  rocksdb::WriteBatch batch;
  const auto write = [&](size_t least_bytes) -> Result<void> {
    if (batch.GetDataSize() < least_bytes) return {};
    PODIUM_TRY(CheckStatus(database_->Write(UnloggedWrite(), &batch)));
    batch.Clear();
    return {};
  };
  if (std::string since; !database_->Get({}, kReplacedSinceKey, &since).ok()) {
    PODIUM_TRY(CheckStatus(batch.Put(kReplacedSinceKey, std::to_string(WallClock()))));
  }
  // Nothing is written before the first row, since sorting the rows may read this space.
  for (PieceReader later(*database_, prefix_, kLaterPieces, &hashes, nullptr);
       PODIUM_TRY(later.Next());) {
    PODIUM_TRY(CheckStatus(batch.Delete(later.key())));
  }
  auto next = hashes.begin();
  const auto delete_until = [&](auto end) -> Result<void> {
    for (; next != end; ++next) {
      PODIUM_TRY(CheckStatus(batch.Delete(PieceKey(prefix_, *next, 0).slice())));
      PODIUM_TRY(write(kWriteBatchBytes));
    }
    return {};
  };
  const auto put = [&](const PieceKey& key, std::string_view piece) -> Result<void> {
    if (key.is_first()) {
      const auto found = std::find(next, hashes.end(), PieceKey::HashIn(key.slice()));
      if (found == hashes.end()) return Fail(Code::kSql, "a row to keep has an undeclared hash");
      PODIUM_TRY(delete_until(found));
      ++next;
    }
    PODIUM_TRY(CheckStatus(batch.Put(key.slice(), piece)));
    return write(kWriteBatchBytes);
  };
  PODIUM_TRY(CutIntoPieces(prefix_, rows, put));
  PODIUM_TRY(delete_until(hashes.end()));
  return write(0);
}

std::unique_ptr<sql::RowReader> KeyedSpace::Read(const std::vector<uint64_t>& hashes,
                                                 const rocksdb::Snapshot* snapshot) const {
  return std::make_unique<HashReader>(*database_, prefix_, hashes, snapshot);
}

std::unique_ptr<sql::RowReader> KeyedSpace::ReadAll() const {
  return std::make_unique<PieceReader>(*database_, prefix_, kFirstPieces, nullptr, nullptr);
}

uint64_t KeyedSpace::EstimateBytes() const {
  const std::string end = prefix_ + kPastPieces;
  const rocksdb::Range range(prefix_, end);
  rocksdb::SizeApproximationOptions options;
  options.include_memtables = true;
  uint64_t bytes = 0;
  database_->GetApproximateSizes(options, database_->DefaultColumnFamily(), &range, 1, &bytes)
      .PermitUncheckedError();
  return bytes;
}

}  // namespace podium::lake
