#include "tables/iceberg/commit/file_changes.h"

#include <algorithm>
#include <string_view>

#include "base/text.h"
#include "tables/iceberg/delete_index.h"

namespace podium::iceberg {
namespace {

using Status = ManifestEntry::Status;
using Paths = std::set<std::string_view>;

/// Whether it holds deletes, and the spec's id.
using ManifestKind = std::pair<bool, int>;

bool IsData(const DataFile& file) { return file.content == DataFile::Content::kData; }
ManifestKind KindOf(const DataFile& file) { return {!IsData(file), file.spec_id}; }
ManifestKind KindOf(const ManifestFile& file) {
  return {file.holds_deletes, file.spec_id.value_or(0)};
}

struct ParentManifest {
  ManifestFile file;
  SharedEntries entries;  ///< Read only if needed.
  bool rewrite = false;
};

/// Marks entries of the parent snapshot as deleted, then sorts its manifests into kept and
/// rewritten.
class Planner {
 public:
  Planner(storage::ObjectStore& store, const TableMetadata& table, const TableChange& change)
      : store_(store), table_(table), change_(change) {
    for (const DataFile& file : change.added) added_.insert(file.path);
  }

  Result<FileChanges> Plan(int64_t snapshot_id, const std::set<int>& unbound_specs) {
    const Snapshot* parent = table_.CurrentSnapshot();
    std::vector<ManifestFile> listed;
    if (parent != nullptr) listed = PODIUM_TRY(ReadManifestList(store_, *parent));
    for (ManifestFile& file : listed) {
      if (file.MayHaveLiveFiles()) manifests_.push_back({.file = std::move(file)});
    }
    std::optional<FileTotals> before = parent != nullptr ? RecordedTotals(*parent) : FileTotals{};
    if (!before || change_.remove_all || !change_.removed.empty() ||
        !change_.delete_targets.empty()) {
      for (ParentManifest& manifest : manifests_) PODIUM_TRY(Load(manifest));
      before = FileTotals{};
      for (const ManifestEntry* entry : entries_) before->Add(entry->file);
      PODIUM_TRY(MarkRemoved());
    }
    FileTotals removed;
    for (const ManifestEntry* entry : entries_) {
      if (deleted_.contains(entry)) removed.Add(entry->file);
    }
    ChooseRewrites();
    FileChanges changes = PODIUM_TRY(Collect(snapshot_id, unbound_specs));
    changes.summary = Summarise(change_, *before, removed);
    return changes;
  }

 private:
  Result<void> Load(ParentManifest& manifest) {
    if (manifest.entries) return {};
    manifest.entries = PODIUM_TRY(ReadManifest(store_, table_, manifest.file));
    for (const ManifestEntry& entry : *manifest.entries) entries_.push_back(&entry);
    return {};
  }

  Result<void> MarkRemoved() {
    const Paths removed(change_.removed.begin(), change_.removed.end());
    Paths missing = removed;
    for (const std::string& path : change_.delete_targets) {
      if (!added_.contains(path)) missing.insert(path);
    }
    for (const ManifestEntry* entry : entries_) {
      missing.erase(entry->file.path);
      const bool is_named = removed.contains(entry->file.path) && !entry->file.IsDeletionVector();
      if (change_.remove_all || is_named) deleted_.insert(entry);
    }
    if (!missing.empty()) {
      return Conflict(Format("{} is no longer in the table", *missing.begin()));
    }
    PODIUM_TRY(ReplaceVectors());
    return removed.empty() ? Result<void>() : FollowDeletes(removed);
  }

  [[nodiscard]] bool IsNew(const DataFile& file) const {
    const Snapshot* seen = change_.base ? change_.base->metadata.CurrentSnapshot() : nullptr;
    return seen == nullptr || file.sequence_number > seen->sequence_number;
  }

  /// A data file has one deletion vector at most, which holds all of its deletes.
  Result<void> ReplaceVectors() {
    Paths targets;
    for (const DataFile& file : change_.added) {
      if (file.IsDeletionVector()) targets.insert(*file.referenced_data_file);
    }
    for (const ManifestEntry* entry : entries_) {
      const DataFile& file = entry->file;
      if (!file.IsDeletionVector() || !targets.contains(*file.referenced_data_file)) continue;
      if (IsNew(file))
        return Conflict("another writer deleted rows of " + *file.referenced_data_file);
      deleted_.insert(entry);
    }
    return {};
  }

