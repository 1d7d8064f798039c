#include "project/linker.h"

#include <algorithm>

#include "base/text.h"
#include "project/feature_rules.h"
#include "project/graph.h"
#include "project/specs/enrich_spec.h"
#include "project/sql_rules.h"
#include "project/yaml/fields.h"
#include "project/yaml/source_text.h"
#include "tables/iceberg/table_name.h"

namespace podium::project {
namespace {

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
  std::string role;
  TableName table;
  Names layers;  ///< In the order in which to suggest them.
};

Reader ModelReader(const TableName& model) {
  if (model.role() == TableRole::kGold)
    return {"a gold model", model, {"silver", "gold", "quarantine", "identity"}};
  return {"a silver model", model, {"silver", "bronze", "quarantine", "identity"}};
}

/// A check may compare its table with any layer up to its own.
Reader CheckReader(const TableName& table) {
  Reader reader{Format("a check on a {} table", table.space), {}, {"bronze"}};
  if (table.role() == TableRole::kBronze) return reader;
  reader.layers = {"silver", "bronze", "quarantine", "identity"};
  if (table.role() == TableRole::kGold) reader.layers.insert(reader.layers.begin(), "gold");
  return reader;
}

class Linker {
 public:
  Linker(Project& project, sql::Engine& engine) : project_(project), engine_(engine) {
    for (const BronzeSpec& spec : project.bronze) tables_.push_back(spec.table.name);
    for (const SilverSpec& spec : project.silver) {
      tables_.push_back(spec.table.name);
      tables_.push_back({"quarantine", spec.table.name.name});
      if (spec.identity) tables_.push_back({"identity", spec.table.name.name});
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
    project_.graph = PODIUM_TRY(OrderGraph(vertices_));
    return {};
  }

 private:
  /// Quarantine and identity tables are written with their silver table, and a historical feature
  /// table with its realtime one.
  [[nodiscard]] TableName NodeOf(const TableName& table) const {
    if (const FeatureSpec* group = project_.FindFeatures(table)) return group->table.name;
    const bool is_companion =
        table.role() == TableRole::kQuarantine || table.role() == TableRole::kIdentity;
    return is_companion ? TableName{"silver", table.name} : table;
  }

  [[nodiscard]] Result<void> CheckUse(const TableUse& use, const Reader& reader) const {
    const bool exists = std::ranges::contains(tables_, use.name);
    if (exists && std::ranges::contains(reader.layers, use.name.space)) return {};
    std::vector<TableName> readable;
    for (const std::string& layer : reader.layers) {
      for (const TableName& table : tables_) {
        if (table.space == layer && NodeOf(table) != reader.table) readable.push_back(table);
      }
    }
    return Invalid(use.place,
                   exists ? Format("{} cannot read `{}`", reader.role, use.name.ToString())
                          : Format("unknown table `{}`", Spell(use.name)),
                   SuggestTable(use.name, readable));
  }

  /// SQL may also read other engines' tables, which only the lake knows. A misspelt layer before
  /// one of the project's own names is taken for the slip that it most likely is.
  [[nodiscard]] Result<void> CheckUseInSql(const TableUse& use, const Reader& reader) const {
    const bool is_slip = std::ranges::any_of(tables_, [&](const TableName& table) {
      return table.name == use.name.name && !DidYouMean(use.name.space, {&table.space, 1}).empty();
    });
    const bool is_outside = !use.name.space.empty() && !iceberg::IsPipelineSpace(use.name.space);
    return is_outside && !is_slip ? Result<void>() : CheckUse(use, reader);
  }

  Result<std::vector<TableUse>> LinkSilver(SilverSpec& spec) {
    std::vector<TableUse> uses = {{spec.from, spec.from_place}};
    PODIUM_TRY(CheckUse(uses.back(), {"a silver table's `from`", spec.table.name, {"bronze"}}));
    for (EnrichSpec& enrich : spec.enrich) {
      uses.push_back({enrich.from, enrich.place});
      PODIUM_TRY(CheckUse(uses.back(), {"`enrich`", spec.table.name, {"silver"}}));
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
    PODIUM_TRY(CheckUse(uses.back(), {"a feature group's `from`", spec.table.name, {"silver"}}));
    for (const AttributeSpec& attributes : spec.attributes) {
      uses.push_back({attributes.from, attributes.place});
      PODIUM_TRY(CheckUse(uses.back(), {"`attributes`", spec.table.name, {"silver", "gold"}}));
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
