#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/init/sample.h"
#include "base/time.h"

namespace podium::init {

/// One line of the sample shop's clickstream.
struct ShopEvent {
  enum class Kind : uint8_t { kView, kCart, kPurchase, kLogin, kPage, kIdentify, kAlias };
  enum class Flaw : uint8_t { kNone, kCutOff, kBadTimestamp, kNegativeAmount, kUnknownEvent };

  /// Values of `user` and `device`, beside their numbers.
  static constexpr int32_t kNobody = -1;
  static constexpr int32_t kJunk = -2;

  Micros arrival = 0;
  Micros time = 0;
  uint64_t id = 0;
  int32_t user = kNobody;
  int32_t device = 0;
  int32_t item = 0;
  int32_t cents = 0;
  Kind kind = Kind::kView;
  Flaw flaw = Flaw::kNone;
};

/// Appends the event as Segment's libraries send it, and a line break.
void AppendLine(const ShopEvent& event, std::string& out);

/// Visitors who browse the sample shop as time passes. Some log in midway, some events are sent
/// twice, a few break a rule, and some purchases carry a field that no column reads.
class ShopTraffic {
 public:
  /// `seed` also makes the events' ids, so it should differ from run to run.
  explicit ShopTraffic(uint64_t seed);

  /// What they did in the `span` before `now`, as Segment calls in JSON.
  std::vector<std::string> Next(Micros now, Micros span);

 private:
  struct Visit {
    int32_t user = 0;
    ShopEvent last;
  };

  Visit NewVisit();
  ShopEvent Step(Visit& visit);

  Dice dice_;
  std::vector<Visit> visits_;
  Micros elapsed_ = 0;
};

}  // namespace podium::init
