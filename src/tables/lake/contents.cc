#include "tables/lake/contents.h"

#include <algorithm>
#include <limits>
#include <map>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"
#include "tables/iceberg/puffin.h"
#include "tables/lake/integrity/damage.h"
#include "tables/lake/read/deletion_vector.h"
#include "tables/lake/read/equality_deletes.h"
#include "tables/lake/read/name_mapping.h"
#include "tables/lake/stored_keys.h"
#include "tables/lake/types/literal_text.h"

namespace podium::lake {
namespace {

using iceberg::DataFile;

std::unexpected<Error> Unsupported(std::string_view feature) {
  return Fail(Code::kUnsupported, Format("it has {}, which Podium cannot read", feature),
              "copy it into a new table with the engine that wrote it");
}

Result<void> CheckFile(const DataFile& file) {
  if (file.IsDeletionVector()) return {};
  if (!EqualsIgnoringCase(file.format, "parquet")) return Unsupported(file.format + " files");
  if (file.record_count < 0 || file.record_count > std::numeric_limits<uint32_t>::max()) {
    return Unsupported("a file of over 4 billion rows");
  }
  return {};
}

/// Files taken over from Hive hold their partition columns in the manifest alone.
Result<std::map<int, std::string>> ValuesIfAbsent(Services services,
                                                  const iceberg::TableMetadata& table,
                                                  const DataFile& file) {
  std::map<int, std::string> values;
  const iceberg::PartitionSpec* spec = table.FindSpec(file.spec_id);
  if (spec == nullptr || table.properties.contains(kFormatVersionProperty)) return values;
  for (size_t i = 0; i < spec->fields.size(); ++i) {
    const iceberg::PartitionField& field = spec->fields[i];
    const iceberg::Field* column = table.CurrentSchema().FindById(field.source_id);
    if (field.transform.kind != iceberg::Transform::Kind::kIdentity || column == nullptr ||
        file.partition.at(i).index() == 0) {
      continue;
    }
    const std::string path = services.store.EnginePath(file.path);
    const int64_t stored = PODIUM_TRY(services.engine.Integer(
        PODIUM_SQL("SELECT count(*) FROM parquet_schema({path}) WHERE field_id = {id}",
                   sql::QuotePath(path), column->id)));
    if (stored == 0) values[column->id] = LiteralText(column->type, file.partition[i]);
  }
  return values;
}

Result<void> ApplyVectors(Services services, const iceberg::ScanPlan& plan, Slices& live) {
  std::map<std::string_view, std::string> puffin_files;
  for (Slice& slice : live) {
    for (const size_t index : plan.tasks[slice.number].deletes) {
      const DataFile& vector = plan.delete_files[index];
      if (!vector.IsDeletionVector()) continue;
      std::string& bytes = puffin_files[vector.path];
      if (bytes.empty()) bytes = PODIUM_TRY(services.store.Read(vector.path));
      const Result<RowSet> deleted =
          iceberg::UnwrapDeletionVector(bytes, vector).and_then(DecodeDeletionVector);
      if (!deleted) return Within(vector.path, deleted.error());
      slice.rows -= *deleted;
    }
  }
  return {};
}

Result<void> ApplyDeletes(Services services, const iceberg::ScanPlan& plan, Slices& live) {
  std::vector<std::string> paths;
  std::vector<size_t> indexes;  // Into the plan, for each path.
  for (size_t i = 0; i < plan.delete_files.size(); ++i) {
    if (plan.delete_files[i].IsDeletionVector() ||
        plan.delete_files[i].content != DataFile::Content::kPositionDeletes) {
      continue;
    }
    paths.push_back(services.store.EnginePath(plan.delete_files[i].path));
    indexes.push_back(i);
  }
  if (paths.empty()) return {};
  std::map<std::string_view, size_t> numbers;
  for (const Slice& slice : live) numbers[slice.file->path] = slice.number;

  const std::string query = PODIUM_SQL(R"(
      SELECT file_index, file_path::VARCHAR, list(pos::UINTEGER)
      FROM read_parquet({paths}, hive_partitioning = false) GROUP BY ALL)",
                                       sql::QuotePaths(paths));
  return services.engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      const auto target = batch[1].IsNull(row) ? numbers.end() : numbers.find(batch[1].Text(row));
      if (target == numbers.end() || !std::ranges::contains(plan.tasks[target->second].deletes,
                                                            indexes[batch[0].At<uint64_t>(row)])) {
        continue;
      }
      RowSet deleted;
      const auto [offset, length] = batch[2].Items(row);
      for (size_t i = 0; i < length; ++i) deleted.Add(batch[2].child(0).At<uint32_t>(offset + i));
      live[target->second].rows -= deleted;
    }
  });
}

}  // namespace

Result<Contents> ReadContents(Services services, const iceberg::TableMetadata& table,
                              const iceberg::Snapshot* snapshot) {
  return ReadContents(services, table,
                      PODIUM_TRY(iceberg::PlanScan(services.store, table, snapshot)));
}

Result<Contents> ReadContents(Services services, const iceberg::TableMetadata& table,
                              iceberg::ScanPlan plan) {
  const std::shared_ptr<const NameMapping> mapping = PODIUM_TRY(ReadNameMapping(table));
  Contents contents;
  for (iceberg::ScanTask& task : plan.tasks) {
    PODIUM_TRY(CheckFile(task.file));
    Slice slice = Slice::Whole(std::move(task.file), contents.live.size());
    slice.if_absent = PODIUM_TRY(ValuesIfAbsent(services, table, *slice.file));
    slice.mapping = mapping;
    contents.live.push_back(std::move(slice));
  }
  for (const DataFile& file : plan.delete_files) {
    PODIUM_TRY(CheckFile(file));
    PODIUM_TRY(CheckForDamage(services.store, file));
  }
  PODIUM_TRY(ApplyDeletes(services, plan, contents.live));
  PODIUM_TRY(ApplyVectors(services, plan, contents.live));
  PODIUM_TRY(ApplyEqualityDeletes(services, table, plan, contents.live));
  contents.delete_files = std::move(plan.delete_files);
  return contents;
}

}  // namespace podium::lake
