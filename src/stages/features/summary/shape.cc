#include "stages/features/summary/shape.h"

#include <algorithm>
#include <nlohmann/json.hpp>

template <typename T>
  requires std::same_as<T, size_t> || std::same_as<T, podium::features::Window>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& in) { out = in ? json(*in) : json(); }
  static void from_json(const json& in, std::optional<T>& out) {
    if (!in.is_null()) out = in.get<T>();
  }
};

// NOLINTBEGIN(readability-identifier-naming): the library's macros choose the names.
namespace podium::sql {

NLOHMANN_JSON_SERIALIZE_ENUM(Kind, {{Kind::kOther, nullptr},
                                    {Kind::kBoolean, "boolean"},
                                    {Kind::kInteger, "int"},
                                    {Kind::kBigInt, "long"},
                                    {Kind::kFloat, "float"},
                                    {Kind::kDouble, "double"},
                                    {Kind::kDecimal, "decimal"},
                                    {Kind::kDate, "date"},
                                    {Kind::kTimestamp, "timestamp"},
                                    {Kind::kTimestampTz, "timestamptz"},
                                    {Kind::kVarchar, "string"},
                                    {Kind::kBlob, "binary"},
                                    {Kind::kStruct, "struct"},
                                    {Kind::kList, "list"},
                                    {Kind::kMap, "map"}})

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Column, name, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, kind, precision, scale, children)

}  // namespace podium::sql

namespace podium::project {

NLOHMANN_JSON_SERIALIZE_ENUM(Aggregate, {{Aggregate::kSql, nullptr},
                                         {Aggregate::kCount, "count"},
                                         {Aggregate::kSum, "sum"},
                                         {Aggregate::kCountDistinct, "count_distinct"},
                                         {Aggregate::kAvg, "avg"},
                                         {Aggregate::kMin, "min"},
                                         {Aggregate::kMax, "max"},
                                         {Aggregate::kSecondsSince, "seconds_since"},
                                         {Aggregate::kLast, "last"}})

}  // namespace podium::project

namespace podium::features {

void to_json(nlohmann::json& out, const Window& window) { out = {window.length, window.hop}; }
void from_json(const nlohmann::json& in, Window& window) {
  window = {in.at(0), std::max(in.at(1).get<Micros>(), Micros{1})};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measure, name, aggregate, filter, argument, by, window, length,
                                   type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program, inputs, measures, tie, activity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Output, column, sql)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shape, definition, entity, program, attributes, measured,
                                   derived, values, linked_by, device_prefix)
// NOLINTEND(readability-identifier-naming)

namespace {

bool IsValid(const Measure& measure, const Program& program) {
  const auto exists = [&](const std::optional<size_t>& input) {
    return input && *input < program.inputs.size();
  };
  const Aggregate aggregate = measure.aggregate;
  const bool may_lack_argument =
      aggregate == Aggregate::kCount || aggregate == Aggregate::kSecondsSince;
  return aggregate != Aggregate::kSql && (aggregate != Aggregate::kLast || exists(program.tie)) &&
         (exists(measure.argument) || (may_lack_argument && !measure.argument)) &&
         (!measure.by || (exists(measure.by) && measure.type.children.size() == 2));
}

}  // namespace

std::string SerializeShape(const Shape& shape) { return nlohmann::json(shape).dump(); }

Result<Shape> ParseShape(std::string_view json) {
  const auto refuse = [](const std::string& cause) {
    return Fail(Code::kCorrupt, "cannot read the stored definition: " + cause,
                "upgrade Podium if a newer one wrote it; else run `podium run --full-refresh`");
  };
  try {
    auto shape = nlohmann::json::parse(json).get<Shape>();
    const Program& program = shape.program;
    const auto is_valid = [&](const Measure& measure) { return IsValid(measure, program); };
    if (shape.measured.size() != program.measures.size() ||
        !std::ranges::all_of(program.measures, is_valid)) {
      return refuse("it has an aggregate that this version lacks");
    }
    return shape;
  } catch (const nlohmann::json::exception& problem) {
    return refuse(problem.what());
  }
}

}  // namespace podium::features
