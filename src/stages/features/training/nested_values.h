#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "io/sql/vector.h"
#include "io/storage/spill_file.h"

namespace podium::features {

/// Holds rows of lists and maps while the engine joins and sorts only their places: on wide rows it
/// goes far past its memory limit. Those beyond the budget wait on disk. All rows must be stored
/// before the first is fetched. The engine shares ownership of it.
class NestedValues : public std::enable_shared_from_this<NestedValues> {
 public:
  NestedValues(int64_t budget_bytes, std::string scratch_folder);

  /// SQL that stores `columns` of a row, and gives their place. See `Status` once it has run.
  Result<std::string> StoreSql(sql::Engine& engine, const std::vector<sql::Column>& columns);

  /// SQL for a struct of `columns` from the column `place`, after a `_problem` that is null unless
  /// they cannot be read.
  Result<std::string> FetchSql(sql::Engine& engine, const std::vector<sql::Column>& columns,
                               const std::string& place);

  [[nodiscard]] Result<void> Status() const { return status_; }
  [[nodiscard]] int64_t bytes() const { return bytes_; }

 private:
  void Store(const sql::Batch& rows, sql::VectorWriter& places);
  void Fetch(const sql::Batch& places, sql::VectorWriter& rows) const;
  storage::SpillFile::Extent Put(std::string_view bytes);

  int64_t budget_bytes_;  ///< Places from here on are in the file.
  storage::SpillFile file_;
  std::mutex mutex_;  ///< Guards the rest.
  std::string memory_;
  int64_t bytes_ = 0;
  Result<void> status_;
};

}  // namespace podium::features
