#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "engine/cluster.h"
#include "engine/function.h"

namespace podium::features {

/// The functions of `replay.h`, for SQL: from a list of `LoggedRow`s to a list of `Period`s.
class ReplayFunction : public engine::RowFunction, public engine::Portable {
 public:
  enum class Gives : uint8_t { kVersions, kLookups, kStrips };

  static constexpr std::string_view kKind = "replay";
  static Result<engine::Made> Make(engine::Engine& engine, std::string_view recipe);

  explicit ReplayFunction(Gives gives);

  void Run(const engine::Batch& arguments, engine::VectorWriter& result) override;
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  [[nodiscard]] std::vector<std::string> Recipes(int64_t bytes_per_task) const override;

 private:
  Gives gives_;
};

}  // namespace podium::features
