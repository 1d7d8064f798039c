#pragma once

#include "stages/learning/profile.h"
#include "stages/learning/profile/evidence.h"

namespace podium::learning {

/// Works out the numbers of `SignalNames` for one person. Most are logarithms, and each is 0 where
/// there is nothing to say, so that a weighted sum of them is already a good score.
class Signals {
 public:
  /// All but `origins` outlive it. The evidence has its bars and entries by now.
  Signals(const ItemModel::Tables& tables, const History& history, std::span<const Origin> origins,
          const Evidence& evidence);

  void Write(std::optional<ItemIndex> item, std::span<double> signals) const;

  /// The link as a share of its highest among the items that may be proposed.
  [[nodiscard]] float Relative(const Evidence::Row& row, Link link) const {
    return row.links[link] * inverse_tops_[link];
  }

 private:
  const ItemModel::Tables& tables_;
  const History& history_;
  const Evidence& evidence_;
  std::array<float, kLinks> inverse_tops_{};
  Micros now_;
  float items_ = 0;
  float recent_items_ = 0;
  float idle_ = 0;
  float usual_popularity_ = 0;  ///< These two are means over the person's items.
  float usual_trend_ = 0;
};

/// Whether the input at this place is a signal of which more can only speak for an item.
bool IsRisingSignal(size_t place);

}  // namespace podium::learning
