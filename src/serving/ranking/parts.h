#pragma once

#include "serving/ranking/explorer.h"
#include "serving/ranking/sources/candidates.h"
#include "serving/ranking/sources/catalogue.h"
#include "serving/ranking/tree_inputs.h"
#include "stages/learning/model.h"

namespace podium::serving {

/// A ranking's definition, compiled. It lasts from one learned model to the next. Thread-safe.
struct RankingParts {
  static Result<std::shared_ptr<RankingParts>> Make(const project::RankingSpec& spec, Inputs inputs,
                                                    Store& store);

  [[nodiscard]] const Inputs& inputs() const { return sql->inputs(); }

  project::RankingSpec spec;
  std::shared_ptr<RankingSql> sql;
  std::unique_ptr<Scorer> score;
  std::unique_ptr<Scorer> filter;                    ///< May be null.
  std::vector<std::unique_ptr<Selector>> limits;     ///< These two are in the order of `spec`'s.
  std::vector<std::unique_ptr<Selector>> selectors;  ///< Of `return`.
  std::vector<sql::Column> returned;
  std::vector<std::shared_ptr<CandidateSource>> sources;
  std::unique_ptr<TreeInputs> group_inputs;
  std::vector<learning::Input> tree_inputs;
  std::optional<OwnTrees> own_trees;
  std::unique_ptr<Exposure> exposure;  ///< Null without `explore`.
  bool has_quick_sql = true;           ///< For all but the sources.
};

/// What a ranking has learned, or was given in a file. Thread-safe.
struct RankingModel {
  /// `learned` is null without `learn`.
  RankingModel(const RankingParts& parts, learning::ModelPtr learned);

  /// One for each row, which has the ranking's `width` inputs. There must be `trees`.
  [[nodiscard]] std::vector<double> Predict(std::span<const double> rows, size_t width) const;

  learning::ModelPtr learned;
  std::string version;
  std::shared_ptr<const learning::Trees> trees;  ///< May be null.
  /// Of each of their inputs in a row; past its end for one that an edit has removed.
  std::vector<size_t> places;
  std::shared_ptr<CatalogueFollower> catalogue;  ///< Null where nothing needs one.
};

}  // namespace podium::serving
