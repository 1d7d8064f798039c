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

bool MembersAgree(const iceberg::Field& field, const FileNames& names) {
  return std::ranges::all_of(field.type.fields, [&](const iceberg::Field& child) {
    const auto found = names.find(child.id);
    const bool is_named_alike = found != names.end() && found->second.name == child.name;
    return (field.type.kind != Kind::kStruct || is_named_alike) && MembersAgree(child, names);
  });
}

}  // namespace

Result<std::vector<FileNames>> ReadFileNames(Services services, const iceberg::Schema& schema,
                                             const Slices& slices) {
  std::vector<FileNames> names(slices.size());
  if (std::ranges::none_of(schema.fields, HasStruct)) return names;
  for (size_t i = 0; i < slices.size(); ++i) {
    // A struct's members follow it.
    const engine::TextRows fields = PODIUM_TRY(services.engine.Texts(Format(
        "SELECT field_id, name, lead(name) OVER (ORDER BY column_id) FROM parquet_schema({})",
        engine::QuotePath(services.store.EnginePath(slices[i].file->path)))));
    for (const auto& field : fields) {
      if (field[0]) names[i][std::stoi(*field[0])] = {field[1].value_or(""), field[2].value_or("")};
    }
  }
  return names;
}

engine::Type TypeInFile(const iceberg::Field& field, const FileNames& names) {
  engine::Type type = EngineType(field.type);
  if (!names.contains(field.id)) return type;
  type.children.clear();
  for (const iceberg::Field& child : field.type.fields) {
    if (field.type.kind != Kind::kStruct) {
      type.children.push_back({child.name, TypeInFile(child, names)});
    } else if (names.contains(child.id)) {
      type.children.push_back({names.at(child.id).name, TypeInFile(child, names)});
    }
  }
  // Some member must be read, to tell whether the struct itself is null.
  if (field.type.kind == Kind::kStruct && type.children.empty()) {
    type.children.push_back({names.at(field.id).first_member, {}});
  }
  return type;
}

std::string FromFileType(const std::string& value, const iceberg::Field& field,
                         const FileNames& names) {
  if (!names.contains(field.id) || MembersAgree(field, names)) return value;
  const std::vector<iceberg::Field>& children = field.type.fields;
  const std::string item = Format("item{}", field.id);
  if (field.type.kind == Kind::kList) {
    return Format("list_transform({}, lambda {}: {})", value, item,
                  FromFileType(item, children[0], names));
  }
  if (field.type.kind == Kind::kMap) {
    return Format("map_from_entries(list_transform(map_entries({}), lambda {}: row({}, {})))",
                  value, item, FromFileType(item + ".key", children[0], names),
                  FromFileType(item + ".value", children[1], names));
  }
  std::vector<std::string> members;
  for (const iceberg::Field& child : children) {
    std::string member = "NULL::" + EngineType(child.type).ToSql();
    if (names.contains(child.id)) {
      const std::string name = engine::QuoteText(names.at(child.id).name);
      member = FromFileType(Format("struct_extract({}, {})", value, name), child, names);
    }
    members.push_back(QuoteName(child.name) + " := " + member);
  }
  return Format("CASE WHEN {} IS NOT NULL THEN struct_pack({}) END", value, Join(members, ", "));
}

}  // namespace podium::lake
