#include "app/init/shop_event.h"

#include <array>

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

}  // namespace podium::init
