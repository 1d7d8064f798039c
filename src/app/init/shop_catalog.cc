#include "app/init/shop_catalog.h"

#include <array>

#include "base/decimal.h"
#include "base/text.h"

namespace podium::init {
namespace {

constexpr auto kCategories = std::to_array<std::string_view>(
    {"books", "clothing", "electronics", "garden", "kitchen", "music", "sports", "toys"});

constexpr int kRepricedPerMille = 100;
constexpr int kMovedPerMille = 30;

}  // namespace

ShopCatalog::ShopCatalog(int64_t items, const Period& period, Dice& dice) {
  items_.reserve(items);
  while (size() < items) {
    Version first{.category = dice.Pick(kCategories), .since = period.start - kDay};
    first.cents = 499 + (100 * dice.Skewed(400));
    Version last = first;
    if (dice.Chance(kRepricedPerMille)) last.cents += dice.Below(2) == 0 ? -200 : 300;
    if (dice.Chance(kMovedPerMille)) last.category = dice.Pick(kCategories);
    if (last != first) {
      last.since = period.start + (kSecond * dice.Below((period.end - period.start) / kSecond));
    }
    items_.push_back({first, last});
  }
}

int64_t ShopCatalog::CentsAt(int64_t item, Micros time) const {
  const auto& [first, last] = items_[item];
  return time >= last.since ? last.cents : first.cents;
}

std::string ShopCatalog::ToCsv() const {
  const auto row = [](int64_t item, const Version& version) {
    return Format("item_{},{},{},{}\n", item + 1, version.category, FormatDecimal(version.cents, 2),
                  FormatInstant(version.since));
  };
  std::string rows = "item_id,category,price,updated_at\n";
  std::string changes;
  for (int64_t item = 0; item < size(); ++item) {
    const auto& [first, last] = items_[item];
    rows += row(item, first);
    if (last != first) changes += row(item, last);
  }
  return rows + changes;
}

}  // namespace podium::init
