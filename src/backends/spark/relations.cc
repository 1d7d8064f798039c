#include "backends/spark/relations.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/analysis/sql_tokens.h"
#include "tables/lake/types/types.h"

namespace podium::spark {
namespace {

/// Every word, every `a.b`, and the view behind each call such as `delta_scan('…')`.
/// Some name nothing, and a stray match only makes the driver define a view in vain.
template <typename Map>
std::vector<std::string> Mentions(const std::string& sql, const Map& known) {
  const std::vector<sql::Token> tokens = sql::Tokenize(sql);
  std::vector<std::string> names;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string word = ToLower(tokens[i].Name());
    if (known.contains(word)) names.push_back(word);
    if (i + 2 >= tokens.size()) continue;
    if (tokens[i + 1].Is(".")) {
      std::string name = Format("{}.{}", word, ToLower(tokens[i + 2].Name()));
      if (known.contains(name)) names.push_back(std::move(name));
    } else if (word.ends_with("_scan") && tokens[i + 1].Is("(")) {
      for (const auto& [name, ignored] : known) {
        if (name.starts_with("outside.")) names.push_back(name);
      }
    }
  }
  return names;
}

}  // namespace

Relation& Relations::Add(Relation relation) {
  const std::string name = relation.name;
  return relations_[name] = std::move(relation);
}

void Relations::AddFunction(const std::string& name, std::weak_ptr<sql::Portable> function) {
  if (!function.expired()) functions_[name] = std::move(function);
}

void Relations::Clear() {
  relations_.clear();
  functions_.clear();
}

Relation* Relations::Find(const std::string& name) {
  const auto found = relations_.find(name);
  return found == relations_.end() ? nullptr : &found->second;
}

Relation* Relations::Whole(const std::string& query) {
  std::vector<sql::Token> tokens = sql::Tokenize(query);
  std::erase_if(tokens, [](const sql::Token& token) {
    return token.Is("FROM") || token.Is("(") || token.Is(")");
  });
  return tokens.size() == 1 ? Find(tokens[0].Name()) : nullptr;
}

void Relations::CollectNames(const std::string& sql, std::vector<std::string>& seen,
                             std::vector<std::string>& in_order) const {
  for (const std::string& name : Mentions(sql, relations_)) {
    if (std::ranges::contains(seen, name)) continue;
    seen.push_back(name);
    CollectNames(relations_.at(name).query, seen, in_order);
    in_order.push_back(name);
  }
}

std::vector<std::string> Relations::NamesReadBy(const std::string& sql) const {
  std::vector<std::string> seen;
  std::vector<std::string> in_order;
  CollectNames(sql, seen, in_order);
  return in_order;
}

std::vector<Relation*> Relations::ReadBy(const std::string& sql) {
  std::vector<Relation*> relations;
  for (const std::string& name : NamesReadBy(sql)) relations.push_back(Find(name));
  return relations;
}

bool Relations::HasRowsFor(const std::string& sql) const {
  return std::ranges::any_of(NamesReadBy(sql), [&](const std::string& name) {
    const Relation& relation = relations_.at(name);
    return relation.scan || !relation.parts.empty();
  });
}

std::map<std::string, std::shared_ptr<sql::Portable>> Relations::CalledBy(
    const std::string& sql) const {
  std::map<std::string, std::shared_ptr<sql::Portable>> called;
  for (const std::string& name : Mentions(sql, functions_))
    called[name] = functions_.at(name).lock();
  return called;
}

Json ColumnsJson(const std::vector<sql::Column>& columns) {
  return FieldsJson(lake::StoredType({.kind = sql::Kind::kStruct, .children = columns}).fields);
}

}  // namespace podium::spark
