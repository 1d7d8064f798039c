#pragma once

// A merge-on-read table's log files: blocks of new records, and of keys to delete.

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tables/hudi/timeline.h"

namespace podium::formats::hudi {

struct Block {
  enum class Kind { kAvro, kParquet, kDeletes };

  Kind kind = Kind::kAvro;
  std::string instant;
  std::string schema;  ///< Of the records, in Avro.
  /// Each in Avro's binary encoding; for `kParquet`, one whole file.
  std::vector<std::string> records;
};

/// The schema that `kDeletes` blocks are given. `ordering` is text, a number for a date or an
/// instant, and null where the delete holds whatever the record's order.
inline constexpr const char* kDeleteSchema =
    R"({"type":"record","name":"delete","fields":[{"name":"key","type":"string"},)"
    R"({"name":"ordering","type":["null","string"]}]})";

/// Adds a file's committed blocks to those of its group, and takes out those that it rolls back.
Result<void> ReadLogFile(std::string_view bytes, const Timeline& timeline,
                         std::vector<Block>& blocks);

}  // namespace podium::formats::hudi
