#include "tables/lake/integrity/catalog_check.h"

#include <filesystem>
#include <mutex>
#include <ranges>
#include <tuple>

#include "base/text.h"
#include "tables/lake/stored_keys.h"

namespace podium::lake {
namespace {

namespace fs = std::filesystem;
using MarkKind = CommitMark::Kind;
using iceberg::Swap;
using iceberg::TableMetadata;
using iceberg::TableName;
using iceberg::TableVersion;

/// Nothing if the file is gone or damaged, and so says nothing about the catalog.
Result<std::optional<TableVersion>> IfReadable(Result<TableVersion> version) {
  if (version) return *std::move(version);
  if (version.error().code == Code::kIo) return std::unexpected(version.error());
  return std::nullopt;
}

bool IsOlder(const TableMetadata& left, const TableMetadata& right) {
  return left.uuid == right.uuid ? left.last_sequence_number < right.last_sequence_number
                                 : left.last_updated_ms < right.last_updated_ms;
}

CommitMark MarkFor(MarkKind kind, const std::string& metadata_location) {
  return {kind, fs::path(metadata_location).filename()};
}

class MarkingCatalog : public iceberg::Catalog {
 public:
  MarkingCatalog(std::unique_ptr<iceberg::Catalog> inner, storage::ObjectStore& store)
      : inner_(std::move(inner)), store_(store) {}

  Result<iceberg::Listing> List() override {
    const std::scoped_lock lock(mutex_);
    // In this order, no other machine's commit can make the catalog look behind.
    marks_ = PODIUM_TRY(ReadCommitMarks(store_));
    listing_ = PODIUM_TRY(inner_->List());
    missing_.clear();
    stopping_.clear();
    PODIUM_TRY(CheckAll());
    stopped_ = stopping_;
    if (marks_.empty()) MarkExisting();
    return listing_;
  }

  Result<std::optional<std::string>> Find(const TableName& name) override {
    const std::scoped_lock lock(mutex_);
    if (const auto stopped = stopped_.find(name); stopped != stopped_.end()) {
      return std::unexpected(stopped->second);
    }
    return inner_->Find(name);
  }

  Result<void> Apply(std::span<const Swap> swaps) override {
    const std::scoped_lock lock(mutex_);
    // A drop is marked first, since after a crash nothing would tell it from a lost table.
    for (const Swap& swap : swaps) {
      if (!swap.next.empty()) continue;
      const CommitMark mark = MarkFor(MarkKind::kDropped, swap.base.value_or(""));
      PODIUM_TRY(WriteMark(store_, swap.name, mark));
      marks_[swap.name].push_back(mark);
    }
    PODIUM_TRY(inner_->Apply(swaps));
    for (const Swap& swap : swaps) {
      if (!swap.next.empty()) MarkCommit(swap.name, inner_->Landed(swap.next));
    }
    return {};
  }

  std::string Landed(const std::string& next) override { return inner_->Landed(next); }

  [[nodiscard]] bool KeepsMetadataAsWritten() const override {
    return inner_->KeepsMetadataAsWritten();
  }

  Result<bool> AllowsGc(const TableName& name) override { return inner_->AllowsGc(name); }

 private:
  /// The commit stands whether or not this works.
  void MarkCommit(const TableName& name, const std::string& metadata_location) {
    const CommitMark mark = MarkFor(MarkKind::kCommitted, metadata_location);
    std::vector<CommitMark>& marks = marks_[name];
    if (!marks.empty() && MoveMark(store_, name, marks.back(), mark)) {
      marks.pop_back();
    } else if (!WriteMark(store_, name, mark)) {
      return;
    }
    for (const CommitMark& earlier : std::exchange(marks, {mark})) {
      if (earlier != mark) std::ignore = RemoveMark(store_, name, earlier);
    }
  }

  /// For a lake that was stored, or copied, without marks.
  void MarkExisting() {
    for (const auto& [name, location] : listing_) {
      if (!iceberg::IsPipelineSpace(name.space)) continue;
      const Result<iceberg::TableVersion> version = LoadFromOwnFolder(store_, name, location);
      if (version && IsMadeByPodium(version->metadata)) MarkCommit(name, location);
    }
  }

  Result<void> CheckAll() {
    for (const auto& [name, marks] : marks_) {
      if (!IsDropped(marks)) PODIUM_TRY(Check(name, marks));
    }
    if (PODIUM_TRY(CanMakeAgain())) return {};
    for (const auto& [name, file] : missing_) {
      Stop(name,
           Format("{} is missing from the catalog, but its files are in the lake", name.ToString()),
           Format("check `catalog` in podium.yaml, or register {}/metadata/{} in it; to give the "
                  "table up, move {} out of the lake",
                  FolderOf(name), file, FolderOf(name)));
    }
    return {};
  }

  [[nodiscard]] std::string FolderOf(const TableName& name) const {
    return Format("{}/{}/{}", store_.Root(), name.space, name.name);
  }

  void Stop(const TableName& name, std::string cause, std::string hint) {
    listing_[name] = "";
    stopping_[name] = {Code::kCorrupt, std::move(cause), std::move(hint)};
  }

