#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/init/sample.h"
#include "app/init/shop_event.h"

namespace podium::init {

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
