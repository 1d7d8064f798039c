#include "tables/lake/deletes/folding.h"

#include <algorithm>
#include <map>

#include "tables/lake/deletes/position_deletes.h"

namespace podium::lake {
namespace {

using iceberg::DataFile;

constexpr size_t kMostDeleteFiles = 8;

/// A file joins a fold if it has no more rows than this, or than this many times the smaller ones.
constexpr int64_t kFewDeletes = 1000;
constexpr int64_t kTierRatio = 4;

/// The data files that stay, by path.
std::map<std::string_view, const Slice*> StayingFiles(const Contents& contents,
                                                      const iceberg::TableChange& change) {
  std::map<std::string_view, const Slice*> staying;
  for (const Slice& slice : contents.live) staying[slice.file->path] = &slice;
  for (const std::string& path : change.removed) staying.erase(path);
  return staying;
}

}  // namespace

Result<FoldedFiles> CrowdedDeleteFiles(const Table& table, const Slices& deleted) {
  struct Partition {
    int64_t rows = 0;
    std::vector<const DataFile*> files;
  };
  std::map<std::string, Partition> partitions;
  for (const Slice& slice : deleted) {
    partitions[iceberg::PartitionOf(*slice.file)].rows += slice.rows.size();
  }
  const Contents* contents = PODIUM_TRY(table.contents());
  for (const DataFile& file : contents->delete_files) {
    const auto found = partitions.find(iceberg::PartitionOf(file));
    if (found != partitions.end() && IsPositionDeleteFile(file)) {
      found->second.files.push_back(&file);
    }
  }
  FoldedFiles folded;
  for (auto& [key, partition] : partitions) {
    if (partition.files.size() + 1 < kMostDeleteFiles) continue;
    std::ranges::sort(partition.files, {}, &DataFile::record_count);
    for (const DataFile* file : partition.files) {
      if (file->record_count > std::max(kFewDeletes, kTierRatio * partition.rows)) break;
      partition.rows += file->record_count;
      folded.insert(file->path);
    }
  }
  return folded;
}

Result<FoldedFiles> OutdatedDeleteFiles(const Table& table, const iceberg::TableChange& change) {
  const Contents* contents = PODIUM_TRY(table.contents());
  const auto staying = StayingFiles(*contents, change);
  const auto named = PODIUM_TRY(ReadPositionDeletes(table.services(), contents->delete_files));
  const auto stays = [&](const auto& target) { return staying.contains(target.first); };
  FoldedFiles folded;
  for (size_t i = 0; i < named.size(); ++i) {
    if (named[i] != nullptr && !std::ranges::all_of(*named[i], stays)) {
      folded.insert(contents->delete_files[i].path);
    }
  }
  return folded;
}

Result<void> WritePositionDeletes(const Table& table, const Slices& deleted,
                                  const FoldedFiles& folded, StagedFiles& files,
                                  iceberg::TableChange& change) {
  const Contents* contents = PODIUM_TRY(table.contents());
  const auto staying = StayingFiles(*contents, change);
  RowsByFile rows;
  for (const Slice& slice : deleted) rows[slice.number] |= slice.rows;

  std::vector<DataFile> replaced;
  for (const DataFile& file : contents->delete_files) {
    if (folded.contains(file.path)) replaced.push_back(file);
  }
  const auto named = PODIUM_TRY(ReadPositionDeletes(table.services(), replaced));
  for (const std::shared_ptr<const RowsByPath>& targets : named) {
    for (const auto& [path, earlier] : *targets) {
      const auto target = staying.find(path);
      if (target == staying.end()) continue;
      // Naming a row does not delete it if its data file is the newer one.
      rows[target->second->number] |= earlier - target->second->rows;
    }
  }
  change.removed.append_range(folded);

  Slices written;
  for (auto& [number, of_file] : rows) {
    if (of_file.empty()) continue;
    written.push_back({contents->live[number].file, number, std::move(of_file)});
    change.delete_targets.push_back(written.back().file->path);
  }
  change.added.append_range(PODIUM_TRY(files.WriteDeletes(change.draft, written)));
  return {};
}

}  // namespace podium::lake
