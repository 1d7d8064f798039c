
#include <set>

#include "tables/iceberg/avro/schema.h"
#include "tables/iceberg/bytes.h"
#include "tables/iceberg/json.h"

namespace podium::iceberg::avro {
namespace {

JsonObject Logical(std::string_view base, std::string_view logical_type) {
  return JsonObject().String("type", base).String("logicalType", logical_type);
}

/// The name holds the field's id, because Avro lets each name be defined only once.
JsonObject Fixed(const Field& field, int64_t size) {
  return JsonObject()
      .String("type", "fixed")
      .String("name", Format("fixed_{}", field.id))
      .Number("size", size);
}

std::string TypeSchema(const Field& field) {
  const Type& type = field.type;
  switch (type.kind) {
    case Kind::kBinary:
      return JsonString("bytes");
    case Kind::kDate:
      return Logical("int", "date").Close();
    case Kind::kTime:
      return Logical("long", "time-micros").Close();
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return Logical("long", "timestamp-micros")
          .Bool("adjust-to-utc", type.kind == Kind::kTimestampTz)
          .Close();
    case Kind::kUuid:
      return Fixed(field, kUuidBytes).String("logicalType", "uuid").Close();
    case Kind::kFixed:
      return Fixed(field, type.length).Close();
    case Kind::kDecimal:
      return Fixed(field, DecimalBytes(type.precision))
          .String("logicalType", "decimal")
          .Number("precision", type.precision)
          .Number("scale", type.scale)
          .Close();
    case Kind::kStruct:
      return RecordSchema(Format("r{}", field.id), type.fields);
    case Kind::kList:
      return JsonObject()
          .String("type", "array")
          .Raw("items", TypeSchema(type.fields[0]))
          .Number("element-id", type.fields[0].id)
          .Close();
    case Kind::kMap: {
      const std::string name = Format("k{}_v{}", type.fields[0].id, type.fields[1].id);
      return Logical("array", "map").Raw("items", RecordSchema(name, type.fields)).Close();
    }
    default:
      return JsonString(TypeName(type));
  }
}

}  // namespace

std::string RecordSchema(std::string_view name, std::span<const Field> fields) {
  std::set<std::string> names;
  const std::string members = JsonArray(fields, [&](const Field& field) {
    std::string safe_name = SafeName(field.name);
    while (!names.insert(safe_name).second) safe_name += '_';
    JsonObject json;
    json.String("name", safe_name);
    if (field.required) {
      json.Raw("type", TypeSchema(field));
    } else {
      json.Raw("type", Format(R"(["null",{}])", TypeSchema(field))).Raw("default", "null");
    }
    if (safe_name != field.name) json.String("iceberg-field-name", field.name);
    return json.Number("field-id", field.id).Close();
  });
  return JsonObject().String("type", "record").String("name", name).Raw("fields", members).Close();
}

int DecimalBytes(int precision) {
  Int128 greatest = 0;
  for (int digit = 0; digit < precision; ++digit) greatest = (greatest * 10) + 9;
  return static_cast<int>(ToBigEndian(greatest).size());
}

}  // namespace podium::iceberg::avro
