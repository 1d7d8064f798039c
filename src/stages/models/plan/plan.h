#pragma once

// A model as a graph of a few operators, each of which can turn its inputs' changes into its own.
// Groups, windows and limits keep state, which also remembers the rows that they gave. Only
// projections and filters read the clock.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stages/models/plan/expression.h"
#include "tables/iceberg/table_name.h"

namespace podium::models {

struct ColumnInfo {
  std::string type;
  std::string label;                ///< For people.
  bool has_unnamed_struct = false;  ///< No working table can hold it, and `type` names its members.
};

/// How an aggregate follows the changes to its group.
enum class Merge { kRecompute, kCount, kSum, kAverage, kMin, kMax, kAny, kAll };

/// A column that an operator makes.
struct Definition {
  ColumnId column = 0;
  Expression value;

  // Of an aggregate. `value` is its call, less the filter.
  std::string function;
  Merge merge = Merge::kRecompute;
  std::optional<ColumnId> argument;  ///< If it merges.
  std::optional<ColumnId> filter;
};

struct JoinKey {
  Expression left;
  Expression right;
  bool matches_null = false;
};

struct Ordering {
  Expression value;
  std::string direction;  ///< As in `DESC NULLS LAST`.
};

struct Node;
using NodePtr = std::shared_ptr<Node>;

struct Node {
  enum class Kind {
    kTable,
    kConstant,  ///< The rows of `conditions[0]`, whose columns the definitions name.
    kProject,
    kFilter,
    kUnnest,
    kUnion,  ///< Each input has its columns.
    kJoin,
    kGroup,
    kWindow,
    kLimit,
  };

  /// All but the first give, for each left row, rows that depend only on its matches.
  enum class Join {
    kInner,
    kLeft,
    kExists,  ///< Defines one column: whether there is a match.
    kSingle,  ///< A left join that fails on a second match.
  };

  Kind kind = Kind::kProject;
  std::vector<NodePtr> inputs;
  std::vector<ColumnId> columns;  ///< Those without a definition come from the inputs.
  std::vector<Definition> definitions;
  std::vector<Expression> conditions;  ///< Of a filter, or of a join beside its keys.
  std::vector<ColumnId> keys;          ///< A group's, or a window's partition.

  iceberg::TableName table;

  Join join = Join::kInner;
  std::vector<JoinKey> join_keys;

  std::vector<Ordering> order;  ///< Of a limit.
  int64_t limit = 0;
  int64_t offset = 0;

  bool is_shared = false;  ///< Several nodes may read it, so none may move its own work into it.

  [[nodiscard]] const Node& input() const { return *inputs.front(); }
  [[nodiscard]] bool HasState() const { return kind >= Kind::kGroup; }

  /// The column's definition, or else the column itself.
  [[nodiscard]] Expression ValueOf(ColumnId column) const;

  /// An expression over its columns, as one over its input's.
  [[nodiscard]] Expression Below(const Expression& expression) const;

  /// All that it computes and tests.
  [[nodiscard]] std::vector<Expression> Expressions() const;
};

struct Plan {
  std::vector<ColumnInfo> columns;
  std::vector<NodePtr> nodes;  ///< Each after its inputs.
  std::vector<ColumnId> outputs;
  std::vector<Ordering> order;  ///< The model's own ORDER BY.

  /// Why a change of the clock rebuilds it; empty if it does not.
  std::string clock_obstacle;

  /// Differs between plans whose states differ in form or meaning.
  std::string signature;

  [[nodiscard]] const Node& root() const { return *nodes.back(); }
  [[nodiscard]] bool HasState() const;
  [[nodiscard]] std::vector<iceberg::TableName> Tables() const;

  /// Whether it may break ties or add doubles, which SQL leaves to the order of rows.
  [[nodiscard]] bool SettlesOpenResults() const;
};

/// Why a model can only be rebuilt, as in "it takes a SAMPLE".
using Obstacle = std::string;

}  // namespace podium::models
