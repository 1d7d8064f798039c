#pragma once

// Lets SQL read encoded rows. One table function serves them all, by a handle, so that nothing is
// left in the engine once their owner has gone.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/sql/relation.h"
#include "io/sql/row_codec.h"

namespace podium::sql {

inline constexpr const char* kEncodedTableFunction = "podium_rows";

/// Any number of encoded rows that share a key.
struct KeyedRows {
  uint64_t key = 0;
  std::string_view rows;
};

/// One pass over some rows. One thread at a time.
class RowReader {
 public:
  virtual ~RowReader() = default;

  /// Nothing at the end. The bytes last until the next call. An error fails the statement as it is.
  [[nodiscard]] virtual Result<std::optional<KeyedRows>> Next() = 0;
};

/// Rows that can be read any number of times, in no particular order, by several threads at once.
class EncodedRows {
 public:
  virtual ~EncodedRows() = default;

  /// For the planner.
  [[nodiscard]] virtual int64_t EstimateRows() const = 0;

  /// Each part is read by one thread.
  [[nodiscard]] virtual size_t CountParts() const { return 1; }

  /// `wanted` has a flag for each column, the key included. The others may read as anything.
  [[nodiscard]] virtual Result<std::unique_ptr<RowReader>> Read(
      size_t part, const std::vector<bool>& wanted) const = 0;
};

/// While it lasts, any engine of this process can read `relation()`. Bytes that the codec did not
/// write give kCorrupt, or wrong values: whoever stores them must check them.
class EncodedTable {
 public:
  struct Contents {
    RowCodec codec;
    std::shared_ptr<const EncodedRows> rows;
  };

  EncodedTable(RowCodec codec, std::shared_ptr<const EncodedRows> rows);
  EncodedTable(const EncodedTable&) = delete;
  EncodedTable& operator=(const EncodedTable&) = delete;
  ~EncodedTable();

  /// Nothing if no table has this handle.
  static std::optional<Contents> Find(uint64_t handle);

  [[nodiscard]] uint64_t handle() const { return handle_; }
  [[nodiscard]] Relation relation() const;

  /// For the statements that are bound from now on.
  void Replace(Contents contents) const;

  /// Other rows of the same codec, also for the statements that are prepared. None may be running.
  void Show(std::shared_ptr<const EncodedRows> rows) const;

 private:
  uint64_t handle_;
};

/// Defines the table function, on a `duckdb_connection`. `Engine::Open` calls it.
Result<void> DefineEncodedTables(void* connection);

}  // namespace podium::sql
