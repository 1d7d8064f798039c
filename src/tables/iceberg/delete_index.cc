#include "tables/iceberg/delete_index.h"

#include <algorithm>
#include <numeric>

namespace podium::iceberg {
namespace {

const std::string* PathBound(const std::map<int, std::string>& bounds) {
  const auto found = bounds.find(kDeleteFilePathId);
  return found == bounds.end() ? nullptr : &found->second;
}

bool IsUnpartitioned(const PartitionSpec* spec) {
  return spec != nullptr && std::ranges::all_of(spec->fields, [](const PartitionField& field) {
           return field.transform.kind == Transform::Kind::kVoid;
         });
}

}  // namespace

DeleteIndex::DeleteIndex(const TableMetadata& table, std::vector<const DataFile*> data_files)
    : table_(table), files_(std::move(data_files)), all_(files_.size()) {
  std::ranges::iota(all_, 0);
  std::ranges::sort(all_, [&](size_t a, size_t b) { return files_[a]->path < files_[b]->path; });
  for (const size_t i : all_) {
    by_partition_[PartitionKey(files_[i]->spec_id, files_[i]->partition)].push_back(i);
  }
}

std::vector<size_t> DeleteIndex::Targets(const DataFile& deletes) const {
  // Position deletes also reach the files of their own commit; equality deletes do not.
  const bool by_position = deletes.content == DataFile::Content::kPositionDeletes;
  std::vector<size_t> targets;
  for (const size_t i : Candidates(deletes)) {
    const int64_t written = files_[i]->sequence_number;
    if (written < deletes.sequence_number || (by_position && written == deletes.sequence_number)) {
      targets.push_back(i);
    }
  }
  return targets;
}

DeleteIndex::Positions DeleteIndex::Candidates(const DataFile& deletes) const {
  const auto partition = by_partition_.find(PartitionKey(deletes.spec_id, deletes.partition));
  const Positions neighbours = partition == by_partition_.end() ? Positions() : partition->second;
  if (deletes.content == DataFile::Content::kEqualityDeletes) {
    return IsUnpartitioned(table_.FindSpec(deletes.spec_id)) ? all_ : neighbours;
  }
  const std::string* least = PathBound(deletes.lower_bounds);
  const std::string* greatest = PathBound(deletes.upper_bounds);
  if (deletes.referenced_data_file) least = greatest = &*deletes.referenced_data_file;
  // Like the reference implementation, follow a single path whatever its partition.
  const bool names_one_file = least != nullptr && greatest != nullptr && *least == *greatest;
  return Between(names_one_file ? all_ : neighbours, least, greatest);
}

DeleteIndex::Positions DeleteIndex::Between(Positions sorted, const std::string* least,
                                            const std::string* greatest) const {
  const auto path = [&](size_t i) -> const std::string& { return files_[i]->path; };
  if (least != nullptr) sorted = {std::ranges::lower_bound(sorted, *least, {}, path), sorted.end()};
  if (greatest != nullptr)
    sorted = {sorted.begin(), std::ranges::upper_bound(sorted, *greatest, {}, path)};
  return sorted;
}

}  // namespace podium::iceberg
