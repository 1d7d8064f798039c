#include "operations/upkeep/reachable.h"

#include "base/text.h"
#include "tables/iceberg/manifests/manifest.h"

namespace podium::upkeep {

std::string FileNameOf(std::string_view location) {
  return std::string(location.substr(location.rfind('/') + 1));
}

Result<FileNames> ReachableFiles(storage::ObjectStore& store,
                                 const iceberg::TableVersion& version) {
  const iceberg::TableMetadata& table = version.metadata;
  FileNames names = {FileNameOf(version.metadata_location)};
  for (const auto& entry : table.metadata_log) names.insert(FileNameOf(entry.metadata_file));
  for (const auto* list : {&table.statistics, &table.partition_statistics}) {
    for (const iceberg::StatisticsFile& file : *list) {
      // Its members are kept as JSON, and one of the strings is its path.
      for (const std::string& text : Split(file.other, "\"")) names.insert(FileNameOf(text));
    }
  }
  FileNames manifests_read;
  for (const iceberg::Snapshot& snapshot : table.snapshots) {
    names.insert(FileNameOf(snapshot.manifest_list));
    const auto manifests = PODIUM_TRY(iceberg::ReadManifestList(store, snapshot));
    for (const iceberg::ManifestFile& manifest : manifests) {
      names.insert(FileNameOf(manifest.path));
      if (!manifest.MayHaveLiveFiles() || !manifests_read.insert(manifest.path).second) continue;
      const auto entries = PODIUM_TRY(iceberg::ReadManifest(store, table, manifest));
      for (const iceberg::ManifestEntry& entry : entries) names.insert(FileNameOf(entry.file.path));
    }
  }
  return names;
}

}  // namespace podium::upkeep
