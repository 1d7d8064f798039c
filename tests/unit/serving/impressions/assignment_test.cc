#include "serving/impressions/assignment.h"

#include <gtest/gtest.h>

#include <map>

#include "base/text.h"

namespace podium::serving {
namespace {

using project::ExperimentSpec;

constexpr int kPeople = 30'000;

/// How many people get each pair of variants, as in "ab".
std::map<std::string, int> CountPairs(const ExperimentSpec& first, const ExperimentSpec& second) {
  std::map<std::string, int> counts;
  for (int i = 0; i < kPeople; ++i) {
    const std::string person = std::to_string(i);
    ++counts[Format("{}{}", ChooseVariant(first, person), ChooseVariant(second, person))];
  }
  return counts;
}

TEST(Assignment, RaisingAWeightMovesPeopleOnlyIntoThatVariant) {
  const ExperimentSpec before{.name = "x", .variants = {{"a", 1}, {"b", 1}, {"c", 1}}};
  const ExperimentSpec after{.name = "x", .variants = {{"c", 1}, {"b", 2}, {"a", 1}, {"d", 0}}};
  std::map<std::string, int> counts = CountPairs(before, after);
  EXPECT_EQ(counts.size(), 5);
  for (const auto& [pair, twelfths] :
       {std::pair("aa", 3), {"bb", 4}, {"cc", 3}, {"ab", 1}, {"cb", 1}}) {
    EXPECT_NEAR(counts[pair], kPeople * twelfths / 12.0, 300) << pair;
  }
}

TEST(Assignment, ExperimentsAreIndependent) {
  const ExperimentSpec one{.name = "one", .variants = {{"a", 1}, {"b", 1}}};
  const ExperimentSpec two{.name = "two", .variants = one.variants};
  std::map<std::string, int> counts = CountPairs(one, two);
  for (const char* pair : {"aa", "ab", "ba", "bb"}) EXPECT_NEAR(counts[pair], kPeople / 4.0, 300);
}

TEST(Assignment, NobodyGetsTheFirstVariantThatHasWeight) {
  EXPECT_EQ(ChooseVariant({.name = "x", .variants = {{"a", 0}, {"b", 1}, {"c", 99}}}, ""), "b");
}

}  // namespace
}  // namespace podium::serving
