#include "project/linker.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "project/feature_rules.h"
#include "project/specs/table_specs.h"
#include "project/sql_rules.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

using enum TableRole;

/// The candidate that `wrong` most likely means, judged by the name after the dot.
std::string SuggestTable(const TableName& wrong, std::vector<TableName> candidates) {
  if (candidates.empty()) return "declare that table first";
  std::ranges::stable_partition(candidates,
                                [&](const TableName& table) { return table.space == wrong.space; });
  auto match = std::ranges::find(candidates, wrong.name, &TableName::name);
  if (match == candidates.end()) {
    match = std::ranges::find_if(candidates, [&](const TableName& table) {
      return !DidYouMean(wrong.name, {&table.name, 1}).empty();
    });
  }
  if (match != candidates.end()) return Format("did you mean `{}`?", match->ToString());
  Names names;
  for (const TableName& table : candidates) names.push_back(table.ToString());
  std::ranges::sort(names);
  return "it can read: " + Join(names, ", ");
}

std::string Spell(const TableName& name) {
  return name.space.empty() ? name.name : name.ToString();
}

/// Who names a table, and the layers that it may name.
struct Reader {
  std::string title;
  TableName table;
  std::vector<TableRole> layers;  ///< In the order in which to suggest them.
};

Reader ModelReader(const TableName& model) {
  if (model.role() == kGold)
    return {"a gold model", model, {kSilver, kGold, kQuarantine, kIdentity}};
  return {"a silver model", model, {kSilver, kBronze, kQuarantine, kIdentity}};
}

/// A check may compare its table with any layer up to its own.
Reader CheckReader(const TableName& table) {
  Reader reader{Format("a check on a {} table", table.space), {}, {kBronze}};
  if (table.role() == kBronze) return reader;
  reader.layers = {kSilver, kBronze, kQuarantine, kIdentity};
  if (table.role() == kGold) reader.layers.insert(reader.layers.begin(), kGold);
  return reader;
}

/// Each name once, in order.
std::vector<TableName> DistinctNames(const std::vector<TableUse>& uses) {
  std::set<TableName> names;
  for (const TableUse& use : uses) names.insert(use.name);
  return {names.begin(), names.end()};
}

/// A node before it has its place in the order.
struct Vertex {
  Node node;                    ///< `upstream` is empty.
  std::vector<TableUse> edges;  ///< Each names a vertex.
};

/// Keeps the order of its visits, except that each node follows its upstream. A cycle is an error.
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

class Linker {
 public:
  Linker(Project& project, sql::Engine& engine) : project_(project), engine_(engine) {
    for (const BronzeSpec& spec : project.bronze) tables_.push_back(spec.table.name);
    for (const SilverSpec& spec : project.silver) {
      tables_.push_back(spec.table.name);
      tables_.push_back(TableName::Of(kQuarantine, spec.table.name.name));
      if (spec.identity) tables_.push_back(TableName::Of(kIdentity, spec.table.name.name));
    }
    for (const ModelSpec& spec : project.models) tables_.push_back(spec.table.name);
    for (const FeatureSpec& spec : project.features) {
      for (const TableName& name : spec.Tables()) tables_.push_back(name);
    }
  }

  Result<void> Link() {
    for (size_t i = 0; i < project_.bronze.size(); ++i) {
      PODIUM_TRY(AddVertex(Node::Kind::kBronze, i, project_.bronze[i].table, {}));
    }
    for (size_t i = 0; i < project_.silver.size(); ++i) {
      SilverSpec& spec = project_.silver[i];
      std::vector<TableUse> uses = PODIUM_TRY(LinkSilver(spec));
      PODIUM_TRY(AddVertex(Node::Kind::kSilver, i, spec.table, std::move(uses)));
    }
    for (size_t i = 0; i < project_.models.size(); ++i) {
      ModelSpec& spec = project_.models[i];
      std::vector<TableUse> uses = PODIUM_TRY(LinkModel(spec));
      PODIUM_TRY(AddVertex(Node::Kind::kModel, i, spec.table, std::move(uses)));
    }
    for (size_t i = 0; i < project_.features.size(); ++i) {
      FeatureSpec& spec = project_.features[i];
      std::vector<TableUse> uses = PODIUM_TRY(LinkFeatures(spec));
      PODIUM_TRY(AddVertex(Node::Kind::kFeatures, i, spec.table, std::move(uses)));
      PODIUM_TRY(CheckFeatureChecks(spec));
    }
    Sorter sorter(vertices_);
    for (const Vertex& vertex : vertices_) PODIUM_TRY(sorter.Visit(vertex.node.name));
    project_.graph = sorter.TakeOrder();
    return {};
  }

