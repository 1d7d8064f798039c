#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/iceberg/json.h"
#include "tables/iceberg/table_name.h"

namespace podium::catalog {

/// The REST protocol edits metadata as plain JSON, so it also carries what Podium cannot read.
/// Asking one for what it lacks throws; `Checked` turns that into an error.
using Document = nlohmann::json;

using iceberg::ParseJson;

/// Reads a metadata file, plain or gzipped.
Result<Document> ReadDocument(storage::ObjectStore& store, const std::string& location);

/// Bytes that are not UTF-8 are replaced.
std::string TextOf(const Document& document);

/// Null where `object` has no such member, and null iterates as an empty list.
const Document& Member(const Document& object, std::string_view key);

/// The item of `list` whose `key` is `value`; null if there is none.
const Document* FindItem(const Document& list, std::string_view key, const Document& value);

/// One table's change, as the protocol spells it.
struct RestChange {
  iceberg::TableName name;
  Document requirements;
  Document updates;
};

/// One of a table's lists, of which one item is in use, and the protocol's updates to it.
struct IdList {
  const char* list;
  const char* id;
  const char* in_use;
  const char* add_action;
  const char* item;
  const char* use_action;
  const char* use_id;
};

inline constexpr IdList kSchemas{"schemas", "schema-id",          "current-schema-id", "add-schema",
                                 "schema",  "set-current-schema", "schema-id"};
inline constexpr IdList kSpecs{"partition-specs",  "spec-id", "default-spec-id", "add-spec", "spec",
                               "set-default-spec", "spec-id"};
inline constexpr IdList kOrders{"sort-orders",    "order-id",   "default-sort-order-id",
                                "add-sort-order", "sort-order", "set-default-sort-order",
                                "sort-order-id"};

/// Each branch and tag, by name. Older files leave `main` out.
Document RefsOf(const Document& table);

/// What `step` gives, or kCorrupt if a document, called `what`, did not have the expected shape.
template <typename Step>
auto Checked(std::string_view what, Step step) -> decltype(step()) {
  try {
    return step();
  } catch (const Document::exception& problem) {
    const std::string_view report = problem.what();
    return Within(what, {Code::kCorrupt, std::string(report.substr(report.find(' ') + 1))});
  }
}

}  // namespace podium::catalog
