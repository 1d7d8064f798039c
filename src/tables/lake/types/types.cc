#include "tables/lake/types/types.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/text.h"
#include "io/sql/sql_text.h"
#include "tables/iceberg/partition.h"

namespace podium::lake {
namespace {

using Stored = iceberg::Kind;
using Computed = sql::Kind;

struct KindPair {
  Stored stored;
  Computed computed;
};

/// The first pair with a kind gives its counterpart.
constexpr auto kPairs = std::to_array<KindPair>({
    {Stored::kBoolean, Computed::kBoolean},
    {Stored::kInt, Computed::kInteger},
    {Stored::kInt, Computed::kTinyInt},
    {Stored::kInt, Computed::kSmallInt},
    {Stored::kInt, Computed::kUTinyInt},
    {Stored::kInt, Computed::kUSmallInt},
    {Stored::kLong, Computed::kBigInt},
    {Stored::kLong, Computed::kUInteger},
    {Stored::kLong, Computed::kHugeInt},  // What a sum of integers gives.
    {Stored::kFloat, Computed::kFloat},
    {Stored::kDouble, Computed::kDouble},
    {Stored::kDecimal, Computed::kDecimal},
    {Stored::kDate, Computed::kDate},
    {Stored::kTimestamp, Computed::kTimestamp},
    {Stored::kTimestamp, Computed::kTimestampOtherUnit},
    {Stored::kTimestampTz, Computed::kTimestampTz},
    {Stored::kString, Computed::kVarchar},
    {Stored::kString, Computed::kTime},
    {Stored::kString, Computed::kUuid},
    {Stored::kTime, Computed::kTime},
    {Stored::kUuid, Computed::kUuid},
    {Stored::kBinary, Computed::kBlob},
    {Stored::kFixed, Computed::kBlob},
    {Stored::kStruct, Computed::kStruct},
    {Stored::kList, Computed::kList},
    {Stored::kList, Computed::kArray},
    {Stored::kMap, Computed::kMap},
});

}  // namespace

iceberg::Type StoredType(const sql::Type& type) {
  if (type.kind == Computed::kUBigInt) return {.kind = Stored::kDecimal, .precision = 20};
  const auto* pair = std::ranges::find(kPairs, type.kind, &KindPair::computed);
  iceberg::Type stored{.kind = pair == kPairs.end() ? Stored::kString : pair->stored,
                       .precision = type.precision,
                       .scale = type.scale};
  for (const sql::Column& child : type.children) {
    const size_t number = stored.fields.size() + 1;
    stored.fields.push_back({.name = child.name.empty() ? "_" + std::to_string(number) : child.name,
                             .type = StoredType(child.type),
                             .required = type.kind == Computed::kMap && number == 1});
  }
  return stored;
}

sql::Type EngineType(const iceberg::Type& type) {
  sql::Type computed{.kind = std::ranges::find(kPairs, type.kind, &KindPair::stored)->computed,
                     .precision = type.precision,
                     .scale = type.scale};
  for (const iceberg::Field& field : type.fields) {
    computed.children.push_back({field.name, EngineType(field.type)});
  }
  return computed;
}

std::vector<sql::Column> EngineColumns(const iceberg::Schema& schema) {
  return EngineType({.kind = Stored::kStruct, .fields = schema.fields}).children;
}

std::vector<sql::Column> AsStored(std::vector<sql::Column> columns) {
  for (sql::Column& column : columns) column.type = EngineType(StoredType(column.type));
  return columns;
}

iceberg::Literal ReadLiteral(const sql::Vector& vector, size_t row) {
  if (vector.IsNull(row)) return {};
  switch (vector.type().kind) {
    case Computed::kBoolean:
      return vector.At<bool>(row);
    case Computed::kFloat:
    case Computed::kDouble:
      return vector.Real(row);
    case Computed::kDecimal:
      return vector.Integer(row);
    case Computed::kVarchar:
    case Computed::kBlob:
      return std::string(vector.Text(row));
    default:
      return static_cast<int64_t>(vector.Integer(row));
  }
}

std::string LiteralText(const iceberg::Type& type, const iceberg::Literal& value) {
  if (type.kind != iceberg::Kind::kFixed && type.kind != iceberg::Kind::kBinary)
    return iceberg::ValueText({}, type, value);
  return JoinEach(std::get<std::string>(value), "",
                  [](char byte) { return "\\x" + ToHex({&byte, 1}); });
}

std::string DefaultSql(const iceberg::Field& field) {
  if (field.initial_default.index() == 0) return "NULL";
  return sql::QuoteText(LiteralText(field.type, field.initial_default));
}

}  // namespace podium::lake
