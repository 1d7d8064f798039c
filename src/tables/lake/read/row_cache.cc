#include "tables/lake/read/row_cache.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <mutex>
#include <set>

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/held_rows.h"
#include "io/sql/sql_format.h"
#include "tables/lake/integrity/damage.h"
#include "tables/lake/read/cache_segment.h"
#include "tables/lake/read/encoded_scan.h"
#include "tables/lake/read/file_identity.h"
#include "tables/lake/read/parquet_scan.h"

namespace podium::lake {
namespace {

constexpr int kRowCacheFormat = 1;

constexpr uint32_t kSegmentRows = kRowGroupRows;

/// Fetching a row from the cache costs about as much as decoding this many in Parquet.
constexpr int64_t kRowsDecodedPerFetch = 12;

std::string CacheFolderOf(std::string_view index_folder, const TableName& name) {
  return Format("{}/.rows/{}", index_folder, name.ToString());
}

std::string CacheNameOf(const Table& table, const iceberg::DataFile& file) {
  return HashHex(table.metadata().uuid + FileIdentity(file));
}

bool IsSparse(const Slice& slice) {
  if (slice.rows.empty() || slice.file->record_count < kLeastCachedRows) return false;
  return slice.rows.size() * kRowsDecodedPerFetch <= slice.file->record_count &&
         // A long run of rows wastes little of its row groups.
         slice.rows.size() * kRowsDecodedPerFetch <=
             int64_t{slice.rows.back()} - slice.rows.front() + kSegmentRows;
}

/// One thread at a time reads or writes a segment.
std::mutex& MutexOfSegment(const CacheSegment& segment) {
  static std::array<std::mutex, 64> mutexes;
  return mutexes[Hash64(segment.path) % mutexes.size()];
}

/// Each part is the wanted rows of one segment. A row's key is its `kPosition`.
class CachedRows : public sql::EncodedRows {
 public:
  CachedRows(Services services, sql::RowCodec codec)
      : services_(services), codec_(std::move(codec)) {}

  /// `query` is the file's `NumberedRowsSql`.
  void Add(const Slice& slice, const std::string& folder, std::string query) {
    const uint64_t identity = Hash64(query, codec_.fingerprint() + kRowCacheFormat);
    files_.push_back({slice.file, slice.number, std::move(query)});
    const auto file_rows = static_cast<uint32_t>(slice.file->record_count);
    for (uint32_t end = 0; const uint32_t row : slice.rows.Sorted()) {
      if (row >= end) {
        const uint32_t first = row - (row % kSegmentRows);
        const CacheSegment segment{Format("{}/{}", folder, first), identity, first,
                                   std::min(kSegmentRows, file_rows - first)};
        parts_.push_back({files_.size() - 1, segment});
        end = first + segment.rows;
      }
      parts_.back().rows.push_back(row);
    }
    count_ += slice.rows.size();
  }

  [[nodiscard]] int64_t EstimateRows() const override { return count_; }
  [[nodiscard]] size_t CountParts() const override { return parts_.size(); }

  [[nodiscard]] Result<std::unique_ptr<sql::RowReader>> Read(
      size_t number, const std::vector<bool>& wanted) const override {
    const Part& part = parts_[number];
    std::string columns;
    for (size_t i = 1; i < wanted.size(); ++i) columns += wanted[i] ? '1' : '0';

    const std::scoped_lock lock(MutexOfSegment(part.segment));
    if (std::optional<SegmentReader> stored = SegmentReader::Open(part.segment, columns.size())) {
      const auto is_stored = [](char needed, char held) { return needed == '0' || held == '1'; };
      if (!std::ranges::equal(columns, stored->columns(), is_stored)) {
        // A segment starts with the columns that were first wanted, and is copied at most twice.
        columns.assign(columns.size(), '1');
      } else if (const auto rows = Fetch(part, *stored)) {
        return rows->Read(0, wanted);
      }
    }
    return PODIUM_TRY(CopyAndFetch(part, columns))->Read(0, wanted);
  }

 private:
  struct File {
    std::shared_ptr<const iceberg::DataFile> data;
    uint32_t number;
    std::string query;
  };

  struct Part {
    size_t file;
    CacheSegment segment;
    std::vector<uint32_t> rows;
  };

  [[nodiscard]] uint64_t PositionOf(const Part& part, uint32_t row) const {
    return (uint64_t{files_[part.file].number} << 32) + row;
  }

  /// Null if the segment is damaged.
  std::shared_ptr<sql::HeldRows> Fetch(const Part& part, SegmentReader& stored) const {
    auto rows = std::make_shared<sql::HeldRows>();
    for (const uint32_t number : part.rows) {
      const std::optional<std::string_view> row = stored.Read(number);
      if (!row) return nullptr;
      rows->Add({PositionOf(part, number), *row});
    }
    return rows;
  }

