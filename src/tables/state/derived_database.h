#pragma once

// RocksDB, set up for data that can be made again, and that short processes open often.

#include <rocksdb/db.h>

#include <memory>
#include <string>

#include "base/result.h"

namespace podium::lake {

/// Nothing is synced or logged. All databases of the process share one cache, which also pays for
/// their write buffers. What was not flushed is lost when a database closes.
rocksdb::Options DerivedDatabaseOptions();

/// Those for a file that is written in bulk. Most keys that are looked for in it are there, so it
/// has no filter.
rocksdb::Options BulkFileOptions();

/// Leaves out the write-ahead log. The disk then holds the writes up to some flush, whichever files
/// or ends of files are lost, or else it fails a checksum.
rocksdb::WriteOptions UnloggedWrite();

}  // namespace podium::lake
