#include "io/sql/row_layout.h"

#include <optional>

#include "base/hash.h"
#include "base/text.h"

namespace podium::sql {
namespace {

/// 0 for a type whose values differ in size.
size_t FixedWidth(duckdb_type id) {
  switch (id) {
    case DUCKDB_TYPE_BOOLEAN:
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_UTINYINT:
      return 1;
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_USMALLINT:
      return 2;
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_UINTEGER:
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DATE:
    case DUCKDB_TYPE_SQLNULL:
      return 4;
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_DOUBLE:
    case DUCKDB_TYPE_TIME:
    case DUCKDB_TYPE_TIME_NS:
    case DUCKDB_TYPE_TIME_TZ:
    case DUCKDB_TYPE_TIMESTAMP:
    case DUCKDB_TYPE_TIMESTAMP_S:
    case DUCKDB_TYPE_TIMESTAMP_MS:
    case DUCKDB_TYPE_TIMESTAMP_NS:
    case DUCKDB_TYPE_TIMESTAMP_TZ:
      return 8;
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_UHUGEINT:
    case DUCKDB_TYPE_INTERVAL:
    case DUCKDB_TYPE_UUID:
      return 16;
    default:
      return 0;
  }
}

/// Frees `name`, which may be null.
std::string HashOfName(char* name) {
  std::string hash = HashHex(name != nullptr ? name : "");
  duckdb_free(name);
  return hash;
}

/// Adds to `meaning` all that decides which values some bytes stand for, and to `names` all else.
std::optional<ValueLayout> LayoutOf(const LogicalType& logical, std::string& meaning,
                                    std::string& names) {
  using Form = ValueLayout::Form;
  duckdb_logical_type type = logical.get();
  const duckdb_type id = duckdb_get_type_id(type);
  ValueLayout layout{.size = FixedWidth(id)};
  names += HashOfName(duckdb_logical_type_get_alias(type));
  std::vector<LogicalType> children;
  switch (id) {
    case DUCKDB_TYPE_BOOLEAN:
      layout.limit = 2;
      break;
    case DUCKDB_TYPE_DECIMAL:
      layout.size = FixedWidth(duckdb_decimal_internal_type(type));
      meaning += Format("{}.{}", int{duckdb_decimal_width(type)}, int{duckdb_decimal_scale(type)});
      break;
    case DUCKDB_TYPE_ENUM:
      layout.size = FixedWidth(duckdb_enum_internal_type(type));
      layout.limit = duckdb_enum_dictionary_size(type);
      for (idx_t i = 0; i < layout.limit; ++i) {
        meaning += HashOfName(duckdb_enum_dictionary_value(type, i));
      }
      break;
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_BLOB:
    case DUCKDB_TYPE_BIT:
    case DUCKDB_TYPE_BIGNUM:
      layout.form = Form::kString;
      break;
    case DUCKDB_TYPE_LIST:
    case DUCKDB_TYPE_MAP:
      layout.form = Form::kList;
      children.emplace_back(duckdb_list_type_child_type(type));
      break;
    case DUCKDB_TYPE_ARRAY:
      layout = {.form = Form::kArray, .size = duckdb_array_type_array_size(type)};
      children.emplace_back(duckdb_array_type_child_type(type));
      break;
    case DUCKDB_TYPE_STRUCT:
    case DUCKDB_TYPE_UNION:  // A struct of its tag and its members.
      layout.form = Form::kStruct;
      children.resize(duckdb_struct_type_child_count(type));
      for (idx_t i = 0; i < children.size(); ++i) {
        children[i] = LogicalType(duckdb_struct_type_child_type(type, i));
        names += HashOfName(duckdb_struct_type_child_name(type, i));
      }
      break;
    default:
      if (layout.size == 0) return std::nullopt;
  }
  meaning += Format(" {}:{}(", static_cast<int>(id), layout.size);
  for (const LogicalType& child : children) {
    std::optional<ValueLayout> member = LayoutOf(child, meaning, names);
    if (!member) return std::nullopt;
    layout.children.push_back(*std::move(member));
  }
  meaning += ')';
  if (id == DUCKDB_TYPE_UNION) layout.children.at(0).limit = children.size() - 1;
  return layout;
}

}  // namespace

Result<RowLayout> RowLayout::Of(std::vector<std::string> names, std::vector<LogicalType> types) {
  const duckdb_type key = duckdb_get_type_id(types.at(0).get());
  if (key != DUCKDB_TYPE_BIGINT && key != DUCKDB_TYPE_UBIGINT) {
    return Fail(Code::kSql, "the rows to keep do not start with a key");
  }
  RowLayout layout{std::move(names), std::move(types)};
  std::string meaning = duckdb_library_version();
  std::string spelling = JoinEach(layout.names, "", [](const auto& name) { return HashHex(name); });
  for (size_t i = 0; i < layout.types.size(); ++i) {
    std::optional<ValueLayout> value = LayoutOf(layout.types[i], meaning, spelling);
    if (!value) {
      return Fail(Code::kUnsupported, Format("cannot keep values of the type of column {}", i));
    }
    layout.values.push_back(*std::move(value));
  }
  layout.fingerprint = Hash64(meaning);
  layout.spelling = Hash64(spelling, layout.fingerprint);
  return layout;
}

duckdb_vector ChildVector(duckdb_vector vector, const ValueLayout& layout, size_t index) {
  if (layout.form == ValueLayout::Form::kList) return duckdb_list_vector_get_child(vector);
  if (layout.form == ValueLayout::Form::kArray) return duckdb_array_vector_get_child(vector);
  return duckdb_struct_vector_get_child(vector, index);
}

}  // namespace podium::sql