 private:
  /// Quarantine and identity tables are written with their silver table, and a historical feature
  /// table with its realtime one.
  [[nodiscard]] TableName NodeOf(const TableName& table) const {
    if (const FeatureSpec* group = project_.FindFeatures(table)) return group->table.name;
    const bool is_companion = table.role() == kQuarantine || table.role() == kIdentity;
    return is_companion ? TableName::Of(kSilver, table.name) : table;
  }

  [[nodiscard]] Result<void> CheckUse(const TableUse& use, const Reader& reader) const {
    const bool exists = std::ranges::contains(tables_, use.name);
    if (exists && std::ranges::contains(reader.layers, use.name.role())) return {};
    std::vector<TableName> readable;
    for (const TableRole layer : reader.layers) {
      for (const TableName& table : tables_) {
        if (table.role() == layer && NodeOf(table) != reader.table) readable.push_back(table);
      }
    }
    return Invalid(use.place,
                   exists ? Format("{} cannot read `{}`", reader.title, use.name.ToString())
                          : Format("unknown table `{}`", Spell(use.name)),
                   SuggestTable(use.name, readable));
  }

  /// SQL may also read other engines' tables, which only the lake knows. A misspelt layer before
  /// one of the project's own names is taken for the slip that it most likely is.
  [[nodiscard]] Result<void> CheckUseInSql(const TableUse& use, const Reader& reader) const {
    const bool is_slip = std::ranges::any_of(tables_, [&](const TableName& table) {
      return table.name == use.name.name && !DidYouMean(use.name.space, {&table.space, 1}).empty();
    });
    const bool is_outside = !use.name.space.empty() && use.name.role() == kForeign;
    return is_outside && !is_slip ? Result<void>() : CheckUse(use, reader);
  }

  Result<std::vector<TableUse>> LinkSilver(SilverSpec& spec) {
    std::vector<TableUse> uses = {{spec.from, spec.from_place}};
    PODIUM_TRY(CheckUse(uses.back(), {"a silver table's `from`", spec.table.name, {kBronze}}));
    for (EnrichSpec& enrich : spec.enrich) {
      uses.push_back({enrich.from, enrich.place});
      PODIUM_TRY(CheckUse(uses.back(), {"`enrich`", spec.table.name, {kSilver}}));
      PODIUM_TRY(BindEnrich(enrich, spec, project_));
    }
    PODIUM_TRY(CheckRowExpressions(engine_, spec));
    return uses;
  }

  Result<std::vector<TableUse>> LinkModel(ModelSpec& model) {
    std::vector<TableUse> uses = PODIUM_TRY(AnalyzeModel(engine_, model));
    for (const TableUse& use : uses) PODIUM_TRY(CheckUseInSql(use, ModelReader(model.table.name)));
    model.inputs = DistinctNames(uses);
    if (model.incremental && !std::ranges::contains(model.inputs, model.incremental->from)) {
      return Invalid(model.incremental->by.place,
                     Format("`incremental` follows `{}`, which {} does not read",
                            Spell(model.incremental->from), model.query.place.file),
                     SuggestTable(model.incremental->from, model.inputs));
    }
    return uses;
  }

  Result<std::vector<TableUse>> LinkFeatures(const FeatureSpec& spec) {
    std::vector<TableUse> uses = {{spec.from, spec.from_place}};
    PODIUM_TRY(CheckUse(uses.back(), {"a feature group's `from`", spec.table.name, {kSilver}}));
    for (const AttributeSpec& attributes : spec.attributes) {
      uses.push_back({attributes.from, attributes.place});
      PODIUM_TRY(CheckUse(uses.back(), {"`attributes`", spec.table.name, {kSilver, kGold}}));
    }
    PODIUM_TRY(CheckFeatures(engine_, project_, spec));
    return uses;
  }

  Result<void> AddVertex(Node::Kind kind, size_t index, TableSettings& table,
                         std::vector<TableUse> edges) {
    for (Check& check : table.checks) {
      const std::vector<TableUse> uses = PODIUM_TRY(AnalyzeCheck(engine_, check));
      for (const TableUse& use : uses) {
        PODIUM_TRY(CheckUse(use, CheckReader(table.name)));
        if (NodeOf(use.name) != table.name) edges.push_back(use);
      }
      check.inputs = DistinctNames(uses);
    }
    for (TableUse& edge : edges) edge.name = NodeOf(edge.name);
    vertices_.push_back({{kind, index, table.name}, std::move(edges)});
    return {};
  }

  Project& project_;
  sql::Engine& engine_;
  std::vector<TableName> tables_;  ///< All that can be named.
  std::vector<Vertex> vertices_;
};

}  // namespace

Result<void> LinkTables(Project& project, sql::Engine& engine) {
  return Linker(project, engine).Link();
}

}  // namespace podium::project
