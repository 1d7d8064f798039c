#include "serving/ranking/sources/id_list.h"

#include <cmath>

#include "base/text.h"
#include "io/sql/value_text.h"
#include "project/ranking.h"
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

bool IdList::IsFull() const {
  return ids_.size() == (most_ > 0 ? most_ : project::kMostCandidates + 1);
}

Result<std::vector<std::string>> IdList::Finish() && {
  if (std::cmp_less_equal(ids_.size(), project::kMostCandidates)) return std::move(ids_);
  return Fail(Code::kBadInput,
              Format("`from` gives more than {} ids", WithThousands(project::kMostCandidates)),
              "keep only the first of them with `n`");
}

}  // namespace podium::serving
