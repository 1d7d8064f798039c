#include "tables/catalog/document.h"

#include "tables/iceberg/compression.h"

namespace podium::catalog {

Result<Document> ReadDocument(storage::ObjectStore& store, const std::string& location) {
  const std::string text = PODIUM_TRY(iceberg::GunzipIfPacked(PODIUM_TRY(store.Read(location))));
  Result<Document> document = ParseJson(text);
  if (document && document->contains("format-version")) return document;
  return Fail(Code::kCorrupt, location + " is not an Iceberg metadata file");
}

std::string TextOf(const Document& document) {
  return document.dump(-1, ' ', false, Document::error_handler_t::replace);
}

const Document& Member(const Document& object, std::string_view key) {
  static const Document null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

const Document* FindItem(const Document& list, std::string_view key, const Document& value) {
  for (const Document& item : list) {
    if (Member(item, key) == value) return &item;
  }
  return nullptr;
}

Document RefsOf(const Document& table) {
  Document refs = Member(table, "refs").is_object() ? table.at("refs") : Document::object();
  const Document& current = Member(table, "current-snapshot-id");
  if (!refs.contains("main") && !current.is_null() && current != -1) {
    refs["main"] = {{"snapshot-id", current}, {"type", "branch"}};
  }
  return refs;
}

}  // namespace podium::catalog
