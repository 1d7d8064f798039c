#include "tables/iceberg/schema_json.h"

#include <charconv>

#include "tables/iceberg/metadata.h"

namespace podium::iceberg {
namespace {

/// The number that follows the first `mark`; 0 if there is none.
int NumberAfter(const std::string& text, char mark) {
  const size_t position = text.find(mark);
  int number = 0;
  if (position != std::string::npos) {
    std::from_chars(text.data() + position + 1, text.data() + text.size(), number);
  }
  return number;
}

std::optional<Type> ParsePrimitive(std::string_view spelling) {
  const std::string text = ToLower(ReplaceAll(spelling, " ", ""));
  Type type{.precision = NumberAfter(text, '('),
            .scale = NumberAfter(text, ','),
            .length = NumberAfter(text, '[')};
  if (type.precision > kMaxDecimalPrecision || type.scale < 0 || type.scale > kMaxDecimalPrecision)
    return {};
  for (int kind = 0; kind <= static_cast<int>(Kind::kBinary); ++kind) {
    type.kind = static_cast<Kind>(kind);
    if (ReplaceAll(TypeName(type), " ", "") != text) continue;
    if (type.kind == Kind::kDecimal && type.precision < 1) return {};
    if (type.kind == Kind::kFixed && type.length < 1) return {};
    return type;
  }
  return {};
}

Field ReadField(Json& json);

Type ReadType(Json json) {
  const std::string name = json.is_string() ? json.String() : json.Take("type").String();
  Type type;
  if (name == "struct") {
    type = {.kind = Kind::kStruct, .fields = json.Take("fields").Each(ReadField)};
  } else if (name == "list") {
    type.kind = Kind::kList;
    type.fields.push_back({json.Take("element-id").Int(), "element", ReadType(json.Take("element")),
                           json.Take("element-required").Bool()});
  } else if (name == "map") {
    type.kind = Kind::kMap;
    type.fields.push_back({json.Take("key-id").Int(), "key", ReadType(json.Take("key")), true});
    type.fields.push_back({json.Take("value-id").Int(), "value", ReadType(json.Take("value")),
                           json.Take("value-required").Bool()});
  } else if (std::optional<Type> primitive = ParsePrimitive(name)) {
    return *primitive;
  } else {
    json.Reject({Code::kUnsupported, Format("the type `{}` is not supported", Abbreviate(name, 60)),
                 "copy the table with that column cast to a type of Iceberg format version 2"});
  }
  type.other = json.Rest();
  return type;
}

Field ReadField(Json& json) {
  Field field{.id = json.Take("id").Int(),
              .name = json.Take("name").String(),
              .type = ReadType(json.Take("type")),
              .required = json.Take("required").Bool()};
  if (const Json doc = json.Take("doc"); doc.exists()) field.doc = doc.String();
  field.initial_default = ReadDefaultValue(field, json.Peek("initial-default"));
  field.other = json.Rest();
  return field;
}

std::string FieldJson(const Field& field);

std::string TypeJson(const Type& type) {
  if (!type.IsNested()) return JsonString(TypeName(type));
  JsonObject json;
  if (type.kind == Kind::kStruct) {
    json.String("type", "struct").Raw("fields", JsonArray(type.fields, FieldJson));
  } else if (type.kind == Kind::kList) {
    const Field& element = type.fields.at(0);
    json.String("type", "list").Number("element-id", element.id);
    json.Raw("element", TypeJson(element.type)).Bool("element-required", element.required);
  } else {
    const Field& key = type.fields.at(0);
    const Field& value = type.fields.at(1);
    json.String("type", "map").Number("key-id", key.id).Raw("key", TypeJson(key.type));
    json.Number("value-id", value.id).Raw("value", TypeJson(value.type));
    json.Bool("value-required", value.required);
  }
  return json.Close(type.other);
}

std::string FieldJson(const Field& field) {
  JsonObject json;
  json.Number("id", field.id).String("name", field.name).Bool("required", field.required);
  json.Raw("type", TypeJson(field.type));
  if (!field.doc.empty()) json.String("doc", field.doc);
  return json.Close(field.other);
}

/// Only an unknown transform can have several sources. Their list is kept as it is.
int ReadSourceId(Json& json) {
  const std::vector<int> ids = json.Peek("source-ids").Each(&Json::Int);
  if (ids.size() < 2) json.Take("source-ids");
  const Json id = json.Take("source-id");
  return ids.empty() ? id.Int() : ids.front();
}

Transform ReadTransform(Json& json) {
  std::string spelling = json.Take("transform").String();
  const Result<Transform> known = Transform::Parse(spelling);
  if (known && json.Peek("source-ids").Each(&Json::Int).size() < 2) return *known;
  return {.kind = Transform::Kind::kUnknown, .spelling = std::move(spelling)};
}

}  // namespace

Schema ReadSchema(Json& json) {
  json.Take("type");
  Schema schema{.id = json.Take("schema-id").IntOr(0),
                .fields = json.Take("fields").Each(ReadField),
                .identifier_field_ids = json.Take("identifier-field-ids").Each(&Json::Int)};
  schema.other = json.Rest();
  return schema;
}

std::string SchemaJson(const Schema& schema) {
  JsonObject json;
  json.String("type", "struct").Number("schema-id", schema.id);
  if (!schema.identifier_field_ids.empty()) {
    json.Raw("identifier-field-ids",
             JsonArray(schema.identifier_field_ids, [](int id) { return std::to_string(id); }));
  }
  return json.Raw("fields", JsonArray(schema.fields, FieldJson)).Close(schema.other);
}

std::vector<PartitionField> ReadPartitionFields(const Json& json) {
  int implied_id = kFirstPartitionFieldId;  // Format version 1 may number fields by position.
  return json.Each([&](Json& item) {
    Transform transform = ReadTransform(item);
    return PartitionField{.source_id = ReadSourceId(item),
                          .field_id = item.Take("field-id").IntOr(implied_id++),
                          .name = item.Take("name").String(),
                          .transform = std::move(transform),
                          .other = item.Rest()};
  });
}

std::string PartitionFieldsJson(const PartitionSpec& spec) {
  return JsonArray(spec.fields, [](const PartitionField& field) {
    return JsonObject()
        .String("name", field.name)
        .String("transform", field.transform.ToString())
        .Number("source-id", field.source_id)
        .Number("field-id", field.field_id)
        .Close(field.other);
  });
}

}  // namespace podium::iceberg