  [[nodiscard]] Result<std::shared_ptr<sql::HeldRows>> CopyAndFetch(
      const Part& part, const std::string& columns) const {
    const File& file = files_[part.file];
    const CacheSegment& segment = part.segment;
    PODIUM_TRY(CheckForDamage(services_, *file.data));
    // This null has the column's type, and the column is not read.
    const std::string values = JoinEach(columns, ", ", [place = 1](char is_stored) mutable {
      return Format("CASE WHEN {} THEN #{} END", is_stored == '1', ++place);
    });
    const uint32_t last = segment.first_row + segment.rows - 1;
    const std::string query =
        PODIUM_SQL("SELECT #1, {values} FROM ({query}) WHERE #1 BETWEEN {first_row} AND {last}",
                   values, file.query, segment.first_row, last);

    std::vector<bool> is_wanted(segment.rows);
    for (const uint32_t row : part.rows) is_wanted[row - segment.first_row] = true;
    auto rows = std::make_shared<sql::HeldRows>();
    SegmentWriter writer(segment, columns);
    uint32_t count = 0;
    const auto take = [&](uint64_t key, std::string_view row) -> Result<void> {
      const auto number = static_cast<uint32_t>(key);
      writer.Add(number, row);
      if (is_wanted.at(number - segment.first_row)) rows->Add({PositionOf(part, number), row});
      ++count;
      return {};
    };
    PODIUM_TRY(codec_.EncodeAside(services_.engine, query, take));
    if (count != segment.rows) {
      return Fail(Code::kCorrupt,
                  Format("{} has fewer rows than its manifest says", file.data->path));
    }
    writer.Finish();
    return rows;
  }

  Services services_;
  sql::RowCodec codec_;
  std::vector<File> files_;
  std::vector<Part> parts_;
  int64_t count_ = 0;
};

Result<sql::Relation> ScanCache(const Table& table, const Slices& slices, Positions positions) {
  const Services services = table.services();
  const EncodedScan scan(table.schema());
  const auto rows = std::make_shared<CachedRows>(services, scan.codec());
  const std::string folder = CacheFolderOf(services.index_folder, table.name());
  for (const Slice& slice : slices) {
    Result<std::string> query = NumberedRowsSql(services, table.schema(), slice);
    // That may have read the file's footer, and damage is the better explanation.
    if (!query) PODIUM_TRY(CheckForDamage(services, *slice.file));
    rows->Add(slice, folder + "/" + CacheNameOf(table, *slice.file), PODIUM_TRY(std::move(query)));
  }
  return scan.Share(services.engine, rows, positions);
}

}  // namespace

Result<sql::Relation> ScanThroughCache(const Table& table, const Slices& slices,
                                       Positions positions) {
  const Services services = table.services();
  if (services.index_folder.empty() ||
      !services.engine.executor().capabilities().uses_local_caches ||
      std::ranges::none_of(slices, IsSparse)) {
    return ScanSql(services, table.schema(), slices, positions);
  }
  // A file that has left the table is read once more at most, and nothing would remove its copy.
  std::set<std::string_view> current;
  for (const Slice& slice : PODIUM_TRY(table.contents())->live) current.insert(slice.file->path);
  Slices sparse;
  Slices others;
  for (const Slice& slice : slices) {
    (IsSparse(slice) && current.contains(slice.file->path) ? sparse : others).push_back(slice);
  }
  if (sparse.empty()) return ScanSql(services, table.schema(), slices, positions);
  sql::Relation cached = PODIUM_TRY(ScanCache(table, sparse, positions));
  if (CountRows(others) == 0) return cached;
  const sql::Relation rest = PODIUM_TRY(ScanSql(services, table.schema(), others, positions));
  return PODIUM_RELATION("{cached} UNION ALL {rest}", cached, rest);
}

Result<void> FillRowCache(const Table& table) {
  return FillRowCache(table, PODIUM_TRY(table.contents())->live);
}

Result<void> FillRowCache(const Table& table, const Slices& slices) {
  const Services services = table.services();
  if (services.index_folder.empty() || !services.engine.executor().capabilities().uses_local_caches)
    return {};
  Slices firsts;
  for (const Slice& slice : slices) {
    if (slice.file->record_count < kLeastCachedRows) continue;
    RowSet& rows = firsts.emplace_back(slice).rows = RowSet();
    for (uint32_t row = 0; row < slice.file->record_count; row += kSegmentRows) rows.Add(row);
  }
  if (firsts.empty()) return {};
  // Reading every column of one row copies its segment.
  const sql::Relation rows = PODIUM_TRY(ScanCache(table, firsts, Positions::kOmit));
  return services.engine.Execute(PODIUM_SQL("FROM {rows}", rows));
}

void PruneRowCache(const Table& table) {
  namespace fs = std::filesystem;
  if (table.services().index_folder.empty()) return;
  std::set<std::string> gone;
  const fs::path folder = CacheFolderOf(table.services().index_folder, table.name());
  std::error_code problem;
  for (fs::directory_iterator entry(folder, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    gone.insert(entry->path().filename());
  }
  if (gone.empty()) return;
  if (const Result<const Contents*> contents = table.contents()) {
    for (const Slice& slice : (*contents)->live) gone.erase(CacheNameOf(table, *slice.file));
  }
  for (const std::string& name : gone) fs::remove_all(folder / name, problem);
}

void RemoveRowCache(std::string_view index_folder, const TableName& name) {
  if (index_folder.empty()) return;
  std::error_code ignored;
  std::filesystem::remove_all(CacheFolderOf(index_folder, name), ignored);
}

}  // namespace podium::lake
