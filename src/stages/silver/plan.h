#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "inputs/values/json/decoder.h"
#include "io/sql/engine.h"
#include "project/project.h"

namespace podium::silver {

/// Beside a stitched user column: its value as the source sent it.
inline constexpr const char* kSentUser = "_sent_user_id";

/// One `enrich` entry, with what it needs to know of the table that it copies from.
struct Enrichment {
  const project::EnrichSpec& spec;
  std::vector<sql::Column> their_key;
  bool has_history = false;
};

/// A silver table with every type known and all of its SQL bound.
struct Plan {
  const project::SilverSpec& spec;
  const project::BronzeSpec& source;

  /// The declared columns, then those that `on_new_field: add` made.
  std::vector<sql::Column> fields;
  std::vector<values::FieldRequest> added_fields;
  std::map<std::string, sql::Type> sql_types;  ///< What each `sql` gives, by column.

  /// `order_by` without `_arrival`.
  std::vector<std::string> order;
  bool ordered_by_arrival = false;

  /// `fields`, then those of history: a row before identity and enrichment.
  std::vector<sql::Column> base_columns;
  std::vector<Enrichment> enrichments;
  std::vector<sql::Column> columns;  ///< As stored.

  /// The columns that can change after a row is written: stitched or copied ones.
  std::vector<std::string> derived;

  [[nodiscard]] bool LatestWins() const { return !order.empty() || ordered_by_arrival; }

  /// Differs whenever the same bronze rows could give other rows.
  [[nodiscard]] std::string Fingerprint() const;
};

/// The columns of another table of the project.
using ColumnsOf = std::function<Result<std::vector<sql::Column>>(const project::TableName&)>;

/// `unread` are the source's fields that no column reads, by path. Errors are kInvalidProject.
Result<Plan> MakePlan(sql::Engine& engine, const project::Project& project,
                      const project::SilverSpec& spec, const ColumnsOf& columns_of,
                      const std::map<std::string, values::UnreadField>& unread);

sql::Type EngineType(const values::ColumnType& type);

/// What the SQL of a rule, or of the declared column at `count`, can name: the first `count`
/// fields, then the bronze columns that they do not hide.
std::vector<sql::Column> VisibleColumns(const Plan& plan, size_t count);

}  // namespace podium::silver
