#include "tables/hudi/avro_types.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "tables/formats/common.h"

namespace podium::formats::hudi {
namespace {

using iceberg::Field;
using iceberg::Kind;
using iceberg::Type;
using iceberg::avro::Node;
using AvroKind = Node::Kind;

struct Primitive {
  Kind kind;
  AvroKind avro;
  std::string_view spelling;
  std::string_view logical_type;
};

/// The first with a kind is how it is written.
constexpr auto kPrimitives = std::to_array<Primitive>({
    {Kind::kBoolean, AvroKind::kBoolean, "boolean"},
    {Kind::kInt, AvroKind::kInt, "int"},
    {Kind::kLong, AvroKind::kLong, "long"},
    {Kind::kFloat, AvroKind::kFloat, "float"},
    {Kind::kDouble, AvroKind::kDouble, "double"},
    {Kind::kString, AvroKind::kString, "string"},
    {Kind::kString, AvroKind::kString, "string", "uuid"},
    {Kind::kString, AvroKind::kEnum},
    {Kind::kBinary, AvroKind::kBytes, "bytes"},
    {Kind::kBinary, AvroKind::kFixed},
    {Kind::kDate, AvroKind::kInt, "int", "date"},
    {Kind::kTime, AvroKind::kLong, "long", "time-micros"},
    {Kind::kTime, AvroKind::kInt, "int", "time-millis"},
    {Kind::kTimestampTz, AvroKind::kLong, "long", "timestamp-micros"},
    {Kind::kTimestampTz, AvroKind::kLong, "long", "timestamp-millis"},
    {Kind::kTimestamp, AvroKind::kLong, "long", "local-timestamp-micros"},
    {Kind::kTimestamp, AvroKind::kLong, "long", "local-timestamp-millis"},
});

Result<Type> PrimitiveTypeOf(const std::string& name, const Node& node) {
  const bool is_bytes = node.kind == AvroKind::kBytes || node.kind == AvroKind::kFixed;
  if (node.is_decimal && is_bytes && node.precision >= 1 &&
      node.precision <= kMaxDecimalPrecision && node.scale >= 0 && node.scale <= node.precision) {
    return Type{Kind::kDecimal, node.precision, node.scale};
  }
  for (const Primitive& known : kPrimitives) {
    if (known.avro == node.kind && known.logical_type == node.logical_type) return Type{known.kind};
  }
  std::string type = node.kind == AvroKind::kUnion ? "a union" : "null";
  if (!node.logical_type.empty()) type = Format("`{}`", Abbreviate(node.logical_type, 60));
  return Unsupported(Format("a column `{}` whose type is {}", Abbreviate(name, 60), type));
}

Result<Field> ReadField(const std::string& name, const Node& declared, int& last_id) {
  const Node& node = WithoutNull(declared);
  Field field{.id = ++last_id, .name = name};
  std::vector<Field>& parts = field.type.fields;
  if (node.kind == AvroKind::kRecord && node.logical_type.empty()) {
    field.type.kind = Kind::kStruct;
    for (const auto& child : node.children) {
      parts.push_back(PODIUM_TRY(ReadField(child.name, *child.node, last_id)));
    }
  } else if (node.kind == AvroKind::kArray) {
    field.type.kind = Kind::kList;
    parts.push_back(PODIUM_TRY(ReadField("element", *node.children[0].node, last_id)));
  } else if (node.kind == AvroKind::kMap) {
    field.type.kind = Kind::kMap;
    parts.push_back({++last_id, "key", {Kind::kString}, true});
    parts.push_back(PODIUM_TRY(ReadField("value", *node.children[0].node, last_id)));
  } else {
    field.type = PODIUM_TRY(PrimitiveTypeOf(name, node));
  }
  return field;
}

std::unexpected<Error> CannotShow(const std::string& column, std::string_view why,
                                  std::string hint) {
  return Fail(Code::kUnsupported, Format("Hudi cannot show `{}`: {}", column, why),
              std::move(hint));
}

/// The type, or null. `column` is the field's name, or its owner's if it has none of its own.
Result<std::string> NullableJson(const Field& field, const std::string& column);

Result<std::string> RecordJson(const std::vector<Field>& fields, int id) {
  std::vector<std::string> members;
  members.reserve(fields.size());
  for (const Field& field : fields) {
    if (iceberg::avro::SafeName(field.name) != field.name || field.name.starts_with("_hoodie_")) {
      return CannotShow(field.name, "that name is not allowed",
                        "use only ASCII letters, digits and `_`, and start with a letter");
    }
    members.push_back(Format(R"({{"name":"{}","type":{},"default":null}})", field.name,
                             PODIUM_TRY(NullableJson(field, field.name))));
  }
  return Format(R"({{"type":"record","name":"record_{}","fields":[{}]}})", id, Join(members, ","));
}

Result<std::string> TypeJson(const Field& field, const std::string& column) {
  const Type& type = field.type;
  if (type.kind == Kind::kStruct) return RecordJson(type.fields, field.id);
  if (type.kind == Kind::kList) {
    return Format(R"({{"type":"array","items":{}}})",
                  PODIUM_TRY(NullableJson(type.fields[0], column)));
  }
  if (type.kind == Kind::kMap && type.fields[0].type.kind == Kind::kString) {
    return Format(R"({{"type":"map","values":{}}})",
                  PODIUM_TRY(NullableJson(type.fields[1], column)));
  }
  if (type.kind == Kind::kDecimal) {
    return Format(R"({{"type":"fixed","name":"decimal_{}","size":{},"logicalType":"decimal",)"
                  R"("precision":{},"scale":{}}})",
                  field.id, iceberg::avro::DecimalBytes(type.precision), type.precision,
                  type.scale);
  }
  // hudi-rs cannot open a table that has local timestamps, and Podium's are UTC anyway.
  const Kind kind = type.kind == Kind::kTimestamp ? Kind::kTimestampTz : type.kind;
  const auto* known = std::ranges::find(kPrimitives, kind, &Primitive::kind);
  if (known == kPrimitives.end()) {
    return CannotShow(column, "it has no type " + iceberg::TypeName(type),
                      "cast the value, or the map's keys, to a string");
  }
  if (known->logical_type.empty()) return Format("\"{}\"", known->spelling);
  return Format(R"({{"type":"{}","logicalType":"{}"}})", known->spelling, known->logical_type);
}

Result<std::string> NullableJson(const Field& field, const std::string& column) {
  return Format(R"(["null",{}])", PODIUM_TRY(TypeJson(field, column)));
}

}  // namespace

const Node& WithoutNull(const Node& type) {
  const Node* only = &type;
  int others = 0;
  for (const auto& branch : type.children) {
    if (branch.node->kind == AvroKind::kNull) continue;
    only = branch.node.get();
    ++others;
  }
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): nodes belong to the schema.
  return type.kind == AvroKind::kUnion && others == 1 ? *only : type;
}

Result<iceberg::Schema> FromAvro(const Node& record) {
  if (record.kind != AvroKind::kRecord) return Fail(Code::kCorrupt, "its schema is not a record");
  int last_id = -1;
  iceberg::Schema schema{.fields = PODIUM_TRY(ReadField("", record, last_id)).type.fields};
  PODIUM_TRY(CheckFieldNames(schema.fields));
  return schema;
}

Result<std::string> ToAvro(const iceberg::Schema& schema) { return RecordJson(schema.fields, 0); }

}  // namespace podium::formats::hudi
