#include "lake/layout.h"

#include "iceberg/evolution.h"
#include "lake/stored_keys.h"
#include "lake/table.h"
#include "lake/types.h"

namespace podium::lake {
namespace {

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
  for (const auto& [key, value] :
       {std::pair{"owner", layout.owner}, {"comment", layout.description}}) {
    if (value.empty()) {
      properties.erase(key);
    } else {
      properties[key] = value;
    }
  }
}

}  // namespace

Result<iceberg::TableMetadata> ApplyLayout(const Layout& layout, const iceberg::TableMetadata* base,
                                           const std::string& location) {
  std::vector<iceberg::Field> fields;
  fields.reserve(layout.columns.size());
  for (const engine::Column& column : layout.columns) {
    fields.push_back({.name = column.name,
                      .type = StoredType(column.type),
                      .doc = ValueOf(layout.column_descriptions, column.name)});
  }
  iceberg::TableMetadata table;
  if (base == nullptr) {
    table = PODIUM_TRY(iceberg::NewTable(location, std::move(fields), PartitionTerms(layout)));
  } else {
    table = *base;
    PODIUM_TRY(iceberg::Evolve(table, std::move(fields), PartitionTerms(layout)));
  }
  SetProperties(layout, table.properties);
  // Other engines' files stay out of data/, whose names all follow one pattern.
  table.properties["write.data.path"] = table.location + "/foreign";
  return table;
}

}  // namespace podium::lake
