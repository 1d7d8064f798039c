#include "tables/lake/read/pruning.h"

namespace podium::lake {

Slices Prune(Slices slices, const iceberg::Filter& filter, const iceberg::TableMetadata& table) {
  std::erase_if(slices, [&](const Slice& slice) {
    return slice.rows.empty() || !iceberg::MayMatch(filter, table, *slice.file);
  });
  return slices;
}

Result<Slices> SlicesMatching(const Table& table, const iceberg::Filter& filter) {
  return Prune(PODIUM_TRY(table.contents())->live, filter, table.metadata());
}

iceberg::Filter Between(const iceberg::Schema& schema, const std::string& column,
                        std::optional<int64_t> from, std::optional<int64_t> to) {
  using enum iceberg::Kind;
  using Test = iceberg::Filter::Test;
  const iceberg::Field* field = schema.Find(column);
  if (field == nullptr) return {};
  const iceberg::Kind kind = field->type.kind;
  if (kind == kDate) {
    if (from) from = FloorDiv(*from - 1, kDay) + 1;
    if (to) to = FloorDiv(*to, kDay);
  } else if (kind != kInt && kind != kLong && kind != kTimestamp && kind != kTimestampTz) {
    return {};
  }
  iceberg::Filter both;
  if (from) both.parts.push_back({Test::kAtLeast, field->id, {*from}, {}});
  if (to) both.parts.push_back({Test::kAtMost, field->id, {*to}, {}});
  return both;
}

}  // namespace podium::lake
