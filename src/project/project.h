#pragma once

#include <any>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "project/ranking.h"
#include "project/spec.h"
#include "tables/catalog/address.h"

namespace podium::project {

/// The top-level keys: all that a command needs to open the lake.
struct Settings {
  std::string folder;  ///< Absolute, with no symbolic links.
  std::string lake;    ///< Likewise, as far as it exists; or a URL, as `s3://bucket/prefix`.
  catalog::Address catalog;
  /// Pipeline tables that other engines may write through `serve`. `gold.*` is a whole layer.
  std::vector<TableName> allow_writes;
  std::string online;  ///< A URL, which may hold a password; empty for the embedded store.
  std::optional<int64_t> memory_limit_bytes;
  std::optional<int64_t> max_scan_bytes;
  double scan_price_per_tb = 5;
  double storage_price_per_gb_month = 0.023;
  std::string on_failure;                    ///< A webhook's URL, or empty.
  std::map<std::string, std::any> sections;  ///< What `SectionParsers` gave; no value if absent.
};

/// A table of the graph.
struct Node {
  enum class Kind { kBronze, kSilver, kModel, kFeatures };

  Kind kind;
  size_t index;  ///< Into the project's list of that kind.
  TableName name;
  /// The nodes that it waits for, which include those that its checks read.
  std::vector<TableName> upstream;
};

/// A project whose keys, names, references and SQL syntax are right, and that has no cycle.
/// Whether its SQL binds depends on column types, and is checked by `operations::Validate`.
struct Project {
  Settings settings;
  std::vector<BronzeSpec> bronze;
  std::vector<SilverSpec> silver;
  std::vector<ModelSpec> models;
  std::vector<FeatureSpec> features;
  std::vector<RankingSpec> rankings;
  std::vector<ExperimentSpec> experiments;
  std::vector<Node> graph;  ///< Each node comes after its upstream.

  /// These give null where there is none.
  [[nodiscard]] const Node* FindNode(const TableName& name) const;
  [[nodiscard]] const BronzeSpec* FindBronze(const TableName& name) const;
  [[nodiscard]] const SilverSpec* FindSilver(const TableName& name) const;
  [[nodiscard]] const ModelSpec* FindModel(const TableName& name) const;
  [[nodiscard]] const ModelSpec* FindView(const TableName& name) const;
  /// By the name of either of its tables.
  [[nodiscard]] const FeatureSpec* FindFeatures(const TableName& name) const;
  /// Likewise for a feature group's. Tables that are committed with a silver one have none.
  [[nodiscard]] const TableSettings* FindSettings(const TableName& name) const;

  [[nodiscard]] const TableSettings& SettingsOf(const Node& node) const;

  /// Calls `visit` with the node's spec.
  [[nodiscard]] decltype(auto) Visit(const Node& node, const auto& visit) const {
    if (node.kind == Node::Kind::kBronze) return visit(bronze[node.index]);
    if (node.kind == Node::Kind::kSilver) return visit(silver[node.index]);
    return node.kind == Node::Kind::kModel ? visit(models[node.index])
                                           : visit(features[node.index]);
  }
};

/// Reads only the top-level keys, so that a lake stays readable while a model is being edited.
Result<Settings> LoadSettings(const std::string& folder);

/// Writes nothing. Errors are kInvalidProject, and begin with a file and line.
Result<Project> LoadProject(const std::string& folder, sql::Engine& engine);

}  // namespace podium::project
