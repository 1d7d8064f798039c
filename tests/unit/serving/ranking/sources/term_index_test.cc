#include "serving/ranking/sources/attributes/term_index.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

namespace podium::serving {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Liked = std::vector<std::string_view>;

class Shelf {
 public:
  explicit Shelf(std::vector<sql::Column> attributes) : attributes_(std::move(attributes)) {}

  /// The model has those that are not new, and the first of them is the most trending.
  void Add(const std::string& id, const std::vector<sql::Value>& values) {
    items_[id].terms = TermsOf(attributes_, values);
    if (!id.starts_with("new")) items_[id].known_as = known_++;
  }

  [[nodiscard]] std::shared_ptr<const Catalogue> Index() const { return IndexByTerms(items_); }

 private:
  std::vector<sql::Column> attributes_;
  DescribedItems items_;
  learning::ItemIndex known_ = 0;
};

const auto kText = sql::Value::OfText;

Shelf Shop() {
  Shelf shelf({{"category", {}}, {"brand", {}}});
  shelf.Add("sandal", {kText("shoes"), kText("Acme")});
  shelf.Add("boot", {kText("shoes"), kText("Rare")});
  shelf.Add("clog", {kText("shoes"), kText("Acme")});
  shelf.Add("kettle", {kText("kitchen"), kText("rare")});
  shelf.Add("blank", {{}, kText("Unique")});
  shelf.Add("new-loafer", {kText("shoes"), {}});
  shelf.Add("new-pan", {kText("kitchen"), kText("Other")});
  return shelf;
}

TEST(Catalogue, MatchesByTheCosineOfRareValues) {
  const auto catalogue = Shop().Index();
  const auto taste = catalogue->TasteOf(Liked{"unknown", "boot"});
  // Of 7 items, 4 are shoes, and 2 have each other value that is shared.
  const double shoes = std::log(8.0 / 4);
  const double pair = std::log(8.0 / 2);
  const double length = std::hypot(shoes, pair);
  EXPECT_NEAR(taste->Match("boot"), 1, 1e-6);
  EXPECT_NEAR(taste->Match("sandal"), shoes * shoes / (length * length), 1e-6);
  EXPECT_NEAR(taste->Match("kettle"), pair / (length * std::sqrt(2)), 1e-6);
  EXPECT_EQ(taste->Match("new-pan"), 0);
  EXPECT_TRUE(std::isnan(taste->Match("blank")));
  EXPECT_TRUE(std::isnan(catalogue->TasteOf(Liked{"blank"})->Match("boot")));
  EXPECT_THAT(taste->Best(9, false), ElementsAre("boot", "kettle", "new-loafer", "sandal", "clog"));
  EXPECT_THAT(taste->Best(9, true), ElementsAre("new-loafer"));
}

TEST(Catalogue, CountsEarlierItemsForMore) {
  const auto catalogue = Shop().Index();
  EXPECT_THAT(catalogue->TasteOf(Liked{"new-pan", "new-loafer"})->Best(1, true),
              ElementsAre("new-pan"));
  EXPECT_THAT(catalogue->TasteOf(Liked{"new-loafer", "new-pan"})->Best(1, true),
              ElementsAre("new-loafer"));
}

TEST(Catalogue, GivesANewItemATypicalStandIn) {
  const auto catalogue = Shop().Index();
  for (int asked = 0; asked < 2; ++asked) {
    EXPECT_EQ(catalogue->StandInFor("new-loafer"), 1);  // The middle one of three shoes.
    EXPECT_EQ(catalogue->StandInFor("new-pan"), 3);
    EXPECT_EQ(catalogue->StandInFor("unknown"), std::nullopt);
  }
}

TEST(Catalogue, ComparesWordsTagsAndRangesButNotNeighbouringIds) {
  const auto whole = [](int number) { return sql::Value::OfInteger(number, {sql::Kind::kBigInt}); };
  const auto tags = [](std::string_view first, std::string_view second) {
    return sql::Value{.is_null = false, .parts = {kText(first), kText(second)}};
  };
  Shelf shelf({{"title", {}},
               {"tags", sql::Type::ListOf({})},
               {"price", {sql::Kind::kDouble}},
               {"maker_id", {sql::Kind::kBigInt}}});
  shelf.Add("liked", {kText("Red Kettle"), tags("a", "b"), sql::Value::OfReal(33), whole(17)});
  shelf.Add("word", {kText("kettle, blue"), {}, {}, {}});
  shelf.Add("tag", {{}, tags("c", "b"), {}, {}});
  shelf.Add("price", {{}, {}, sql::Value::OfReal(39.9), {}});
  shelf.Add("maker", {{}, {}, {}, whole(17)});
  shelf.Add("none", {kText("b"), tags("red", "c"), sql::Value::OfReal(99), whole(18)});
  const auto catalogue = shelf.Index();
  EXPECT_THAT(catalogue->TasteOf(Liked{"liked"})->Best(9, false),
              testing::UnorderedElementsAre("liked", "word", "tag", "price", "maker"));
}

TEST(Catalogue, PrefersTheSameGenreToTheSameRarePrice) {
  Shelf shelf({{"genre", {}}, {"price", {sql::Kind::kBigInt}}});
  const auto add = [&](const std::string& id, std::string_view genre, int price) {
    shelf.Add(id, {kText(genre), sql::Value::OfInteger(price, {sql::Kind::kBigInt})});
  };
  for (int i = 0; i < 100; ++i) add(std::to_string(i), i % 4 == 0 ? "jazz" : "folk", 50);
  add("cheap-folk", "folk", 3);
  add("new-jazz", "jazz", 3);
  const auto catalogue = shelf.Index();
  EXPECT_THAT(catalogue->TasteOf(Liked{"new-jazz"})->Best(2, false), ElementsAre("new-jazz", "0"));
}

TEST(Catalogue, FindsARareMatchAmongManyCommonOnes) {
  Shelf shelf({{"category", {}}, {"brand", {}}});
  for (int i = 0; i < 5000; ++i) shelf.Add(std::to_string(i), {kText(i % 2 ? "a" : "b"), {}});
  shelf.Add("liked", {kText("a"), kText("rare")});
  shelf.Add("twin", {kText("a"), kText("rare")});
  const auto catalogue = shelf.Index();
  EXPECT_THAT(catalogue->TasteOf(Liked{"liked"})->Best(4, false),
              ElementsAre("liked", "twin", "1", "3"));
}

TEST(Catalogue, WithoutAttributesOnlyListsItsItems) {
  Shelf shelf({});
  for (const char* id : {"z", "new-b", "a", "new-a"}) shelf.Add(id, {});
  const auto catalogue = shelf.Index();
  EXPECT_THAT(catalogue->ids(), ElementsAre("a", "new-a", "new-b", "z"));
  EXPECT_THAT(catalogue->new_ids(), ElementsAre("new-a", "new-b"));
  EXPECT_THAT(catalogue->TasteOf(Liked{"a"})->Best(9, true), IsEmpty());
  EXPECT_EQ(catalogue->StandInFor("new-a"), std::nullopt);
}

}  // namespace
}  // namespace podium::serving
