#include "stages/features/versions/replay.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace podium::features {
namespace {

/// Takes in a log's rows as they become known, and keeps those that open a version or end one.
class History {
 public:
  explicit History(std::span<const LoggedRow> log) : waiting_(log.begin(), log.end()) {
    std::ranges::sort(waiting_, std::greater(), &LoggedRow::known);
  }

  /// Adds the rows that become known next; false if there are none.
  bool Step() {
    if (waiting_.empty()) return false;
    now = waiting_.back().known;
    int64_t first_place = INT64_MAX;
    for (; !waiting_.empty() && waiting_.back().known == now; waiting_.pop_back()) {
      const LoggedRow& row = waiting_.back();
      LoggedRow& holder = places_.try_emplace(row.place, row).first->second;
      if (holder.rank < row.rank) holder = row;
      first_place = std::min(first_place, row.place);
    }
    kept = std::ranges::lower_bound(changes, first_place, {}, &LoggedRow::place) - changes.begin();
    least_moved = kNever;
    for (; changes.size() > kept; changes.pop_back()) {
      least_moved = std::min(least_moved, changes.back().opens);
    }
    for (auto place = places_.find(first_place); place != places_.end(); ++place) {
      const LoggedRow& row = place->second;
      if (row.content == (changes.empty() ? 0 : changes.back().content)) continue;
      changes.push_back(row);
      least_moved = std::min(least_moved, row.opens);
    }
    return true;
  }

  Micros now = kAlways;
  std::vector<LoggedRow> changes;  ///< Those rows, in order. The first is never a delete.
  size_t kept = 0;                 ///< How many of them the last step left alone.
  Micros least_moved = kNever;     ///< The least `opens` of those that it added or removed.

 private:
  std::vector<LoggedRow> waiting_;
  std::map<int64_t, LoggedRow> places_;
};

int64_t VersionOf(const LoggedRow& change) { return change.content == 0 ? 0 : change.rank; }

/// Which row is valid at each time, and the periods that this has had so far.
class Validity {
 public:
  /// As of the times after `now`.
  void Assign(Micros opens, Micros closes, int64_t rank, Micros now) {
    if (opens >= closes) return;
    Split(closes);
    for (auto range = Split(opens); range->first < closes; ++range) {
      if (range->second.rank == rank) continue;
      Close(range, now);
      range->second = {rank, now};
    }
  }

  std::vector<Period> Finish() {
    for (auto range = ranges_.begin(); range->first < kNever; ++range) Close(range, kNever);
    return std::move(periods_);
  }

 private:
  struct Holder {
    int64_t rank = 0;
    Micros from = kAlways;
  };
  using Ranges = std::map<Micros, Holder>;

  Ranges::iterator Split(Micros time) {
    return ranges_.try_emplace(time, std::prev(ranges_.upper_bound(time))->second).first;
  }

  void Close(Ranges::const_iterator range, Micros until) {
    const auto [rank, from] = range->second;
    if (from < until)
      periods_.push_back({rank, range->first, std::next(range)->first, from, until});
  }

  Ranges ranges_ = {{kAlways, {}}, {kNever, {}}};  ///< By start; the last only marks the end.
  std::vector<Period> periods_;
};

}  // namespace

std::vector<Period> ReplayVersions(std::span<const LoggedRow> log) {
  std::vector<Period> periods;
  std::vector<Period> open;     // One for each change.
  std::vector<Micros> soonest;  // For each, the least `opens` of those after it.
  for (History history(log); history.Step();) {
    const std::vector<LoggedRow>& changes = history.changes;
    std::map<int64_t, Period> earlier;
    for (size_t i = history.kept; i < open.size(); ++i) earlier.emplace(open[i].rank, open[i]);
    open.resize(changes.size());
    soonest.resize(changes.size());
    Micros next = kNever;
    for (size_t i = changes.size(); i-- > 0; next = std::min(next, changes[i].opens)) {
      if (i < history.kept && soonest[i] == next) break;
      if (i < history.kept) earlier.emplace(open[i].rank, open[i]);
      soonest[i] = next;
      const Micros opens = changes[i].opens;
      open[i] = {VersionOf(changes[i]), opens, std::max(opens, next), history.now, kNever};
      if (const auto same = earlier.find(open[i].rank);
          same != earlier.end() && same->second.closes == open[i].closes) {
        open[i].from = earlier.extract(same).mapped().from;
      }
    }
    for (Period& period : earlier | std::views::values) {
      period.until = history.now;
      periods.push_back(period);
    }
  }
  periods.append_range(open);
  std::erase_if(periods, [](const Period& period) { return period.rank == 0; });
  return periods;
}

std::vector<Period> ReplayLookups(std::span<const LoggedRow> log) {
  Validity validity;
  for (History history(log); history.Step();) {
    const bool keeps_first = history.kept > 0 && history.changes[0].opens <= history.least_moved;
    const LoggedRow* first = nullptr;
    Micros closes = kNever;
    for (const LoggedRow& change : history.changes | std::views::reverse) {
      if (keeps_first && closes <= history.least_moved) break;
      validity.Assign(change.opens, closes, VersionOf(change), history.now);
      closes = std::min(closes, change.opens);
      if (change.content != 0 && (first == nullptr || change.opens <= first->opens))
        first = &change;
    }
    if (!keeps_first) {
      validity.Assign(kAlways, closes, first != nullptr ? first->rank : 0, history.now);
    }
  }
  return validity.Finish();
}

std::vector<Period> CutIntoStrips(std::span<const Period> periods) {
  std::set<Micros> edges;
  for (const Period& period : periods) edges.insert({period.opens, period.closes});
  std::vector<Period> strips;
  for (const auto& [rank, opens, closes, from, until] : periods) {
    for (auto edge = edges.find(opens); *edge < closes && *edge <= until; ++edge) {
      strips.push_back({rank, *edge, *std::next(edge), from, until});
    }
  }
  return strips;
}

}  // namespace podium::features
