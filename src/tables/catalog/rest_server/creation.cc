#include <cstdlib>
#include <map>

#include "tables/catalog/rest_server/table_updates.h"

namespace podium::catalog {
namespace {

using NewIds = std::map<int64_t, int64_t>;

/// Replaces an id that the request gave with its new one.
Result<void> Translate(Document& id, const NewIds& new_ids) {
  const auto found = new_ids.find(id.get<int64_t>());
  if (found == new_ids.end()) return Fail(Code::kBadInput, "the schema has no field " + TextOf(id));
  id = found->second;
  return {};
}

/// A spec or a sort order, which the request may leave out.
Result<Document> Translated(const Document& given, const NewIds& new_ids) {
  Document fields = Document::array();
  for (Document field : Member(given, "fields")) {
    PODIUM_TRY(Translate(field.at("source-id"), new_ids));
    field.erase("field-id");
    fields.push_back(std::move(field));
  }
  return Document{{"fields", fields}};
}

}  // namespace

std::vector<Document*> FieldIdsIn(Document& type) {
  std::vector<Document*> ids;
  if (!type.is_object()) return ids;
  if (type.contains("fields")) {
    for (Document& field : type["fields"]) ids.push_back(&field.at("id"));
    for (Document& field : type["fields"]) ids.append_range(FieldIdsIn(field.at("type")));
  }
  for (const char* key : {"element-id", "key-id", "value-id"}) {
    if (type.contains(key)) ids.push_back(&type[key]);
  }
  for (const char* key : {"element", "key", "value"}) {
    if (type.contains(key)) ids.append_range(FieldIdsIn(type[key]));
  }
  return ids;
}

Result<Document> UpdatesToCreate(const Document& request, const std::string& location) {
  Document schema = request.at("schema");
  NewIds new_ids;
  for (int64_t last_id = 0; Document* id : FieldIdsIn(schema)) {
    new_ids[id->get<int64_t>()] = ++last_id;
    *id = last_id;
  }
  if (schema.contains("identifier-field-ids")) {
    for (Document& id : schema["identifier-field-ids"]) PODIUM_TRY(Translate(id, new_ids));
  }
  const Document spec = PODIUM_TRY(Translated(Member(request, "partition-spec"), new_ids));
  const Document order = PODIUM_TRY(Translated(Member(request, "write-order"), new_ids));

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
