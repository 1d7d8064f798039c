#pragma once

// Hudi's readers learn from a file's name which group it belongs to, and which commit wrote it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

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

}  // namespace podium::formats::hudi
