#include "tables/delta/schema.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "tables/formats/common.h"
#include "tables/iceberg/json.h"
#include "tables/lake/table.h"

namespace podium::formats::delta {
namespace {

using iceberg::Field;
using iceberg::Json;
using iceberg::JsonObject;
using iceberg::Kind;
using iceberg::Type;

struct Primitive {
  std::string_view name;
  Kind kind;
};

/// The first with a kind names it.
constexpr auto kPrimitives = std::to_array<Primitive>({
    {"boolean", Kind::kBoolean},
    {"integer", Kind::kInt},
    {"short", Kind::kInt},
    {"byte", Kind::kInt},
    {"long", Kind::kLong},
    {"float", Kind::kFloat},
    {"double", Kind::kDouble},
    {"date", Kind::kDate},
    {"timestamp", Kind::kTimestampTz},
    {"timestamp_ntz", Kind::kTimestamp},
    {"string", Kind::kString},
    {"binary", Kind::kBinary},
});

/// Above any that a table gives its columns.
constexpr int kFirstMadeUpId = 1'000'000'000;

std::optional<Type> ParsePrimitive(const std::string& name) {
  const auto* known = std::ranges::find(kPrimitives, name, &Primitive::name);
  if (known != kPrimitives.end()) return Type{known->kind};
  constexpr std::string_view kDecimal = "decimal(";
  if (!name.starts_with(kDecimal) || !name.ends_with(')')) return {};
  const auto numbers = Split(name.substr(kDecimal.size(), name.size() - kDecimal.size() - 1), ",");
  if (numbers.size() != 2) return {};
  const int64_t precision = ParseDigits(Trim(numbers[0])).value_or(0);
  const int64_t scale = ParseDigits(Trim(numbers[1])).value_or(precision + 1);
  if (precision < 1 || precision > kMaxDecimalPrecision || scale > precision) return {};
  return Type{Kind::kDecimal, static_cast<int>(precision), static_cast<int>(scale)};
}

class SchemaReader {
 public:
  SchemaReader(std::string mode, lake::NameMapping& mapping)
      : mode_(std::move(mode)), mapping_(mapping) {}

  Type ReadType(const Json& json) {
    const std::string name = (json.is_string() ? json : json.Peek("type")).String();
    if (name == "struct") {
      return {.kind = Kind::kStruct,
              .fields = json.Peek("fields").Each([&](Json& field) { return ReadField(field); })};
    }
    if (name == "array") return {.kind = Kind::kList, .fields = {Part("element", json)}};
    if (name == "map")
      return {.kind = Kind::kMap, .fields = {Part("key", json), Part("value", json)}};
    const std::optional<Type> primitive = ParsePrimitive(name);
    if (!primitive)
      json.Reject(Unsupported(Format("a column of type `{}`", Abbreviate(name, 60))).error());
    return primitive.value_or(Type());
  }

 private:
  Field Part(const std::string& name, const Json& parent) {
    const std::string key = name + "Type";
    return {next_id_++, name, ReadType(parent.Peek(key))};
  }

  Field ReadField(const Json& json) {
    Field field{next_id_++, json.Peek("name").String(), ReadType(json.Peek("type"))};
    if (mode_ == "id") field.id = json.Peek("metadata").Peek("delta.columnMapping.id").Int();
    if (mapping_.names.contains(field.id)) json.Reject({Code::kCorrupt, "two columns share an id"});
    mapping_.names[field.id] = {
        mode_ == "none" ? field.name
                        : json.Peek("metadata").Peek("delta.columnMapping.physicalName").String()};
    return field;
  }

  std::string mode_;
  lake::NameMapping& mapping_;
  int next_id_ = kFirstMadeUpId;
};

Result<std::string> TypeJson(const Field& field, bool with_ids) {
  const Type& type = field.type;
  if (type.kind == Kind::kStruct) return SchemaString(type.fields, with_ids);
  JsonObject json;
  if (type.kind == Kind::kList) {
    json.String("type", "array").Raw("elementType", PODIUM_TRY(TypeJson(type.fields[0], with_ids)));
    return json.Bool("containsNull", true).Close();
  }
  if (type.kind == Kind::kMap) {
    json.String("type", "map").Raw("keyType", PODIUM_TRY(TypeJson(type.fields[0], with_ids)));
    json.Raw("valueType", PODIUM_TRY(TypeJson(type.fields[1], with_ids)));
    return json.Bool("valueContainsNull", true).Close();
  }
  if (type.kind == Kind::kDecimal) return Format("\"decimal({},{})\"", type.precision, type.scale);
  const auto* known = std::ranges::find(kPrimitives, type.kind, &Primitive::kind);
  if (known != kPrimitives.end()) return iceberg::JsonString(known->name);
  return Fail(Code::kUnsupported,
              Format("Delta has no type for `{}`, a {}", field.name, iceberg::TypeName(type)),
              "cast it to a string");
}

}  // namespace

Result<MappedSchema> ReadSchema(const Metadata& metadata) {
  std::string mode = ToLower(lake::ValueOf(metadata.configuration, "delta.columnMapping.mode"));
  if (mode.empty()) mode = "none";
  if (mode != "none" && mode != "name" && mode != "id") {
    return Unsupported(Format("column mapping by `{}`", Abbreviate(mode, 60)));
  }
  MappedSchema mapped{.mapping = {.overrides_ids = mode != "id"}};
  PODIUM_TRY(iceberg::ReadJson(metadata.schema, [&](Json& root) {
    Type row = SchemaReader(mode, mapped.mapping).ReadType(root);
    if (row.kind != Kind::kStruct) root.Reject({Code::kCorrupt, "its schema is not a struct"});
    mapped.schema.fields = std::move(row.fields);
  }));
  PODIUM_TRY(CheckFieldNames(mapped.schema.fields));
  return mapped;
}

Result<std::string> SchemaString(const std::vector<Field>& fields, bool with_ids) {
  std::vector<std::string> members;
  members.reserve(fields.size());
  for (const Field& field : fields) {
    JsonObject metadata;
    if (with_ids) metadata.Number("parquet.field.id", field.id);
    if (!field.doc.empty()) metadata.String("comment", field.doc);
    JsonObject json;
    json.String("name", field.name).Raw("type", PODIUM_TRY(TypeJson(field, with_ids)));
    members.push_back(json.Bool("nullable", true).Raw("metadata", metadata.Close()).Close());
  }
  return Format(R"({{"type":"struct","fields":[{}]}})", Join(members, ","));
}

}  // namespace podium::formats::delta
