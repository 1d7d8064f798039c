#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/result.h"
#include "io/storage/object_store.h"

namespace podium::catalog {

/// The REST protocol edits metadata as plain JSON, so it also carries what Podium cannot read.
/// Asking one for what it lacks throws; `Checked` turns that into an error.
using Document = nlohmann::json;

Result<Document> ParseDocument(std::string_view text);

/// Reads a metadata file, plain or gzipped.
Result<Document> ReadDocument(storage::ObjectStore& store, const std::string& location);

/// Bytes that are not UTF-8 are replaced.
std::string TextOf(const Document& document);

/// Null where `object` has no such member, and null iterates as an empty list.
const Document& Member(const Document& object, std::string_view key);

/// The item of `list` whose `key` is `value`; null if there is none.
const Document* FindItem(const Document& list, std::string_view key, const Document& value);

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
