#pragma once

#include <span>
#include <string>

#include "base/pool.h"
#include "inputs/values/json/decoder.h"
#include "io/sql/vector.h"
#include "project/spec.h"

namespace podium::bronze {

/// A row source gives no more than this at once, give or take a record.
inline constexpr size_t kMostBytesPerFill = 8 << 20;

inline constexpr const char* kStreamDialect = "jsonl";

/// Fills the columns that a source takes from paths in `_data`. Thread-safe.
class EnvelopeFiller {
 public:
  /// `source` must outlive it.
  explicit EnvelopeFiller(const project::BronzeSpec& source);

  /// `out` has bronze's columns, and `_data` is set in its first `count` rows.
  void Fill(std::span<sql::VectorWriter> out, size_t count, const std::string& dialect);

 private:
  const project::BronzeSpec& source_;
  Pool<values::Decoder> decoders_;
};

}  // namespace podium::bronze
