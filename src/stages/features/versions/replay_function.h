#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/function.h"

namespace podium::features {

enum class ReplayMode : uint8_t { kVersions, kLookups, kStrips };

/// The functions of `replay.h`, for SQL: from a list of `LoggedRow`s to a list of `Period`s.
class ReplayFunction : public sql::RowFunction, public sql::Portable {
 public:
  static constexpr std::string_view kKind = "replay";
  static Result<sql::Made> Make(sql::Engine& engine, std::string_view recipe);

  explicit ReplayFunction(ReplayMode mode);

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override;
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  [[nodiscard]] std::vector<std::string> Recipes(int64_t bytes_per_task) const override;

 private:
  ReplayMode mode_;
};

}  // namespace podium::features
