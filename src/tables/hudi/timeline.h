#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/storage/object_store.h"

namespace podium::formats::hudi {

/// A commit that finished.
struct Instant {
  std::string requested;  ///< As in the names of its files.
  std::string completed;  ///< Before table version 8, the same.
  bool replaces = false;  ///< Whether it may retire whole file groups.
  std::string location;
};

/// The commits that have not been archived.
struct Timeline {
  std::map<std::string, Instant> completed;  ///< By `requested`.
  std::set<std::string> begun;               ///< Finished or not.

  std::set<std::string> savepoints;

  /// Only commits that finished are archived, so one from before the timeline did. A savepoint
  /// keeps its commit while later ones are archived, so the timeline does not start there.
  [[nodiscard]] bool IsCommitted(const std::string& requested) const;

  /// Newest first, by when they finished.
  [[nodiscard]] std::vector<const Instant*> ByCompletion() const;
};

/// From those of `files` that are directly in `folder`.
Timeline FindTimeline(const std::string& folder, const std::vector<storage::StoredFile>& files);

/// What a commit did.
struct Commit {
  struct Written {
    std::string path;  ///< Relative to the table.
    int64_t rows = 0;
    int64_t size_bytes = 0;
  };

  std::vector<Written> written;
  std::map<std::string, std::set<std::string>> replaced;  ///< File ids, by partition.
  std::map<std::string, std::string> extra;               ///< Holds `schema`.
};

/// From JSON, or from table version 8 on, Avro.
Result<Commit> ReadCommit(storage::ObjectStore& store, const Instant& instant);

/// In Avro, for a table with no partitions.
std::string EncodeCommit(const Commit& commit, bool replaces);

}  // namespace podium::formats::hudi
