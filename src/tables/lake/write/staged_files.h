#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "tables/iceberg/metadata.h"
#include "tables/lake/distributed_files.h"

namespace podium::lake {

/// Writes a table's new files durably into their places, where no snapshot names them yet.
/// It removes them again unless told to keep them.
class StagedFiles {
 public:
  /// `scratch` is a local folder on the store's file system. `instant` goes into the file names.
  StagedFiles(Services services, std::string scratch, Micros instant);
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;
  ~StagedFiles();

  /// Writes the rows of `query`, which has the table's columns by name. May add a spec to `table`.
  /// With a `sibling`, the rows go in their order into one file of its spec and partition.
  Result<std::vector<iceberg::DataFile>> WriteRows(iceberg::TableMetadata& table,
                                                   const std::string& query, bool automatic_layout,
                                                   const iceberg::DataFile* sibling = nullptr);

  /// Writes one position delete file for each partition that `deleted` has rows of.
  Result<std::vector<iceberg::DataFile>> WriteDeletes(const iceberg::TableMetadata& table,
                                                      const Slices& deleted);

  /// Writes the deletion vector that leaves these rows of a file.
  Result<iceberg::DataFile> WriteVector(const iceberg::TableMetadata& table,
                                        const Slice& survivors);

  /// Removes a file that it wrote.
  void Discard(const std::string& location);

  void Keep() { locations_.clear(); }

 private:
  Result<std::vector<iceberg::DataFile>> WriteInTasks(iceberg::TableMetadata& table,
                                                      const std::string& query,
                                                      const WriteOrder& order);
  Result<void> Place(const std::vector<storage::NewFile>& files);

  Services services_;
  std::string scratch_;
  Micros instant_;
  std::vector<std::string> locations_;
};

}  // namespace podium::lake
