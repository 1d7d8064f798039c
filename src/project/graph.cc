#include "project/graph.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

class Sorter {
 public:
  explicit Sorter(const std::vector<Vertex>& vertices) {
    for (const Vertex& vertex : vertices) waiting_[vertex.node.name] = &vertex;
  }

  Result<void> Visit(const TableName& name) {
    const auto found = waiting_.find(name);
    if (found == waiting_.end()) return {};
    const Vertex& vertex = *found->second;
    path_.push_back(name);
    for (const TableUse& edge : vertex.edges) {
      if (std::ranges::contains(path_, edge.name)) return Cycle(edge);
      PODIUM_TRY(Visit(edge.name));
    }
    path_.pop_back();
    waiting_.erase(name);
    order_.push_back(vertex.node);
    order_.back().upstream = DistinctNames(vertex.edges);
    return {};
  }

  std::vector<Node> TakeOrder() { return std::move(order_); }

 private:
  /// Starts with the table in whose text `closing` stands.
  [[nodiscard]] std::unexpected<Error> Cycle(const TableUse& closing) const {
    std::vector<std::string> names = {path_.back().ToString()};
    for (auto step = std::ranges::find(path_, closing.name); step != path_.end(); ++step) {
      names.push_back(step->ToString());
    }
    return Invalid(closing.place, "tables read each other in a cycle: " + Join(names, " -> "),
                   "no table can be built from itself; remove one of these references");
  }

  std::map<TableName, const Vertex*> waiting_;
  std::vector<TableName> path_;
  std::vector<Node> order_;
};

}  // namespace

Result<std::vector<Node>> OrderGraph(const std::vector<Vertex>& vertices) {
  Sorter sorter(vertices);
  for (const Vertex& vertex : vertices) PODIUM_TRY(sorter.Visit(vertex.node.name));
  return sorter.TakeOrder();
}

std::vector<TableName> DistinctNames(const std::vector<TableUse>& uses) {
  std::set<TableName> names;
  for (const TableUse& use : uses) names.insert(use.name);
  return {names.begin(), names.end()};
}

}  // namespace podium::project
