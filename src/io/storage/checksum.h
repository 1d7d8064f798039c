#pragma once

// Neither Parquet as DuckDB writes it, nor Avro, nor JSON can tell that a bit has flipped. So the
// UUID in a table file's name ends with a checksum of its bytes. A name outlives other engines'
// rewrites of the manifests, and a copy of the lake.

#include <string>
#include <string_view>

#include "base/result.h"
#include "io/storage/object_store.h"

namespace podium::storage {

/// A new version 8 UUID, for the name of a file with these bytes.
std::string UuidForBytes(std::string_view bytes);
Result<std::string> UuidForFile(const std::string& local_path);

/// Whether the file's name holds such a UUID.
bool HasChecksum(std::string_view location);

/// These give kCorrupt if the name has a checksum, and the bytes have another.
Result<void> CheckFile(const std::string& local_path);
Result<void> CheckBytes(std::string_view location, std::string_view bytes);
Result<std::string> ReadChecked(ObjectStore& store, const std::string& location);

}  // namespace podium::storage
