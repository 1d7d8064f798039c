#include "tables/iceberg/partition.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/time.h"
#include "tables/iceberg/bytes.h"

namespace podium::iceberg {
namespace {

/// For each of a folder's name and value.
constexpr size_t kMaxFolderPartBytes = 64;

std::string SafeFolderPart(std::string_view text) {
  std::string safe;
  for (const char c : text.substr(0, kMaxFolderPartBytes)) {
    const bool is_plain =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-';
    const bool is_inner_dot = c == '.' && !safe.empty() && safe.back() != '.';
    safe += is_plain || is_inner_dot ? c : '_';
  }
  return safe;
}

std::string IntegerText(const Transform& transform, const Type& type, int64_t value) {
  if (transform.kind == Transform::Kind::kYear) return Format("{:04}", 1970 + value);
  if (transform.kind == Transform::Kind::kMonth) {
    const int64_t years = FloorDiv(value, 12);
    return Format("{:04}-{:02}", 1970 + years, value - (years * 12) + 1);
  }
  if (transform.kind == Transform::Kind::kHour) {
    const int64_t days = FloorDiv(value, 24);
    return Format("{}-{:02}", FormatDate(days), value - (days * 24));
  }
  if (type.kind == Kind::kDate) return FormatDate(value);
  if (type.kind == Kind::kTime) return FormatTimeOfDay(value);
  return type.IsTimestamp() ? FormatInstant(value) : std::to_string(value);
}

struct KeyBytes {
  std::string operator()(std::monostate /*null*/) const { return {}; }
  std::string operator()(double number) const {
    return ToLittleEndian(std::isnan(number) ? std::nan("") : number);
  }
  std::string operator()(const std::string& bytes) const {
    return ToLittleEndian(bytes.size()) + bytes;
  }
  std::string operator()(auto fixed_width) const { return ToLittleEndian(fixed_width); }
};

}  // namespace

std::string ValueText(const Transform& transform, const Type& type, const Literal& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* integer = std::get_if<int64_t>(&value))
    return IntegerText(transform, type, *integer);
  if (const auto* number = std::get_if<double>(&value)) return Format("{}", *number);
  if (const auto* unscaled = std::get_if<Int128>(&value))
    return FormatDecimal(*unscaled, type.scale);
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    return type.kind == Kind::kString ? *bytes : ToHex(*bytes);
  }
  return "null";
}

bool PartitionSpec::BindsTo(const Schema& schema) const {
  return std::ranges::all_of(fields, [&](const PartitionField& field) {
    return schema.FindById(field.source_id) != nullptr;
  });
}

std::string PartitionKey(int spec_id, const Partition& partition) {
  std::string key = ToLittleEndian(spec_id);
  for (const Literal& value : partition) {
    key += static_cast<char>(value.index());
    key += std::visit(KeyBytes{}, value);
  }
  return key;
}

std::string PartitionFolders(const PartitionSpec& spec, const Schema& schema,
                             const Partition& partition) {
  PODIUM_CHECK(partition.size() == spec.fields.size());
  std::string folders;
  for (size_t i = 0; i < partition.size(); ++i) {
    const PartitionField& field = spec.fields[i];
    const Field* source = schema.FindById(field.source_id);
    const Type type = field.transform.ResultType(source != nullptr ? source->type : Type{});
    folders += Format("{}={}/", SafeFolderPart(field.name),
                      SafeFolderPart(ValueText(field.transform, type, partition[i])));
  }
  return folders;
}

}  // namespace podium::iceberg
