
#include <set>

#include "tables/iceberg/avro/schema.h"
#include "tables/iceberg/bytes.h"
#include "tables/iceberg/json.h"

namespace podium::iceberg::avro {
namespace {

std::string TypeSchema(const Field& field) {
  const Type& type = field.type;
  // The name holds the field's id, because Avro lets each name be defined only once.
  const auto fixed = [&](int64_t size, std::string_view more) {
    return Format(R"({{"type":"fixed","name":"fixed_{}","size":{}{}}})", field.id, size, more);
  };
  switch (type.kind) {
    case Kind::kBinary:
      return JsonString("bytes");
    case Kind::kDate:
      return R"({"type":"int","logicalType":"date"})";
    case Kind::kTime:
      return R"({"type":"long","logicalType":"time-micros"})";
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return Format(R"({{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":{}}})",
                    type.kind == Kind::kTimestampTz);
    case Kind::kUuid:
      return fixed(kUuidBytes, R"(,"logicalType":"uuid")");
    case Kind::kFixed:
      return fixed(type.length, "");
    case Kind::kDecimal:
      return fixed(DecimalBytes(type.precision),
                   Format(R"(,"logicalType":"decimal","precision":{},"scale":{})", type.precision,
                          type.scale));
    case Kind::kStruct:
      return RecordSchema(Format("r{}", field.id), type.fields);
    case Kind::kList:
      return Format(R"({{"type":"array","items":{},"element-id":{}}})", TypeSchema(type.fields[0]),
                    type.fields[0].id);
    case Kind::kMap:
      return Format(
          R"({{"type":"array","logicalType":"map","items":{}}})",
          RecordSchema(Format("k{}_v{}", type.fields[0].id, type.fields[1].id), type.fields));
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
