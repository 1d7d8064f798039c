#pragma once

#include "serving/ranking/ranker.h"
#include "serving/ranking/sources/catalogue.h"
#include "stages/learning/profile.h"

namespace podium::serving {

/// What `learn` makes of one request, from the person's history or the seed: candidates, and what
/// is known of any item. One thread at a time.
class Recommendation {
 public:
  /// All outlive it. `catalogue` may be null.
  Recommendation(const learning::ItemModel& items, const Catalogue* catalogue,
                 const learning::History& history, std::span<const std::string_view> seed,
                 bool repeats);

  /// Whether trees can order the items: they have learned from people with a history, not a seed.
  [[nodiscard]] bool IsPersonal() const { return !has_seed_ && !history_.entries.empty(); }

  /// As `Profile::Propose`, with the items that attributes find. An id may come twice.
  [[nodiscard]] std::vector<std::string_view> Propose(size_t depth);

  /// Whether `Propose` gives every item at this depth.
  [[nodiscard]] bool IsWhole(size_t depth) const;

  /// The signals, then `kCatalogueInputs`. A new item has the signals of its stand-in.
  void WriteInputs(std::string_view id, std::span<double> row) const;

  /// The learned score where there are no trees to give it.
  [[nodiscard]] double PlainScore(std::string_view id) const;

  /// Sets the entry's `reason` and `because`.
  void Explain(Ranking::Entry& entry, bool is_by_trees) const;

 private:
  [[nodiscard]] std::optional<learning::ItemIndex> StandInFor(std::string_view id) const;

  /// Whether only attributes can say what goes with the seed.
  [[nodiscard]] bool HasOnlyNewSeed() const { return has_seed_ && known_seed_.empty(); }

  const learning::ItemModel& items_;
  const Catalogue* catalogue_;
  const learning::History& history_;
  bool has_seed_;
  std::vector<learning::ItemIndex> known_seed_;
  learning::Profile profile_;
  std::unique_ptr<Catalogue::Taste> taste_;  ///< Null without a catalogue.
};

}  // namespace podium::serving
