#pragma once

// Sums that terms can join and leave in any order, with the same result.

#include <cstdint>
#include <optional>
#include <vector>

#include "base/decimal.h"

namespace podium::features {

class IntegerSum {
 public:
  /// `term` has at most 38 digits. `sign` is 1 to add it and -1 to take it out again.
  void Change(Int128 term, int sign);

  /// Nothing if it needs more than 128 bits.
  [[nodiscard]] std::optional<Int128> Exact() const;
  [[nodiscard]] long double Approximate() const;

 private:
  Int128 low_ = 0;
  int64_t wraps_ = 0;
};

/// Keeps the exact sum as partial sums that share no bits, by Shewchuk's method.
class RealSum {
 public:
  void Change(double term, int sign);
  [[nodiscard]] long double Total() const;

 private:
  /// Smallest first. The wider exponent lets a sum pass the range of doubles and come back.
  std::vector<long double> partials_;
  int64_t nans_ = 0;
  int64_t infinities_ = 0;
  int64_t negative_infinities_ = 0;
};

}  // namespace podium::features
