#include "tables/lake/read/file_fields.h"

#include <algorithm>

#include "base/bounded_cache.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/storage/checksum.h"
#include "tables/iceberg/json.h"
#include "tables/lake/types/types.h"

namespace podium::lake {
namespace {

using sql::QuoteName;

bool HasStruct(const iceberg::Field& field) {
  return field.type.kind == iceberg::Kind::kStruct ||
         std::ranges::any_of(field.type.fields, HasStruct);
}

bool MembersAgree(const iceberg::Field& field, const FileNames& names) {
  return std::ranges::all_of(field.type.fields, [&](const iceberg::Field& child) {
    const auto found = names.find(child.id);
    const bool is_named_alike = found != names.end() && found->second.name == child.name;
    return (field.type.kind != iceberg::Kind::kStruct || is_named_alike) &&
           MembersAgree(child, names);
  });
}

/// Delta gives no ids to the parts of lists and maps, which are there if their owner is.
void AddParts(const iceberg::Field& field, FileNames& names) {
  if (!names.contains(field.id)) return;
  for (const iceberg::Field& child : field.type.fields) {
    if (field.type.kind != iceberg::Kind::kStruct) names.emplace(child.id, FileName{child.name});
    AddParts(child, names);
  }
}

/// Each field's id, its name, and the name of the next: a struct's members follow it.
Result<std::shared_ptr<const sql::TextRows>> FieldsInFile(sql::Engine& engine,
                                                          const std::string& path) {
  static BoundedCache<sql::TextRows> known(MemoryFor(MemoryUse::kCaches) / 8);
  if (auto fields = known.Find(path)) return fields;
  auto fields = std::make_shared<const sql::TextRows>(PODIUM_TRY(engine.Texts(PODIUM_SQL(
      "SELECT field_id, name, lead(name) OVER (ORDER BY column_id) FROM parquet_schema({path})",
      path))));
  // Another engine's file may be replaced under its name.
  constexpr int64_t kBytesPerField = 200;
  if (storage::HasChecksum(path)) known.Add(path, fields, kBytesPerField * std::ssize(*fields));
  return fields;
}

Result<FileNames> NamesById(sql::Engine& engine, const iceberg::Schema& schema,
                            const std::string& path) {
  const auto fields = PODIUM_TRY(FieldsInFile(engine, path));
  FileNames names;
  for (const auto& field : *fields) {
    if (field[0]) names[std::stoi(*field[0])] = {field[1].value_or(""), field[2].value_or("")};
  }
  for (const iceberg::Field& column : schema.fields) AddParts(column, names);
  return names;
}

const sql::Column* FindMapped(const iceberg::Field& field, const NameMapping& mapping,
                              const std::vector<sql::Column>& stored) {
  if (!mapping.names.contains(field.id)) return nullptr;
  for (const std::string& name : mapping.names.at(field.id)) {
    const sql::Column* column = sql::FindColumn(stored, name);
    if (column != nullptr && (mapping.overrides_ids || column->name == name)) return column;
  }
  return nullptr;
}

/// `owner` is a row, struct, list or map, and `stored` its parts in the file.
void AddMapped(const iceberg::Type& owner, const NameMapping& mapping,
               const std::vector<sql::Column>& stored, FileNames& names) {
  for (size_t i = 0; i < owner.fields.size(); ++i) {
    const iceberg::Field& field = owner.fields[i];
    const sql::Column* column = i < stored.size() ? &stored[i] : nullptr;
    if (owner.kind == iceberg::Kind::kStruct) column = FindMapped(field, mapping, stored);
    if (column == nullptr) continue;
    const std::vector<sql::Column>& parts = column->type.children;
    names[field.id] = {column->name, parts.empty() ? "" : parts[0].name};
    AddMapped(field.type, mapping, parts, names);
  }
}

void AddMappedNames(const iceberg::Json& fields, NameMapping& mapping) {
  for (const iceberg::Json& field : fields.Items()) {
    if (const iceberg::Json id = field.Peek("field-id"); id.exists()) {
      mapping.names[id.Int()] = field.Peek("names").Each(&iceberg::Json::String);
    }
    AddMappedNames(field.Peek("fields"), mapping);
  }
}

}  // namespace

Result<FileFields> FindFileFields(Services services, const iceberg::Schema& schema,
                                  const Slice& slice) {
  const NameMapping* mapping = slice.mapping.get();
  const bool has_struct = std::ranges::any_of(schema.fields, HasStruct);
  if (mapping == nullptr && !has_struct) return FileFields();
  FileFields mapped{.by_name = true};
  if (!has_struct && mapping->overrides_ids) {
    for (const iceberg::Field& column : schema.fields) {
      mapped.names[column.id] = {mapping->names.at(column.id).at(0)};
    }
    return mapped;
  }
  const std::string path = sql::QuotePath(services.store.EnginePath(slice.file->path));
  if (mapping == nullptr || !mapping->overrides_ids) {
    FileNames names = PODIUM_TRY(NamesById(services.engine, schema, path));
    if (mapping == nullptr || !names.empty()) return FileFields{.names = std::move(names)};
  }
  const std::vector<sql::Column> stored = PODIUM_TRY(services.engine.Describe(
      PODIUM_SQL("FROM read_parquet({path}, hive_partitioning = false)", path)));
  AddMapped({.kind = iceberg::Kind::kStruct, .fields = schema.fields}, *mapping, stored,
            mapped.names);
  return mapped;
}

sql::Type TypeInFile(const iceberg::Field& field, const FileNames& names) {
  sql::Type type = EngineType(field.type);
  if (!names.contains(field.id)) return type;
  type.children.clear();
  for (const iceberg::Field& child : field.type.fields) {
    if (field.type.kind != iceberg::Kind::kStruct) {
      type.children.push_back({child.name, TypeInFile(child, names)});
    } else if (names.contains(child.id)) {
      type.children.push_back({names.at(child.id).name, TypeInFile(child, names)});
    }
  }
  // Some member must be read, to tell whether the struct itself is null.
  if (field.type.kind == iceberg::Kind::kStruct && type.children.empty()) {
    type.children.push_back({names.at(field.id).first_member, {}});
  }
  return type;
}

std::string FromFileType(const std::string& value, const iceberg::Field& field,
                         const FileNames& names) {
  if (!names.contains(field.id) || MembersAgree(field, names)) return value;
  const std::vector<iceberg::Field>& children = field.type.fields;
  const std::string item = Format("item{}", field.id);
  if (field.type.kind == iceberg::Kind::kList) {
    const std::string element = FromFileType(item, children[0], names);
    return PODIUM_SQL("list_transform({value}, lambda {item}: {element})", value, item, element);
  }
  if (field.type.kind == iceberg::Kind::kMap) {
    const std::string key = FromFileType(item + ".key", children[0], names);
    const std::string mapped = FromFileType(item + ".value", children[1], names);
    return PODIUM_SQL(
        "map_from_entries(list_transform(map_entries({value}), lambda {item}: row({key}, "
        "{mapped})))",
        value, item, key, mapped);
  }
  std::vector<std::string> members;
  for (const iceberg::Field& child : children) {
    std::string member = DefaultSql(child) + "::" + EngineType(child.type).ToSql();
    if (names.contains(child.id)) {
      const std::string name = sql::QuoteText(names.at(child.id).name);
      member =
          FromFileType(PODIUM_SQL("struct_extract({value}, {name})", value, name), child, names);
    }
    members.push_back(QuoteName(child.name) + " := " + member);
  }
  return PODIUM_SQL("CASE WHEN {value} IS NOT NULL THEN struct_pack({members}) END", value,
                    Join(members, ", "));
}

Result<std::shared_ptr<const NameMapping>> ReadNameMapping(const iceberg::TableMetadata& table) {
  const auto property = table.properties.find("schema.name-mapping.default");
  if (property == table.properties.end()) return nullptr;
  auto mapping = std::make_shared<NameMapping>();
  PODIUM_TRY(
      Within("its name mapping", iceberg::ReadJson(property->second, [&](iceberg::Json& root) {
               AddMappedNames(root.is_array() ? root : root.Peek("fields"), *mapping);
             })));
  return mapping;
}

}  // namespace podium::lake
