#include "app/init/shop_traffic.h"

#include <array>
#include <cstdlib>

#include "base/text.h"

namespace podium::init {
namespace {

using Flaw = ShopEvent::Flaw;
using Kind = ShopEvent::Kind;

// As many as the sample has at its usual size.
constexpr int kUsers = 1000;
constexpr int kItems = 500;

constexpr int kVisitors = 80;
constexpr int64_t kLeastPerSecond = 30;
constexpr int64_t kSecondsPerWave = 80;

// Per 1,000 steps.
constexpr int kLeaves = 40;
constexpr int kLogsIn = 30;
constexpr int kCarts = 150;
constexpr int kBuys = 400;
constexpr int kBadLive = 12;
constexpr int kResentLive = 20;
constexpr int kWithCoupon = 200;

}  // namespace

ShopTraffic::ShopTraffic(uint64_t seed) : dice_(seed) {
  visits_.reserve(kVisitors);
  for (int i = 0; i < kVisitors; ++i) visits_.push_back(NewVisit());
}

ShopTraffic::Visit ShopTraffic::NewVisit() {
  Visit visit{.user = static_cast<int32_t>(dice_.Below(kUsers))};
  // A user has devices 2n and 2n + 1, as in the sample's files.
  visit.last.device = (2 * visit.user) + (dice_.Chance(250) ? 1 : 0);
  visit.last.kind = Kind::kPage;
  if (dice_.Chance(500)) visit.last.user = visit.user;
  return visit;
}

ShopEvent ShopTraffic::Step(Visit& visit) {
  if (dice_.Chance(kLeaves)) visit = NewVisit();
  ShopEvent& event = visit.last;
  if (event.user == ShopEvent::kNobody && dice_.Chance(kLogsIn)) {
    event.user = visit.user;
    event.kind = Kind::kIdentify;
  } else if (event.kind == Kind::kIdentify) {
    event.kind = Kind::kLogin;
  } else if (event.kind == Kind::kView && dice_.Chance(kCarts)) {
    event.kind = Kind::kCart;
  } else if (event.kind == Kind::kCart && dice_.Chance(kBuys)) {
    event.kind = Kind::kPurchase;
  } else {
    event.kind = Kind::kView;
    event.item = static_cast<int32_t>(dice_.Skewed(kItems));
  }
  event.id = dice_.Bits();
  event.cents = static_cast<int32_t>(500 + dice_.Below(12'000));
  return event;
}

std::vector<std::string> ShopTraffic::Next(Micros now, Micros span) {
  constexpr std::array kFlaws = {Flaw::kBadTimestamp, Flaw::kNegativeAmount, Flaw::kUnknownEvent};
  elapsed_ += span;
  const int64_t swell = std::abs((elapsed_ / kSecond % kSecondsPerWave) - (kSecondsPerWave / 2));
  const int64_t count = (kLeastPerSecond + swell + dice_.Below(20)) * span / kSecond;
  std::vector<std::string> calls;
  for (int64_t i = 0; i < count; ++i) {
    ShopEvent event = Step(visits_[dice_.Below(kVisitors)]);
    event.time = now - span + (span * i / count);
    if (dice_.Chance(kBadLive)) event.flaw = dice_.Pick(kFlaws);
    if (event.flaw == Flaw::kNegativeAmount) event.kind = Kind::kPurchase;
    std::string call;
    AppendLine(event, call);
    call.pop_back();
    if (dice_.Chance(kWithCoupon))
      call = ReplaceAll(call, R"("amount")", R"("coupon":"WELCOME","amount")");
    if (dice_.Chance(kResentLive)) calls.push_back(call);
    calls.push_back(std::move(call));
  }
  return calls;
}

}  // namespace podium::init
