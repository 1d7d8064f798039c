#pragma once

// How one space of a `KeyedState` lies in RocksDB. The rows of a hash are cut into pieces. First
// pieces have the key SPACE 'a' HASH, and later ones SPACE 'b' HASH NUMBER, all big-endian. Few
// hashes have later pieces, so one iterator finds those of many hashes at little cost.

#include <rocksdb/db.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/sql/encoded_table.h"

namespace podium::lake {

/// The key of the time, as text, since which the database's files may have held replaced rows.
inline constexpr std::string_view kReplacedSinceKey = "\1";

/// kCorrupt for all but a disk that is full.
Result<void> CheckStatus(const rocksdb::Status& status);

/// Hands over rows in order of their hash.
using SortedRows = std::function<Result<void>(const sql::RowCodec::Visit&)>;

/// The database must outlive it, and its readers. Any thread may read.
class KeyedSpace {
 public:
  KeyedSpace(rocksdb::DB& database, std::string_view name);

  /// Writes files beside the database's own, and moves them in.
  [[nodiscard]] Result<void> Load(const SortedRows& rows) const;

  /// `hashes` are sorted and distinct.
  [[nodiscard]] Result<void> Replace(const std::vector<uint64_t>& hashes,
                                     const SortedRows& rows) const;

  /// `hashes`, and `snapshot` unless it is null, must outlive the reader.
  [[nodiscard]] std::unique_ptr<sql::RowReader> Read(const std::vector<uint64_t>& hashes,
                                                     const rocksdb::Snapshot* snapshot) const;
  [[nodiscard]] std::unique_ptr<sql::RowReader> ReadAll() const;

  [[nodiscard]] uint64_t EstimateBytes() const;

 private:
  rocksdb::DB* database_;
  std::string prefix_;
};

}  // namespace podium::lake
