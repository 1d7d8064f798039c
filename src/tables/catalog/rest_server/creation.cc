#include <cstdlib>
#include <map>

#include "base/text.h"
#include "tables/catalog/rest_server/table_updates.h"

namespace podium::catalog {
namespace {

/// Numbers one level before the levels below it, as the reference implementation does.
class Numbering {
 public:
  void Renumber(Document& type) {
    if (!type.is_object()) return;
    if (type.at("type") == "struct") {
      for (Document& field : type.at("fields")) Assign(field.at("id"));
      for (Document& field : type.at("fields")) Renumber(field.at("type"));
    } else if (type.at("type") == "list") {
      Assign(type.at("element-id"));
      Renumber(type.at("element"));
    } else {
      Assign(type.at("key-id"));
      Assign(type.at("value-id"));
      Renumber(type.at("key"));
      Renumber(type.at("value"));
    }
  }

  /// Replaces an id that the request gave with its new one.
  Result<void> Translate(Document& id) const {
    const auto found = new_ids_.find(id.get<int64_t>());
    if (found == new_ids_.end()) {
      return Fail(Code::kBadInput, Format("the schema has no field {}", TextOf(id)));
    }
    id = found->second;
    return {};
  }

 private:
  void Assign(Document& id) {
    new_ids_[id.get<int64_t>()] = ++last_id_;
    id = last_id_;
  }

  std::map<int64_t, int64_t> new_ids_;
  int64_t last_id_ = 0;
};

/// A spec or a sort order, which the request may leave out.
Result<Document> Translated(const Document& given, const Numbering& numbering) {
  Document fields = Document::array();
  for (Document field : Member(given, "fields")) {
    PODIUM_TRY(numbering.Translate(field.at("source-id")));
    field.erase("field-id");
    fields.push_back(std::move(field));
  }
  return Document{{"fields", fields}};
}

}  // namespace

Result<Document> UpdatesToCreate(const Document& request, const std::string& location) {
  Numbering numbering;
  Document schema = request.at("schema");
  numbering.Renumber(schema);
  if (schema.contains("identifier-field-ids")) {
    for (Document& id : schema["identifier-field-ids"]) PODIUM_TRY(numbering.Translate(id));
  }
  const Document spec = PODIUM_TRY(Translated(Member(request, "partition-spec"), numbering));
  const Document order = PODIUM_TRY(Translated(Member(request, "write-order"), numbering));

  Document properties = Member(request, "properties");
  if (properties.is_null()) properties = Document::object();
  const long version = std::strtol(properties.value("format-version", "2").c_str(), nullptr, 10);
  properties.erase("format-version");
  return Document{{{"action", "upgrade-format-version"}, {"format-version", version}},
                  {{"action", "add-schema"}, {"schema", schema}},
                  {{"action", "set-current-schema"}, {"schema-id", -1}},
                  {{"action", "add-spec"}, {"spec", spec}},
                  {{"action", "set-default-spec"}, {"spec-id", -1}},
                  {{"action", "add-sort-order"}, {"sort-order", order}},
                  {{"action", "set-default-sort-order"}, {"sort-order-id", -1}},
                  {{"action", "set-location"}, {"location", location}},
                  {{"action", "set-properties"}, {"updates", properties}}};
}

}  // namespace podium::catalog
