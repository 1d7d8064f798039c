#include "io/sql/type.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "io/sql/handles.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::sql {
namespace {

struct KindName {
  duckdb_type id;
  Kind kind;
  const char* sql = "VARCHAR";  ///< The nearest type that can be read, if it has no parameters.
};

constexpr auto kKinds = std::to_array<KindName>({
    {DUCKDB_TYPE_BOOLEAN, Kind::kBoolean, "BOOLEAN"},
    {DUCKDB_TYPE_TINYINT, Kind::kTinyInt, "TINYINT"},
    {DUCKDB_TYPE_SMALLINT, Kind::kSmallInt, "SMALLINT"},
    {DUCKDB_TYPE_INTEGER, Kind::kInteger, "INTEGER"},
    {DUCKDB_TYPE_BIGINT, Kind::kBigInt, "BIGINT"},
    {DUCKDB_TYPE_HUGEINT, Kind::kHugeInt, "HUGEINT"},
    {DUCKDB_TYPE_UTINYINT, Kind::kUTinyInt, "UTINYINT"},
    {DUCKDB_TYPE_USMALLINT, Kind::kUSmallInt, "USMALLINT"},
    {DUCKDB_TYPE_UINTEGER, Kind::kUInteger, "UINTEGER"},
    {DUCKDB_TYPE_UBIGINT, Kind::kUBigInt, "UBIGINT"},
    {DUCKDB_TYPE_UHUGEINT, Kind::kUHugeInt},
    {DUCKDB_TYPE_FLOAT, Kind::kFloat, "FLOAT"},
    {DUCKDB_TYPE_DOUBLE, Kind::kDouble, "DOUBLE"},
    {DUCKDB_TYPE_DECIMAL, Kind::kDecimal},
    {DUCKDB_TYPE_DATE, Kind::kDate, "DATE"},
    {DUCKDB_TYPE_TIME, Kind::kTime, "TIME"},
    {DUCKDB_TYPE_TIMESTAMP, Kind::kTimestamp, "TIMESTAMP"},
    {DUCKDB_TYPE_TIMESTAMP_TZ, Kind::kTimestampTz, "TIMESTAMPTZ"},
    {DUCKDB_TYPE_TIMESTAMP_S, Kind::kTimestampOtherUnit, "TIMESTAMP"},
    {DUCKDB_TYPE_TIMESTAMP_MS, Kind::kTimestampOtherUnit, "TIMESTAMP"},
    {DUCKDB_TYPE_TIMESTAMP_NS, Kind::kTimestampOtherUnit, "TIMESTAMP"},
    {DUCKDB_TYPE_VARCHAR, Kind::kVarchar},
    {DUCKDB_TYPE_BLOB, Kind::kBlob, "BLOB"},
    {DUCKDB_TYPE_UUID, Kind::kUuid, "UUID"},
    {DUCKDB_TYPE_ENUM, Kind::kEnum},
    {DUCKDB_TYPE_SQLNULL, Kind::kNull},
    {DUCKDB_TYPE_STRUCT, Kind::kStruct},
    {DUCKDB_TYPE_LIST, Kind::kList},
    {DUCKDB_TYPE_ARRAY, Kind::kArray},
    {DUCKDB_TYPE_MAP, Kind::kMap},
});

std::string TakeString(char* owned) {
  std::string text = owned != nullptr ? owned : "";
  duckdb_free(owned);
  return text;
}

LogicalType StructType(const Type& type) {
  std::vector<LogicalType> owners;
  std::vector<duckdb_logical_type> members;
  std::vector<const char*> names;
  for (const Column& member : type.children) {
    members.push_back(owners.emplace_back(ToLogicalType(member.type)).get());
    names.push_back(member.name.c_str());
  }
  return LogicalType(duckdb_create_struct_type(members.data(), names.data(), names.size()));
}

}  // namespace

Type Type::ListOf(Type element) {
  return {.kind = Kind::kList, .children = {{"element", std::move(element)}}};
}

std::string Type::ToSql() const {
  switch (kind) {
    case Kind::kDecimal:
      return Format("DECIMAL({},{})", precision, scale);
    case Kind::kJson:  // DuckDB gives it no id of its own.
      return "JSON";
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
      const auto* known = std::ranges::find(kKinds, kind, &KindName::kind);
      return known != kKinds.end() ? known->sql : "VARCHAR";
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
  return std::ranges::to<std::vector>(columns | std::views::transform(&Column::name));
}

const Column* FindColumn(const std::vector<Column>& columns, std::string_view name) {
  const auto found = std::ranges::find_if(
      columns, [&](const Column& column) { return EqualsIgnoringCase(column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

Relation EmptyRelation(const std::vector<Column>& columns) {
  const std::string nulls = JoinEach(columns, ", ", [](const Column& column) {
    return "NULL::" + column.type.ToSql() + " AS " + QuoteName(column.name);
  });
  return PODIUM_RELATION("SELECT {nulls} WHERE false", nulls);
}

Type FromLogicalType(const LogicalType& logical) {
  duckdb_logical_type handle = logical.get();
  const auto* known = std::ranges::find(kKinds, duckdb_get_type_id(handle), &KindName::id);
  Type type{.kind = known == kKinds.end() ? Kind::kOther : known->kind};
  const auto add_child = [&](std::string name, duckdb_logical_type child) {
    type.children.push_back({std::move(name), FromLogicalType(LogicalType(child))});
  };
  switch (type.kind) {
    case Kind::kDecimal:
      type.precision = duckdb_decimal_width(handle);
      type.scale = duckdb_decimal_scale(handle);
      break;
    case Kind::kVarchar:
      if (TakeString(duckdb_logical_type_get_alias(handle)) == "JSON") type.kind = Kind::kJson;
      break;
    case Kind::kList:
      add_child("element", duckdb_list_type_child_type(handle));
      break;
    case Kind::kArray:
      add_child("element", duckdb_array_type_child_type(handle));
      break;
    case Kind::kMap:
      add_child("key", duckdb_map_type_key_type(handle));
      add_child("value", duckdb_map_type_value_type(handle));
      break;
    case Kind::kStruct:
      for (idx_t i = 0; i < duckdb_struct_type_child_count(handle); ++i) {
        add_child(TakeString(duckdb_struct_type_child_name(handle, i)),
                  duckdb_struct_type_child_type(handle, i));
      }
      break;
    default:
      break;
  }
  return type;
}

LogicalType ToLogicalType(const Type& type) {
  PODIUM_CHECK(type.IsReadable() && type.kind != Kind::kJson);
  switch (type.kind) {
    case Kind::kDecimal:
      return LogicalType(duckdb_create_decimal_type(type.precision, type.scale));
    case Kind::kList:
      return LogicalType(duckdb_create_list_type(ToLogicalType(type.children[0].type).get()));
    case Kind::kMap:
      return LogicalType(duckdb_create_map_type(ToLogicalType(type.children[0].type).get(),
                                                ToLogicalType(type.children[1].type).get()));
    case Kind::kStruct:
      return StructType(type);
    default:
      return LogicalType(
          duckdb_create_logical_type(std::ranges::find(kKinds, type.kind, &KindName::kind)->id));
  }
}

std::vector<Column> ResultColumns(QueryResult& result) {
  std::vector<Column> columns;
  columns.reserve(duckdb_column_count(result.address()));
  for (idx_t i = 0; i < duckdb_column_count(result.address()); ++i) {
    columns.push_back(
        {duckdb_column_name(result.address(), i),
         FromLogicalType(LogicalType(duckdb_column_logical_type(result.address(), i)))});
  }
  return columns;
}

}  // namespace podium::sql
