#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "stages/features/sweep/spill_file.h"

namespace podium::features {

/// Holds rows of lists and maps while the engine joins and sorts only their places: on wide rows it
/// goes far past its memory limit. Those beyond the budget wait on disk. Thread-safe, but every
/// `Put` must have returned before the first `Get`.
class NestedValues {
 public:
  NestedValues(int64_t budget_bytes, std::string scratch_folder);

  /// Gives an error through `Status`.
  SpillFile::Extent Put(std::string_view bytes);
  [[nodiscard]] Result<std::string> Get(SpillFile::Extent place) const;

  [[nodiscard]] Result<void> Status() const;
  [[nodiscard]] int64_t bytes() const { return bytes_; }

 private:
  int64_t budget_bytes_;  ///< Places from here on are in the file.
  SpillFile file_;
  std::mutex mutex_;  ///< Guards the rest.
  std::string memory_;
  int64_t bytes_ = 0;
  std::optional<Error> error_;
};

/// SQL that stores `columns` of a row, and gives their place.
Result<std::string> PutSql(sql::Engine& engine, const std::shared_ptr<NestedValues>& store,
                           const std::vector<sql::Column>& columns);

/// SQL for a struct of `columns` from the column `place`, after a `_problem` that is null unless
/// they cannot be read.
Result<std::string> GetSql(sql::Engine& engine, const std::shared_ptr<NestedValues>& store,
                           const std::vector<sql::Column>& columns, const std::string& place);

}  // namespace podium::features
