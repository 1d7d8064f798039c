#pragma once

// Rows that a commit removed lie scattered over old files, and each table downstream reads them.
// A writer that has them at hand can leave them with the engine, until the table's next commit.

#include <optional>
#include <string>

#include "base/result.h"
#include "tables/lake/table_writer.h"

namespace podium::lake {

/// `rows` are rows of `writer.base()` that the writer has deleted, each once.
Result<void> RememberRemoved(const TableWriter& writer, const sql::Relation& rows);

/// The `count` rows that were removed between `version` and the table's own;
/// nothing unless all of them were remembered.
std::optional<sql::Relation> RecallRemoved(const Table& table, const std::string& version,
                                           int64_t count);

}  // namespace podium::lake
