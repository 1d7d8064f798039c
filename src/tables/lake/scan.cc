#include "tables/lake/scan.h"

#include "io/sql/executor.h"
#include "io/sql/repeats.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"
#include "tables/lake/distributed_files.h"
#include "tables/lake/integrity/damage.h"
#include "tables/lake/read/held_files.h"
#include "tables/lake/read/parquet_scan.h"

namespace podium::lake {
namespace {

constexpr int64_t kRowsForAllThreads = 250'000;

}  // namespace

Result<sql::Relation> ScanSql(Services services, const iceberg::Schema& schema,
                              const Slices& slices, Positions positions) {
  auto* distributed = dynamic_cast<DistributedFiles*>(&services.engine.executor());
  if (distributed == nullptr || CountRows(slices) == 0) {
    return ScanFilesSql(services, schema, slices, positions);
  }
  return distributed->Scan(services, schema, slices, positions);
}

Result<sql::Relation> ScanFilesSql(Services services, const iceberg::Schema& schema,
                                   const Slices& slices, Positions positions) {
  PODIUM_TRY(CheckForDamage(services, slices));
  if (CountRows(slices) > kRowsForAllThreads) PODIUM_TRY(services.engine.UseAllThreads());
  if (!sql::IsRepeating(services.engine))
    return ParquetScanSql(services, schema, slices, positions);
  Slices others = slices;
  sql::Relation held = PODIUM_TRY(ScanHeldFiles(services, schema, others, positions));
  if (!held.empty() && CountRows(others) == 0) return held;
  sql::Relation rest = PODIUM_TRY(ParquetScanSql(services, schema, others, positions));
  if (held.empty()) return rest;
  return PODIUM_RELATION("{held} UNION ALL {rest}", held, rest);
}

std::string FileListSql(const storage::ObjectStore& store, std::span<const Slice> slices) {
  std::vector<std::string> paths;
  for (const Slice& slice : slices) paths.push_back(store.EnginePath(slice.file->path));
  return sql::QuotePaths(paths);
}

Result<int64_t> ReadPositions(sql::Engine& engine, const std::string& query, RowsByFile& rows) {
  int64_t count = 0;
  PODIUM_TRY(engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    count += static_cast<int64_t>(batch.rows());
    for (size_t row = 0; row < batch.rows(); ++row) {
      PODIUM_CHECK(!batch[0].IsNull(row));
      const auto position = batch[0].At<int64_t>(row);
      rows[static_cast<uint32_t>(position >> 32)].Add(static_cast<uint32_t>(position));
    }
  }));
  return count;
}

}  // namespace podium::lake
