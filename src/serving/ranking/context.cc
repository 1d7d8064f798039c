#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "base/text.h"
#include "serving/ranking/inputs.h"

namespace podium::serving {
namespace {

using JsonElement = simdjson::dom::element;
using MaybeValue = std::optional<sql::Value>;  ///< Nothing if the JSON has another type.

constexpr size_t kMostContextItems = 10'000;

MaybeValue WholeNumberIn(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return sql::Value::OfInteger(number, {sql::Kind::kBigInt});
}

MaybeValue FromString(std::string_view text, const sql::Type& type, bool is_lenient) {
  if (type.kind == sql::Kind::kVarchar) return sql::Value::OfText(text);
  if (type.kind == sql::Kind::kBigInt && is_lenient) return WholeNumberIn(text);
  const std::optional<Micros> time = type.IsTime() ? ParseIsoInstant(text) : std::nullopt;
  if (!time) return std::nullopt;
  return sql::Value::OfInteger(type.kind == sql::Kind::kDate ? FloorDiv(*time, kDay) : *time, type);
}

MaybeValue FromNumber(JsonElement json, const sql::Type& type, bool is_lenient) {
  const double real = json.get_double().value_unsafe();
  if (type.kind == sql::Kind::kDouble) return sql::Value::OfReal(real);
  if (type.kind == sql::Kind::kVarchar && is_lenient && (json.is_int64() || json.is_uint64()))
    return sql::Value::OfText(simdjson::minify(json));
  if (type.kind != sql::Kind::kBigInt) return std::nullopt;
  if (json.is_int64()) return sql::Value::OfInteger(json.get_int64().value_unsafe(), type);
  if (std::abs(real) > 0x1p53 || real != std::floor(real)) return std::nullopt;
  return sql::Value::OfInteger(static_cast<int64_t>(real), type);
}

MaybeValue FromJson(JsonElement json, const sql::Type& type, bool is_lenient) {
  if (json.is_null()) return sql::Value();
  if (type.kind == sql::Kind::kJson) return sql::Value::OfText(simdjson::minify(json));
  if (json.is_string()) return FromString(json.get_string().value_unsafe(), type, is_lenient);
  if (json.is_number()) return FromNumber(json, type, is_lenient);
  if (json.is_bool()) {
    const bool fits =
        type.kind == sql::Kind::kBoolean || (type.kind == sql::Kind::kDouble && is_lenient);
    if (!fits) return std::nullopt;
    return sql::Value::OfInteger(json.get_bool().value_unsafe() ? 1 : 0, type);
  }
  if (type.kind != (json.is_array() ? sql::Kind::kList : sql::Kind::kMap)) return std::nullopt;
  sql::Value nested{.is_null = false};
  const auto add = [&](MaybeValue part) {
    if (!part) return false;
    nested.parts.push_back(*std::move(part));
    return nested.parts.size() <= kMostContextItems * type.children.size();
  };
  if (simdjson::dom::array items; json.get(items) == simdjson::SUCCESS) {
    for (const JsonElement item : items) {
      if (!add(FromJson(item, type.children[0].type, is_lenient))) return std::nullopt;
    }
    return nested;
  }
  // A map's keys must differ.
  std::set<std::pair<Int128, std::string>> keys;
  const simdjson::dom::object entries = json.get_object().value_unsafe();
  for (const auto [name, value] : entries) {
    const MaybeValue key = FromString(name, type.children[0].type, true);
    if (!key || !keys.emplace(key->integer, key->text).second || !add(key) ||
        !add(FromJson(value, type.children[1].type, false))) {
      return std::nullopt;
    }
  }
  return nested;
}

std::unexpected<Error> WrongType(const features::ContextField& field, JsonElement json) {
  const auto& [name, type] = field.column;
  const std::string wanted = features::DescribeField(type, field.is_lenient);
  const std::string limit =
      type.children.empty() ? "" : Format(" (at most {})", WithThousands(kMostContextItems));
  const bool is_guess = field.is_lenient && type.kind == sql::Kind::kDouble && json.is_string();
  return Fail(Code::kUsage,
              Format("`context.{}` must be {}{}, not {}", name, wanted, limit,
                     Abbreviate(simdjson::minify(json), 60)),
              is_guess ? Format("if it is text, write `context.{}::VARCHAR` in the ranking", name)
                       : "that is how the ranking's SQL uses it");
}

}  // namespace

Result<sql::Value> Inputs::ParseContext(std::string_view json) const {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (parser.parse(json.data(), json.size()).get(object) != simdjson::SUCCESS)
    return Fail(Code::kUsage, "`context` must be a JSON object");
  sql::Value parsed{.is_null = false, .parts = std::vector<sql::Value>(context.size())};
  for (const auto [name, value] : object) {
    const auto field = std::ranges::find_if(context, [&](const features::ContextField& each) {
      return EqualsIgnoringCase(each.column.name, name);
    });
    if (field == context.end()) continue;
    MaybeValue converted = FromJson(value, field->column.type, field->is_lenient);
    if (!converted) return WrongType(*field, value);
    parsed.parts[field - context.begin()] = *std::move(converted);
  }
  return parsed;
}

}  // namespace podium::serving
