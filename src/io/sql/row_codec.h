#pragma once

// Rows as bytes, value by value as DuckDB holds them, so that every type comes back exactly. A
// row's first column is its key, a BIGINT or UBIGINT that is never null, and is kept outside its
// bytes.
//
// A row is its size, then its other values. Each value starts with a number, which is 0 for null.
// Otherwise it is one more than the count of what follows: the bytes of a string, the bytes of a
// number up to its last that is not zero, or the items of a list. A struct or an array counts none.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::sql {

/// The engine's column types, for the files of this folder.
struct RowLayout;

/// Thread-safe, and cheap to copy.
class RowCodec {
 public:
  using Visit = std::function<Result<void>(uint64_t key, std::string_view row)>;

  /// For the columns of `query`, which is only bound.
  static Result<RowCodec> Bind(Engine& engine, const std::string& query);

  /// For the columns of a `duckdb_prepared_statement`.
  static Result<RowCodec> OfStatement(void* statement);

  /// For columns whose types are readable.
  static RowCodec For(const std::vector<Column>& columns);

  /// Equal only for codecs that read each other's bytes as the same values.
  [[nodiscard]] uint64_t fingerprint() const;
  [[nodiscard]] size_t columns() const;
  [[nodiscard]] const RowLayout& layout() const { return *layout_; }

  /// Hands over each row of `query`, which must have exactly these types, as it is computed.
  /// `visit` must run no statement.
  [[nodiscard]] Result<void> Encode(Engine& engine, const std::string& query,
                                    const Visit& visit) const;

  /// Likewise on a connection of its own, which sees no temporary table. Any thread may call it,
  /// also from within a statement.
  [[nodiscard]] Result<void> EncodeAside(const Engine& engine, const std::string& query,
                                         const Visit& visit) const;

  /// Takes the `duckdb_data_chunk`s of one result. This codec and `visit` must outlive it.
  [[nodiscard]] std::function<Result<void>(void* chunk)> ChunkReader(const Visit& visit) const;

 private:
  explicit RowCodec(std::shared_ptr<const RowLayout> layout) : layout_(std::move(layout)) {}

  std::shared_ptr<const RowLayout> layout_;
};

/// Takes the first of some encoded rows off their front. Nothing if it is cut short.
std::optional<std::string_view> TakeRow(std::string_view& rows);

}  // namespace podium::sql
