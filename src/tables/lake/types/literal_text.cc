#include "tables/lake/types/literal_text.h"

#include "base/text.h"
#include "base/time.h"
#include "io/sql/sql_text.h"
#include "tables/iceberg/bytes.h"

namespace podium::lake {

std::string LiteralText(const iceberg::Type& type, const iceberg::Literal& value) {
  switch (type.kind) {
    case iceberg::Kind::kBoolean:
      return std::get<bool>(value) ? "true" : "false";
    case iceberg::Kind::kInt:
    case iceberg::Kind::kLong:
      return std::to_string(std::get<int64_t>(value));
    case iceberg::Kind::kFloat:
    case iceberg::Kind::kDouble:
      return Format("{}", std::get<double>(value));
    case iceberg::Kind::kDecimal:
      return FormatDecimal(std::get<Int128>(value), type.scale);
    case iceberg::Kind::kDate:
      return FormatDate(std::get<int64_t>(value));
    case iceberg::Kind::kTime:
      return FormatTimeOfDay(std::get<int64_t>(value));
    case iceberg::Kind::kTimestamp:
    case iceberg::Kind::kTimestampTz:
      return FormatInstant(std::get<int64_t>(value));
    case iceberg::Kind::kUuid:
      return ToHex(std::get<std::string>(value));
    case iceberg::Kind::kFixed:
    case iceberg::Kind::kBinary: {
      std::string escaped;
      for (const char& byte : std::get<std::string>(value)) {
        escaped += "\\x" + ToHex({&byte, 1});
      }
      return escaped;
    }
    default:
      return std::get<std::string>(value);
  }
}

std::string DefaultSql(const iceberg::Field& field) {
  if (field.initial_default.index() == 0) return "NULL";
  return sql::QuoteText(LiteralText(field.type, field.initial_default));
}

}  // namespace podium::lake
