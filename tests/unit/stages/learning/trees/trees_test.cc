#include "stages/learning/trees.h"

#include <gmock/gmock.h>

#include <cmath>

#include "base/text.h"
#include "small_model.h"
#include "stages/learning/trees/input_plan.h"
#include "support/expect.h"

namespace podium::learning {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::Must;

std::vector<double> ScoresOf(const std::string& text, const std::vector<double>& rows) {
  std::vector<double> scores(rows.size() / 3);
  Must(Trees::Parse(text))->Predict(rows, scores);
  return scores;
}

TEST(Trees, FollowSplitsCategoriesAndLinearLeaves) {
  const std::vector<double> rows = {10, 0, 1, NAN, 0, 1,   11, 0, 33,
                                    11, 0, 2, 11,  0, NAN, 11, 0, 1e300};
  for (const char* line_end : {"\n", "\r\n"}) {
    EXPECT_THAT(ScoresOf(ReplaceAll(kSmallModel, "\n", line_end), rows),
                ElementsAre(21.5, 8, 24.5, 25.5, 25.5, 25.5));
  }
  EXPECT_THAT(Must(Trees::Parse(kSmallModel))->Importance(), ElementsAre(0.75, 0, 0.25));
}

TEST(Trees, RefuseAFileThatIsCutShort) {
  const std::string text = kSmallModel;
  for (size_t size = 0; size < text.find("end of trees") + 5; ++size)
    EXPECT_FALSE(Trees::Parse(text.substr(0, size))) << size;
  EXPECT_FALSE(Trees::Parse(text.substr(0, text.find("end of parameters"))));
}

TEST(Trees, SayWhatIsWrong) {
  struct Damage {
    const char* from;
    const char* to;
    const char* message;
  };
  for (const auto& [from, to, message] : std::initializer_list<Damage>{
           {"tree\nversion", "{\"name\"", "JSON"},
           {"tree\nversion", "\x80\x04", "pickle"},
           {"v4", "v9", "version"},
           {"num_class=1", "num_class=3", "gives 3 numbers"},
           {"lambdarank", "magic", "objective `magic`"},
           {"right_child=1", "right_child=0", "do not form a tree, in tree 0"},
           {"left_child=-1 -2", "left_child=-1 -9", "do not form a tree"},
           {"split_feature=0 2", "split_feature=0 3", "a feature that it lacks"},
           {"leaf_features=0", "leaf_features=3", "a feature that it lacks, in tree 1"},
           {"threshold=10 0", "threshold=10 1", "lacks its categories"},
           {"num_leaves=3", "num_leaves=4000000000", "`leaf_value` has 3 numbers"},
           {"leaf_value=1 2", "leaf_value=1 x", "`leaf_value` holds"},
           {"version=v4", "version=v4\ntree_sizes=1 1", "`tree_sizes`"},
           {":null", R"(:[["a", "b"]])", "pandas"}}) {
    const auto trees = Trees::Parse(ReplaceAll(kSmallModel, from, to));
    ASSERT_FALSE(trees) << to;
    EXPECT_EQ(trees.error().code, Code::kBadInput);
    EXPECT_THAT(trees.error().message, HasSubstr(message));
  }
}

TEST(CategoryCode, NeverChanges) {
  // XXH3's published hash of no bytes.
  EXPECT_EQ(CategoryCode(""), 0x2D06800538D394C2 % 4096);
}

}  // namespace
}  // namespace podium::learning
