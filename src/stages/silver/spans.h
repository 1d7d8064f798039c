#pragma once

// Identity and enrichment both ask which value held for a key at a time.

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

inline constexpr const char* kBeginningOfTime = "(-9223372036854775807)::BIGINT";
inline constexpr const char* kEndOfTime = "9223372036854775807::BIGINT";

/// Values that hold for a key from `_from` up to but not including `_until`, both in microseconds.
/// The spans of one key do not overlap.
class Spans {
 public:
  /// `query` gives `_from`, `_until`, the key as `_key0`, `_key1`… and any values.
  static Result<Spans> Keep(Workspace& work, const std::string& query, size_t key_size);

  /// A FROM clause: each row of `rows`, as `row_`, with its span, if it has one.
  /// `key` and `time` are expressions over `row_`.
  [[nodiscard]] std::string JoinTo(const std::string& rows, const std::vector<std::string>& key,
                                   const std::string& time) const;

  /// In a select list over `JoinTo`: the span's column, or null.
  [[nodiscard]] std::string Value(const std::string& column, const std::string& time) const;

 private:
  Spans(std::string table, bool is_deep) : table_(std::move(table)), is_deep_(is_deep) {}

  std::string table_;
  bool is_deep_;
};

}  // namespace podium::silver
