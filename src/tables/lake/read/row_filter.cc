#include "tables/lake/read/row_filter.h"

#include "base/pack.h"

namespace podium::lake {
namespace {

using sql::Kind;

struct PackedSlice {
  int64_t rows_in_file = 0;
  std::string rows;
};

std::vector<bool> Flags(const Slice& slice) {
  const auto count = static_cast<uint32_t>(slice.file->record_count);
  const bool has_most = slice.rows.size() > count / 2;
  std::vector<bool> flags(count, has_most);
  for (const uint32_t row : (has_most ? slice.OtherRows() : slice.rows).Sorted()) {
    flags[row] = !has_most;
  }
  return flags;
}

}  // namespace

Result<sql::Made> RowFilter::Make(sql::Engine& /*engine*/, std::string_view recipe) {
  std::vector<PackedSlice> packed;
  Unpack(recipe, packed);
  Slices slices;
  for (const PackedSlice& slice : packed) {
    std::string_view bytes = slice.rows;
    std::optional<RowSet> rows = RowSet::Deserialize(bytes);
    PODIUM_CHECK(rows.has_value());
    const iceberg::DataFile file{.record_count = slice.rows_in_file};
    slices.push_back({std::make_shared<const iceberg::DataFile>(file), 0, *std::move(rows)});
  }
  return std::make_shared<RowFilter>(slices);
}

RowFilter::RowFilter(const Slices& slices)
    : RowFunction({.parameters = {{Kind::kUBigInt}, {Kind::kBigInt}},
                   .result = {Kind::kBoolean},
                   .movable = true}) {
  flags_.reserve(slices.size());
  for (const Slice& slice : slices) flags_.push_back(Flags(slice));
}

void RowFilter::Run(const sql::Batch& arguments, sql::VectorWriter& result) {
  for (size_t row = 0; row < arguments.rows(); ++row) {
    const std::vector<bool>& wanted = flags_[arguments[0].At<uint64_t>(row)];
    const auto number = arguments[1].At<uint64_t>(row);
    result.SetInteger(row, number < wanted.size() && wanted[number] ? 1 : 0);
  }
}

std::vector<std::string> RowFilter::Recipes(int64_t /*bytes_per_task*/) const {
  std::vector<PackedSlice> packed;
  for (const std::vector<bool>& flags : flags_) {
    RowSet rows;
    for (uint32_t row = 0; row < flags.size(); ++row) {
      if (flags[row]) rows.Add(row);
    }
    packed.push_back({std::ssize(flags), rows.Serialize()});
  }
  return {Pack(packed)};
}

}  // namespace podium::lake
