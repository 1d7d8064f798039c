#pragma once

// Identity, enrichment and attributes all ask which value held for a key at a time.

#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::step {

inline constexpr const char* kBeginningOfTime = "(-9223372036854775807)::BIGINT";
inline constexpr const char* kEndOfTime = "9223372036854775807::BIGINT";

/// Values that hold for a key from `_from` up to but not including `_until`, both in microseconds.
/// The spans of one key do not overlap. Below, `time` is SQL over the rows that they are joined to.
struct Spans {
  /// A hash join tries every span of a row's key, and an ASOF join sorts all the rows. The first is
  /// several times faster, until some key has this many spans.
  static constexpr int kMostToTry = 64;

  sql::Relation rows;
  std::vector<std::string> key;  ///< Columns of `rows`.
  std::string alias = "span";
  bool uses_asof_join = false;

  /// The spans of a table's rows, with `key` as `_key0`… and `values` as `_value0`…. In a table
  /// with history a key's first version reaches back for ever. In any other, a row always holds.
  static Spans OfTable(const sql::Relation& table, const std::vector<std::string>& key,
                       const std::vector<std::string>& values, bool has_history);

  /// Sets `uses_asof_join` if that is the faster, and the executor has one. It reads `rows`.
  [[nodiscard]] Result<void> ChooseJoin(sql::Engine& engine);

  /// A clause that gives each row its span, if it has one. `row_key` is SQL for the row's key.
  [[nodiscard]] std::string LeftJoin(const std::vector<std::string>& row_key,
                                     const std::string& time) const;

  /// After that join: true if the row has a span, else false or null.
  [[nodiscard]] std::string Holds(const std::string& time) const;

  /// After that join: the span's column, or null.
  [[nodiscard]] std::string Value(const std::string& column, const std::string& time) const;
};

}  // namespace podium::step
