#include <array>

#include "tables/iceberg/commit/file_changes.h"

namespace podium::iceberg {
namespace {

struct Measure {
  int64_t FileTotals::* member;
  const char* added;
  const char* removed;
  const char* total;
};

constexpr std::array<Measure, 6> kMeasures = {{
    {&FileTotals::data_files, "added-data-files", "deleted-data-files", "total-data-files"},
    {&FileTotals::delete_files, "added-delete-files", "removed-delete-files", "total-delete-files"},
    {&FileTotals::records, "added-records", "deleted-records", "total-records"},
    {&FileTotals::bytes, "added-files-size", "removed-files-size", "total-files-size"},
    {&FileTotals::position_deletes, "added-position-deletes", "removed-position-deletes",
     "total-position-deletes"},
    {&FileTotals::equality_deletes, "added-equality-deletes", "removed-equality-deletes",
     "total-equality-deletes"},
}};

const char* Operation(const TableChange& change, const FileTotals& added,
                      const FileTotals& removed) {
  if (change.rows_unchanged) return "replace";
  if (removed.data_files > 0 || added.delete_files > 0) {
    return added.data_files > 0 ? "overwrite" : "delete";
  }
  // Removing only deletes brings rows back.
  return removed.delete_files > 0 ? "overwrite" : "append";
}

}  // namespace

void FileTotals::Add(const DataFile& file) {
  bytes += file.content_size.value_or(file.size_bytes);
  if (file.content == DataFile::Content::kData) {
    ++data_files;
    records += file.record_count;
  } else {
    ++delete_files;
    const bool by_position = file.content == DataFile::Content::kPositionDeletes;
    (by_position ? position_deletes : equality_deletes) += file.record_count;
  }
}

std::optional<FileTotals> RecordedTotals(const Snapshot& snapshot) {
  FileTotals totals;
  for (const Measure& measure : kMeasures) {
    const std::optional<int64_t> total = FindNumber(snapshot.summary, measure.total);
    if (!total || *total < 0) return {};
    totals.*measure.member = *total;
  }
  return totals;
}

Properties Summarise(const TableChange& change, const FileTotals& before,
                     const FileTotals& removed) {
  FileTotals added;
  for (const DataFile& file : change.added) added.Add(file);
  Properties summary = change.summary;
  const auto set_unless_zero = [&](const char* key, int64_t count) {
    summary.erase(key);
    if (count != 0) summary[key] = std::to_string(count);
  };
  summary["operation"] = Operation(change, added, removed);
  for (const auto& [member, added_key, removed_key, total_key] : kMeasures) {
    set_unless_zero(added_key, added.*member);
    set_unless_zero(removed_key, removed.*member);
    summary[total_key] = std::to_string(before.*member + added.*member - removed.*member);
  }
  return summary;
}

}  // namespace podium::iceberg
