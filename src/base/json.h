#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace podium {

/// JSON text, built from values. It only writes, and spares its users a parser's large header.
class Json {
 public:
  using Member = std::pair<std::string_view, Json>;

  Json() = default;
  /// Bytes that are not UTF-8 are spelled `\xNN`.
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(double value);
  template <std::integral Integer>
  Json(Integer value) : text_(std::to_string(value)) {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  /// `json` is already JSON.
  static Json Raw(std::string json);
  static Json Object(const std::vector<Member>& members);
  static Json List(const std::vector<Json>& items);

  /// A list of what `convert` makes of each item.
  template <typename Range, typename Convert>
  static Json List(const Range& items, Convert convert) {
    std::vector<Json> converted;
    converted.reserve(std::size(items));
    for (const auto& item : items) converted.emplace_back(convert(item));
    return List(converted);
  }
  static Json Texts(const std::vector<std::string>& texts);

  /// Empty text gives null.
  static Json TextOrNull(std::string_view text) { return text.empty() ? Json() : Json(text); }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

}  // namespace podium
