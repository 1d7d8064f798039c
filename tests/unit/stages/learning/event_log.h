#pragma once

#include <algorithm>
#include <map>
#include <random>

#include "base/text.h"
#include "stages/learning/profile.h"
#include "support/expect.h"

namespace podium::learning {

inline constexpr Micros kStart = 15'000 * kDay;  // In 2011.
inline constexpr Micros kLongAfter = kStart + 9000 * kDay;

/// Makes `Interactions` from events in any order.
class EventLog {
 public:
  /// `after` counts from `kStart`.
  void Add(std::string user, std::string item, Micros after, float weight = 1,
           float correction = 1) {
    rows_.push_back({std::move(user),
                     std::move(item),
                     {.time = kStart + after, .weight = weight, .correction = correction}});
  }

  /// Each of `count` further users has `items`, a minute apart.
  void AddUsers(int count, const std::vector<std::string>& items, Micros after, float weight = 1) {
    for (int added = 0; added < count; ++added) {
      const std::string user = Format("further {}", rows_.size());
      for (Micros time = after; const std::string& item : items) {
        Add(user, item, time += kMinute, weight);
      }
    }
  }

  /// Each user has `events` of the items of one of four tastes, such as `2-17`, at random times in
  /// the 40 days after `after`.
  void AddTastes(int users, int events, int items_per_taste, Micros after = 0) {
    for (int user = 0; user < users; ++user) {
      for (int event = 0; event < events; ++event) {
        const uint64_t item = random_() % items_per_taste;
        Add(Format("user {}", user), Format("{}-{}", user % 4, item),
            after + static_cast<Micros>(random_() % (40 * kDay)));
      }
    }
  }

  [[nodiscard]] Interactions Known(Micros at = kLongAfter) const {
    std::map<std::string, uint32_t> users;
    std::map<std::string, uint32_t> items;
    for (const Row& row : rows_) users[row.user] = items[row.item] = 0;
    Interactions all{.at = at};
    for (auto [places, ids] : {std::pair(&users, &all.users), std::pair(&items, &all.items)}) {
      for (auto& [id, place] : *places) {
        place = ids->size();
        ids->push_back(id);
      }
    }
    for (const Row& row : rows_) {
      Interaction& event = all.events.emplace_back(row.event);
      event.user = users[row.user];
      event.item = items[row.item];
    }
    std::ranges::sort(all.events, {}, [](const Interaction& event) {
      return std::tuple(event.user, event.time, event.item);
    });
    return all;
  }

  [[nodiscard]] std::shared_ptr<const ItemModel> Fit(Micros at = kLongAfter,
                                                     const Budget& budget = {}) const {
    return testing::Must(
        ItemModel::Fit(Known(), at, 7 * kDay, budget, [](double) { return true; }));
  }

 private:
  struct Row {
    std::string user;
    std::string item;
    Interaction event;
  };

  std::vector<Row> rows_;
  std::mt19937_64 random_{17};
};

/// The newest item comes first.
inline History HistoryOf(const std::vector<std::string>& items) {
  History history;
  history.entries.reserve(items.size());
  for (Micros time = kStart + 50 * kDay; const std::string& item : items) {
    history.entries.push_back({item, time -= kHour, 1});
  }
  return history;
}

}  // namespace podium::learning
