#include "serving/ranking/sources/id_list.h"

#include <cmath>

#include "base/text.h"
#include "io/sql/value_text.h"
#include "serving/store/layout.h"

namespace podium::serving {
namespace {

std::string IdText(const sql::Value& value, const sql::Type& type) {
  if (type.kind == sql::Kind::kVarchar) return value.text;
  // A ranking's SQL has most numbers as doubles.
  if (sql::IsReal(type) && value.real == std::floor(value.real))
    return Format("{:.0f}", value.real);
  std::string json;
  sql::AppendJson(json, value, type);
  return json.starts_with('"') ? json.substr(1, json.size() - 2) : json;
}

}  // namespace

void IdList::Add(const sql::Value& value, const sql::Type& type) {
  if (value.is_null || IsFull()) return;
  if (type.children.empty()) {
    std::string id = IdText(value, type);
    if (!IsReserved(id) && seen_.insert(id).second) ids_.push_back(std::move(id));
    return;
  }
  for (size_t i = 0; i < value.parts.size(); i += type.children.size()) {
    Add(value.parts[i], type.children.front().type);
  }
}

}  // namespace podium::serving
