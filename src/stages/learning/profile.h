#pragma once

#include "stages/learning/item_model.h"

namespace podium::learning {

/// The names of the sources that a `Profile` draws on, such as `trending`.
std::span<const std::string_view> SourceNames();

/// The names of the numbers that it gives for an item. They are inputs of the trees.
std::span<const std::string_view> SignalNames();

/// One person's side of an `ItemModel`, made for one request. One thread at a time.
class Profile {
 public:
  /// Both outlive it. With a `seed`, the sources start from those items in place of the history.
  Profile(const ItemModel& model, const History& history, std::span<const ItemIndex> seed,
          bool repeats);
  ~Profile();

  /// Each source's best items, each once: never the seed, and the user's own only with `repeats`.
  /// A `depth` of 1 gives what a top 10 needs. A greater one gives that many times as many, and in
  /// the end all of the model's.
  [[nodiscard]] std::vector<ItemIndex> Propose(size_t depth);

  /// One for each of `SignalNames`; NaN where there is none, as for an item that the model lacks.
  void WriteSignals(std::optional<ItemIndex> item, std::span<double> signals) const;

  /// The order without trees: how well it goes with the seed, or else how much it is trending.
  [[nodiscard]] double PlainScore(std::optional<ItemIndex> item) const;

  struct Cause {
    size_t source = 0;                 ///< In `SourceNames`: the one that thinks most of it.
    std::optional<ItemIndex> because;  ///< The item of the history or seed that leads to it most.
  };

  /// Too slow for every candidate.
  [[nodiscard]] Cause Explain(ItemIndex item) const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace podium::learning
