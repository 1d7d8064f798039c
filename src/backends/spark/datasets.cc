#include "backends/spark/datasets.h"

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

Dataset& Datasets::Add(Dataset dataset) {
  const std::string name = dataset.name;
  return datasets_[name] = std::move(dataset);
}

void Datasets::AddFunction(const std::string& name, std::weak_ptr<sql::Portable> function) {
  if (!function.expired()) functions_[name] = std::move(function);
}

void Datasets::Clear() {
  datasets_.clear();
  functions_.clear();
}

Dataset* Datasets::Find(const std::string& name) {
  const auto found = datasets_.find(name);
  return found == datasets_.end() ? nullptr : &found->second;
}

Dataset* Datasets::Whole(const std::string& query) {
  std::vector<sql::Token> tokens = sql::Tokenize(query);
  std::erase_if(tokens, [](const sql::Token& token) {
    return token.Is("FROM") || token.Is("(") || token.Is(")");
  });
  return tokens.size() == 1 ? Find(tokens[0].Name()) : nullptr;
}

void Datasets::CollectNames(const std::string& sql, std::vector<std::string>& seen,
                            std::vector<std::string>& in_order) const {
  for (const std::string& name : Mentions(sql, datasets_)) {
    if (std::ranges::contains(seen, name)) continue;
    seen.push_back(name);
    CollectNames(datasets_.at(name).view.text(), seen, in_order);
    in_order.push_back(name);
  }
}

std::vector<std::string> Datasets::NamesReadBy(const std::string& sql) const {
  std::vector<std::string> seen;
  std::vector<std::string> in_order;
  CollectNames(sql, seen, in_order);
  return in_order;
}

std::vector<Dataset*> Datasets::ReadBy(const std::string& sql) {
  std::vector<Dataset*> datasets;
  for (const std::string& name : NamesReadBy(sql)) datasets.push_back(Find(name));
  return datasets;
}

bool Datasets::HasRowsFor(const std::string& sql) const {
  return std::ranges::any_of(NamesReadBy(sql), [&](const std::string& name) {
    const Dataset& dataset = datasets_.at(name);
    return dataset.scan || !dataset.parts.empty();
  });
}

std::map<std::string, std::shared_ptr<sql::Portable>> Datasets::CalledBy(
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
