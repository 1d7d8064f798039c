#include <algorithm>
#include <array>

#include "io/sql/handles.h"

namespace podium::sql {
namespace {

struct KindOfId {
  duckdb_type id;
  Kind kind;
};

constexpr auto kKinds = std::to_array<KindOfId>({
    {DUCKDB_TYPE_BOOLEAN, Kind::kBoolean},
    {DUCKDB_TYPE_TINYINT, Kind::kTinyInt},
    {DUCKDB_TYPE_SMALLINT, Kind::kSmallInt},
    {DUCKDB_TYPE_INTEGER, Kind::kInteger},
    {DUCKDB_TYPE_BIGINT, Kind::kBigInt},
    {DUCKDB_TYPE_HUGEINT, Kind::kHugeInt},
    {DUCKDB_TYPE_UTINYINT, Kind::kUTinyInt},
    {DUCKDB_TYPE_USMALLINT, Kind::kUSmallInt},
    {DUCKDB_TYPE_UINTEGER, Kind::kUInteger},
    {DUCKDB_TYPE_UBIGINT, Kind::kUBigInt},
    {DUCKDB_TYPE_UHUGEINT, Kind::kUHugeInt},
    {DUCKDB_TYPE_FLOAT, Kind::kFloat},
    {DUCKDB_TYPE_DOUBLE, Kind::kDouble},
    {DUCKDB_TYPE_DECIMAL, Kind::kDecimal},
    {DUCKDB_TYPE_DATE, Kind::kDate},
    {DUCKDB_TYPE_TIME, Kind::kTime},
    {DUCKDB_TYPE_TIMESTAMP, Kind::kTimestamp},
    {DUCKDB_TYPE_TIMESTAMP_TZ, Kind::kTimestampTz},
    {DUCKDB_TYPE_TIMESTAMP_S, Kind::kTimestampOtherUnit},
    {DUCKDB_TYPE_TIMESTAMP_MS, Kind::kTimestampOtherUnit},
    {DUCKDB_TYPE_TIMESTAMP_NS, Kind::kTimestampOtherUnit},
    {DUCKDB_TYPE_VARCHAR, Kind::kVarchar},
    {DUCKDB_TYPE_BLOB, Kind::kBlob},
    {DUCKDB_TYPE_UUID, Kind::kUuid},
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

Type FromLogicalType(const LogicalType& logical) {
  duckdb_logical_type handle = logical.get();
  const auto* known = std::ranges::find(kKinds, duckdb_get_type_id(handle), &KindOfId::id);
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
          duckdb_create_logical_type(std::ranges::find(kKinds, type.kind, &KindOfId::kind)->id));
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
