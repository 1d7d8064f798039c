#include "lake/nested_fields.h"

#include <algorithm>

#include "base/text.h"
#include "engine/sql_text.h"
#include "lake/types.h"

namespace podium::lake {
namespace {

using engine::QuoteName;
using iceberg::Kind;

bool HasStruct(const iceberg::Field& field) {
  return field.type.kind == Kind::kStruct || std::ranges::any_of(field.type.fields, HasStruct);
}

}  // namespace

Result<std::vector<FileNames>> ReadFileNames(Services services, const iceberg::Schema& schema,
                                             const Slices& slices) {
  std::vector<FileNames> names(slices.size());
  if (std::ranges::none_of(schema.fields, HasStruct)) return names;
  for (size_t i = 0; i < slices.size(); ++i) {
    const engine::TextRows fields = PODIUM_TRY(services.engine.Texts(
        Format("SELECT field_id, name FROM parquet_schema({}) WHERE field_id IS NOT NULL",
               engine::QuotePath(services.store.EnginePath(slices[i].file->path)))));
    for (const auto& field : fields) names[i][std::stoi(*field[0])] = field[1].value_or("");
  }
  return names;
}

engine::Type TypeInFile(const iceberg::Type& type, const FileNames& names) {
  engine::Type in_file = EngineType(type);
  if (type.fields.empty()) return in_file;
  std::vector<engine::Column> children;
  for (const iceberg::Field& field : type.fields) {
    if (type.kind != Kind::kStruct) {
      children.push_back({field.name, TypeInFile(field.type, names)});
    } else if (names.contains(field.id)) {
      children.push_back({names.at(field.id), TypeInFile(field.type, names)});
    }
  }
  // With no member left to read, the column is either missing or an error that the engine reports.
  if (!children.empty()) in_file.children = std::move(children);
  return in_file;
}

std::string FromFileType(const std::string& value, const iceberg::Type& type,
                         const FileNames& names) {
  const auto is_renumbered = [&](const iceberg::Field& field) {
    return type.kind == Kind::kStruct && !names.contains(field.id);
  };
  if (TypeInFile(type, names) == EngineType(type) &&
      std::ranges::none_of(type.fields, is_renumbered)) {
    return value;
  }
  const std::string item = Format("item{}", type.fields[0].id);
  if (type.kind == Kind::kList) {
    return Format("list_transform({}, lambda {}: {})", value, item,
                  FromFileType(item, type.fields[0].type, names));
  }
  if (type.kind == Kind::kMap) {
    return Format("map_from_entries(list_transform(map_entries({}), lambda {}: row({}, {})))",
                  value, item, FromFileType(item + ".key", type.fields[0].type, names),
                  FromFileType(item + ".value", type.fields[1].type, names));
  }
  std::vector<std::string> members;
  for (const iceberg::Field& field : type.fields) {
    const auto name = names.find(field.id);
    members.push_back(QuoteName(field.name) + " := " +
                      (name == names.end() ? "NULL::" + EngineType(field.type).ToSql()
                                           : FromFileType(Format("struct_extract({}, {})", value,
                                                                 engine::QuoteText(name->second)),
                                                          field.type, names)));
  }
  return Format("CASE WHEN {} IS NOT NULL THEN struct_pack({}) END", value, Join(members, ", "));
}

}  // namespace podium::lake
