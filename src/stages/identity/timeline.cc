#include "stages/identity/timeline.h"

#include <algorithm>

namespace podium::identity {

Timeline::Timeline(std::span<const Login> logins, bool last_user_wins)
    : entries_(logins.size()), last_user_wins_(last_user_wins) {
  Micros soonest = kForever;
  for (size_t i = logins.size(); i-- > 0;) {
    size_t next = i + 1;
    while (next < entries_.size() && entries_[next].from >= logins[i].from) {
      next = entries_[next].next_known_sooner;
    }
    soonest = std::min(soonest, logins[i].from);
    entries_[i] = {logins[i], next, soonest};
  }
}

const Timeline::Entry* Timeline::NextHolding(size_t index, Micros at, Micros& since) const {
  while (index < entries_.size()) {
    const Entry& entry = entries_[index];
    if (entry.from >= at) {
      index = entry.next_known_sooner;
      continue;
    }
    if (entry.until >= at) return &entry;
    since = std::max(since, entry.until);
    ++index;
  }
  return nullptr;
}

const Timeline::Entry* Timeline::LastHolding(Micros at, Micros& since) const {
  auto entry = std::ranges::lower_bound(entries_, at, {}, &Entry::soonest_from_here);
  while (entry != entries_.begin()) {
    if ((--entry)->from >= at) continue;
    if (entry->until >= at) return &*entry;
    since = std::max(since, entry->until);
  }
  return nullptr;
}

void Timeline::Attribute(Micros time, Micros from, std::span<const Micros> asked,
                         std::vector<Ownership>& owners, bool also_earlier) const {
  const size_t first_owner = owners.size();
  size_t next = last_user_wins_
                    ? entries_.size()
                    : std::ranges::lower_bound(entries_, time, {}, &Entry::time) - entries_.begin();
  // Going back in time, an owner stays until its own login is forgotten, or one that was taken
  // back holds again.
  for (Micros at = asked.empty() ? from : asked.back(); at > from;) {
    while (next < entries_.size() && entries_[next].from >= at)
      next = entries_[next].next_known_sooner;
    Micros since = from;
    const Entry* login = NextHolding(next, at, since);
    if (login == nullptr) login = LastHolding(at, since);
    if (login != nullptr) since = std::max(since, login->from);
    const int64_t user = login != nullptr ? login->user : kNobody;
    if (owners.size() == first_owner) {
      owners.push_back({user, since, kForever});
    } else if (owners.back().user == user) {
      owners.back().from = since;
    } else {
      owners.push_back({user, since, at});
    }
    if (since == from) return;
    asked = asked.first(std::ranges::upper_bound(asked, since) - asked.begin());
    if (!also_earlier && asked.empty()) return;
    at = also_earlier ? since : asked.back();
  }
}

}  // namespace podium::identity
