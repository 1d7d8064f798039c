#include "app/init/shop_event.h"

#include <array>
#include <cstdlib>

#include "app/init/sample.h"
#include "base/decimal.h"
#include "base/text.h"

namespace podium::init {
namespace {

using Flaw = ShopEvent::Flaw;
using Kind = ShopEvent::Kind;

/// In the order of `Kind`.
constexpr auto kKindNames = std::to_array<std::string_view>(
    {"view", "cart", "purchase", "login", "page", "identify", "alias"});

constexpr auto kLibraryVersions = std::to_array<std::string_view>({"2.1.0", "2.1.0", "2.0.3"});

void AppendUuid(uint64_t seed, std::string& out) {
  Dice dice(seed);
  char text[] = "xxxxxxxx-xxxx-4xxx-axxx-xxxxxxxxxxxx";
  uint64_t bits = 0;
  int digits = 0;
  for (char& c : text) {
    if (c != 'x') continue;
    bits = digits++ % 16 == 0 ? dice.Bits() : bits >> 4;
    c = "0123456789abcdef"[bits & 15];
  }
  out.append(text, sizeof(text) - 1);
}

/// Always with milliseconds, as JavaScript writes it.
std::string JavaScriptTime(Micros time) {
  const Micros millis = FloorDiv(time, 1000);
  return ReplaceAll(FormatInstant(millis * 1000), "Z", millis % 1000 == 0 ? ".000Z" : "Z");
}

void AppendIds(const ShopEvent& event, std::string& out) {
  out += event.kind == Kind::kAlias ? R"(,"previousId":")" : R"(,"anonymousId":")";
  if (event.device == ShopEvent::kJunk) {
    out += "undefined";
  } else {
    AppendUuid(event.device, out);
  }
  out += '"';
  if (event.user == ShopEvent::kNobody) return;
  out += R"(,"userId":")";
  out += event.user == ShopEvent::kJunk ? "null" : "user_" + std::to_string(event.user + 1);
  out += '"';
}

void AppendTrackFields(const ShopEvent& event, std::string& out) {
  out += R"(,"event":")";
  out += event.flaw == Flaw::kUnknownEvent ? "debug" : kKindNames[static_cast<size_t>(event.kind)];
  out += R"(","properties":{)";
  if (event.kind != Kind::kLogin) {
    out += R"("item_id":"item_)";
    out += std::to_string(event.item + 1);
    out += '"';
  }
  if (event.kind == Kind::kPurchase) {
    out += R"(,"amount":)";
    out += FormatDecimal(event.flaw == Flaw::kNegativeAmount ? -event.cents : event.cents, 2);
  }
  out += '}';
}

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

void AppendLine(const ShopEvent& event, std::string& out) {
  const bool is_track = event.kind < Kind::kPage;
  out += R"({"type":")";
  out += is_track ? "track" : kKindNames[static_cast<size_t>(event.kind)];
  out += R"(","messageId":")";
  AppendUuid(event.id, out);
  out += R"(","timestamp":")";
  out += event.flaw == Flaw::kBadTimestamp ? "Invalid Date" : JavaScriptTime(event.time);
  out += '"';
  AppendIds(event, out);
  if (is_track) AppendTrackFields(event, out);
  out += R"(,"context":{"library":{"version":")";
  out += kLibraryVersions[static_cast<size_t>(event.device) % kLibraryVersions.size()];
  out += R"("}}})";
  if (event.flaw == Flaw::kCutOff) out.resize(out.size() - 1 - (event.id % 100));
  out += '\n';
}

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