  /// Refuses to remove a file that has new deletes, and removes the deletes that lose all files.
  Result<void> FollowDeletes(const Paths& removed) {
    std::vector<const DataFile*> data_files;
    for (const ManifestEntry* entry : entries_) {
      if (IsData(entry->file)) data_files.push_back(&entry->file);
    }
    const DeleteIndex index(table_, data_files);
    for (const ManifestEntry* entry : entries_) {
      if (IsData(entry->file)) continue;
      bool still_applies = false;
      for (const size_t target : index.Targets(entry->file)) {
        const std::string& path = data_files[target]->path;
        if (!removed.contains(path)) {
          still_applies = true;
        } else if (IsNew(entry->file)) {
          return Conflict("another writer deleted rows of " + path);
        }
      }
      if (!still_applies) deleted_.insert(entry);
    }
    return {};
  }

  void ChooseRewrites() {
    std::map<ManifestKind, std::vector<ParentManifest*>> small;
    const auto is_deleted = [&](const ManifestEntry& entry) { return deleted_.contains(&entry); };
    for (ParentManifest& manifest : manifests_) {
      manifest.rewrite = change_.remove_all || change_.merge_manifests ||
                         !manifest.file.has_counts ||
                         (manifest.entries && std::ranges::any_of(*manifest.entries, is_deleted));
      if (!manifest.rewrite && manifest.file.length < kSmallManifestBytes) {
        small[KindOf(manifest.file)].push_back(&manifest);
      }
    }
    for (const auto& [kind, manifests] : small) {
      // The commit writes one of each kind at most, so only kinds that it adds to can grow.
      const bool grows = std::ranges::any_of(
          change_.added, [&](const DataFile& file) { return KindOf(file) == kind; });
      if (std::ssize(manifests) + (grows ? 1 : 0) <= kMaxSmallManifests) continue;
      for (ParentManifest* manifest : manifests) manifest->rewrite = true;
    }
  }

  /// Other engines delete the file of a deleted entry when its snapshot expires. So none is
  /// written for a file that comes back, or for one at the place that the table has moved from.
  [[nodiscard]] bool RecordsDeletion(const DataFile& file,
                                     const std::set<int>& unbound_specs) const {
    const bool moved = change_.base && change_.base->metadata.location != table_.location;
    return !moved && !added_.contains(file.path) && !unbound_specs.contains(file.spec_id);
  }

  Result<FileChanges> Collect(int64_t snapshot_id, const std::set<int>& unbound_specs) {
    FileChanges changes;
    std::map<ManifestKind, std::vector<ManifestEntry>> groups;
    for (const DataFile& file : change_.added) {
      groups[KindOf(file)].push_back({.snapshot_id = snapshot_id, .file = file});
    }
    for (ParentManifest& manifest : manifests_) {
      if (!manifest.rewrite) {
        changes.kept.push_back(manifest.file);
        continue;
      }
      PODIUM_TRY(Load(manifest));
      for (const ManifestEntry& entry : *manifest.entries) {
        const bool is_deleted = deleted_.contains(&entry);
        if (is_deleted && !RecordsDeletion(entry.file, unbound_specs)) continue;
        ManifestEntry& copy = groups[KindOf(entry.file)].emplace_back(entry);
        copy.status = is_deleted ? Status::kDeleted : Status::kExisting;
        if (is_deleted) copy.snapshot_id = snapshot_id;
      }
    }
    for (auto& [kind, entries] : groups) changes.to_write.push_back(std::move(entries));
    return changes;
  }

  storage::ObjectStore& store_;
  const TableMetadata& table_;
  const TableChange& change_;
  Paths added_;
  std::vector<ParentManifest> manifests_;
  std::vector<const ManifestEntry*> entries_;  ///< Of the manifests read so far.
  std::set<const ManifestEntry*> deleted_;
};

}  // namespace

Result<FileChanges> PlanFileChanges(storage::ObjectStore& store, const TableMetadata& table,
                                    const TableChange& change, int64_t snapshot_id,
                                    const std::set<int>& unbound_specs) {
  return Planner(store, table, change).Plan(snapshot_id, unbound_specs);
}

}  // namespace podium::iceberg
