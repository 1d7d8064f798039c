#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "app/init/sample.h"
#include "app/init/shop_event.h"
#include "base/decimal.h"
#include "base/text.h"

namespace podium::init {
namespace {

constexpr auto kCategories = std::to_array<std::string_view>(
    {"books", "clothing", "electronics", "garden", "kitchen", "music", "sports", "toys"});

constexpr int kRepricedPerMille = 100;
constexpr int kMovedPerMille = 30;
constexpr int kCompanions = 4;

/// The sample shop's items, numbered from 0. Some change price or category once in the period.
class ShopCatalog {
 public:
  ShopCatalog(int64_t items, const Period& period, Dice& dice) {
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
      shelves_[first.category].push_back(size());
      items_.push_back({first, last});
    }
  }

  [[nodiscard]] int64_t size() const { return std::ssize(items_); }
  [[nodiscard]] int64_t CentsAt(int64_t item, Micros time) const {
    const auto& [first, last] = items_[item];
    return time >= last.since ? last.cents : first.cents;
  }

  /// One that started in the category, if any did. Its first items are the likeliest.
  [[nodiscard]] int64_t DrawFrom(std::string_view category, Dice& dice) const {
    const auto shelf = shelves_.find(category);
    if (shelf == shelves_.end()) return dice.Skewed(size());
    return shelf->second[dice.Skewed(std::ssize(shelf->second))];
  }

  /// One of a few items of its category that people look at after it, always the same few.
  [[nodiscard]] int64_t DrawCompanion(int64_t item, Dice& dice) const {
    Dice fixed((item * kCompanions) + dice.Below(kCompanions));
    return DrawFrom(items_[item].first.category, fixed);
  }

