#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/time.h"
#include "tables/iceberg/metadata.h"

namespace podium::operations {

/// A snapshot as `history` tells of it.
struct HistoryEntry {
  int64_t snapshot_id = 0;
  std::optional<int64_t> parent_id;
  Micros committed_at = 0;
  std::string operation;
  int64_t rows_added = 0;
  int64_t rows_removed = 0;
  std::string reason;
  bool is_undone = false;  ///< By a rollback.
};

/// Every kept snapshot that has been current, oldest first.
std::vector<HistoryEntry> HistoryOf(const iceberg::TableMetadata& table);

Json HistoryJson(const std::vector<HistoryEntry>& entries);

}  // namespace podium::operations
