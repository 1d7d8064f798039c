#include "tables/iceberg/evolution.h"

#include <algorithm>
#include <set>

#include "base/random.h"
#include "base/text.h"

namespace podium::iceberg {
namespace {

/// Checks what the caller built, and names the parts of lists and maps as Iceberg does.
Result<void> Normalise(std::vector<Field>& fields) {
  if (fields.empty()) return Fail(Code::kInvalidProject, "a table or a struct needs a column");
  std::set<std::string_view> names;
  for (Field& field : fields) {
    if (field.name.empty()) return Fail(Code::kInvalidProject, "a column has no name");
    if (!names.insert(field.name).second) {
      return Fail(Code::kInvalidProject, Format("two columns are named `{}`", field.name),
                  "rename one of them");
    }
    std::vector<Field>& parts = field.type.fields;
    if (field.type.kind == Kind::kList) {
      PODIUM_CHECK(parts.size() == 1);
      parts[0].name = "element";
    } else if (field.type.kind == Kind::kMap) {
      PODIUM_CHECK(parts.size() == 2);
      parts[0].name = "key";
      parts[0].required = true;
      parts[1].name = "value";
    }
    if (field.type.IsNested()) PODIUM_TRY(Normalise(parts));
  }
  return {};
}

/// Whether files written as `from` can be read as `to`. A struct's members evolve one by one.
bool ReadsAs(const Type& from, const Type& to) {
  if (from.kind != to.kind) {
    return (from.kind == Kind::kInt && to.kind == Kind::kLong) ||
           (from.kind == Kind::kFloat && to.kind == Kind::kDouble);
  }
  switch (from.kind) {
    case Kind::kDecimal:
      return from.scale == to.scale && from.precision <= to.precision;
    case Kind::kFixed:
      return from.length == to.length;
    case Kind::kList:
    case Kind::kMap:
      return std::ranges::equal(from.fields, to.fields, ReadsAs, &Field::type, &Field::type);
    default:
      return true;
  }
}

/// Numbers one level before the levels below it, as the reference implementation does.
void AssignIds(std::vector<Field>& fields, std::span<const Field> before, int& last_id) {
  std::vector<std::span<const Field>> parts_before;
  for (Field& field : fields) {
    const auto old = std::ranges::find(before, field.name, &Field::name);
    const bool kept = old != before.end() && ReadsAs(old->type, field.type);
    field.id = kept ? old->id : ++last_id;
    field.initial_default = kept ? old->initial_default : Literal();
    field.other = kept ? old->other : "";
    parts_before.push_back(kept ? std::span(old->type.fields) : std::span<const Field>());
  }
  for (size_t i = 0; i < fields.size(); ++i)
    AssignIds(fields[i].type.fields, parts_before[i], last_id);
}

/// The id of the schema or spec that has the same fields; `wanted` is added if there is none.
template <typename T>
int Intern(std::vector<T>& known, T wanted, int preferred_id) {
  const T* match = nullptr;
  wanted.id = 0;
  for (const T& item : known) {
    if (item.fields == wanted.fields && (match == nullptr || item.id == preferred_id))
      match = &item;
    wanted.id = std::max(wanted.id, item.id + 1);
  }
  return match != nullptr ? match->id : known.emplace_back(std::move(wanted)).id;
}

/// `schema` with the new names. A column that takes the name of a renamed one is a new column.
Schema Renamed(const Schema& schema, const EarlierNames& renamed) {
  Schema result = schema;
  for (const auto& [name, earlier_names] : renamed) {
    if (schema.Find(name) != nullptr) continue;
    for (const std::string& earlier : earlier_names) {
      const Field* column = schema.Find(earlier);
      if (column == nullptr) continue;
      std::ranges::find(result.fields, column->id, &Field::id)->name = name;
      break;
    }
  }
  return result;
}

void SetSchema(TableMetadata& table, std::vector<Field> columns, const EarlierNames& renamed) {
  const Schema before = table.schemas.empty() ? Schema{} : Renamed(table.CurrentSchema(), renamed);
  AssignIds(columns, before.fields, table.last_column_id);
  Schema schema{.fields = std::move(columns)};
  const bool keeps_identifier = std::ranges::all_of(before.identifier_field_ids, [&](int id) {
    const Field* field = schema.FindById(id);
    return field != nullptr && field->required;
  });
  if (keeps_identifier) schema.identifier_field_ids = before.identifier_field_ids;
  table.current_schema_id = Intern(table.schemas, std::move(schema), table.current_schema_id);
}

/// Java refuses a table that is sorted by a column that it no longer has.
void DropBrokenSortOrders(TableMetadata& table) {
  const Schema& schema = table.CurrentSchema();
  std::erase_if(table.sort_orders, [&](const SortOrder& order) {
    return std::ranges::any_of(order.fields, [&](const SortField& field) {
      return schema.FindById(field.source_id) == nullptr;
    });
  });
  if (std::ranges::contains(table.sort_orders, table.default_sort_order_id, &SortOrder::id)) return;
  table.default_sort_order_id = 0;
  if (!std::ranges::contains(table.sort_orders, 0, &SortOrder::id))
    table.sort_orders.emplace_back();
}

}  // namespace

Result<TableMetadata> NewTable(std::string location, std::vector<Field> columns,
                               std::span<const PartitionTerm> partitioning) {
  TableMetadata table{.uuid = RandomUuid(), .location = std::move(location)};
  PODIUM_TRY(Evolve(table, std::move(columns), partitioning));
  return table;
}

Result<void> Evolve(TableMetadata& table, std::vector<Field> columns,
                    std::span<const PartitionTerm> partitioning, const EarlierNames& renamed) {
  PODIUM_TRY(Normalise(columns));
  TableMetadata next = table;
  SetSchema(next, std::move(columns), renamed);
  DropBrokenSortOrders(next);
  PartitionSpec spec{.fields = PODIUM_TRY(BindPartitioning(next, partitioning))};
  next.default_spec_id = Intern(next.specs, std::move(spec), next.default_spec_id);
  table = std::move(next);
  return {};
}

void RestoreSchema(TableMetadata& table, int schema_id) {
  table.current_schema_id = schema_id;
  DropBrokenSortOrders(table);
  RenameClashingFields(table);
  if (!table.DefaultSpec().BindsTo(table.CurrentSchema())) {
    table.default_spec_id = UnpartitionedSpecId(table);
  }
}

int UnpartitionedSpecId(TableMetadata& table) {
  return Intern(table.specs, PartitionSpec{}, table.default_spec_id);
}

}  // namespace podium::iceberg
