#pragma once

// What the lake itself remembers of commits, so that a catalog's word is never the only one.
// A mark is an empty file, `.commits/SPACE/TABLE/METADATA_FILE.committed` or `.dropped`, so one
// listing gives them all. A commit is marked after it has landed: a mark may be missing or old, but
// it is never ahead of a sound catalog.

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/iceberg/catalog.h"

namespace podium::lake {

struct CommitMark {
  enum class Kind { kCommitted, kDropped };

  Kind kind = Kind::kCommitted;
  std::string metadata_file;  ///< Its name, with no folder.

  bool operator==(const CommitMark&) const = default;
};

using CommitMarks = std::map<iceberg::TableName, std::vector<CommitMark>>;

/// Those of every table, or else of one.
Result<CommitMarks> ReadCommitMarks(storage::ObjectStore& store,
                                    const std::optional<iceberg::TableName>& table = {});

/// The names of the metadata files that are marked as committed, for a table's folder in any lake.
Result<std::vector<std::string>> MarkedMetadataFiles(storage::ObjectStore& store,
                                                     const std::string& table_folder);

/// Whether Podium set out to drop the table, and has not committed to it since.
bool IsDropped(const std::vector<CommitMark>& marks);

/// The folder of one table's marks.
std::string MarkFolder(const storage::ObjectStore& store, const iceberg::TableName& table);

/// Only the mark of a drop is sure to outlive a power cut.
[[nodiscard]] Result<void> WriteMark(storage::ObjectStore& store, const iceberg::TableName& table,
                                     const CommitMark& mark);

/// Makes the mark of the commit that gave `metadata_location` outlive one too, and writes it if it
/// is missing. Only then is a catalog that lacks the commit sure to be noticed.
[[nodiscard]] Result<void> SecureMark(storage::ObjectStore& store, const iceberg::TableName& table,
                                      const std::string& metadata_location);

/// Gives a mark of a commit another name, which is cheaper than writing one and removing the other.
/// False if it could not, as in a bucket.
bool MoveMark(storage::ObjectStore& store, const iceberg::TableName& table, const CommitMark& from,
              const CommitMark& to);

[[nodiscard]] Result<void> RemoveMark(storage::ObjectStore& store, const iceberg::TableName& table,
                                      const CommitMark& mark);

}  // namespace podium::lake
