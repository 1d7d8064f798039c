#include "stages/features/sweep/exact_sum.h"

#include <cmath>
#include <limits>
#include <utility>

namespace podium::features {
namespace {

using Limits = std::numeric_limits<long double>;

/// The rounded sum, and exactly what the rounding lost.
std::pair<long double, long double> AddExactly(long double left, long double right) {
  if (std::fabs(left) < std::fabs(right)) std::swap(left, right);
  const long double sum = left + right;
  return {sum, right - (sum - left)};
}

}  // namespace

void IntegerSum::Change(Int128 term, int sign) {
  term *= sign;
  if (__builtin_add_overflow(low_, term, &low_)) wraps_ += term > 0 ? 1 : -1;
}

std::optional<Int128> IntegerSum::Exact() const {
  if (wraps_ != 0) return std::nullopt;
  return low_;
}

long double IntegerSum::Approximate() const {
  return std::ldexp(static_cast<long double>(wraps_), 128) + static_cast<long double>(low_);
}

void RealSum::Change(double term, int sign) {
  if (!std::isfinite(term)) {
    int64_t& infinite = term > 0 ? infinities_ : negative_infinities_;
    (std::isnan(term) ? nans_ : infinite) += sign;
    return;
  }
  long double carry = term * sign;
  size_t kept = 0;
  for (const long double partial : partials_) {
    const auto [sum, lost] = AddExactly(carry, partial);
    if (lost != 0) partials_[kept++] = lost;
    carry = sum;
  }
  partials_.resize(kept);
  if (carry != 0) partials_.push_back(carry);
}

long double RealSum::Total() const {
  if (nans_ > 0 || (infinities_ > 0 && negative_infinities_ > 0)) return Limits::quiet_NaN();
  if (infinities_ > 0) return Limits::infinity();
  if (negative_infinities_ > 0) return -Limits::infinity();
  long double total = 0;
  for (size_t left = partials_.size(); left > 0; --left) {
    const auto [sum, lost] = AddExactly(total, partials_[left - 1]);
    total = sum;
    if (lost == 0) continue;
    // If that rounding was a tie, the smaller partials break it.
    const bool leans_further = left > 1 && (lost < 0) == (partials_[left - 2] < 0);
    const long double other = total + (2 * lost);
    return leans_further && other - total == 2 * lost ? other : total;
  }
  return total;
}

}  // namespace podium::features
