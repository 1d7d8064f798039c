#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "event_log.h"

namespace podium::learning {
namespace {

using ::testing::Contains;
using ::testing::Not;

/// Everyone buys bags, and a hundred other items are more popular than those of the two pairs.
class ProfileTest : public ::testing::Test {
 protected:
  ProfileTest() {
    EventLog log;
    log.AddUsers(8, {"tent", "bag", "pegs"}, 0);
    log.AddUsers(8, {"pan", "bag", "lid"}, 0);
    for (int hit = 0; hit < 100; ++hit) log.AddUsers(10, {Format("hit {}", hit), "bag"}, 0);
    model_ = log.Fit();
  }

  [[nodiscard]] ItemIndex Item(std::string_view id) const { return model_->Find(id).value(); }

  [[nodiscard]] std::vector<ItemIndex> Proposed(const History& history,
                                                bool repeats = false) const {
    return Profile(*model_, history, {}, repeats).Propose(1);
  }

  [[nodiscard]] std::vector<std::string_view> PlainOrder(const std::vector<ItemIndex>& seed) const {
    const History nobody;
    Profile profile(*model_, nobody, seed, false);
    std::vector<ItemIndex> items = profile.Propose(1);
    std::ranges::stable_sort(items, std::greater(),
                             [&](ItemIndex item) { return profile.PlainScore(item); });
    return items | std::views::transform([&](ItemIndex item) { return model_->IdOf(item); }) |
           std::ranges::to<std::vector>();
  }

  std::shared_ptr<const ItemModel> model_;
};

TEST_F(ProfileTest, ANewPersonGetsWhatIsTrending) { EXPECT_EQ(PlainOrder({})[0], "bag"); }

TEST_F(ProfileTest, ASeedGivesWhatGoesWithItBeforeWhatIsPopular) {
  const auto order = PlainOrder({Item("tent")});
  EXPECT_EQ(order[0], "pegs");
  EXPECT_EQ(order[1], "bag");
  EXPECT_THAT(order[2], ::testing::StartsWith("hit"));
  EXPECT_THAT(order, Not(Contains("tent")));

  const auto cart = PlainOrder({Item("tent"), Item("pan"), Item("tent")});
  EXPECT_THAT(std::span(cart).first(2), ::testing::UnorderedElementsAre("pegs", "lid"));
}

TEST_F(ProfileTest, TheNewestClickBringsCandidatesAndExplainsThem) {
  EXPECT_THAT(Proposed(HistoryOf({"unknown"})), Not(Contains(Item("pegs"))));
  const History history = HistoryOf({"tent", "unknown", "hit 3"});
  EXPECT_THAT(Proposed(history), Contains(Item("pegs")));
  const Profile::Cause cause = Profile(*model_, history, {}, false).Explain(Item("pegs"));
  EXPECT_NE(SourceNames()[cause.source], "trending");
  EXPECT_EQ(cause.because, Item("tent"));
}

TEST_F(ProfileTest, ADislikedItemIsSeenButLeadsNowhere) {
  History history = HistoryOf({"tent", "bag"});
  for (History::Entry& entry : history.entries) entry.weight = -1;
  EXPECT_THAT(Proposed(history), Not(Contains(Item("pegs"))));
  EXPECT_THAT(Proposed(history), Not(Contains(Item("bag"))));
}

TEST_F(ProfileTest, OwnItemsComeBackOnlyWithRepeats) {
  EXPECT_THAT(Proposed(HistoryOf({"tent"})), Not(Contains(Item("tent"))));
  EXPECT_THAT(Proposed(HistoryOf({"tent"}), true), Contains(Item("tent")));
}

TEST_F(ProfileTest, TheGreatestDepthGivesEveryOtherItemOnce) {
  const History history = HistoryOf({"tent"});
  Profile profile(*model_, history, {}, false);
  const std::vector<ItemIndex> first = profile.Propose(1);
  const std::vector<ItemIndex> all = profile.Propose(SIZE_MAX);
  EXPECT_EQ(all.size(), model_->size() - 1);
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), all.size());
  EXPECT_EQ(profile.Propose(1), first);
}

TEST_F(ProfileTest, NoSignalIsInfiniteWhateverTheHistory) {
  const History history{
      {{"tent", INT64_MAX, INFINITY}, {"pan", 0, NAN}, {"bag", INT64_MIN, 1e-300}}};
  Profile profile(*model_, history, {}, true);
  std::vector<double> signals(SignalNames().size());
  for (const ItemIndex item : profile.Propose(SIZE_MAX)) {
    profile.WriteSignals(item, signals);
    EXPECT_TRUE(std::ranges::none_of(signals, [](double value) { return std::isinf(value); }));
  }
  profile.WriteSignals(std::nullopt, signals);
  EXPECT_TRUE(
      std::isnan(signals[std::ranges::find(SignalNames(), "trending") - SignalNames().begin()]));
}

}  // namespace
}  // namespace podium::learning
