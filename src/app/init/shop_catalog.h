#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "app/init/sample.h"

namespace podium::init {

/// The sample shop's items, numbered from 0. Some change price or category once in the period.
class ShopCatalog {
 public:
  ShopCatalog(int64_t items, const Period& period, Dice& dice);

  [[nodiscard]] int64_t size() const { return std::ssize(items_); }
  [[nodiscard]] int64_t CentsAt(int64_t item, Micros time) const;

  /// Every item as it was before the period, then the changes.
  [[nodiscard]] std::string ToCsv() const;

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
};

}  // namespace podium::init
