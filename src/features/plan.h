#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "features/sweep/program.h"
#include "silver/plan.h"
#include "stage/context.h"

namespace podium::features {

/// One `attributes` entry.
struct Attributes {
  const project::AttributeSpec& spec;
  engine::Column key;
  std::vector<std::string> columns;  ///< As its table spells them.
  bool has_history = false;
  bool is_unique = false;  ///< Whether its table's own key keeps it to a row per entity.
};

/// A column of a group's tables, and the SQL that gives it.
struct Output {
  engine::Column column;
  std::string sql;
};

/// A feature group with every type known and all of its SQL bound.
struct Plan {
  const project::FeatureSpec& spec;
  const project::SilverSpec& source;
  engine::Column entity;

  Program program;
  std::vector<std::string> inputs;   ///< The SQL of the program's, over the source's columns.
  std::vector<engine::Column> read;  ///< The source's columns that these and the entity name.

  std::vector<Attributes> attributes;
  std::vector<Output> measured;  ///< Over the columns of `SweepSource`.
  std::vector<Output> derived;   ///< Over the attributes, the measured and earlier derived values.
  std::vector<engine::Column> values;  ///< The attributes, then the values as they are declared.

  /// Those of `read` that `enrich` copied by way of the stitched user.
  std::vector<std::string> copied_by_user;
  /// Whether any of `read` depends on identity links.
  bool follows_identity = false;

  /// Whether the entity is `person_id` or the stitched user.
  [[nodiscard]] bool IsOfPeople() const;

  [[nodiscard]] std::vector<engine::Column> RealtimeColumns() const;
  [[nodiscard]] std::vector<engine::Column> HistoricalColumns() const;

  /// Differs whenever the same inputs could give other rows.
  [[nodiscard]] std::string Fingerprint() const;
};

inline constexpr const char* kPerson = "person_id";

/// Errors are kInvalidProject.
Result<Plan> MakePlan(engine::Engine& engine, const project::Project& project,
                      const project::FeatureSpec& spec, const silver::ColumnsOf& columns_of);

/// The plan of a group whose inputs are in the lake. It exposes its attribute tables by name.
Result<Plan> PlanFromLake(const stage::Context& context, const project::FeatureSpec& spec);

/// The columns that `enrich` copies by way of any of `seeds`, at any remove.
std::vector<std::string> CopiedThrough(const project::SilverSpec& table,
                                       std::vector<std::string> seeds);

}  // namespace podium::features
