#pragma once

// What a user's SQL may do, as far as its syntax shows.

#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "project/spec.h"

namespace podium::project {

/// A table as someone wrote it, in lower case. It may not exist, and its space may be empty.
struct TableUse {
  TableName name;
  Place place;
};

/// The format that `iceberg_scan`, `delta_scan` or `hudi_scan` reads; empty for other functions.
std::string_view FormatScannedBy(std::string_view function);

/// The functions that give another result at each call.
std::span<const std::string_view> UnrepeatableFunctions();

/// Parses the model's SELECT, sets `reads_clock`, and gives the tables that it names.
Result<std::vector<TableUse>> AnalyzeModel(sql::Engine& engine, ModelSpec& model);

/// Parses the check, sets `is_query`, and gives the tables that it names.
Result<std::vector<TableUse>> AnalyzeCheck(sql::Engine& engine, Check& check);

/// An expression must depend on its own row alone. `key` names it in errors.
Result<void> CheckRowExpression(sql::Engine& engine, const Sql& sql, std::string_view key);

/// Each expression must depend on its own row alone, so that a replay gives the same rows.
Result<void> CheckRowExpressions(sql::Engine& engine, const SilverSpec& spec);

}  // namespace podium::project
