#include "serving/sync/shared_models.h"

#include <gtest/gtest.h>

#include "unit/serving/store/test_store.h"

namespace podium::serving {
namespace {

/// It takes about `bytes`, so that it has several chunks.
learning::ModelPtr ModelOf(const std::string& version, size_t bytes) {
  const auto items = learning::ItemModel::Fit({}, 0, kDay, {}, [](double) { return true; });
  return std::make_shared<const learning::Model>(learning::Model{
      .version = version, .items = items.value(), .why_popular = std::string(bytes, version[0])});
}

std::string Received(ModelReceiver& receiver, Store& store) {
  EXPECT_TRUE(receiver.Receive(store, "home"));
  const learning::ModelPtr model = receiver.Find("home");
  return model != nullptr ? model->version : "none";
}

bool HoldsText(Store& store, const std::string& text) {
  return std::ranges::any_of(store.Keys(ModelSpace("home")).value(), [&](const std::string& key) {
    return store.GetOne(ModelSpace("home"), key).value()->contains(text);
  });
}

TEST(SharedModels, ASendThatStopsAnywhereLeavesOneWholeModel) {
  const learning::ModelPtr old = ModelOf("old", 1'000'000);
  const learning::ModelPtr next = ModelOf("new", 600'000);
  int puts = 0;
  for (bool is_sent = false; !is_sent; ++puts) {
    SCOPED_TRACE(puts);
    TestStore store;
    ASSERT_TRUE(SendModel(store, "home", old, 1, false));
    ASSERT_TRUE(HoldsText(store, "oooooooo"));
    store.puts_left = puts;
    is_sent = SendModel(store, "home", next, 2, false).has_value();
    ModelReceiver receiver;
    const std::string version = Received(receiver, store);
    ASSERT_TRUE(version == "new" || (version == "old" && !is_sent));
    EXPECT_EQ(receiver.Find("home")->why_popular, (version == "new" ? next : old)->why_popular);

    store.puts_left = INT32_MAX;
    ASSERT_TRUE(SendModel(store, "home", next, 2, false));
    EXPECT_EQ(Received(receiver, store), "new");
    EXPECT_FALSE(HoldsText(store, "oooooooo"));
  }
  EXPECT_GT(puts, 5);
}

TEST(SharedModels, AWriterThatIsBehindChangesNothing) {
  TestStore store;
  ASSERT_TRUE(SendModel(store, "home", ModelOf("new", 1), 2, false));
  EXPECT_EQ(SendModel(store, "home", ModelOf("old", 1), 1, false).error().code, Code::kConflict);
  ModelReceiver receiver;
  EXPECT_EQ(Received(receiver, store), "new");
}

TEST(SharedModels, NothingIsLoadedFromAStoreThatHasRestarted) {
  TestStore store;
  const learning::ModelPtr model = ModelOf("one", 1);
  ASSERT_TRUE(SendModel(store, "home", model, 1, false));
  ++store.restarts;
  ModelReceiver receiver;
  EXPECT_EQ(Received(receiver, store), "none");
  ASSERT_TRUE(SendModel(store, "home", model, 1, false));
  EXPECT_EQ(Received(receiver, store), "one");
}

TEST(SharedModels, ALostModelStaysInServiceButAWithdrawnOneDoesNot) {
  TestStore store;
  ModelReceiver receiver;
  ASSERT_TRUE(SendModel(store, "home", ModelOf("one", 1), 1, false));
  EXPECT_EQ(Received(receiver, store), "one");
  ASSERT_TRUE(store.Drop(ModelSpace("home")));
  EXPECT_EQ(Received(receiver, store), "one");
  ASSERT_TRUE(SendModel(store, "home", nullptr, 2, false));
  EXPECT_EQ(Received(receiver, store), "none");
}

TEST(SharedModels, AChangedChunkIsReported) {
  TestStore store;
  ASSERT_TRUE(SendModel(store, "home", ModelOf("one", 600'000), 1, false));
  ASSERT_TRUE(PutWhole(store, ModelSpace("home"), {{"a1", "other bytes"}}));
  EXPECT_EQ(ModelReceiver().Receive(store, "home").error().code, Code::kCorrupt);
}

}  // namespace
}  // namespace podium::serving
