#pragma once

#include "stages/learning/items/contacts.h"

namespace podium::learning {

/// That a user liked an item.
struct Like {
  uint32_t user = 0;  ///< Among those in `Likes`.
  ItemIndex item = 0;
  uint32_t basket = 0;  ///< Counts the user's distinct times, from their earliest.
  float strength = 0;
  float age = 0;
};

/// The sparse matrix of users and items. It leaves out users with one item, which links nothing.
struct Likes {
  std::vector<Like> all;  ///< By user and basket, and shuffled within a basket.
  std::vector<uint32_t> user_starts{0};
  std::vector<uint32_t> by_item;  ///< Places in `all`.
  std::vector<uint32_t> item_starts;

  [[nodiscard]] size_t users() const { return user_starts.size() - 1; }
  [[nodiscard]] size_t items() const { return item_starts.size() - 1; }
  [[nodiscard]] std::span<const Like> OfUser(size_t user) const {
    return {all.data() + user_starts[user], all.data() + user_starts[user + 1]};
  }
  [[nodiscard]] std::span<const uint32_t> OfItem(size_t item) const {
    return {by_item.data() + item_starts[item], by_item.data() + item_starts[item + 1]};
  }
};

/// `items` are the model's, as places in `Interactions::items`. It takes a `share` of the users.
Result<Likes> GatherLikes(const Interactions& interactions, Micros at, const Scales& scales,
                          std::span<const uint32_t> items, double share, const Work& work);

}  // namespace podium::learning
