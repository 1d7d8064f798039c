#include "tables/lake/deletes/position_deletes.h"

#include "base/bounded_cache.h"
#include "base/memory_budget.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"
#include "io/storage/checksum.h"

namespace podium::lake {
namespace {

using iceberg::DataFile;

/// By path, for files whose name holds their checksum and so stands for one content.
BoundedCache<RowsByPath>& KnownDeletes() {
  static BoundedCache<RowsByPath> cache(MemoryFor(MemoryUse::kCaches) / 6);
  return cache;
}

std::shared_ptr<const RowsByPath> Remember(const DataFile& file, RowsByPath rows) {
  constexpr int64_t kBytesPerPath = 400;
  constexpr int64_t kBytesPerRow = 2;
  const int64_t bytes = (std::ssize(rows) * kBytesPerPath) + (file.record_count * kBytesPerRow);
  auto shared = std::make_shared<const RowsByPath>(std::move(rows));
  if (storage::HasChecksum(file.path)) KnownDeletes().Add(file.path, shared, bytes);
  return shared;
}

/// Null if it takes a query.
Result<std::shared_ptr<const RowsByPath>> ReadBitmaps(Services services, const DataFile& file) {
  if (!storage::HasChecksum(file.path)) return nullptr;
  if (auto known = KnownDeletes().Find(file.path)) return known;
  const std::string bytes = PODIUM_TRY(storage::ReadChecked(services.store, file.path));
  std::optional<RowsByPath> rows = DecodeDeleteBitmaps(bytes);
  return rows ? Remember(file, *std::move(rows)) : nullptr;
}

Result<std::vector<RowsByPath>> QueryDeletes(sql::Engine& engine,
                                             const std::vector<std::string>& paths) {
  std::vector<RowsByPath> deleted(paths.size());
  if (paths.empty()) return deleted;
  const std::string query = PODIUM_SQL(R"(
      SELECT file_index, file_path::VARCHAR, list(pos::UINTEGER)
      FROM read_parquet({paths}, hive_partitioning = false) GROUP BY ALL)",
                                       sql::QuotePaths(paths));
  PODIUM_TRY(engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      if (batch[1].IsNull(row)) continue;
      RowSet& rows = deleted[batch[0].At<uint64_t>(row)][std::string(batch[1].Text(row))];
      const auto [offset, length] = batch[2].Items(row);
      for (size_t i = 0; i < length; ++i) rows.Add(batch[2].child(0).At<uint32_t>(offset + i));
    }
  }));
  return deleted;
}

}  // namespace

bool IsPositionDeleteFile(const DataFile& file) {
  return file.content == DataFile::Content::kPositionDeletes && !file.IsDeletionVector();
}

Result<std::vector<std::shared_ptr<const RowsByPath>>> ReadPositionDeletes(
    Services services, const std::vector<DataFile>& files) {
  std::vector<std::shared_ptr<const RowsByPath>> deleted(files.size());
  std::vector<std::string> paths;
  std::vector<size_t> places;  // In `files`, for each path.
  for (size_t i = 0; i < files.size(); ++i) {
    if (!IsPositionDeleteFile(files[i])) continue;
    deleted[i] = PODIUM_TRY(ReadBitmaps(services, files[i]));
    if (deleted[i] != nullptr) continue;
    paths.push_back(services.store.EnginePath(files[i].path));
    places.push_back(i);
  }
  std::vector<RowsByPath> queried = PODIUM_TRY(QueryDeletes(services.engine, paths));
  for (size_t i = 0; i < places.size(); ++i) {
    deleted[places[i]] = Remember(files[places[i]], std::move(queried[i]));
  }
  return deleted;
}

}  // namespace podium::lake
