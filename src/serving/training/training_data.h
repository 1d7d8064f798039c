#pragma once

#include <set>

#include "serving/training/offline_ranker.h"
#include "serving/training/past_group.h"
#include "stages/learning/train.h"

namespace podium::serving {

/// All that a ranking with `learn` is trained on, as the lake knew it at `context.now`. Its
/// examples come from a `Ranker` over the feature groups as of each cutoff.
class TrainingData : public learning::ExampleSource {
 public:
  /// `context` outlives it.
  static Result<std::unique_ptr<TrainingData>> Load(const step::Context& context,
                                                    const project::RankingSpec& spec);

  TrainingData(const step::Context& context, project::RankingSpec spec);

  [[nodiscard]] const std::vector<learning::Input>& inputs() const override { return inputs_; }
  [[nodiscard]] Result<Maker> At(Micros cutoff, std::shared_ptr<const learning::ItemModel> items,
                                 std::span<const std::string_view> users) override;
  [[nodiscard]] Result<void> CatchUp(std::span<learning::LabelledList* const> lists) override;

  /// Adds the lists that were shown, and what they say about the events.
  [[nodiscard]] Result<void> LoadFeedback();

  /// For users to read, once training has asked for its examples.
  [[nodiscard]] Result<std::vector<std::string>> Notes() const;

  learning::Interactions interactions;
  learning::TrainOptions options;

 private:
  Result<void> NameInputs();

  const step::Context& context_;
  project::RankingSpec spec_;
  PastGroups groups_;
  std::vector<learning::Input> inputs_;
  std::set<Micros> cutoffs_;
  std::unique_ptr<OfflineRanker> ranker_;
  std::vector<std::string> ranker_notes_;
};

}  // namespace podium::serving
