#include "io/sql/type.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::sql {
namespace {

struct PlainType {
  Kind kind;
  const char* name;
};

constexpr auto kPlainTypes = std::to_array<PlainType>({
    {Kind::kBoolean, "BOOLEAN"},
    {Kind::kTinyInt, "TINYINT"},
    {Kind::kSmallInt, "SMALLINT"},
    {Kind::kInteger, "INTEGER"},
    {Kind::kBigInt, "BIGINT"},
    {Kind::kHugeInt, "HUGEINT"},
    {Kind::kUTinyInt, "UTINYINT"},
    {Kind::kUSmallInt, "USMALLINT"},
    {Kind::kUInteger, "UINTEGER"},
    {Kind::kUBigInt, "UBIGINT"},
    {Kind::kFloat, "FLOAT"},
    {Kind::kDouble, "DOUBLE"},
    {Kind::kDate, "DATE"},
    {Kind::kTime, "TIME"},
    {Kind::kTimestamp, "TIMESTAMP"},
    {Kind::kTimestampOtherUnit, "TIMESTAMP"},
    {Kind::kTimestampTz, "TIMESTAMPTZ"},
    {Kind::kJson, "JSON"},
    {Kind::kBlob, "BLOB"},
    {Kind::kUuid, "UUID"},
});

}  // namespace

Type Type::ListOf(Type element) {
  return {.kind = Kind::kList, .children = {{"element", std::move(element)}}};
}

std::string Type::ToSql() const {
  switch (kind) {
    case Kind::kDecimal:
      return Format("DECIMAL({},{})", precision, scale);
    case Kind::kList:
    case Kind::kArray:
      return children[0].type.ToSql() + "[]";
    case Kind::kMap:
      return Format("MAP({}, {})", children[0].type.ToSql(), children[1].type.ToSql());
    case Kind::kStruct: {
      std::vector<std::string> members;
      for (const Column& member : children) {
        const std::string unnamed = Format("_{}", members.size() + 1);
        members.push_back(QuoteName(member.name.empty() ? unnamed : member.name) + " " +
                          member.type.ToSql());
      }
      return Format("STRUCT({})", Join(members, ", "));
    }
    default:
      const auto* plain = std::ranges::find(kPlainTypes, kind, &PlainType::kind);
      return plain != kPlainTypes.end() ? plain->name : "VARCHAR";
  }
}

bool Type::IsTime() const {
  return kind == Kind::kDate || kind == Kind::kTimestamp || kind == Kind::kTimestampTz;
}

bool Type::IsReadable() const {
  switch (kind) {
    case Kind::kUHugeInt:
    case Kind::kTimestampOtherUnit:
    case Kind::kEnum:
    case Kind::kArray:
    case Kind::kOther:
      return false;
    default:
      return std::ranges::all_of(children, &Type::IsReadable, &Column::type);
  }
}

bool Type::operator==(const Type&) const = default;

std::vector<std::string> NamesOf(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

const Column* FindColumn(const std::vector<Column>& columns, std::string_view name) {
  const auto found = std::ranges::find_if(
      columns, [&](const Column& column) { return EqualsIgnoringCase(column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

Relation EmptyRelation(const std::vector<Column>& columns) {
  std::vector<std::string> nulls;
  nulls.reserve(columns.size());
  for (const Column& column : columns) {
    nulls.push_back(Format("NULL::{} AS {}", column.type.ToSql(), QuoteName(column.name)));
  }
  return PODIUM_RELATION("SELECT {nulls} WHERE false", Join(nulls, ", "));
}

}  // namespace podium::sql
