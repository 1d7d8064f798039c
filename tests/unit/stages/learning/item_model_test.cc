#include <gmock/gmock.h>

#include <limits>

#include "event_log.h"
#include "stages/learning/items/tables.h"
#include "stages/learning/model.h"
#include "stages/learning/sealed.h"

namespace podium::learning {
namespace {

using ::testing::ElementsAre;
using testing::Must;
using testing::MustFail;

std::vector<std::string_view> IdsIn(const ItemModel& model) {
  std::vector<std::string_view> ids(model.size());
  for (ItemIndex item = 0; item < ids.size(); ++item) ids[item] = model.IdOf(item);
  return ids;
}

EventLog OldHitAndNewHit() {
  EventLog log;
  log.AddUsers(100, {"old"}, 0);
  log.AddUsers(60, {"new"}, 60 * kDay);
  log.AddUsers(5, {"rare"}, 0);
  return log;
}

TEST(ItemModel, PutsWhatIsTrendingFirst) {
  const auto model = OldHitAndNewHit().Fit();
  EXPECT_THAT(IdsIn(*model), ElementsAre("new", "old", "rare"));
  EXPECT_EQ(model->UsersOf(*model->Find("old")), 100);
  EXPECT_EQ(model->Find("other"), std::nullopt);
}

TEST(ItemModel, CountsAClickYearsAfterTheRestAsIfItCameWithTheLast) {
  const auto trending_with_click = [](Micros after) {
    EventLog log = OldHitAndNewHit();
    log.Add("tester", "rare", after);
    log.Add("bad clock", "old", -700'000 * kDay);
    const auto model = log.Fit();
    EXPECT_EQ(model->IdOf(0), "new");
    return model->tables().stats[*model->Find("rare")].trending;
  };
  EXPECT_EQ(trending_with_click(5000 * kDay), trending_with_click(60 * kDay + kMinute));
}

TEST(ItemModel, CountsWeightsButDampsThem) {
  EventLog log;
  log.AddUsers(10, {"viewed"}, 0);
  log.AddUsers(8, {"bought"}, 0, 10);
  log.AddUsers(1, {"huge"}, 0, std::numeric_limits<float>::infinity());
  log.AddUsers(20, {"disliked"}, 0, -1);
  for (int click = 0; click < 5; ++click) log.Add("keen", "repeated", click * kSecond);
  const auto model = log.Fit();
  EXPECT_THAT(IdsIn(*model), ElementsAre("bought", "viewed", "huge", "repeated", "disliked"));
}

TEST(ItemModel, CountsAClickFarDownAListForMore) {
  EventLog log;
  log.AddUsers(6, {"top"}, 0);
  for (const char* user : {"a", "b", "c"}) log.Add(user, "buried", kMinute, 1, 3);
  const auto model = log.Fit();
  EXPECT_THAT(IdsIn(*model), ElementsAre("buried", "top"));
}

TEST(ItemModel, DependsOnNeitherLaterEventsNorThreads) {
  EventLog log;
  log.AddTastes(200, 10, 50);
  const std::string before = log.Fit(kStart + 40 * kDay)->Encode();
  log.AddTastes(300, 3, 70, 40 * kDay);
  EXPECT_TRUE(log.Fit(kStart + 40 * kDay, {.threads = 3})->Encode() == before);
}

TEST(ItemModel, RegressesEachItemOnTheOthers) {
  // `b` explains `c` fully, so `a` gets little credit for it, though half of its users have `c`.
  EventLog log;
  log.AddUsers(50, {"a", "b", "c"}, 0);
  log.AddUsers(50, {"a", "d"}, 0);
  log.AddUsers(50, {"b", "c"}, 0);
  for (int other = 0; other < 200; ++other) log.AddUsers(1, {Format("x{}", other), "y"}, 0);
  const auto model = log.Fit();
  const auto weight = [&](std::string_view from) {
    const auto list = model->tables().linear.Of(*model->Find(from));
    const auto found = std::ranges::find(list, *model->Find("c"), &Neighbour::item);
    return found == list.end() ? 0 : found->weight;
  };
  EXPECT_GT(weight("b"), 0.7);
  EXPECT_LT(weight("a"), 0.2);
}

TEST(ItemModel, StaysSmallUnderASmallBudget) {
  EventLog log;
  log.AddTastes(400, 50, 500);
  const auto model = log.Fit(kLongAfter, {.bytes = 16 << 20});
  EXPECT_EQ(model->size(), log.Known().items.size());
  EXPECT_LT(model->Encode().size(), 4 << 20);
}

TEST(StoredModel, KeepsEveryField) {
  EventLog log;
  log.AddTastes(40, 10, 10);
  const Model model{.version = "7",
                    .definition = "abc",
                    .trained_at = -5,
                    .horizon = kDay,
                    .events = 400,
                    .items = log.Fit(),
                    .why_popular = "because",
                    .held_out = HeldOut{12, 0.5, 0.25, 0.125}};
  const ModelPtr read = Must(DecodeModel(EncodeModel(model)));
  EXPECT_EQ(std::tie(read->version, read->definition, read->trained_at, read->horizon, read->events,
                     read->why_popular),
            std::tuple("7", "abc", -5, kDay, 400, "because"));
  const HeldOut& held_out = read->held_out.value();
  EXPECT_EQ(
      std::tie(held_out.users, held_out.ndcg, held_out.popular_ndcg, held_out.in_service_ndcg),
      std::tuple(12, 0.5, 0.25, 0.125));
  EXPECT_EQ(read->trees, nullptr);
  const History history = HistoryOf({"1-3"});
  EXPECT_EQ(Profile(*read->items, history, {}, false).Propose(1),
            Profile(*model.items, history, {}, false).Propose(1));
}

TEST(StoredModel, NoticesEveryChangedOrMissingByte) {
  const std::string bytes = EncodeModel({.items = OldHitAndNewHit().Fit()});
  for (size_t place = 0; place < bytes.size(); ++place) {
    std::string changed = bytes;
    changed[place] ^= 1;
    EXPECT_EQ(MustFail(DecodeModel(changed)).code, Code::kCorrupt);
    EXPECT_EQ(MustFail(DecodeModel(bytes.substr(0, place))).code, Code::kCorrupt);
  }
}

TEST(StoredModel, RefusesALaterFormatAndABodyThatIsCutShort) {
  EXPECT_EQ(MustFail(DecodeModel(Seal(99, ""))).code, Code::kUnsupported);
  const std::string bytes = OldHitAndNewHit().Fit()->Encode();
  const std::string_view body = Must(Unseal(bytes, 1));
  for (size_t size = 0; size < body.size(); ++size) {
    EXPECT_EQ(MustFail(ItemModel::Decode(Seal(1, body.substr(0, size)))).code, Code::kCorrupt);
  }
}

}  // namespace
}  // namespace podium::learning
