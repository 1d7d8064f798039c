#include "inputs/values/column_type.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "base/decimal.h"
#include "base/text.h"
#include "inputs/values/scanner.h"

namespace podium::values {
namespace {

constexpr int kMaxListDepth = 8;

/// In the order of `Scalar`.
constexpr std::array<std::string_view, 10> kNames = {
    "string", "boolean", "int", "long", "float", "double", "decimal", "date", "timestamp", "json"};

/// What other systems call a type, and its name here.
constexpr auto kForeignNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"varchar", "string"},
    {"char", "string"},
    {"text", "string"},
    {"str", "string"},
    {"uuid", "string"},
    {"bool", "boolean"},
    {"integer", "int"},
    {"smallint", "int"},
    {"int32", "int"},
    {"bigint", "long"},
    {"int64", "long"},
    {"real", "float"},
    {"float32", "float"},
    {"float64", "double"},
    {"number", "double"},
    {"numeric", "decimal(12,2)"},
    {"money", "decimal(12,2)"},
    {"datetime", "timestamp"},
    {"timestamptz", "timestamp"},
    {"jsonb", "json"},
    {"object", "json"},
    {"struct", "json"},
    {"map", "json"},
    {"array", "list<string>"},
    {"list", "list<string>"},
});

std::string SuggestType(std::string_view spelling) {
  const std::string_view word = spelling.substr(0, spelling.find_first_of("(<"));
  for (const auto& [foreign, ours] : kForeignNames) {
    if (word == foreign) return Format("did you mean `{}`?", ours);
  }
  std::string hint = DidYouMean(word, std::vector<std::string>(kNames.begin(), kNames.end()));
  if (!hint.empty()) return hint;
  return "use string, boolean, int, long, float, double, decimal(p,s), date, timestamp, json or "
         "list<T>";
}

/// What stands between `open` and the closing character, if `text` has that shape.
std::optional<std::string_view> Inside(std::string_view text, std::string_view open, char close) {
  if (!text.starts_with(open) || !text.ends_with(close)) return std::nullopt;
  return text.substr(open.size(), text.size() - open.size() - 1);
}

Result<ColumnType> ParseDecimal(std::string_view spelling, ColumnType type) {
  const auto parts = Split(Inside(spelling, "decimal(", ')').value_or(""), ",");
  if (parts.size() != 2 || !ParseInteger<int>(parts[0]) || !ParseInteger<int>(parts[1])) {
    return Fail(Code::kInvalidProject, "a decimal needs a precision and a scale",
                "`decimal(12,2)` holds 12 digits, 2 of them after the point");
  }
  type.precision = std::stoi(parts[0]);
  type.scale = std::stoi(parts[1]);
  if (type.precision < 1 || type.precision > kMaxDecimalPrecision || type.scale < 0 ||
      type.scale > type.precision) {
    return Fail(Code::kInvalidProject, Format("`{}` is out of range", spelling),
                Format("the precision is 1 to {}, and the scale is 0 to the precision",
                       kMaxDecimalPrecision));
  }
  type.scalar = Scalar::kDecimal;
  return type;
}

}  // namespace

Result<ColumnType> ColumnType::Parse(std::string_view text) {
  const std::string compact = ReplaceAll(ToLower(Trim(text)), " ", "");
  std::string_view spelling = compact;
  ColumnType type;
  while (const auto element = Inside(spelling, "list<", '>')) {
    spelling = *element;
    ++type.list_depth;
  }
  if (type.list_depth > kMaxListDepth) {
    return Fail(Code::kInvalidProject, Format("lists nest at most {} deep", kMaxListDepth),
                "use `json`");
  }
  if (spelling.starts_with("decimal")) return ParseDecimal(spelling, type);
  const auto* name = std::ranges::find(kNames, spelling);
  if (name == kNames.end()) {
    return Fail(Code::kInvalidProject, Format("unknown type `{}`", text), SuggestType(spelling));
  }
  type.scalar = static_cast<Scalar>(name - kNames.begin());
  return type;
}

std::string ColumnType::ToString() const {
  std::string text;
  for (int depth = 0; depth < list_depth; ++depth) text += "list<";
  text += kNames[static_cast<size_t>(scalar)];
  if (scalar == Scalar::kDecimal) text += Format("({},{})", precision, scale);
  text.append(list_depth, '>');
  return text;
}

}  // namespace podium::values
