#include "tables/lake/types/type_spelling.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"
#include "io/sql/sql_text.h"

namespace podium::lake {
namespace {

using iceberg::Json;

enum class Storage {
  kSame,
  kWider,    ///< Every value reads back.
  kPartial,  ///< Each value must be tried.
};

constexpr auto kSameTypes =
    std::to_array<std::string_view>({"BOOLEAN", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DATE",
                                     "TIMESTAMP", "TIMESTAMP WITH TIME ZONE", "VARCHAR", "BLOB"});
constexpr auto kWiderTypes = std::to_array<std::string_view>(
    {"TINYINT", "SMALLINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT", "UHUGEINT",
     "TIMESTAMP_S", "TIMESTAMP_MS", "TIME", "UUID", "JSON"});
constexpr auto kPartialTypes =
    std::to_array<std::string_view>({"HUGEINT", "BIGNUM", "BIT", "INTERVAL", "TIME_NS",
                                     "TIME WITH TIME ZONE", "TIMESTAMP_NS", "GEOMETRY"});

constexpr auto kUnlikeTheirText =
    std::to_array<std::string_view>({"UHUGEINT", "BIGNUM", "INTERVAL", "TIME WITH TIME ZONE"});

std::string InfoText(const Json& type, std::string_view key) {
  const Json info = type.Peek("type_info");
  return info.exists() && info.Peek(key).exists() ? info.Peek(key).String() : "";
}

TypeSpelling Named(const std::string& name, Storage storage) {
  return {.declared = name,
          .encoded = name,
          .example = "NULL::" + name,
          .differs = storage != Storage::kSame,
          .may_not_fit = storage == Storage::kPartial};
}

void Inherit(TypeSpelling& parent, const TypeSpelling& child) {
  parent.differs |= child.differs;
  parent.is_collated |= child.is_collated;
  parent.sorts_otherwise |= child.sorts_otherwise;
  parent.may_not_fit |= child.may_not_fit;
}

TypeSpelling SpellPrimitive(const Json& type, const std::string& name) {
  Storage storage = std::ranges::contains(kWiderTypes, name) ? Storage::kWider : Storage::kSame;
  if (std::ranges::contains(kPartialTypes, name)) storage = Storage::kPartial;
  if (storage == Storage::kSame && !std::ranges::contains(kSameTypes, name)) {
    type.Reject({Code::kUnsupported, Format("a table cannot store the type {}", name),
                 "cast the column to another type, such as JSON or VARCHAR"});
    return {};
  }
  TypeSpelling spelling = Named(name, storage);
  spelling.sorts_otherwise = std::ranges::contains(kUnlikeTheirText, name);
  // Iceberg's timestamps hold microseconds.
  if (name == "TIMESTAMP_NS") spelling.encoded = "VARCHAR";
  if (const std::string collation = InfoText(type, "collation"); !collation.empty()) {
    spelling.example += " COLLATE " + sql::QuoteName(collation);
    spelling.differs = spelling.is_collated = spelling.sorts_otherwise = true;
  }
  return spelling;
}

/// A list, or with a `size` an array.
TypeSpelling SpellList(const TypeSpelling& element, const std::string& size) {
  TypeSpelling list{
      .declared = Format("{}[{}]", element.declared, size),
      .encoded = Format("{}[{}]", element.encoded, size),
      .example = Format("[{}]", element.example),
      .differs = !size.empty(),
  };
  Inherit(list, element);
  return list;
}

TypeSpelling SpellMap(const Json& entry) {
  const std::vector<Json> sides = entry.Peek("type_info").Peek("child_types").Items();
  if (sides.size() != 2) {
    entry.Reject({Code::kCorrupt, "a map's type has no key and value"});
    return {};
  }
  const TypeSpelling key = SpellType(sides[0].Peek("second"));
  const TypeSpelling value = SpellType(sides[1].Peek("second"));
  TypeSpelling map{.declared = Format("MAP({}, {})", key.declared, value.declared),
                   .encoded = Format("MAP({}, {})", key.encoded, value.encoded),
                   .example = Format("map([{}], [{}])", key.example, value.example)};
  Inherit(map, key);
  Inherit(map, value);
  return map;
}

/// A struct's or a union's.
TypeSpelling SpellMembers(const std::string& keyword, const std::vector<Json>& members) {
  TypeSpelling whole;
  std::vector<std::string> declared;
  std::vector<std::string> encoded;
  std::vector<std::string> examples;
  for (const Json& member : members) {
    const std::string given = member.Peek("first").String();
    const std::string name =
        sql::QuoteName(given.empty() ? Format("_{}", declared.size() + 1) : given);
    const TypeSpelling type = SpellType(member.Peek("second"));
    declared.push_back(Format("{} {}", name, type.declared));
    encoded.push_back(Format("{} {}", name, type.encoded));
    examples.push_back(Format("{} := {}", name, type.example));
    Inherit(whole, type);
  }
  whole.declared = Format("{}({})", keyword, Join(declared, ", "));
  whole.encoded = Format("{}({})", keyword, Join(encoded, ", "));
  whole.example = "struct_pack(" + Join(examples, ", ") + ")";
  return whole;
}

TypeSpelling SpellUnion(const Json& info) {
  std::vector<Json> members = info.Peek("child_types").Items();
  // The first is its tag.
  if (!members.empty()) members.erase(members.begin());
  const TypeSpelling spelled = SpellMembers("UNION", members);
  if (spelled.is_collated) {
    info.Reject({Code::kUnsupported, "a table cannot store a collation inside a UNION",
                 "apply COLLATE where the member is read"});
  }
  TypeSpelling spelling = Named(spelled.declared, Storage::kPartial);
  // Its text does not say which member it holds, but its JSON does.
  spelling.encoded = "JSON";
  spelling.sorts_otherwise = true;
  return spelling;
}

}  // namespace

TypeSpelling SpellType(const Json& type) {
  const std::string alias = InfoText(type, "alias");
  const std::string name = alias.empty() ? type.Peek("id").String() : alias;
  const Json info = type.Peek("type_info");
  if (name == "LIST") return SpellList(SpellType(info.Peek("child_type")), "");
  if (name == "ARRAY") {
    return SpellList(SpellType(info.Peek("child_type")), std::to_string(info.Peek("size").Int()));
  }
  if (name == "MAP") return SpellMap(info.Peek("child_type"));
  // Of a bare NULL or an empty list, inside a query. Its result has INTEGER instead.
  if (name == "NULL") return Named("INTEGER", Storage::kSame);
  if (name == "STRUCT") return SpellMembers(name, info.Peek("child_types").Items());
  if (name == "UNION") return SpellUnion(info);
  if (name == "DECIMAL") {
    return Named(Format("DECIMAL({},{})", info.Peek("width").Int(), info.Peek("scale").IntOr(0)),
                 Storage::kSame);
  }
  if (name == "ENUM") {
    const std::vector<std::string> values = info.Peek("values").Each(&Json::String);
    TypeSpelling spelling = Named(Format("ENUM({})", sql::QuoteTexts(values)), Storage::kWider);
    spelling.sorts_otherwise = !std::ranges::is_sorted(values);
    return spelling;
  }
  return SpellPrimitive(type, name);
}

}  // namespace podium::lake
