#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/iceberg/data_file.h"
#include "tables/iceberg/manifests/manifest_list.h"
#include "tables/iceberg/metadata.h"

namespace podium::iceberg {

struct ManifestEntry {
  enum class Status { kExisting = 0, kAdded = 1, kDeleted = 2 };

  Status status = Status::kAdded;
  int64_t snapshot_id = 0;  ///< Of the snapshot that added the file, or that deleted it.
  std::optional<int64_t> file_sequence_number;
  DataFile file;
};

/// The live entries, with what they inherit from `manifest` filled in.
Result<std::vector<ManifestEntry>> ReadManifest(storage::ObjectStore& store,
                                                const TableMetadata& table,
                                                const ManifestFile& manifest);

struct EncodedManifest {
  ManifestFile description;  ///< Complete but for its path.
  std::string bytes;
};

/// The manifests in which `snapshot` lists `entries`: one, unless it would be very large.
/// The entries share a spec, and are all data or all deletes. Added ones inherit their sequence
/// numbers. Fails if a partition does not fit the spec.
Result<std::vector<EncodedManifest>> EncodeManifests(const TableMetadata& table,
                                                     const Snapshot& snapshot,
                                                     std::span<const ManifestEntry> entries);

/// The fields of a spec's partition tuple, typed even where their source has been dropped.
std::vector<Field> PartitionTupleFields(const TableMetadata& table, const PartitionSpec& spec);

}  // namespace podium::iceberg
