#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/decimal.h"
#include "inputs/values/dialect.h"
#include "inputs/values/scanner.h"

namespace podium::values {

/// An exact number of any size, as views of its digits: ±whole.fraction × 10^exponent.
struct Number {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  int64_t exponent = 0;
};

bool IsJsonNumber(std::string_view text);

/// Reads `[-]digits[.digits][e[±]digits]`.
std::optional<Number> ParsePlainNumber(std::string_view text);

/// Takes `e[±]digits` if an `e` comes next; false if the digits are missing.
bool TakeExponent(Scanner& scanner, Number& number);

enum class Rounding { kExact, kHalfAwayFromZero, kDown };

/// `number` × 10^scale as an integer. Nothing if that needs more than 38 digits, or if it has a
/// fraction and `rounding` is kExact.
std::optional<Int128> ToScaled(const Number& number, int scale, Rounding rounding);

/// The nearest `float` or `double`; nothing on overflow.
template <typename Real>
std::optional<Real> ToNearest(const Number& number);

/// How many digits stand before the point, without leading zeros: 3 for 123.4, -1 for 0.05.
int64_t Magnitude(const Number& number);

/// `exponent` is 0 to 38.
Int128 PowerOfTen(int exponent);

/// Reads trimmed text as people write numbers: `1,234.50`, `1.234,50 €`, `($12)`.
/// The result may view `scratch`.
Parsed<Number> ParseWrittenNumber(std::string_view text, const Dialect& dialect,
                                  std::string& scratch);

/// Refuses `1.23457E+18` in a tabular file: spreadsheets shorten long ids that way.
Parsed<void> CheckNoDigitsLost(const Number& number, const Dialect& dialect);

}  // namespace podium::values
