#include "tables/lake/write/layout.h"

#include <algorithm>

#include "base/text.h"
#include "tables/iceberg/evolution.h"
#include "tables/lake/published_as.h"
#include "tables/lake/stored_keys.h"
#include "tables/lake/table.h"
#include "tables/lake/types/types.h"
#include "tables/lake/write/row_lineage.h"

namespace podium::lake {
namespace {

constexpr const char* kTargetSizeProperty = "write.target-file-size-bytes";

std::vector<iceberg::PartitionTerm> PartitionTerms(const Layout& layout) {
  if (layout.partition) return *layout.partition;
  if (layout.time_column.empty()) return {};
  return {{layout.time_column, {iceberg::Transform::Kind::kMonth}}};
}

void SetProperties(const Layout& layout, iceberg::Properties& properties) {
  properties[kFormatVersionProperty] = std::to_string(kFormatVersion);
  properties["write.parquet.compression-codec"] = layout.compression;
  for (const char* key : {"write.delete.mode", "write.update.mode", "write.merge.mode"}) {
    properties[key] = layout.copy_on_write ? "copy-on-write" : "merge-on-read";
  }
  if (layout.publish && (!layout.publish->empty() || properties.contains(kPublishProperty))) {
    properties[kPublishProperty] = layout.publish->empty() ? "none" : *layout.publish;
  }
  iceberg::Properties optional = layout.properties;
  optional["owner"] = layout.owner;
  optional["comment"] = layout.description;
  optional[kTargetSizeProperty] =
      layout.target_file_size ? std::to_string(*layout.target_file_size) : "";
  for (const auto& [key, value] : optional) {
    if (value.empty()) {
      properties.erase(key);
    } else {
      properties[key] = value;
    }
  }
}

bool HasWidenedInt(const iceberg::TableMetadata& table) {
  return std::ranges::any_of(table.CurrentSchema().fields, [&](const iceberg::Field& field) {
    return field.type.kind == iceberg::Kind::kLong &&
           std::ranges::any_of(table.schemas, [&](const iceberg::Schema& schema) {
             const iceberg::Field* earlier = schema.FindById(field.id);
             return earlier != nullptr && earlier->type.kind == iceberg::Kind::kInt;
           });
  });
}

Result<void> CheckReservedNames(const Layout& layout) {
  for (const char* name : {kRowId, kLastUpdated}) {
    if (sql::FindColumn(layout.columns, name) == nullptr) continue;
    return Fail(Code::kInvalidProject,
                Format("format version 3 reserves the column name `{}`", name),
                "give the column another name");
  }
  return {};
}

}  // namespace

int64_t TargetFileSize(const iceberg::TableMetadata& table) {
  const auto size = iceberg::FindNumber(table.properties, kTargetSizeProperty);
  return size > 0 ? *size : kDefaultTargetFileSize;
}

Result<iceberg::TableMetadata> ApplyLayout(const Layout& layout, const iceberg::TableMetadata* base,
                                           const std::string& location) {
  std::vector<iceberg::Field> fields;
  fields.reserve(layout.columns.size());
  for (const sql::Column& column : layout.columns) {
    fields.push_back({.name = column.name,
                      .type = StoredType(column.type),
                      .doc = ValueOf(layout.column_descriptions, column.name)});
  }
  iceberg::TableMetadata table;
  if (base == nullptr) {
    table = PODIUM_TRY(iceberg::NewTable(location, std::move(fields), PartitionTerms(layout)));
  } else {
    table = *base;
    PODIUM_TRY(
        iceberg::Evolve(table, std::move(fields), PartitionTerms(layout), layout.renamed_from));
  }
  table.format_version = std::max(table.format_version, layout.format_version);
  if (table.format_version >= 3) PODIUM_TRY(CheckReservedNames(layout));
  SetProperties(layout, table.properties);
  // DuckDB annotates its 32-bit integers, and Iceberg 1.11's vectorised reader for Spark fails to
  // read those as longs.
  if (HasWidenedInt(table)) table.properties.emplace("read.parquet.vectorization.enabled", "false");
  return table;
}

}  // namespace podium::lake
