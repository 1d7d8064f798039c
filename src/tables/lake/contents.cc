#include "tables/lake/contents.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"
#include "tables/iceberg/puffin.h"
#include "tables/lake/deletes/position_deletes.h"
#include "tables/lake/integrity/damage.h"
#include "tables/lake/read/deletion_vector.h"
#include "tables/lake/read/file_fields.h"
#include "tables/lake/stored_keys.h"
#include "tables/lake/types/types.h"

namespace podium::lake {
namespace {

using iceberg::DataFile;
using iceberg::Field;

/// The delete files that compare the same columns, and the data files that they may apply to.
struct Comparison {
  std::set<size_t> delete_files;
  std::set<size_t> data_files;
};

/// The SQL that leads from the struct or row that has `fields` to the field `id`; empty if none.
std::string PathTo(const std::vector<Field>& fields, int id) {
  for (const Field& field : fields) {
    std::string step = "." + sql::QuoteName(field.name);
    if (field.id == id) return step;
    if (field.type.kind != iceberg::Kind::kStruct) continue;
    if (const std::string rest = PathTo(field.type.fields, id); !rest.empty()) return step + rest;
  }
  return "";
}

/// One column for each id, which is or holds that field. A dropped field still takes part.
Result<iceberg::Schema> ComparedColumns(const iceberg::TableMetadata& table,
                                        const std::vector<int>& ids) {
  std::vector<const iceberg::Schema*> schemas = {&table.CurrentSchema()};
  for (auto old = table.schemas.rbegin(); old != table.schemas.rend(); ++old) {
    schemas.push_back(&*old);
  }
  iceberg::Schema compared;
  for (const int id : ids) {
    for (const iceberg::Schema* schema : schemas) {
      for (Field column : schema->fields) {
        if (compared.FindById(column.id) != nullptr || PathTo({column}, id).empty()) continue;
        column.name = Format("column_{}", column.id);
        compared.fields.push_back(std::move(column));
      }
    }
    if (PathTo(compared.fields, id).empty()) {
      return Fail(Code::kUnsupported,
                  Format("its equality deletes compare field {}, which Podium cannot find", id));
    }
  }
  if (ids.empty()) return Fail(Code::kCorrupt, "an equality delete file compares no column");
  return compared;
}

Result<void> ApplyComparison(Services services, const iceberg::TableMetadata& table,
                             const iceberg::ScanPlan& plan, const std::vector<int>& ids,
                             const Comparison& comparison, Slices& live) {
  const iceberg::Schema schema = PODIUM_TRY(ComparedColumns(table, ids));
  Slices rows;
  for (const size_t number : comparison.data_files) rows.push_back(live[number]);
  Slices deletes;
  for (const size_t number : comparison.delete_files) {
    deletes.push_back(Slice::Whole(plan.delete_files[number], number));
    deletes.back().mapping = rows.front().mapping;
  }
  const std::string same = JoinEach(ids, " AND ", [&](int id) {
    const std::string path = PathTo(schema.fields, id);
    return PODIUM_SQL("stored{path} IS NOT DISTINCT FROM removal{path}", path);
  });
  const sql::Relation stored = PODIUM_TRY(ScanSql(services, schema, rows, Positions::kInclude));
  const sql::Relation removals =
      PODIUM_TRY(ScanSql(services, schema, deletes, Positions::kInclude));
  const std::string query = PODIUM_SQL(R"(
      SELECT DISTINCT stored._position, removal._position >> 32
      FROM {stored} AS stored JOIN {removals} AS removal ON {same})",
                                       stored, removals, same);

  RowsByFile deleted;
  PODIUM_TRY(services.engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      const auto position = batch[0].At<uint64_t>(row);
      if (std::ranges::binary_search(plan.tasks[position >> 32].deletes,
                                     batch[1].At<uint64_t>(row))) {
        deleted[position >> 32].Add(static_cast<uint32_t>(position));
      }
    }
  }));
  for (const auto& [number, matched] : deleted) live[number].rows -= matched;
  return {};
}

/// Reads the compared columns of each file that they may apply to. `live` has one slice per task.
Result<void> ApplyEqualityDeletes(Services services, const iceberg::TableMetadata& table,
                                  const iceberg::ScanPlan& plan, Slices& live) {
  const sql::EmbeddedScope embedded(services.engine);
  std::map<std::vector<int>, Comparison> comparisons;
  for (size_t task = 0; task < plan.tasks.size(); ++task) {
    for (const size_t number : plan.tasks[task].deletes) {
      const DataFile& file = plan.delete_files[number];
      if (file.content != DataFile::Content::kEqualityDeletes) continue;
      Comparison& comparison = comparisons[file.equality_ids];
      comparison.delete_files.insert(number);
      comparison.data_files.insert(task);
    }
  }
  for (const auto& [ids, comparison] : comparisons) {
    PODIUM_TRY(ApplyComparison(services, table, plan, ids, comparison, live));
  }
  return {};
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
      slice.rows -= PODIUM_TRY(
          Within(vector.path,
                 iceberg::UnwrapDeletionVector(bytes, vector).and_then(DecodeDeletionVector)));
    }
  }
  return {};
}

Result<void> ApplyPositionDeletes(Services services, const iceberg::ScanPlan& plan, Slices& live) {
  const auto named = PODIUM_TRY(ReadPositionDeletes(services, plan.delete_files));
  for (Slice& slice : live) {
    for (const size_t index : plan.tasks[slice.number].deletes) {
      if (named[index] == nullptr) continue;
      const auto deleted = named[index]->find(slice.file->path);
      if (deleted != named[index]->end()) slice.rows -= deleted->second;
    }
  }
  return {};
}

}  // namespace

std::unexpected<Error> Unsupported(std::string_view feature) {
  return Fail(Code::kUnsupported, Format("it has {}, which Podium cannot read", feature),
              "copy it into a table without that, with the engine that wrote it");
}

Result<Contents> ReadContents(Services services, const iceberg::TableMetadata& table,
                              const iceberg::Snapshot* snapshot) {
  return ReadContents(services, table,
                      PODIUM_TRY(iceberg::PlanScan(services.store, table, snapshot)));
}

Result<Contents> ReadContents(Services services, const iceberg::TableMetadata& table,
                              iceberg::ScanPlan plan) {
  const std::shared_ptr<const NameMapping> mapping = PODIUM_TRY(ReadNameMapping(table));
  Contents contents;
  for (const iceberg::ScanTask& task : plan.tasks) {
    PODIUM_TRY(CheckFile(*task.file));
    Slice slice{task.file, static_cast<uint32_t>(contents.live.size()),
                RowSet::All(static_cast<uint32_t>(task.file->record_count))};
    slice.if_absent = PODIUM_TRY(ValuesIfAbsent(services, table, *slice.file));
    slice.mapping = mapping;
    contents.live.push_back(std::move(slice));
  }
  for (const DataFile& file : plan.delete_files) {
    PODIUM_TRY(CheckFile(file));
    PODIUM_TRY(CheckForDamage(services, file));
  }
  PODIUM_TRY(ApplyPositionDeletes(services, plan, contents.live));
  PODIUM_TRY(ApplyVectors(services, plan, contents.live));
  PODIUM_TRY(ApplyEqualityDeletes(services, table, plan, contents.live));
  contents.delete_files = std::move(plan.delete_files);
  return contents;
}

}  // namespace podium::lake
