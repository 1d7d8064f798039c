#pragma once

// Deletion vectors: the rows of a data file that are deleted.

#include <map>
#include <string>

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/delta/actions.h"
#include "tables/lake/read/row_set.h"

namespace podium::formats::delta {

/// The folder, in a table's own, where Podium keeps its vectors.
inline constexpr const char* kVectorFolder = "_dv";

/// The file that holds a vector that is not inline.
Result<std::string> VectorLocation(const std::string& table, const VectorRef& vector);

/// Reads each file of vectors once.
class VectorReader {
 public:
  VectorReader(storage::ObjectStore& store, std::string table)
      : store_(store), table_(std::move(table)) {}

  Result<lake::RowSet> Read(const VectorRef& vector);

 private:
  Result<lake::RowSet> Decode(const VectorRef& vector);

  storage::ObjectStore& store_;
  std::string table_;
  std::map<std::string, std::string> files_;
};

/// The vectors of one commit, which share a file.
class VectorFile {
 public:
  VectorFile();

  /// `blob` is from `lake::EncodeDeletionVector`.
  VectorRef Add(const std::string& blob, int64_t cardinality);

  /// Does nothing if none was added.
  Result<void> Write(storage::ObjectStore& store, const std::string& table) const;

 private:
  VectorRef place_;
  std::string bytes_ = "\1";  ///< Starts with the format's version.
};

}  // namespace podium::formats::delta
