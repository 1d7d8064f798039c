#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/text.h"

namespace podium::iceberg {

inline constexpr int kMaxJsonDepth = 512;

/// A value inside `ReadJson`. Asking for the wrong type gives an empty answer and fails the
/// whole read, so code that reads a document checks nothing on the way.
class Json {
 public:
  Json(const nlohmann::json* value, std::string_view name, std::optional<Error>* error)
      : value_(value), name_(name), error_(error) {}

  /// False for null, and for a member that is missing.
  [[nodiscard]] bool exists() const;
  [[nodiscard]] bool is_string() const;
  [[nodiscard]] bool is_array() const;

  /// A member, which `Rest` then leaves out. `key` must outlive this object.
  Json Take(std::string_view key);
  [[nodiscard]] Json Peek(std::string_view key) const;

  /// The members that were not taken, as text without braces.
  [[nodiscard]] std::string Rest() const;

  [[nodiscard]] std::string String() const;
  [[nodiscard]] bool Bool() const;
  [[nodiscard]] int Int() const;
  [[nodiscard]] int64_t Long() const;
  [[nodiscard]] double Double() const;
  [[nodiscard]] int IntOr(int fallback) const { return exists() ? Int() : fallback; }
  [[nodiscard]] int64_t LongOr(int64_t fallback) const { return exists() ? Long() : fallback; }

  /// The value as JSON text.
  [[nodiscard]] std::string Dump() const;

  /// These two are empty where the value does not exist.
  [[nodiscard]] std::vector<Json> Items() const;
  [[nodiscard]] std::vector<std::pair<std::string, Json>> Members() const;

  /// What `read` makes of each item.
  template <typename Read>
  [[nodiscard]] auto Each(Read read) const {
    std::vector<std::invoke_result_t<Read, Json&>> results;
    for (Json& item : Items()) results.push_back(std::invoke(read, item));
    return results;
  }

  /// Fails the read. The first error is the one reported.
  void Reject(Error error) const;

 private:
  [[nodiscard]] bool Expect(bool matches, std::string_view what) const;

  const nlohmann::json* value_;
  std::string_view name_;
  std::optional<Error>* error_;
  std::vector<std::string_view> taken_;
};

/// Bounds the depth, which copying and printing the result need.
Result<nlohmann::json> ParseJson(std::string_view text);

/// Parses `text` and hands its root to `read`.
Result<void> ReadJson(std::string_view text, const std::function<void(Json&)>& read);

std::string JsonString(std::string_view text);

/// An array of the JSON texts that `write` makes of `items`.
template <typename Items, typename Write>
std::string JsonArray(const Items& items, Write write) {
  return "[" + JoinEach(items, ",", write) + "]";
}

/// Builds the text of an object.
class JsonObject {
 public:
  JsonObject& Raw(std::string_view key, std::string_view json);
  JsonObject& String(std::string_view key, std::string_view text) {
    return Raw(key, JsonString(text));
  }
  JsonObject& Number(std::string_view key, int64_t number) {
    return Raw(key, std::to_string(number));
  }
  JsonObject& Bool(std::string_view key, bool flag) { return Raw(key, flag ? "true" : "false"); }

  /// `rest` is more members, as `Json::Rest` gives them.
  [[nodiscard]] std::string Close(std::string_view rest = {}) const;

 private:
  std::string members_;
};

}  // namespace podium::iceberg
