#include "serving/ranking/sources/item_scores.h"

#include <algorithm>
#include <ranges>

namespace podium::serving {

/// Null stands for no place.
void ItemScores::Order::Move(std::string_view id, const std::optional<double>* from,
                             const std::optional<double>* to) {
  if (from != nullptr && to != nullptr ? *from == *to : from == to) return;
  if (from != nullptr) places.erase({*from, id});
  if (to != nullptr) places.insert({*to, id});
  const auto is_above = [&](const auto* score) {
    return score != nullptr && (!edge || *score > edge->first);
  };
  const auto is_below = [&](const auto* score) {
    return score == nullptr || (edge && *score < edge->second);
  };
  has_changed |= !(is_above(from) && is_above(to)) && !(is_below(from) && is_below(to));
}

void ItemScores::Set(std::string_view id, std::optional<Item> item) {
  const auto entry = items_.try_emplace(std::string(id)).first;
  const std::string_view kept_id = entry->first;
  const Item& old = entry->second;
  for (size_t i = 0; i < orders_.size(); ++i) {
    orders_[i].Move(kept_id, old.scores.empty() ? nullptr : &old.scores[i],
                    item && !item->scores.empty() ? &item->scores[i] : nullptr);
  }
  if (!item) {
    items_.erase(entry);
    return;
  }
  entry->second = *std::move(item);
}

std::vector<std::string> ItemScores::Ids() const {
  return {std::from_range, items_ | std::views::keys};
}

std::vector<ItemScores::Place> ItemScores::Best(size_t order, size_t count) {
  Order& chosen = orders_[order];
  std::vector<Place> best(std::from_range, chosen.places | std::views::take(count));
  chosen.edge.reset();
  if (best.size() == count) {
    chosen.edge.emplace(best[count - std::min<size_t>(count, 2)].score, best.back().score);
  }
  chosen.has_changed = false;
  return best;
}

bool ItemScores::MayHaveOtherBest() const {
  return std::ranges::any_of(orders_, &Order::has_changed);
}

}  // namespace podium::serving
