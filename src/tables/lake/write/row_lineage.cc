#include "tables/lake/write/row_lineage.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "tables/lake/integrity/damage.h"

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
  PODIUM_TRY(CheckForDamage(services, slices));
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
  const sql::Relation rows = PODIUM_TRY(
      ScanSql(services, WithLineage(table.CurrentSchema()), slices, Positions::kInclude));
  return PODIUM_RELATION(R"(
      SELECT * EXCLUDE (_position) REPLACE (
        coalesce({kRowId}, ([{first_ids}]::BIGINT[])[(_position >> 32) + 1]
                           + (_position & 4294967295)) AS {kRowId},
        coalesce({kLastUpdated}, ([{sequence_numbers}]::BIGINT[])[(_position >> 32) + 1])
          AS {kLastUpdated})
      FROM {rows})",
                         kRowId, Join(first_ids, ", "), kLastUpdated, Join(sequence_numbers, ", "),
                         rows);
}

}  // namespace podium::lake
