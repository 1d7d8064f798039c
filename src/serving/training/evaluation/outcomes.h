#pragma once

#include "serving/training/evaluation/scoreboard.h"
#include "stages/learning/interactions.h"

namespace podium::serving {

/// What users went on to after a time. One counts if they had a history then, and have a target:
/// an item with an event of positive weight since, which unless items may repeat is new to them.
class Outcomes {
 public:
  /// The window is from `at` up to `all.at`, and its events are as they were known at its end.
  Outcomes(learning::Interactions all, Micros at, bool repeats, size_t k);

  /// In order.
  [[nodiscard]] const std::vector<std::string>& users() const { return users_; }
  [[nodiscard]] std::vector<std::string_view> TargetsOf(size_t user) const;

  /// Those that had an event by `at`.
  [[nodiscard]] const IdSet& known_items() const { return known_items_; }

  /// Of lists of the items with the most users in the week before `at`. Ties go to the most users
  /// ever, and then by id.
  [[nodiscard]] const Scoreboard& popular() const { return popular_; }

  /// Of all users, if memory held only a sample.
  [[nodiscard]] double share() const { return share_; }

  /// Of any user; the least time if there is none.
  [[nodiscard]] Micros last_event() const { return last_event_; }

 private:
  std::vector<uint32_t> RankByPopularity(const learning::Interactions& all, Micros at);

  std::vector<std::string> items_;
  std::vector<std::string> users_;
  std::vector<std::vector<uint32_t>> targets_;
  IdSet known_items_;
  Scoreboard popular_;
  double share_;
  Micros last_event_ = INT64_MIN;
};

}  // namespace podium::serving
