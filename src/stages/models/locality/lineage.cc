#include "stages/models/locality/lineage.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace podium::models::locality {
namespace {

using iceberg::Json;

/// The engine's zone is UTC, so a cast among these keeps the day.
constexpr auto kTimeTypes =
    std::to_array<std::string_view>({"DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"});

/// A cast among these keeps the value, or fails.
constexpr auto kIntegerTypes =
    std::to_array<std::string_view>({"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT",
                                     "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"});

constexpr auto kPartsOfADay = std::to_array<std::string_view>(
    {"day", "days", "hour", "hours", "minute", "minutes", "second", "seconds"});

std::string TypeOf(const Json& expression) {
  const Json type = expression.Peek("return_type");
  return type.exists() ? type.Peek("id").String() : "";
}

bool CastKeepsGrain(const Json& cast, Grain::Kind kind) {
  const auto is_among = [&](const auto& types) {
    return std::ranges::contains(types, TypeOf(cast)) &&
           std::ranges::contains(types, TypeOf(cast.Peek("child")));
  };
  if (cast.Peek("try_cast").Bool()) return false;
  return kind == Grain::Kind::kDay ? is_among(kTimeTypes) : is_among(kIntegerTypes);
}

/// In lower case; empty unless `expression` is a string literal.
std::string LiteralText(const Json& expression) {
  if (expression.Peek("expression_class").String() != "BOUND_CONSTANT") return "";
  const Json value = expression.Peek("value").Peek("value");
  return value.is_string() ? ToLower(value.String()) : "";
}

/// Whether a function of two arguments gives a time on the day of its second.
bool CallKeepsDay(const std::string& name, const std::vector<Json>& arguments) {
  if (!std::ranges::contains(kTimeTypes, TypeOf(arguments[1]))) return false;
  const std::string first = LiteralText(arguments[0]);
  if (name == "timezone") return first == "utc";
  return (name == "date_trunc" || name == "datetrunc") &&
         std::ranges::contains(kPartsOfADay, first);
}

/// `coalesce` of both halves, which is what a full join's USING gives.
bool JoinsHalves(const Json& expression, const Lineage& rows, Grain::Kind kind) {
  if (expression.Peek("type").String() != "OPERATOR_COALESCE") return false;
  std::vector<Role> roles = expression.Peek("children").Each([&](const Json& operand) {
    const std::optional<size_t> column = SourceColumn(operand, kind);
    return column && *column < rows.columns.size() ? rows.columns[*column] : Role::kNone;
  });
  std::ranges::sort(roles);
  return roles == std::vector{Role::kLeftHalf, Role::kRightHalf};
}

}  // namespace

std::optional<size_t> SourceColumn(const Json& expression, Grain::Kind kind) {
  // Under a collation, different values are equal.
  if (expression.Peek("return_type").Dump().contains(R"("collation":)")) return {};
  const std::string form = expression.Peek("expression_class").String();
  if (form == "BOUND_REF") return static_cast<size_t>(expression.Peek("index").Int());
  if (form == "BOUND_CAST" && CastKeepsGrain(expression, kind)) {
    return SourceColumn(expression.Peek("child"), kind);
  }
  if (form != "BOUND_FUNCTION" || kind != Grain::Kind::kDay) return {};
  const std::vector<Json> arguments = expression.Peek("children").Items();
  if (arguments.size() != 2 || !CallKeepsDay(expression.Peek("name").String(), arguments))
    return {};
  return SourceColumn(arguments[1], kind);
}

bool Carries(const Json& expression, const Lineage& rows, Grain::Kind kind) {
  const std::optional<size_t> column = SourceColumn(expression, kind);
  return column ? rows.Carries(*column) : JoinsHalves(expression, rows, kind);
}

}  // namespace podium::models::locality
