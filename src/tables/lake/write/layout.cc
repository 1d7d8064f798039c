#include "tables/lake/write/layout.h"

#include <algorithm>

#include "base/text.h"
#include "tables/iceberg/column_range.h"
#include "tables/iceberg/evolution.h"
#include "tables/lake/stored_keys.h"
#include "tables/lake/types/types.h"
#include "tables/lake/write/row_lineage.h"

namespace podium::lake {
namespace {

using iceberg::Transform;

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

using Unit = Transform::Kind;

/// The transform that the table has grown into, if it has.
constexpr const char* kGrownProperty = "podium.auto-partition";
constexpr int kMostBuckets = 1024;

double LiveBytes(const Slice& slice) {
  if (slice.rows.empty()) return 0;
  return static_cast<double>(slice.file->size_bytes) * static_cast<double>(slice.rows.size()) /
         static_cast<double>(slice.file->record_count);
}

/// Judges from manifests how large the partitions of a table would be.
class PartitionSizes {
 public:
  PartitionSizes(const Table* table, int64_t target)
      : table_(table), target_(static_cast<double>(target)) {
    const iceberg::Snapshot* snapshot = table ? table->metadata().CurrentSnapshot() : nullptr;
    if (snapshot == nullptr ||
        iceberg::FindNumber(snapshot->summary, "total-files-size") < target) {
      return;
    }
    // A damaged table is for its reader to report, or for a rebuild to replace.
    contents_ = table->contents().value_or(nullptr);
    if (contents_ == nullptr) return;
    for (const Slice& slice : contents_->live) total_ += LiveBytes(slice);
  }

  [[nodiscard]] bool Fills(int buckets) const { return total_ / buckets >= target_; }

  /// Takes a file's rows to be spread evenly between its bounds.
  [[nodiscard]] bool Fills(const std::string& time_column, Unit unit) const {
    const iceberg::Field* time = Fills(1) ? table_->schema().Find(time_column) : nullptr;
    const Transform transform{unit};
    if (time == nullptr || !transform.Accepts(time->type)) return false;
    std::map<int64_t, double>
        steps;  // How the bytes in a unit differ from those in the one before.
    for (const Slice& slice : contents_->live) {
      const iceberg::ColumnRange range = iceberg::RangeOf(*time, table_->metadata(), *slice.file);
      if (!range.least || !range.greatest) continue;
      const auto first = std::get<int64_t>(transform.Apply(time->type, *range.least));
      const auto end = std::get<int64_t>(transform.Apply(time->type, *range.greatest)) + 1;
      if (end <= first) continue;
      const double share = LiveBytes(slice) / static_cast<double>(end - first);
      steps[first] += share;
      steps[end] -= share;
    }
    return BytesInFullUnits(steps) * 2 >= total_;
  }

 private:
  [[nodiscard]] double BytesInFullUnits(const std::map<int64_t, double>& steps) const {
    double bytes = 0;
    double per_unit = 0;
    int64_t since = 0;
    for (const auto& [unit, step] : steps) {
      if (per_unit >= target_) bytes += per_unit * static_cast<double>(unit - since);
      per_unit += step;
      since = unit;
    }
    return bytes;
  }

  const Table* table_;
  double target_;
  const Contents* contents_ = nullptr;
  double total_ = 0;
};

Transform TimeUnit(const sql::Column& time, Unit unit, const PartitionSizes& sizes) {
  if (unit != Unit::kDay && unit != Unit::kHour) unit = Unit::kMonth;
  if (unit == Unit::kMonth && sizes.Fills(time.name, Unit::kDay)) unit = Unit::kDay;
  if (unit == Unit::kDay && sizes.Fills(time.name, Unit::kHour)) unit = Unit::kHour;
  return {Transform{unit}.Accepts(StoredType(time.type)) ? unit : Unit::kDay};
}

Transform Buckets(int count, const PartitionSizes& sizes) {
  while (count < kMostBuckets && sizes.Fills(count * 2)) count *= 2;
  return {Unit::kBucket, count};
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

Layout SettlePartitioning(Layout layout, const Table* base) {
  std::string& grown = layout.properties[kGrownProperty];
  const bool by_time = !layout.time_column.empty();
  const sql::Column* column =
      sql::FindColumn(layout.columns, by_time ? layout.time_column : layout.bucket_column);
  if (layout.partition || column == nullptr) return layout;

  const Transform before =
      Transform::Parse(base ? ValueOf(base->metadata().properties, kGrownProperty) : "")
          .value_or(Transform());
  const PartitionSizes sizes(base, layout.target_file_size.value_or(kDefaultTargetFileSize));
  const Transform transform =
      by_time ? TimeUnit(*column, before.kind, sizes) : Buckets(std::max(before.width, 1), sizes);
  if (transform.kind == Unit::kMonth || transform.width == 1 ||
      !transform.Accepts(StoredType(column->type))) {
    return layout;
  }
  grown = transform.ToString();
  layout.partition = std::vector<iceberg::PartitionTerm>{{column->name, transform}};
  return layout;
}

}  // namespace podium::lake
