#pragma once

// The actions of a Delta log, and the table that they add up to.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tables/iceberg/metadata.h"

namespace podium::formats::delta {

/// Where a file's deleted rows are listed.
struct VectorRef {
  std::string storage_type;  ///< `u` by UUID, `p` by path, `i` inline.
  std::string path_or_inline;
  std::optional<int64_t> offset;
  int64_t size_bytes = 0;
  int64_t cardinality = 0;

  [[nodiscard]] std::string ToJson() const;
};

struct File {
  std::string path;                      ///< Decoded. Relative to the table, or absolute.
  iceberg::Properties partition_values;  ///< Without the null ones.
  int64_t size_bytes = 0;
  std::optional<int64_t> records;
  std::optional<VectorRef> vector;
  iceberg::Properties tags;
  std::string json;  ///< The whole `add`.
};

struct Protocol {
  int reader_version = 0;
  std::set<std::string> reader_features;
  std::string json;
};

struct Metadata {
  std::string id;
  std::string description;
  std::string provider;
  std::string schema;
  std::vector<std::string> partition_columns;
  iceberg::Properties configuration;
  std::string json;
};

/// A table at one version.
struct State {
  int64_t version = -1;
  Protocol protocol;
  Metadata metadata;
  /// By path and deletion vector, which together name a logical file.
  std::map<std::pair<std::string, std::string>, File> files;
};

/// What a reader of some actions meets besides the table's state.
struct Extras {
  std::vector<std::string> sidecars;
  std::vector<VectorRef> removed_vectors;
  std::string stamp;  ///< In Podium's own commits: see view.h.
};

inline constexpr const char* kStampKey = "podiumStamp";

/// Applies actions, one JSON object to a line.
Result<void> ApplyActions(std::string_view lines, State& state, Extras& extras);

/// A log spells paths as URIs.
std::string EncodePath(std::string_view path);

/// Where a path that a log names is.
std::string Locate(const std::string& table, const std::string& path);

}  // namespace podium::formats::delta
