#include "stages/learning/items/likes.h"

#include <algorithm>
#include <numeric>

namespace podium::learning {
namespace {

/// Only a user's latest count, so that a crawler costs and sways little.
constexpr size_t kMostLikesPerUser = 500;

void IndexByItem(Likes& likes, size_t items) {
  likes.item_starts.assign(items + 1, 0);
  for (const Like& like : likes.all) ++likes.item_starts[like.item + 1];
  std::partial_sum(likes.item_starts.begin(), likes.item_starts.end(), likes.item_starts.begin());
  std::vector<uint32_t> next = likes.item_starts;
  likes.by_item.resize(likes.all.size());
  for (uint32_t place = 0; place < likes.all.size(); ++place) {
    likes.by_item[next[likes.all[place].item]++] = place;
  }
}

}  // namespace

Result<Likes> GatherLikes(const Interactions& interactions, Micros at, const Scales& scales,
                          std::span<const uint32_t> items, double share, const Work& work) {
  constexpr ItemIndex kAbsent = UINT32_MAX;
  std::vector<ItemIndex> indexes(interactions.items.size(), kAbsent);
  for (ItemIndex index = 0; index < items.size(); ++index) indexes[items[index]] = index;

  Likes likes;
  uint64_t visited = 0;  // Unlike a user's place, it does not depend on who comes after `at`.
  const auto add = [&](uint32_t, std::span<Contact> contacts) {
    if (DrawShare(++visited, 0) >= share) return;
    const auto dropped = std::ranges::remove_if(contacts, [&](const Contact& contact) {
      return contact.strength <= 0 || indexes[contact.item] == kAbsent;
    });
    contacts = contacts.first(contacts.size() - dropped.size());
    if (contacts.size() < 2) return;
    std::ranges::sort(contacts, [&](const Contact& left, const Contact& right) {
      if (left.last != right.last) return left.last < right.last;
      return Draw(visited, indexes[left.item]) < Draw(visited, indexes[right.item]);
    });
    contacts = contacts.last(std::min(contacts.size(), kMostLikesPerUser));
    Like like{.user = static_cast<uint32_t>(likes.users())};
    for (Micros time = contacts.front().last; const Contact& contact : contacts) {
      like.basket += std::exchange(time, contact.last) != contact.last ? 1 : 0;
      like.item = indexes[contact.item];
      like.strength = contact.strength;
      like.age = static_cast<float>(scales.AgeOf(contact.last));
      likes.all.push_back(like);
    }
    likes.user_starts.push_back(likes.all.size());
  };
  PODIUM_TRY(VisitContacts(interactions, at, scales, work, add));
  IndexByItem(likes, items.size());
  return likes;
}

}  // namespace podium::learning
