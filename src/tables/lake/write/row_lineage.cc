#include "tables/lake/write/row_lineage.h"

#include "base/text.h"
#include "tables/lake/integrity/bucket_damage.h"

namespace podium::lake {
namespace {

constexpr int kRowIdField = 2147483540;
constexpr int kLastUpdatedField = 2147483539;

}  // namespace

iceberg::Schema WithLineage(iceberg::Schema schema) {
  schema.fields.push_back({kRowIdField, kRowId, {iceberg::Kind::kLong}});
  schema.fields.push_back({kLastUpdatedField, kLastUpdated, {iceberg::Kind::kLong}});
  return schema;
}

Result<sql::Relation> ScanForRewrite(Services services, const iceberg::TableMetadata& table,
                                     Slices slices) {
  // Or else wrong rows would get a right checksum.
  PODIUM_TRY(CheckBucketForDamage(services.store, slices));
  if (table.format_version < 3) return ScanSql(services, table.CurrentSchema(), slices);
  std::vector<std::string> first_ids;
  std::vector<std::string> sequence_numbers;
  for (Slice& slice : slices) {
    slice.number = static_cast<uint32_t>(first_ids.size());
    // A file from before the table's upgrade has no ids until the next commit.
    const std::optional<int64_t> first_id = slice.file->first_row_id;
    first_ids.push_back(first_id ? std::to_string(*first_id) : "NULL");
    sequence_numbers.push_back(std::to_string(slice.file->sequence_number));
  }
  const auto of_file = [](const std::vector<std::string>& values) {
    return Format("([{}]::BIGINT[])[({} >> 32) + 1]", Join(values, ", "), kPosition);
  };
  return Format(
      "(SELECT * EXCLUDE ({0}) REPLACE (coalesce({1}, {2} + ({0} & 4294967295)) AS {1}, "
      "coalesce({3}, {4}) AS {3}) FROM {5})",
      kPosition, kRowId, of_file(first_ids), kLastUpdated, of_file(sequence_numbers),
      PODIUM_TRY(
          ScanSql(services, WithLineage(table.CurrentSchema()), slices, Positions::kInclude)));
}

}  // namespace podium::lake
