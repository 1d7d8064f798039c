#include "backends/spark/datasets.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.h"
#include "io/sql/analysis/sql_tokens.h"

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

void Datasets::Add(Dataset dataset) {
  std::unique_ptr<Dataset>& place = datasets_[dataset.name];
  place = std::make_unique<Dataset>(std::move(dataset));
}

void Datasets::AddFunction(const std::string& name, std::weak_ptr<sql::Portable> function) {
  if (!function.expired()) functions_[name] = std::move(function);
}

Dataset* Datasets::Find(const std::string& name) const {
  const auto found = datasets_.find(name);
  return found == datasets_.end() ? nullptr : found->second.get();
}

Dataset* Datasets::Whole(const std::string& query) const {
  std::vector<sql::Token> tokens = sql::Tokenize(query);
  std::erase_if(tokens, [](const sql::Token& token) {
    return token.Is("FROM") || token.Is("(") || token.Is(")");
  });
  return tokens.size() == 1 ? Find(tokens[0].Name()) : nullptr;
}

std::vector<Dataset*> Datasets::ReadBy(const std::string& sql) const {
  std::set<std::string> seen;
  std::vector<Dataset*> in_order;
  const std::function<void(const std::string&)> visit = [&](const std::string& reader) {
    for (const std::string& name : Mentions(reader, datasets_)) {
      if (!seen.insert(name).second) continue;
      visit(Find(name)->view.text());
      in_order.push_back(Find(name));
    }
  };
  visit(sql);
  return in_order;
}

bool Datasets::HasRowsFor(const std::string& sql) const {
  return std::ranges::any_of(ReadBy(sql),
                             [](auto* read) { return read->scan || !read->parts.empty(); });
}

std::map<std::string, std::shared_ptr<sql::Portable>> Datasets::CalledBy(
    const std::string& sql) const {
  std::map<std::string, std::shared_ptr<sql::Portable>> called;
  for (const std::string& name : Mentions(sql, functions_))
    called[name] = functions_.at(name).lock();
  return called;
}

}  // namespace podium::spark
