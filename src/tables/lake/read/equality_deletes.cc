#include "tables/lake/read/equality_deletes.h"

#include <algorithm>
#include <limits>
#include <set>

#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"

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

Result<void> Apply(Services services, const iceberg::TableMetadata& table,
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
  std::vector<std::string> tests;
  tests.reserve(ids.size());
  for (const int id : ids) {
    const std::string path = PathTo(schema.fields, id);
    tests.push_back(PODIUM_SQL("stored{path} IS NOT DISTINCT FROM removal{path}", path));
  }
  const sql::Relation stored = PODIUM_TRY(ScanSql(services, schema, rows, Positions::kInclude));
  const sql::Relation removals =
      PODIUM_TRY(ScanSql(services, schema, deletes, Positions::kInclude));
  const std::string query = PODIUM_SQL(R"(
      SELECT DISTINCT stored._position, removal._position >> 32
      FROM {stored} AS stored JOIN {removals} AS removal ON {tests})",
                                       stored, removals, Join(tests, " AND "));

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

}  // namespace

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
    PODIUM_TRY(Apply(services, table, plan, ids, comparison, live));
  }
  return {};
}

}  // namespace podium::lake
