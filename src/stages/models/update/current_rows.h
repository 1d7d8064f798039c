#pragma once

// A node's rows as they are after the changes, from the tables and from state that is up to date.

#include <string>
#include <vector>

#include "stages/models/update/workspace.h"

namespace podium::models {

/// The values that rows are sought by.
struct Search {
  struct Key {
    Expression value;    ///< Over the rows that are sought.
    std::string column;  ///< Of `wanted`, with the same type.
    bool may_be_null = true;
  };

  std::vector<Key> keys;
  sql::Relation wanted;

  /// For the rows on one side of a join that may match `other`, which are rows of its other side.
  static Search Across(const Node& join, size_t side, const sql::Relation& other);

  /// For the rows that have the same `columns` as one of `rows`.
  static Search Like(const std::vector<ColumnId>& columns, const sql::Relation& rows);

  /// Those of `rows` that are sought.
  [[nodiscard]] sql::Relation Narrow(const sql::Relation& rows) const;
};

Result<sql::Relation> AllRows(Workspace& work, const Node& node);

/// The rows that are sought, and perhaps others. It goes through indexes and state where it can.
Result<sql::Relation> FindRows(Workspace& work, const Node& node, const Search& search);

/// The rows for which one of `tests`, which are comparisons, differs between `then` and now, and
/// perhaps others.
Result<sql::Relation> FindCrossing(Workspace& work, const Node& node,
                                   const std::vector<Expression>& tests, const std::string& then);

}  // namespace podium::models
