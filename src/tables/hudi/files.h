#pragma once

// Hudi's readers learn from a file's name which group it belongs to, and which commit wrote it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "tables/hudi/timeline.h"

namespace podium::formats::hudi {

/// Marks a folder of data files.
inline constexpr std::string_view kPartitionMarker = ".hoodie_partition_metadata";

struct FileName {
  std::string file_id;
  std::string instant;
  int64_t log_version = 0;
  std::string write_token;
};

/// `FILEID_TOKEN_INSTANT.parquet`.
std::optional<FileName> ParseBaseFileName(std::string_view name);

/// `.FILEID_INSTANT.log.VERSION_TOKEN`. Logs for change capture give nothing.
std::optional<FileName> ParseLogFileName(std::string_view name);

/// Instants are digits, from the year down to the second or the millisecond, and sort as text.
bool IsInstant(std::string_view text);

/// Reads what `lake::InstantDigits` gives.
std::optional<Micros> ParseInstant(std::string_view text);

/// The current files of one file group. A key is in one group only.
struct FileGroup {
  storage::StoredFile base;       ///< Its location is empty if there are only logs.
  std::vector<std::string> logs;  ///< Oldest first.
};

/// From a listing of the whole table. `version` is the table's.
Result<std::vector<FileGroup>> FindFileGroups(storage::ObjectStore& store, const std::string& table,
                                              const std::vector<storage::StoredFile>& files,
                                              const Timeline& timeline, int64_t version);

}  // namespace podium::formats::hudi