  /// Every item as it was before the period, then the changes.
  [[nodiscard]] std::string ToCsv() const {
    const auto row = [](int64_t item, const Version& version) {
      return Format("item_{},{},{},{}\n", item + 1, version.category,
                    FormatDecimal(version.cents, 2), FormatInstant(version.since));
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

 private:
  struct Version {
    std::string_view category;
    int64_t cents;
    Micros since;

    bool operator==(const Version&) const = default;
  };
  struct Item {
    Version first;
    Version last;
  };

  std::vector<Item> items_;
  std::map<std::string_view, std::vector<int64_t>> shelves_;
};

using Flaw = ShopEvent::Flaw;
using Kind = ShopEvent::Kind;

constexpr Micros kMillisecond = 1000;
constexpr int kEventsPerUser = 20;
constexpr int kEventsPerItem = 40;
constexpr int kUsersPerSharedDevice = 200;
constexpr const char* kItemsFile = "landing/items/items.csv";

// Per 1,000 lines.
constexpr int kResent = 20;
constexpr int kBad = 5;

// Per 1,000 visits.
constexpr int kLate = 10;
constexpr int kSignedIn = 480;
constexpr int kLogsInMidway = 150;
constexpr int kOnSecondDevice = 250;
constexpr int kOnSharedDevice = 20;
constexpr int kWithJunkId = 5;
constexpr int kOpensWithPageCall = 200;

// Per 1,000 views.
constexpr int kOfCompanion = 350;
constexpr int kOfFavouriteCategory = 600;

// Per 1,000 of the step before.
constexpr int kCarted = 150;
constexpr int kPurchased = 400;
constexpr int kLinkedByAlias = 200;

std::string EventsFile(Micros day) {
  return "landing/events/" + FormatDate(FloorDiv(day, kDay)) + ".jsonl";
}

/// Holds one day's events at a time, and those that are still on their way.
class Clickstream {
 public:
  Clickstream(const SampleSize& size, const Period& period)
      : dice_(Dice(size.seed).Bits()),
        tastes_(Dice(~size.seed).Bits()),
        period_(period),
        lines_(size.events),
        users_(std::max<int64_t>(1, size.events / kEventsPerUser)),
        catalog_(std::max<int64_t>(1, size.events / kEventsPerItem), period, dice_) {}

  Result<void> Write(const FileSink& sink) {
    PODIUM_TRY(sink(kItemsFile, catalog_.ToCsv()));
    std::string text;
    for (Micros day = period_.start; day <= period_.end; day += kDay) {
      AddVisits(day, std::min(day + kDay, period_.end));
      std::ranges::stable_sort(unsent_, {}, &ShopEvent::arrival);
      const auto later = std::ranges::lower_bound(unsent_, day + kDay, {}, &ShopEvent::arrival);
      text.clear();
      for (auto event = unsent_.begin(); event != later; ++event) AppendLine(*event, text);
      unsent_.erase(unsent_.begin(), later);
      if (!text.empty()) PODIUM_TRY(sink(EventsFile(day), text));
    }
    return {};
  }

 private:
  /// Visits that start in this span, until it has its share of the lines.
  void AddVisits(Micros from, Micros to) {
    const int64_t seconds_left = (period_.end - to) / kSecond;
    const int64_t seconds = std::max<int64_t>(1, (period_.end - period_.start) / kSecond);
    while (made_ < lines_ - (lines_ * seconds_left / seconds)) AddVisit(After(from, to - from));
  }

  void AddVisit(Micros start) {
    const auto user = static_cast<int32_t>(dice_.Below(users_));
    const int64_t style = dice_.Below(1000);
    const bool signed_in = style < kSignedIn;
    const bool logs_in = !signed_in && style < kSignedIn + kLogsInMidway;
    visit_ = {
        .time = start, .user = signed_in ? user : ShopEvent::kNobody, .device = DeviceOf(user)};
    if (dice_.Chance(kWithJunkId)) (signed_in ? visit_.user : visit_.device) = ShopEvent::kJunk;
    delay_ = dice_.Chance(kLate) ? After(start, 3 * kDay) - start : 0;

    if (dice_.Chance(kOpensWithPageCall)) Add(Kind::kPage);
    Browse(user);
    if (logs_in) {
      visit_.user = user;
      Add(dice_.Chance(kLinkedByAlias) ? Kind::kAlias : Kind::kIdentify);
      Add(Kind::kLogin);
    }
    Browse(user);
  }

  /// A user has devices 2n and 2n + 1, whatever the seed. Shared ones come after all of those.
  int32_t DeviceOf(int64_t user) {
    if (dice_.Chance(kOnSharedDevice))
      return (2 * users_) + dice_.Below(users_ / kUsersPerSharedDevice);
    return (2 * user) + (dice_.Chance(kOnSecondDevice) ? 1 : 0);
  }

  /// People go on to items that go with the last, and each prefers one category.
  void Browse(int64_t user) {
    const std::string_view favourite = Dice(user).Pick(kCategories);
    for (int64_t views = 1 + dice_.Below(4), viewed = 0; viewed < views; ++viewed) {
      const int64_t any = dice_.Skewed(catalog_.size());
      if (viewed > 0 && tastes_.Chance(kOfCompanion)) {
        visit_.item = catalog_.DrawCompanion(visit_.item, tastes_);
      } else {
        visit_.item =
            tastes_.Chance(kOfFavouriteCategory) ? catalog_.DrawFrom(favourite, tastes_) : any;
      }
      Add(Kind::kView);
      if (!dice_.Chance(kCarted)) continue;
      Add(Kind::kCart);
      if (dice_.Chance(kPurchased)) Add(Kind::kPurchase);
    }
  }

  void Add(Kind kind) {
    constexpr std::array kFlaws = {Flaw::kCutOff, Flaw::kBadTimestamp, Flaw::kNegativeAmount,
                                   Flaw::kUnknownEvent};
    visit_.time = After(visit_.time, 2 * kMinute);
    ShopEvent event = visit_;
    event.id = dice_.Bits();
    event.arrival = std::min(event.time + delay_, period_.end);
    event.flaw = dice_.Chance(kBad) ? dice_.Pick(kFlaws) : Flaw::kNone;
    event.kind = kind;
    if (event.flaw == Flaw::kUnknownEvent) event.kind = Kind::kView;
    if (event.flaw == Flaw::kNegativeAmount) event.kind = Kind::kPurchase;
    if (event.kind == Kind::kPurchase) event.cents = catalog_.CentsAt(event.item, event.time);
    Send(event);
    if (event.flaw != Flaw::kNone || !dice_.Chance(kResent)) return;
    event.arrival = After(event.arrival, 10 * kMinute);
    Send(event);
  }

  void Send(const ShopEvent& event) {
    if (made_ == lines_) return;
    ++made_;
    unsent_.push_back(event);
  }

  /// An instant up to `span` after `time`, within the period.
  Micros After(Micros time, Micros span) {
    return time + (kMillisecond * dice_.Below(std::min(span, period_.end - time) / kMillisecond));
  }

  Dice dice_;
  Dice tastes_;
  Period period_;
  int64_t lines_;
  int64_t users_;
  ShopCatalog catalog_;
  int64_t made_ = 0;
  std::vector<ShopEvent> unsent_;
  ShopEvent visit_;   ///< What the current visit's next event starts from.
  Micros delay_ = 0;  ///< How late that visit arrives.
};

}  // namespace

Sample ShopSample(const SampleSize& size, Micros now) {
  const Period period = Period::Until(now, size.days);
  Sample sample{{kItemsFile}, [size, period](const FileSink& sink) {
                  return Clickstream(size, period).Write(sink);
                }};
  for (Micros day = period.start; day <= period.end; day += kDay) {
    sample.files.push_back(EventsFile(day));
  }
  return sample;
}

}  // namespace podium::init
