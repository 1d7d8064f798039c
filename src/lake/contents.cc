#include "lake/contents.h"

#include <algorithm>
#include <limits>
#include <map>

#include "base/text.h"
#include "engine/sql_text.h"
#include "engine/vector.h"
#include "iceberg/scan.h"
#include "lake/stored_keys.h"

namespace podium::lake {
namespace {

using iceberg::DataFile;

std::unexpected<Error> Unsupported(std::string_view feature) {
  return Fail(Code::kUnsupported, Format("it has {}, which Podium cannot read yet", feature),
              "copy it into a new table with the engine that wrote it");
}

/// The engine matches a struct's members by name, so it would misread one that was renamed, or
/// dropped and added again.
bool MembersKeepTheirNames(const iceberg::Type& now, const iceberg::Type& before) {
  for (const iceberg::Field& member : now.fields) {
    for (const iceberg::Field& old : before.fields) {
      if ((member.id == old.id) != (member.name == old.name)) return false;
      if (member.id == old.id && !MembersKeepTheirNames(member.type, old.type)) return false;
    }
  }
  return true;
}

Result<void> CheckSchema(const iceberg::TableMetadata& table) {
  if (table.properties.contains("schema.name-mapping.default")) {
    return Unsupported("a name mapping for imported files");
  }
  // Podium replaces every file when it changes a nested type.
  const bool written_elsewhere = !table.properties.contains(kFormatVersionProperty);
  for (const iceberg::Field& column : table.CurrentSchema().fields) {
    if (column.initial_default.index() != 0) return Unsupported("a column with a default value");
    for (const iceberg::Schema& schema : table.schemas) {
      const iceberg::Field* old = schema.FindById(column.id);
      if (written_elsewhere && old != nullptr && !MembersKeepTheirNames(column.type, old->type)) {
        return Unsupported(Format("a renamed or replaced field inside `{}`", column.name));
      }
    }
  }
  return {};
}

Result<void> CheckFile(const DataFile& file) {
  if (!EqualsIgnoringCase(file.format, "parquet")) return Unsupported(file.format + " files");
  if (file.content == DataFile::Content::kEqualityDeletes) return Unsupported("equality deletes");
  if (file.record_count < 0 || file.record_count > std::numeric_limits<uint32_t>::max()) {
    return Unsupported("a file of over 4 billion rows");
  }
  return {};
}

Result<void> ApplyDeletes(Services services, const iceberg::ScanPlan& plan, Slices& live) {
  std::vector<std::string> paths;
  paths.reserve(plan.delete_files.size());
  for (const DataFile& file : plan.delete_files) {
    paths.push_back(engine::QuotePath(services.store.EnginePath(file.path)));
  }
  std::map<std::string_view, size_t> numbers;
  for (const Slice& slice : live) numbers[slice.file->path] = slice.number;

  const std::string query = Format(
      "SELECT file_index, file_path::VARCHAR, list(pos::UINTEGER) "
      "FROM read_parquet([{}], hive_partitioning = false) GROUP BY ALL",
      Join(paths, ", "));
  return services.engine.ForEachBatch(query, [&](const engine::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      const auto target = batch[1].IsNull(row) ? numbers.end() : numbers.find(batch[1].Text(row));
      if (target == numbers.end() ||
          !std::ranges::contains(plan.tasks[target->second].deletes, batch[0].At<uint64_t>(row))) {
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
  PODIUM_TRY(CheckSchema(table));
  iceberg::ScanPlan plan = PODIUM_TRY(iceberg::PlanScan(services.store, table, snapshot));
  Contents contents;
  for (iceberg::ScanTask& task : plan.tasks) {
    PODIUM_TRY(CheckFile(task.file));
    RowSet rows = RowSet::All(static_cast<uint32_t>(task.file.record_count));
    contents.live.push_back({std::make_shared<const DataFile>(std::move(task.file)),
                             static_cast<uint32_t>(contents.live.size()), std::move(rows)});
  }
  for (const DataFile& file : plan.delete_files) PODIUM_TRY(CheckFile(file));
  if (!plan.delete_files.empty()) PODIUM_TRY(ApplyDeletes(services, plan, contents.live));
  contents.delete_files = std::move(plan.delete_files);
  return contents;
}

}  // namespace podium::lake
