#pragma once

#include <memory>
#include <string>

#include "base/bounded_cache.h"
#include "base/memory_budget.h"
#include "base/result.h"
#include "io/storage/checksum.h"

namespace podium::iceberg {

/// The records that `decode` makes of a file. The file is read and checked each time, so damage
/// always shows, but one whose name holds its checksum is decoded once in a process.
/// `context` is all else that the records depend on, and `size_of` gives the memory that one takes.
template <typename Record>
Result<std::shared_ptr<const std::vector<Record>>> ReadDecoded(storage::ObjectStore& store,
                                                               const std::string& location,
                                                               const std::string& context,
                                                               const auto& decode,
                                                               const auto& size_of) {
  static BoundedCache<std::vector<Record>> cache(MemoryFor(MemoryUse::kCaches) / 12);
  const std::string bytes = PODIUM_TRY(storage::ReadChecked(store, location));
  std::string key = location + " " + context;
  if (auto known = cache.Find(key)) return known;
  auto records = std::make_shared<const std::vector<Record>>(PODIUM_TRY(decode(bytes)));
  int64_t size = 0;
  for (const Record& record : *records) size += size_of(record);
  if (storage::HasChecksum(location)) cache.Add(std::move(key), records, size);
  return records;
}

}  // namespace podium::iceberg
