#pragma once

#include <charconv>
#include <map>
#include <optional>
#include <ranges>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"

namespace podium::learning {

inline constexpr const char* kHowToSave = "write it with `booster.save_model(\"model.txt\")`";

inline std::unexpected<Error> DamagedModel(std::string_view cause) {
  return Fail(Code::kBadInput, Format("the model is damaged: {}", cause), kHowToSave);
}

/// The parts of `text` that are not empty.
inline std::vector<std::string_view> PartsOf(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : text | std::views::split(separator)) {
    if (!part.empty()) parts.emplace_back(part);
  }
  return parts;
}

template <typename Number>
std::optional<Number> NumberIn(std::string_view word) {
  Number number{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end() ? std::optional(number) : std::nullopt;
}

/// The `key=value` lines of a model's header, or of one tree. The text outlives it.
class ModelFields {
 public:
  explicit ModelFields(std::string_view text) {
    for (const std::string_view line : PartsOf(text, '\n')) {
      const size_t sign = line.find('=');
      values_[line.substr(0, sign)] = sign == std::string_view::npos ? "" : line.substr(sign + 1);
    }
  }

  [[nodiscard]] bool Has(std::string_view key) const { return values_.contains(key); }

  /// None if the key is absent.
  [[nodiscard]] std::vector<std::string_view> Words(std::string_view key) const {
    return PartsOf(Has(key) ? values_.at(key) : "", ' ');
  }

  template <typename Number>
  [[nodiscard]] Result<std::vector<Number>> Numbers(std::string_view key, size_t count) const {
    const std::vector<std::string_view> words = Words(key);
    if (words.size() != count) {
      return DamagedModel(
          Format("`{}` has {}, not {}", key, Counted(std::ssize(words), "number"), count));
    }
    std::vector<Number> numbers;
    numbers.reserve(count);
    for (const std::string_view word : words) {
      const std::optional<Number> number = NumberIn<Number>(word);
      if (!number) return DamagedModel(Format("`{}` holds something that is no fit number", key));
      numbers.push_back(*number);
    }
    return numbers;
  }

  [[nodiscard]] Result<size_t> Count(std::string_view key) const {
    return PODIUM_TRY(Numbers<uint32_t>(key, 1)).front();
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

}  // namespace podium::learning
