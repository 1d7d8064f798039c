#pragma once

#include "stages/learning/profile.h"
#include "stages/learning/profile/evidence.h"

namespace podium::learning {

/// Works out the numbers of `SignalNames` for one person.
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
  double recent_items_ = 0;
  double usual_share_;  ///< These two are means over the person's items.
  double usual_trend_;
};

/// For each signal: 1 if more of it can only speak for an item, -1 if against, and otherwise 0.
std::span<const int> SignalDirections();

}  // namespace podium::learning
