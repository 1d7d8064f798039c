#pragma once

#include "serving/ranking/scorer.h"

namespace podium::serving {

/// The numbers that a ranking's feature groups and `inputs` give to trees. Thread-safe.
class TreeInputs {
 public:
  /// It must not outlast `sql`.
  static Result<std::unique_ptr<TreeInputs>> Make(const project::RankingSpec& spec,
                                                  RankingSql& sql);

  virtual ~TreeInputs() = default;

  [[nodiscard]] virtual const std::vector<learning::Input>& inputs() const = 0;
  [[nodiscard]] virtual bool is_quick() const = 0;

  /// `rows` has `width` numbers for each item. This fills the last of them in each row; NaN is
  /// null.
  [[nodiscard]] virtual Result<void> Write(const Scope& scope, std::span<const Entity> items,
                                           std::span<double> rows, size_t width) const = 0;
};

using learning::kCatalogueInputs;
using learning::OpenOwnTrees;
using learning::OwnTrees;

}  // namespace podium::serving
