#pragma once

// Opening RocksDB costs more than a small update of it, so a server's databases stay open between
// its cycles. Thread-safe.

#include <rocksdb/db.h>

#include <memory>
#include <string>

#include "io/sql/engine.h"

namespace podium::lake {

/// Keeps a database open, at most for as long as `engine` lasts. All its writes must be flushed.
void LeaveOpen(sql::Engine& engine, const std::string& folder,
               std::unique_ptr<rocksdb::DB> database);

/// Null if none was left open, or its folder has been removed or replaced since. Whoever opens a
/// folder must call this first.
std::unique_ptr<rocksdb::DB> TakeIfOpen(const std::string& folder);

}  // namespace podium::lake
