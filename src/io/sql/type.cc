#include "io/sql/type.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::sql {

Type Type::ListOf(Type element) {
  return {.kind = Kind::kList, .children = {{"element", std::move(element)}}};
}

std::string Type::ToSql() const {
  switch (kind) {
    case Kind::kBoolean:
      return "BOOLEAN";
    case Kind::kTinyInt:
      return "TINYINT";
    case Kind::kSmallInt:
      return "SMALLINT";
    case Kind::kInteger:
      return "INTEGER";
    case Kind::kBigInt:
      return "BIGINT";
    case Kind::kHugeInt:
      return "HUGEINT";
    case Kind::kUTinyInt:
      return "UTINYINT";
    case Kind::kUSmallInt:
      return "USMALLINT";
    case Kind::kUInteger:
      return "UINTEGER";
    case Kind::kUBigInt:
      return "UBIGINT";
    case Kind::kFloat:
      return "FLOAT";
    case Kind::kDouble:
      return "DOUBLE";
    case Kind::kDecimal:
      return Format("DECIMAL({},{})", precision, scale);
    case Kind::kDate:
      return "DATE";
    case Kind::kTime:
      return "TIME";
    case Kind::kTimestamp:
    case Kind::kTimestampOtherUnit:
      return "TIMESTAMP";
    case Kind::kTimestampTz:
      return "TIMESTAMPTZ";
    case Kind::kJson:
      return "JSON";
    case Kind::kBlob:
      return "BLOB";
    case Kind::kUuid:
      return "UUID";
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
      return "VARCHAR";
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
    nulls.push_back(
        PODIUM_SQL("NULL::{ToSql} AS {name}", column.type.ToSql(), QuoteName(column.name)));
  }
  return PODIUM_SQL("(SELECT {nulls} WHERE false)", Join(nulls, ", "));
}

}  // namespace podium::sql
