#pragma once

// What an `ItemModel` is made of. Changing any of it changes the stored format.

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>

#include "base/hash.h"
#include "base/pool.h"
#include "stages/learning/item_model.h"

namespace podium::learning {

/// How a model reads the times and weights of events.
struct Scales {
  Micros start = 0;   ///< An item that had events by then may be older than the data.
  Micros end = 0;     ///< Ages count back from here.
  double unit = 1;    ///< Of ages, in microseconds: the horizon, or more if events are rare.
  double weight = 1;  ///< That of a typical event.

  /// In units, and never negative.
  [[nodiscard]] double Between(Micros earlier, Micros later) const {
    return std::max(static_cast<double>(later) - static_cast<double>(earlier), 0.0) / unit;
  }
  [[nodiscard]] double AgeOf(Micros time) const { return Between(time, end); }

  /// How much a user likes an item, from the sum of their events' weights: 1 for one typical
  /// event, at most a few for any number, and 0 unless the sum is positive.
  [[nodiscard]] float StrengthOf(double sum) const;
};

/// Each share is of the window's whole, so that it means the same at any volume of events.
struct ItemStats {
  float users = 0;
  float trending = 0;             ///< From 0 to 1, and falling with the item's index.
  float share = 0;                ///< Of all time.
  std::array<float, 4> recent{};  ///< Shares with half-lives of 1/16, 1/4, 1 and 4 units.
  /// Likewise of 1/64, 1/16 and 1/4, counting only a user's first event, and busy users less.
  std::array<float, 3> adoption{};
  float novelty = 0;   ///< 1 if its first event was just now, and 0 if it was long ago.
  float strength = 0;  ///< Its users' mean.
  float repeats = 0;   ///< The share of them that came back to it.
};

/// Its recent share beside its long-run one.
inline float TrendOf(const ItemStats& stats) {
  return (stats.recent[1] + 1e-6F) / (stats.recent[3] + 1e-6F);
}

struct Neighbour {
  ItemIndex item = 0;
  float weight = 0;
};

/// For each of the first so many items, those that go with it most.
struct Neighbours {
  std::vector<uint32_t> ends;
  std::vector<Neighbour> all;

  [[nodiscard]] std::span<const Neighbour> Of(ItemIndex item) const {
    if (item >= ends.size()) return {};
    return {all.data() + (item == 0 ? 0 : ends[item - 1]), all.data() + ends[item]};
  }

  static Neighbours From(std::span<const std::vector<Neighbour>> lists);
};

/// Leaves the `count` whose weights are furthest from 0, in order of item.
void KeepStrongest(std::vector<Neighbour>& list, size_t count);

/// A direction in the space of tastes. Its length is `kTasteLength`, or 0 if nothing is known.
using Taste = std::array<int8_t, 64>;
inline constexpr float kTasteLength = 127;

struct ItemModel::Tables {
  Scales scales;
  std::vector<std::string> ids;
  std::vector<ItemStats> stats;
  Neighbours next;            ///< What users went on to, or had in the same basket.
  Neighbours together;        ///< What the same users had, in any order.
  Neighbours linear;          ///< EASE's weights.
  std::vector<Taste> tastes;  ///< Of the first so many items.

  /// The rest is not stored. `Index` makes it.
  boost::unordered_flat_map<std::string_view, ItemIndex, TextHash> places;
  std::vector<float> priors;  ///< By taste: how far popularity favours the item in a search.
  /// A zero for each item. Requests borrow these, so that their cost does not grow with the items.
  mutable Pool<std::vector<uint32_t>> zeros{
      [this] { return std::make_unique<std::vector<uint32_t>>(ids.size()); }};

  void Index();
};

}  // namespace podium::learning
