#pragma once

#include "serving/ranking/scorer.h"
#include "stages/learning/trees.h"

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

/// The inputs that `learn` adds between the signals and those above.
inline constexpr auto kCatalogueInputs =
    std::to_array<std::string_view>({"attribute_match", "is_new"});

/// The trees of a ranking's own `model`, and the place of each of their inputs.
struct OwnTrees {
  std::shared_ptr<const learning::Trees> trees;
  std::vector<size_t> places;  ///< Among `available`.
};

/// kInvalidProject if the file is damaged, or its inputs are not among `available`.
Result<OwnTrees> OpenOwnTrees(const project::RankingSpec& spec,
                              std::span<const learning::Input> available);

}  // namespace podium::serving
