#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/iceberg/data_file.h"
#include "tables/iceberg/metadata.h"

namespace podium::iceberg {

/// The values of one partition field across a manifest.
struct PartitionSummary {
  bool contains_null = true;  ///< Unless its writer says otherwise.
  std::optional<bool> contains_nan;
  std::optional<std::string> lower_bound;
  std::optional<std::string> upper_bound;
};

/// A manifest, as a manifest list describes it.
struct ManifestFile {
  struct Count {
    int64_t files = 0;
    int64_t rows = 0;
  };

  std::string path;
  int64_t length = 0;
  std::optional<int> spec_id;  ///< Nothing where the snapshot has no manifest list.
  bool holds_deletes = false;
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;
  int64_t added_snapshot_id = 0;
  bool has_counts = true;  ///< Format version 1 may leave out the next three.
  Count added;
  Count existing;
  Count deleted;
  std::vector<PartitionSummary> partitions;
  std::optional<int64_t> first_row_id;  ///< Where the ids of its files that have none start.

  [[nodiscard]] bool MayHaveLiveFiles() const {
    return !has_counts || added.files != 0 || existing.files != 0;
  }
};

Result<std::vector<ManifestFile>> ReadManifestList(storage::ObjectStore& store,
                                                   const Snapshot& snapshot);

/// Every manifest must have its spec id and its counts. The list is of format version 3 if the
/// snapshot has a first row id.
std::string EncodeManifestList(const Snapshot& snapshot, std::span<const ManifestFile> manifests);

struct ManifestEntry {
  enum class Status { kExisting = 0, kAdded = 1, kDeleted = 2 };

  Status status = Status::kAdded;
  int64_t snapshot_id = 0;  ///< Of the snapshot that added the file, or that deleted it.
  std::optional<int64_t> file_sequence_number;
  DataFile file;
};

using SharedEntries = std::shared_ptr<const std::vector<ManifestEntry>>;

/// The live entries, with what they inherit from `manifest` filled in.
Result<SharedEntries> ReadManifest(storage::ObjectStore& store, const TableMetadata& table,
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
