#include <filesystem>
#include <mutex>
#include <tuple>

#include "tables/lake/integrity/catalog_check.h"

namespace podium::lake {
namespace {

using iceberg::CatalogEntry;
using iceberg::Swap;
using iceberg::TableName;
using Kind = CommitMark::Kind;

CommitMark MarkFor(Kind kind, const std::string& metadata_location) {
  return {kind, std::filesystem::path(metadata_location).filename()};
}

class MarkingCatalog : public iceberg::Catalog {
 public:
  MarkingCatalog(std::unique_ptr<iceberg::Catalog> inner, storage::ObjectStore& store)
      : inner_(std::move(inner)), store_(store) {}

  Result<std::vector<CatalogEntry>> List() override {
    const std::scoped_lock lock(mutex_);
    // In this order, no other machine's commit can make the catalog look behind.
    marks_ = PODIUM_TRY(ReadCommitMarks(store_));
    CheckedListing listing = PODIUM_TRY(ListChecked(*inner_, store_, marks_));
    stopped_ = std::move(listing.stopped);
    if (marks_.empty()) MarkExisting(listing.locations);
    std::vector<CatalogEntry> entries;
    entries.reserve(listing.locations.size());
    for (auto& [name, location] : listing.locations) entries.push_back({name, std::move(location)});
    return entries;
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
      const CommitMark mark = MarkFor(Kind::kDropped, swap.base.value_or(""));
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
    const CommitMark mark = MarkFor(Kind::kCommitted, metadata_location);
    if (!WriteMark(store_, name, mark)) return;
    for (const CommitMark& earlier : std::exchange(marks_[name], {mark})) {
      if (earlier != mark) std::ignore = RemoveMark(store_, name, earlier);
    }
  }

  /// For a lake that was stored, or copied, without marks.
  void MarkExisting(const std::map<TableName, std::string>& locations) {
    for (const auto& [name, location] : locations) {
      if (!iceberg::IsPipelineSpace(name.space)) continue;
      const Result<iceberg::TableVersion> version = LoadFromOwnFolder(store_, name, location);
      if (version && IsMadeByPodium(version->metadata)) MarkCommit(name, location);
    }
  }

  std::mutex mutex_;
  std::unique_ptr<iceberg::Catalog> inner_;
  storage::ObjectStore& store_;
  CommitMarks marks_;
  std::map<TableName, Error> stopped_;
};

}  // namespace

std::unique_ptr<iceberg::Catalog> WithCommitMarks(std::unique_ptr<iceberg::Catalog> catalog,
                                                  storage::ObjectStore& store) {
  return std::make_unique<MarkingCatalog>(std::move(catalog), store);
}

}  // namespace podium::lake
