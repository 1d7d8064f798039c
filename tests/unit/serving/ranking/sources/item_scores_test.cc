#include "serving/ranking/sources/item_scores.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <ranges>

#include "serving/groups/write_log.h"
#include "serving/ranking/sources/item_feed.h"

namespace podium::serving {
namespace {

using ScoreById = std::map<std::string, std::optional<double>>;

/// The first `count`, by a stable sort of the ids.
std::vector<std::string> SortedBest(const ScoreById& scores, size_t count) {
  std::vector<std::string> ids(std::from_range, scores | std::views::keys);
  std::ranges::stable_sort(ids, std::greater(),
                           [&](const std::string& id) { return scores.at(id).value_or(-1); });
  ids.resize(std::min(count, ids.size()));
  return ids;
}

TEST(ItemScores, KeepsTheBestAndSaysWhenTheyMayHaveChanged) {
  std::mt19937 random(1);
  for (const size_t count : {1, 2, 5, 9}) {
    ItemScores kept(1);
    ScoreById scores;
    std::vector<std::string> chosen;
    int skipped = 0;
    for (int step = 0; step < 3000; ++step) {
      const std::string id = std::to_string(random() % 14);
      if (random() % 3 == 0) {
        scores.erase(id);
        kept.Set(id, random() % 2 == 0 ? std::optional(ItemScores::Item()) : std::nullopt);
      } else {
        scores[id] = random() % 8 == 0 ? std::nullopt : std::optional<double>(random() % 10);
        kept.Set(id, ItemScores::Item{{scores[id]}});
      }
      const std::vector<std::string> expected = SortedBest(scores, count);
      if (!kept.MayHaveOtherBest()) {
        ++skipped;
        ASSERT_TRUE(std::ranges::is_permutation(chosen, expected)) << count << " " << step;
        // A ranking asks for one more than it proposes.
        if (chosen.size() == count) {
          ASSERT_EQ(chosen.back(), expected.back());
        }
        continue;
      }
      chosen.clear();
      for (const ItemScores::Place& place : kept.Best(0, count)) chosen.emplace_back(place.id);
      ASSERT_EQ(chosen, expected) << count << " " << step;
    }
    EXPECT_GT(skipped, 300);
  }
}

TEST(Expiries, NamesTheItemsThatHaveExpired) {
  Expiries kept;
  kept.Set("a", 10);
  kept.Set("b", 5);
  kept.Set("c", 5);
  kept.Set("b", 11);
  kept.Set("c", INT64_MAX);
  EXPECT_TRUE(kept.ExpiredAt(9).empty());
  EXPECT_EQ(kept.ExpiredAt(10), std::vector<std::string>{"a"});
}

TEST(WriteLog, GivesEachReaderWhatItMissedOrNothingAfterAGap) {
  using Keys = std::vector<std::string>;
  WriteLog log;
  WriteLog::Cursor cursor;
  EXPECT_EQ(log.Read(cursor), std::nullopt);
  EXPECT_EQ(log.Read(cursor), std::nullopt);
  log.Add(std::nullopt);
  EXPECT_EQ(log.Read(cursor), std::nullopt);
  log.Add(Keys{"b", "a"});
  log.Add(Keys{"b"});
  EXPECT_EQ(log.Read(cursor), (Keys{"a", "b"}));
  EXPECT_EQ(log.Read(cursor), Keys());
  log.Add(std::nullopt);
  log.Add(Keys{"c"});
  EXPECT_EQ(log.Read(cursor), std::nullopt);
  log.Add(Keys(200'000, "d"));
  EXPECT_EQ(log.Read(cursor), std::nullopt);
}

}  // namespace
}  // namespace podium::serving
