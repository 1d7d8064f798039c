#include "inputs/values/number.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace podium::values {
namespace {

/// Larger than any record is long, so that clamping an exponent changes no result.
constexpr int64_t kMaxExponent = 1'000'000'000'000;

/// A point halfway between two doubles has at most 768 digits, so later ones only break ties.
constexpr int64_t kDecisiveDigits = 800;

constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalPrecision + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

/// A number's digits from the first that is not zero, continued with zeros on both sides.
class Digits {
 public:
  explicit Digits(const Number& number) : head_(number.whole), tail_(number.fraction) {
    while (head_.starts_with('0')) head_.remove_prefix(1);
    magnitude_ = std::ssize(head_) + number.exponent;
    for (; head_.empty() && tail_.starts_with('0'); --magnitude_) tail_.remove_prefix(1);
  }

  [[nodiscard]] int64_t size() const { return std::ssize(head_) + std::ssize(tail_); }
  [[nodiscard]] int64_t magnitude() const { return size() == 0 ? 0 : magnitude_; }

  int operator[](int64_t index) const {
    if (index < 0 || index >= size()) return 0;
    return (index < std::ssize(head_) ? head_[index] : tail_[index - head_.size()]) - '0';
  }

  [[nodiscard]] bool AreZeroFrom(int64_t index) const {
    for (index = std::max<int64_t>(index, 0); index < size(); ++index) {
      if ((*this)[index] != 0) return false;
    }
    return true;
  }

 private:
  std::string_view head_;
  std::string_view tail_;
  int64_t magnitude_ = 0;
};

}  // namespace

bool IsJsonNumber(std::string_view text) {
  const std::optional<Number> number = ParsePlainNumber(text);
  return number && (number->whole.size() == 1 || number->whole.front() != '0');
}

std::optional<Number> ParsePlainNumber(std::string_view text) {
  Scanner scanner(text);
  Number number{.negative = scanner.Take('-'), .whole = scanner.TakeDigits()};
  if (number.whole.empty()) return {};
  if (scanner.Take('.')) {
    number.fraction = scanner.TakeDigits();
    if (number.fraction.empty()) return {};
  }
  if (!TakeExponent(scanner, number) || !scanner.done()) return {};
  return number;
}

bool TakeExponent(Scanner& scanner, Number& number) {
  if (!scanner.Take('e') && !scanner.Take('E')) return true;
  const bool negative = !scanner.Take('+') && scanner.Take('-');
  const std::string_view digits = scanner.TakeDigits();
  int64_t exponent = 0;
  for (const char digit : digits) exponent = std::min((exponent * 10) + digit - '0', kMaxExponent);
  number.exponent = negative ? -exponent : exponent;
  return !digits.empty();
}

std::optional<Int128> ToScaled(const Number& number, int scale, Rounding rounding) {
  const Digits digits(number);
  if (digits.size() == 0) return 0;
  const int64_t kept = digits.magnitude() + scale;
  if (kept > kMaxDecimalPrecision) return {};
  Int128 value = 0;
  for (int64_t i = 0; i < kept; ++i) value = (value * 10) + digits[i];
  if (!digits.AreZeroFrom(kept)) {
    if (rounding == Rounding::kExact) return {};
    if (rounding == Rounding::kDown ? number.negative : digits[kept] >= 5) ++value;
  }
  return number.negative ? -value : value;
}

template <typename Real>
std::optional<Real> ToNearest(const Number& number) {
  const Digits digits(number);
  std::array<char, kDecisiveDigits + 32> text;
  char* end = text.data();
  *end++ = '.';
  for (int64_t i = 0; i < std::min(digits.size(), kDecisiveDigits); ++i) *end++ = '0' + digits[i];
  *end++ = digits.AreZeroFrom(kDecisiveDigits) ? '0' : '1';
  *end++ = 'e';
  end = std::to_chars(end, text.data() + text.size(), digits.magnitude()).ptr;
  Real value = 0;
  const bool in_range = std::from_chars(text.data(), end, value).ec == std::errc();
  if (!in_range && digits.magnitude() > 0) return {};
  return number.negative ? -value : value;
}

template std::optional<float> ToNearest(const Number& number);
template std::optional<double> ToNearest(const Number& number);

int64_t Magnitude(const Number& number) { return Digits(number).magnitude(); }

Int128 PowerOfTen(int exponent) { return kPowersOfTen[exponent]; }

}  // namespace podium::values
