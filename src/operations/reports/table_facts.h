#pragma once

// What `tables`, `describe` and `history` tell.

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "operations/run/session.h"

namespace podium::operations {

/// Of a table or a view.
struct TableFacts {
  struct Column {
    std::string name;
    std::string type;
    std::string description;
  };

  lake::TableName name;
  bool is_view = false;
  bool is_in_project = true;  ///< False for another engine's table, or one that was removed.
  std::string description;
  std::string owner;
  std::vector<Column> columns;

  // A view has none of the rest.
  std::optional<int64_t> rows;
  int64_t data_files = 0;
  int64_t delete_files = 0;
  int64_t bytes = 0;
  std::vector<std::string> partition;
  std::string location;
  std::string metadata_location;
  std::string delta_location;  ///< These two are empty unless it is published so.
  std::string hudi_location;
  std::optional<int64_t> snapshot_id;
  std::optional<Micros> updated_at;
  std::vector<std::string> unread_fields;
  int format_version = 0;
  std::optional<int64_t> held_at;  ///< The snapshot that it was rolled back to, while it is held.
};

Result<TableFacts> Inspect(Session& session, const lake::TableName& name);

/// The lake's tables and the project's views, layer by layer.
std::vector<lake::TableName> ListTables(const Session& session, bool with_internal);

/// What `tables` and `describe` give as JSON, as does the HTTP API.
Json SummaryJson(const TableFacts& table);
Json DescriptionJson(const TableFacts& table);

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