  Result<void> Check(const TableName& name, const std::vector<CommitMark>& marks) {
    const auto listed = listing_.find(name);
    if (listed != listing_.end() && !PODIUM_TRY(NewerThan(listed->second, name, marks))) {
      return {};
    }
    // One wrong answer need not stop a table.
    const std::optional<std::string> location = PODIUM_TRY(inner_->Find(name));
    if (!location) {
      listing_.erase(name);
      if (!PODIUM_TRY(store_.List(FolderOf(name) + "/metadata")).empty()) {
        missing_[name] = marks.back().metadata_file;
      }
      return {};
    }
    listing_[name] = *location;
    if (const std::optional<std::string> newer = PODIUM_TRY(NewerThan(*location, name, marks))) {
      Stop(name,
           Format("the catalog does not have the last commit to {}: it names {}", name.ToString(),
                  *location),
           Format("check `catalog` in podium.yaml; if it was restored, have it name {}; to give up "
                  "the later commits, remove {}",
                  *newer, MarkFolder(store_, name)));
    }
    return {};
  }

  /// A marked metadata file that the version at `location` neither is nor follows, if there is one.
  Result<std::optional<std::string>> NewerThan(const std::string& location, const TableName& name,
                                               const std::vector<CommitMark>& marks) {
    for (const CommitMark& mark : marks | std::views::reverse) {
      if (fs::path(location).filename() == mark.metadata_file) continue;
      const auto marked =
          PODIUM_TRY(IfReadable(LoadFromOwnFolder(store_, name, mark.metadata_file)));
      if (marked && PODIUM_TRY(IsBehind(location, name, marked->metadata))) {
        return marked->metadata_location;
      }
    }
    return std::nullopt;
  }

  Result<bool> IsBehind(const std::string& location, const TableName& name,
                        const TableMetadata& marked) {
    const auto here = PODIUM_TRY(IfReadable(LoadFromOwnFolder(store_, name, location)));
    if (here) return IsOlder(here->metadata, marked);
    const auto there = PODIUM_TRY(IfReadable(iceberg::LoadVersion(store_, location)));
    if (!there) return true;
    if (there->metadata.uuid == marked.uuid) return IsOlder(there->metadata, marked);
    // Either it is another lake's table, or another engine has put its own in this one's place.
    return IsMadeByPodium(there->metadata);
  }

  /// Whether the missing tables may be started anew.
  Result<bool> CanMakeAgain() {
    if (!stopping_.empty()) return false;
    for (const auto& [name, file] : missing_) {
      using enum TableRole;
      const TableRole role = name.role();
      if (role == kBronze || role == kLedger || role == kMeta) return false;
      const bool is_from_bronze = role != kGold && role != kOnline && role != kLearned;
      if (is_from_bronze && PODIUM_TRY(HasBronzeDroppedRows())) return false;
      if (PODIUM_TRY(WasRenamed(name))) return false;
    }
    return true;
  }

  Result<bool> HasBronzeDroppedRows() {
    for (const auto& [name, location] : listing_) {
      if (name.role() != TableRole::kBronze) continue;
      const auto table = PODIUM_TRY(IfReadable(LoadFromOwnFolder(store_, name, location)));
      if (table && iceberg::FindNumber(table->metadata.properties, kRowsExpiredProperty) > 0) {
        return true;
      }
    }
    return false;
  }

  /// A renamed table keeps its folder, where a new one would take its files for garbage.
  Result<bool> WasRenamed(const TableName& name) {
    const std::string folder = store_.EnginePath(FolderOf(name)) + "/";
    for (const auto& [other, listed] : listing_) {
      const std::string location =
          listed.empty() ? PODIUM_TRY(inner_->Find(other)).value_or("") : listed;
      if (store_.EnginePath(location).starts_with(folder)) return true;
    }
    return false;
  }

  std::mutex mutex_;
  std::unique_ptr<iceberg::Catalog> inner_;
  storage::ObjectStore& store_;
  CommitMarks marks_;
  std::map<TableName, Error> stopped_;  ///< By the last `List` that succeeded.

  /// What the current `List` has found. A missing table has its last marked metadata file.
  iceberg::Listing listing_;
  std::map<TableName, std::string> missing_;
  std::map<TableName, Error> stopping_;
};

}  // namespace

std::unique_ptr<iceberg::Catalog> WithCommitMarks(std::unique_ptr<iceberg::Catalog> catalog,
                                                  storage::ObjectStore& store) {
  return std::make_unique<MarkingCatalog>(std::move(catalog), store);
}

Result<bool> HasLaterCommit(storage::ObjectStore& store, const TableName& table,
                            const TableVersion& version) {
  CommitMarks marks = PODIUM_TRY(ReadCommitMarks(store, table));
  for (const CommitMark& mark : marks[table]) {
    if (fs::path(version.metadata_location).filename() == mark.metadata_file) continue;
    const auto marked = PODIUM_TRY(IfReadable(LoadFromOwnFolder(store, table, mark.metadata_file)));
    if (marked && IsOlder(version.metadata, marked->metadata)) return true;
  }
  return false;
}

Result<TableVersion> LoadFromOwnFolder(storage::ObjectStore& store, const TableName& table,
                                       const std::string& metadata_file) {
  return iceberg::LoadVersion(store,
                              Format("{}/{}/{}/metadata/{}", store.Root(), table.space, table.name,
                                     fs::path(metadata_file).filename().string()));
}

bool IsMadeByPodium(const TableMetadata& table) {
  return table.properties.contains(kFormatVersionProperty);
}

}  // namespace podium::lake
