#include "serving/ranking/sources/vectors/item_vectors.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

namespace podium::serving {
namespace {

using Point = std::vector<float>;
using Names = std::vector<std::string>;

constexpr size_t kLength = 8;

/// The vectors under test, beside a plain copy that is searched by sorting.
class Twins {
 public:
  Twins(Distance distance, size_t most_exact)
      : distance_(distance), vectors_(kLength, distance, most_exact * kLength) {}

  [[nodiscard]] ItemVectors& vectors() { return vectors_; }

  /// An empty point removes the item.
  void Set(const std::string& id, const Point& point) {
    vectors_.Apply(std::array{ItemVectors::Update{id, point}});
    points_[id] = point;
    if (point.empty()) points_.erase(id);
  }

  void RebuildIfNeeded() {
    if (!vectors_.NeedsRebuild()) return;
    ASSERT_TRUE(vectors_.Rebuild([] { return Result<void>(); }));
  }

  [[nodiscard]] Names Sorted(const Point& query, size_t count) const {
    std::vector<std::pair<double, std::string>> all;
    for (const auto& [id, point] : points_) {
      double sum = 0;
      for (size_t i = 0; i < kLength; ++i) {
        const double gap = point[i] - query[i];
        sum += distance_ == Distance::kDotProduct ? -point[i] * query[i] : gap * gap;
      }
      all.emplace_back(sum, id);
    }
    const auto end = all.begin() + static_cast<ptrdiff_t>(std::min(count, all.size()));
    std::ranges::partial_sort(all, end);
    return {std::from_range, std::ranges::subrange(all.begin(), end) | std::views::values};
  }

 private:
  Distance distance_;
  ItemVectors vectors_;
  std::map<std::string, Point> points_;
};

Point Draw(std::mt19937& dice, auto distribution) {
  Point point(kLength);
  for (float& number : point) number = static_cast<float>(distribution(dice));
  return point;
}

TEST(ItemVectors, AreSearchedExactlyWithTiesById) {
  for (const Distance distance : {Distance::kEuclidean, Distance::kDotProduct}) {
    std::mt19937 dice(1);
    const std::uniform_int_distribution small(-1, 1);
    Twins twins(distance, 1000);
    for (int step = 0; step < 600; ++step) {
      twins.Set(std::to_string(dice() % 40), dice() % 4 == 0 ? Point() : Draw(dice, small));
      const Point query = Draw(dice, small);
      const size_t count = 1 + (dice() % 12);
      ASSERT_EQ(twins.vectors().Nearest(query, count), twins.Sorted(query, count)) << step;
    }
  }
}

TEST(ItemVectors, KeepTheirRecallInClustersWhileTheyChange) {
  for (const Distance distance : {Distance::kEuclidean, Distance::kDotProduct}) {
    std::mt19937 dice(2);
    const std::normal_distribution normal;
    Twins twins(distance, 100);
    for (int id = 0; id < 3000; ++id) twins.Set(std::to_string(id), Draw(dice, normal));
    ASSERT_TRUE(twins.vectors().NeedsRebuild());
    twins.RebuildIfNeeded();
    for (int step = 0; step < 1000; ++step) {
      twins.Set(std::to_string(dice() % 3500), dice() % 2 == 0 ? Point() : Draw(dice, normal));
    }
    EXPECT_FALSE(twins.vectors().NeedsRebuild());

    int64_t hits = 0;
    for (int trial = 0; trial < 40; ++trial) {
      const Point query = Draw(dice, normal);
      const Names expected = twins.Sorted(query, 10);
      hits += std::ranges::count_if(twins.vectors().Nearest(query, 10), [&](const auto& id) {
        return std::ranges::contains(expected, id);
      });
    }
    EXPECT_GE(hits, 380);
    const Point query = Draw(dice, normal);
    Names all = twins.vectors().Nearest(query, 5000);
    Names expected = twins.Sorted(query, 5000);
    std::ranges::sort(all);
    std::ranges::sort(expected);
    EXPECT_EQ(all, expected);

    for (int id = 20; id < 3500; ++id) twins.Set(std::to_string(id), {});
    twins.RebuildIfNeeded();
    EXPECT_EQ(twins.vectors().Nearest(query, 5), twins.Sorted(query, 5));
  }
}

TEST(ItemVectors, ThatAreWrittenAgainUnchangedNeedNoRebuild) {
  Twins twins(Distance::kEuclidean, 10);
  for (int round = 0; round < 2; ++round) {
    for (int id = 0; id < 200; ++id) twins.Set(std::to_string(id), Point(kLength, id % 3));
    EXPECT_EQ(twins.vectors().NeedsRebuild(), round == 0);
    twins.RebuildIfNeeded();
  }
  EXPECT_EQ(twins.vectors().Nearest(Point(kLength, 1), 60).size(), 60);
}

}  // namespace
}  // namespace podium::serving
