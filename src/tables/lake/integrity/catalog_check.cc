#include "tables/lake/integrity/catalog_check.h"

#include <filesystem>
#include <ranges>

#include "base/text.h"
#include "tables/lake/stored_keys.h"

namespace podium::lake {
namespace {

namespace fs = std::filesystem;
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

class Checker {
 public:
  Checker(iceberg::Catalog& catalog, storage::ObjectStore& store)
      : catalog_(catalog), store_(store) {}

  Result<CheckedListing> Run(const CommitMarks& all_marks) && {
    std::vector<iceberg::CatalogEntry> entries = PODIUM_TRY(catalog_.List());
    for (auto& [name, location] : entries) listing_.locations[name] = std::move(location);
    for (const auto& [name, marks] : all_marks) {
      if (!IsDropped(marks)) PODIUM_TRY(Check(name, marks));
    }
    if (PODIUM_TRY(CanMakeAgain())) return std::move(listing_);
    for (const auto& [name, file] : missing_) {
      Stop(name,
           Format("{} is missing from the catalog, but its files are in the lake", name.ToString()),
           Format("check `catalog` in podium.yaml, or register {}/metadata/{} in it; to give the "
                  "table up, move {} out of the lake",
                  FolderOf(name), file, FolderOf(name)));
    }
    return std::move(listing_);
  }

 private:
  [[nodiscard]] std::string FolderOf(const TableName& name) const {
    return Format("{}/{}/{}", store_.Root(), name.space, name.name);
  }

  void Stop(const TableName& name, std::string cause, std::string hint) {
    listing_.locations[name] = "";
    listing_.stopped[name] = {Code::kCorrupt, std::move(cause), std::move(hint)};
  }

  Result<void> Check(const TableName& name, const std::vector<CommitMark>& marks) {
    const auto listed = listing_.locations.find(name);
    if (listed != listing_.locations.end() && !PODIUM_TRY(NewerThan(listed->second, name, marks))) {
      return {};
    }
    // One wrong answer need not stop a table.
    const std::optional<std::string> location = PODIUM_TRY(catalog_.Find(name));
    if (!location) {
      listing_.locations.erase(name);
      if (!PODIUM_TRY(store_.List(FolderOf(name) + "/metadata")).empty()) {
        missing_[name] = marks.back().metadata_file;
      }
      return {};
    }
    listing_.locations[name] = *location;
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
    if (!listing_.stopped.empty()) return false;
    for (const auto& [name, file] : missing_) {
      using enum TableRole;
      const TableRole role = name.role();
      if (role == kBronze || role == kLedger || role == kMeta) return false;
      const bool is_from_bronze = role != kGold && role != kOnline;
      if (is_from_bronze && PODIUM_TRY(HasBronzeDroppedRows())) return false;
      if (PODIUM_TRY(WasRenamed(name))) return false;
    }
    return true;
  }

  Result<bool> HasBronzeDroppedRows() {
    for (const auto& [name, location] : listing_.locations) {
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
    for (const auto& [other, listed] : listing_.locations) {
      const std::string location =
          listed.empty() ? PODIUM_TRY(catalog_.Find(other)).value_or("") : listed;
      if (store_.EnginePath(location).starts_with(folder)) return true;
    }
    return false;
  }

  iceberg::Catalog& catalog_;
  storage::ObjectStore& store_;
  CheckedListing listing_;
  std::map<TableName, std::string> missing_;  ///< Each one's last marked metadata file.
};

}  // namespace

Result<CheckedListing> ListChecked(iceberg::Catalog& catalog, storage::ObjectStore& store,
                                   const CommitMarks& marks) {
  return Checker(catalog, store).Run(marks);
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
