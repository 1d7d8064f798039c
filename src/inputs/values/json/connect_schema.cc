#include "inputs/values/json/connect_schema.h"

#include <charconv>

#include "base/text.h"
#include "inputs/values/base64_decimal.h"

namespace podium::values {
namespace {

/// Null if `object` is null or has no such member.
const JsonNode* Member(const JsonNode* object, std::string_view key) {
  if (object == nullptr) return nullptr;
  for (const JsonNode& member : *object) {
    if (member.key == key) return &member;
  }
  return nullptr;
}

std::string_view TextOf(const JsonNode* node) { return node != nullptr ? node->text : ""; }

const JsonNode* SchemaOfField(const JsonNode* schema, std::string_view name) {
  const JsonNode* fields = Member(schema, "fields");
  if (fields == nullptr) return nullptr;
  for (const JsonNode& field : *fields) {
    if (TextOf(Member(&field, "field")) == name) return &field;
  }
  return nullptr;
}

}  // namespace

std::optional<std::string> DecodeConnectDecimal(const JsonNode& record, std::string_view path,
                                                const JsonNode& value) {
  constexpr std::string_view kPayload = "payload.";
  const bool may_be_encoded = value.kind == JsonKind::kString || value.kind == JsonKind::kObject;
  if (!may_be_encoded || !path.starts_with(kPayload)) return {};
  const JsonNode* schema = Member(&record, "schema");
  if (schema == nullptr) return {};
  for (const std::string& name : Split(path.substr(kPayload.size()), ".")) {
    schema = SchemaOfField(schema, name);
  }

  const std::string_view type = TextOf(Member(schema, "name"));
  const std::string_view scale_text = TextOf(Member(Member(schema, "parameters"), "scale"));
  int scale = 0;
  const bool has_fixed_scale =
      type == "org.apache.kafka.connect.data.Decimal" &&
      std::from_chars(scale_text.begin(), scale_text.end(), scale).ec == std::errc();
  if (!has_fixed_scale && type != "io.debezium.data.VariableScaleDecimal") return {};

  std::string digits;
  const std::optional<Number> number = ParseBase64Decimal(value, scale, digits);
  if (!number) return {};
  return Format("{}{}e{}", number->negative ? "-" : "", number->whole.empty() ? "0" : number->whole,
                number->exponent);
}

}  // namespace podium::values
