#include "stages/features/versions/replay.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace podium::features {
namespace {

constexpr Micros kLastTime = 12;

std::vector<LoggedRow> RandomLog(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  std::vector<LoggedRow> log(1 + below(7));
  for (int64_t rank = 0, place = 0; LoggedRow& row : log) {
    place += std::min<int64_t>(below(4), 1);
    row = {++rank, place, below(3), below(kLastTime), below(kLastTime)};
  }
  return log;
}

/// The rows that open a version or end one, in a table that has only those known at `at`.
std::vector<LoggedRow> TurnsAt(std::vector<LoggedRow> log, Micros at) {
  std::erase_if(log, [&](const LoggedRow& row) { return row.known >= at; });
  std::vector<LoggedRow> turns;
  for (size_t i = 0; i < log.size(); ++i) {
    if (i + 1 < log.size() && log[i + 1].place == log[i].place) continue;
    if (log[i].content != (turns.empty() ? 0 : turns.back().content)) turns.push_back(log[i]);
  }
  return turns;
}

int64_t RankByDefinition(const std::vector<LoggedRow>& turns, Micros time) {
  const LoggedRow* valid = nullptr;
  const LoggedRow* first = nullptr;
  for (const LoggedRow& turn : turns) {
    if (turn.opens <= time) valid = &turn;
    if (turn.content != 0 && (first == nullptr || turn.opens < first->opens)) first = &turn;
  }
  if (valid == nullptr) valid = first;
  return valid != nullptr && valid->content != 0 ? valid->rank : 0;
}

std::vector<int64_t> RanksFound(const std::vector<Period>& periods, Micros time, Micros at) {
  std::vector<int64_t> ranks;
  for (const auto& [rank, opens, closes, from, until] : periods) {
    if (opens <= time && time < closes && from < at && at <= until) ranks.push_back(rank);
  }
  return ranks;
}

TEST(Replay, ALookupFindsWhatTheTableOfThatTimeHeld) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<LoggedRow> log = RandomLog(seed);
    const std::vector<Period> periods = ReplayLookups(log);
    const std::vector<Period> strips = CutIntoStrips(periods);
    for (Micros at = 0; at <= kLastTime; ++at) {
      const std::vector<LoggedRow> turns = TurnsAt(log, at);
      for (Micros time = -1; time <= kLastTime; ++time) {
        const std::vector expected = {RankByDefinition(turns, time)};
        ASSERT_EQ(RanksFound(periods, time, at), expected) << time << " as of " << at;
        if (time > at) continue;
        ASSERT_EQ(RanksFound(strips, time, at), expected) << time << " as of " << at;
      }
    }
  }
}

TEST(Replay, VersionsAreThoseOfTheTableOfThatTime) {
  using Version = std::tuple<int64_t, Micros, Micros>;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<LoggedRow> log = RandomLog(seed);
    const std::vector<Period> periods = ReplayVersions(log);
    for (Micros at = 0; at <= kLastTime; ++at) {
      const std::vector<LoggedRow> turns = TurnsAt(log, at);
      std::vector<Version> expected;
      for (size_t i = 0; i < turns.size(); ++i) {
        Micros next = kNever;
        for (size_t later = i + 1; later < turns.size(); ++later)
          next = std::min(next, turns[later].opens);
        if (turns[i].content == 0) continue;
        expected.emplace_back(turns[i].rank, turns[i].opens, std::max(turns[i].opens, next));
      }
      std::vector<Version> found;
      for (const auto& [rank, opens, closes, from, until] : periods) {
        if (from < at && at <= until) found.emplace_back(rank, opens, closes);
      }
      std::ranges::sort(found);
      ASSERT_EQ(found, expected) << "as of " << at;
    }
  }
}

TEST(Replay, AnEventOfATimelyHistoryMeetsOneStrip) {
  std::vector<LoggedRow> log;
  log.reserve(100);
  for (int64_t rank = 1; rank <= 100; ++rank)
    log.push_back({rank, rank, rank, rank * 10, (rank * 10) - 1});
  // The times before the first version have two: without it, and with it.
  EXPECT_EQ(CutIntoStrips(ReplayLookups(log)).size(), 102);
}

}  // namespace
}  // namespace podium::features
