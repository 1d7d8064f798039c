#include "tables/iceberg/filter.h"

#include <algorithm>
#include <map>

#include "tables/iceberg/column_range.h"

namespace podium::iceberg {
namespace {

using Test = Filter::Test;

bool MayHoldOneOf(const std::vector<Literal>& values, const Type& type, const ColumnRange& range) {
  auto value = range.least ? std::ranges::lower_bound(values, *range.least) : values.begin();
  for (; value != values.end() && (!range.greatest || *value <= *range.greatest); ++value) {
    const auto is_in_bucket = [&](const ColumnRange::Bucket& bucket) {
      return bucket.transform.Apply(type, *value) == bucket.number;
    };
    if (std::ranges::all_of(range.buckets, is_in_bucket)) return true;
  }
  return false;
}

/// Whether a value that is neither null nor NaN may pass.
bool ValueMayPass(const Filter& filter, const Type& type, const ColumnRange& range) {
  switch (filter.test) {
    case Test::kIn:
      return MayHoldOneOf(filter.values, type, range);
    case Test::kNotIn:
      return !range.least || range.least != range.greatest ||
             !std::ranges::binary_search(filter.values, *range.least);
    case Test::kLess:
      return !range.least || *range.least < filter.values[0];
    case Test::kAtMost:
      return !range.least || *range.least <= filter.values[0];
    case Test::kGreater:
      return !range.greatest || *range.greatest > filter.values[0];
    case Test::kAtLeast:
      return !range.greatest || *range.greatest >= filter.values[0];
    default:
      return true;
  }
}

bool NanPasses(Test test) {
  return test == Test::kNotNull || test == Test::kNotIn || test == Test::kGreater ||
         test == Test::kAtLeast;
}

}  // namespace

bool MayMatch(const Filter& filter, const TableMetadata& table, const DataFile& file) {
  const auto part_may_match = [&](const Filter& part) { return MayMatch(part, table, file); };
  if (filter.test == Test::kAll) return std::ranges::all_of(filter.parts, part_may_match);
  if (filter.test == Test::kAny) return std::ranges::any_of(filter.parts, part_may_match);

  const Field* column = table.CurrentSchema().FindById(filter.field_id);
  if (column == nullptr || column->type.IsNested()) return true;
  const ColumnRange range = RangeOf(*column, table, file);
  if (filter.test == Test::kIsNull) return range.may_have_null;
  return (range.may_have_nan && NanPasses(filter.test)) ||
         (range.may_have_value && ValueMayPass(filter, column->type, range));
}

ScanPlan Prune(ScanPlan plan, const Filter& filter, const TableMetadata& table) {
  ScanPlan pruned;
  std::map<size_t, size_t> new_places;
  for (ScanTask& task : plan.tasks) {
    if (!MayMatch(filter, table, *task.file)) continue;
    for (size_t& index : task.deletes) {
      const auto [place, is_new] = new_places.try_emplace(index, pruned.delete_files.size());
      if (is_new) pruned.delete_files.push_back(std::move(plan.delete_files[index]));
      index = place->second;
    }
    std::ranges::sort(task.deletes);
    pruned.tasks.push_back(std::move(task));
  }
  return pruned;
}

}  // namespace podium::iceberg
