#include <algorithm>
#include <map>

#include "base/text.h"
#include "tables/formats/common.h"
#include "tables/formats/nearby_catalogs.h"
#include "tables/formats/outside.h"
#include "tables/iceberg/commit.h"
#include "tables/lake/contents.h"
#include "tables/lake/integrity/catalog_check.h"
#include "tables/lake/integrity/commit_marks.h"
#include "tables/lake/stores/moved_store.h"

namespace podium::formats {
namespace {

/// The N of `vN.metadata.json` or `N-UUID.metadata.json`.
std::optional<int64_t> NumberOf(std::string_view name) {
  if (name.starts_with('v')) name.remove_prefix(1);
  return ParseDigits(name.substr(0, name.find_first_of(".-")));
}

constexpr const char* kNameTheFile =
    "give the path of the metadata file that the table's catalog names";

/// A commit that fails leaves its metadata file behind, so only the files count that a catalog
/// names or that Podium has marked as committed, if there are any.
Result<void> KeepCommitted(storage::ObjectStore& store, const std::string& table,
                           std::vector<std::string>& files) {
  const std::string first = files.front();
  std::vector<std::string> marked = NamedByNearbyCatalogs(table);
  if (lake::IsMadeByPodium(PODIUM_TRY(iceberg::LoadVersion(store, first)).metadata))
    marked.append_range(PODIUM_TRY(lake::MarkedMetadataFiles(store, table)));
  if (marked.empty()) return {};
  std::erase_if(files,
                [&](const auto& file) { return !std::ranges::contains(marked, NameOf(file)); });
  if (!files.empty()) return {};
  return Fail(Code::kUnsupported, Format("{} may be of a commit that failed", NameOf(first)),
              kNameTheFile);
}

/// A table with no catalog has `vN` files, and the greatest is current whatever its hint says.
Result<std::string> FindMetadataFile(storage::ObjectStore& store, const std::string& location) {
  if (IsIcebergMetadataFile(location)) return location;
  const std::vector<storage::StoredFile> files = PODIUM_TRY(store.List(location + "/metadata"));
  std::string hint;
  std::map<int64_t, std::vector<std::string>> by_number;
  for (const storage::StoredFile& file : files) {
    const std::string_view name = NameOf(file.location);
    if (name == "version-hint.text") hint = Trim(PODIUM_TRY(store.Read(file.location)));
    if (IsIcebergMetadataFile(name) && !name.starts_with('.')) {
      by_number[NumberOf(name).value_or(-1)].push_back(file.location);
    }
  }
  if (by_number.empty()) return Fail(Code::kNotFound, "metadata/ holds no Iceberg metadata file");
  for (const storage::StoredFile& file : files) {
    const std::string_view name = NameOf(file.location);
    if (name == hint || name == hint + ".metadata.json") return file.location;
  }
  std::vector<std::string>& newest = by_number.rbegin()->second;
  PODIUM_TRY(KeepCommitted(store, location, newest));
  if (newest.size() == 1) return newest[0];
  return Fail(Code::kUnsupported,
              Format("either {} or {} may be current", NameOf(newest[0]), NameOf(newest[1])),
              kNameTheFile);
}

/// Has the table's files read from where its metadata file now is, as after a copy or a download.
void FollowMove(const iceberg::TableVersion& table, lake::MovedStore& store) {
  std::string old_home = table.metadata.location;
  while (old_home.ends_with('/')) old_home.pop_back();
  const std::string_view folder = FolderOf(table.metadata_location);
  if (NameOf(folder) == "metadata" && !table.metadata.properties.contains("write.metadata.path")) {
    store.Move(old_home, std::string(FolderOf(folder)));
  }
}

Result<iceberg::TableVersion> Load(storage::ObjectStore& store, const std::string& location) {
  return iceberg::LoadVersion(store, PODIUM_TRY(FindMetadataFile(store, location)));
}

}  // namespace

bool IsIcebergMetadataFile(std::string_view location) {
  return location.ends_with(".metadata.json") || location.ends_with(".metadata.json.gz");
}

Result<std::string> IcebergVersion(lake::Services services, const std::string& location) {
  const iceberg::TableMetadata table = PODIUM_TRY(Load(services.store, location)).metadata;
  return Format("{}/{}/{}", table.uuid, table.current_schema_id,
                table.current_snapshot_id.value_or(0));
}

Result<OutsideRows> ReadIceberg(lake::Services services, const std::string& location) {
  const iceberg::TableVersion version = PODIUM_TRY(Load(services.store, location));
  const iceberg::TableMetadata& table = version.metadata;
  PODIUM_TRY(CheckFieldNames(table.CurrentSchema().fields));
  lake::MovedStore store(services.store);
  FollowMove(version, store);
  lake::Slices slices =
      PODIUM_TRY(lake::ReadContents({services.engine, store}, table, table.CurrentSnapshot())).live;
  for (lake::Slice& slice : slices) {
    auto file = std::make_shared<iceberg::DataFile>(*slice.file);
    file->path = store.Resolve(file->path);
    slice.file = std::move(file);
  }
  return OutsideRows{table.CurrentSchema(), std::move(slices)};
}

}  // namespace podium::formats
