#include "stages/models/update/operators.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"

namespace podium::models {
namespace {

using sql::Relation;

/// The node's select list, each item followed by a comma.
std::string Outputs(const Node& node, const std::string& clock) {
  std::string list;
  for (const ColumnId column : node.columns) {
    list += Format("{} AS {}, ", node.ValueOf(column).ToSql(clock), NameOf(column));
  }
  return list;
}

std::string AllOf(const std::vector<Expression>& conditions, const std::string& clock) {
  if (conditions.empty()) return "true";
  return JoinEach(conditions, " AND ",
                  [&](const Expression& it) { return "(" + it.ToSql(clock) + ")"; });
}

Relation Joined(const Node& node, const Relation& left, const Relation& right) {
  std::vector<Expression> conditions = node.conditions;
  for (const JoinKey& key : node.join_keys) {
    conditions.push_back(
        Expression::Compare(key.left, key.matches_null ? kSameValue : "=", key.right));
  }
  const std::string on = AllOf(conditions, "");
  const std::string columns = Leading(node.columns);
  if (node.join == Node::Join::kInner) {
    return PODIUM_RELATION(R"(
        SELECT {columns}_left._weight * _right._weight AS _weight
        FROM {left} AS _left JOIN {right} AS _right ON {on})",
                           columns, left, right, on);
  }
  if (node.join == Node::Join::kLeft) {
    return PODIUM_RELATION(
        "SELECT {columns}_left._weight FROM {left} AS _left LEFT JOIN {right} AS _right ON {on}",
        columns, left, right, on);
  }
  if (node.join == Node::Join::kExists) {
    const std::string mark = NameOf(node.definitions.front().column);
    return PODIUM_RELATION(R"(
        SELECT {columns}_weight
        FROM (SELECT *, EXISTS (SELECT 1 FROM {right} WHERE {on}) AS {mark} FROM {left}))",
                           columns, right, on, mark, left);
  }
  return PODIUM_RELATION(R"(
      SELECT {columns}_weight
      FROM (SELECT * EXCLUDE (_match), unnest(_match)
            FROM (SELECT *, (SELECT _right FROM (SELECT * RENAME (_weight AS _one) FROM {right}) AS _right
                             WHERE {on}) AS _match
                  FROM {left})))",
                         columns, right, on, left);
}

}  // namespace

std::string Leading(const std::vector<ColumnId>& columns) {
  return JoinEach(columns, "", [](ColumnId column) { return NameOf(column) + ", "; });
}

std::string HashOf(const std::vector<ColumnId>& columns) {
  return columns.empty() ? "0::UBIGINT" : "hash(" + JoinEach(columns, ", ", NameOf) + ")";
}

Relation FromTable(const Node& node, const Relation& rows, int weight) {
  std::string outputs;
  // Qualified, since the table's own columns may have any names.
  for (const ColumnId column : node.columns) {
    outputs += Format("_table.{} AS {}, ", node.ValueOf(column).ToSql(), NameOf(column));
  }
  return PODIUM_RELATION("SELECT {outputs}({weight})::BIGINT AS _weight FROM {rows} AS _table",
                         outputs, weight, rows);
}

Relation Apply(const Node& node, const std::vector<Relation>& inputs, const std::string& clock) {
  if (node.kind == Node::Kind::kUnion) return Sum(node.columns, inputs);
  if (node.kind == Node::Kind::kJoin) return Joined(node, inputs[0], inputs[1]);
  if (node.kind == Node::Kind::kConstant) {
    const std::string rows = node.conditions.front().ToSql();
    const std::string outputs = Outputs(node, clock);
    return PODIUM_RELATION("SELECT {outputs}1::BIGINT AS _weight FROM {rows}", outputs, rows);
  }
  const Relation& input = inputs.front();
  const std::string columns = Leading(node.columns);
  if (node.kind == Node::Kind::kFilter) {
    const std::string condition = AllOf(node.conditions, clock);
    return PODIUM_RELATION("SELECT {columns}_weight FROM {input} WHERE {condition}", columns, input,
                           condition);
  }
  if (node.kind == Node::Kind::kUnnest) {
    const std::string elements = JoinEach(node.definitions, ", ", [](const Definition& it) {
      return Format("unnest({}) AS {}", it.value.ToSql(), NameOf(it.column));
    });
    return PODIUM_RELATION("SELECT {columns}_weight FROM (SELECT *, {elements} FROM {input})",
                           columns, elements, input);
  }
  if (node.definitions.empty() && node.columns == node.input().columns) return input;
  const std::string outputs = Outputs(node, clock);
  return PODIUM_RELATION("SELECT {outputs}_weight FROM {input}", outputs, input);
}

Relation Sum(const std::vector<ColumnId>& columns, const std::vector<Relation>& parts) {
  return Relation::Query(JoinEach(parts, " UNION ALL ", [&](const Relation& part) {
    return PODIUM_SQL("SELECT {columns}_weight FROM {part}", Leading(columns), part);
  }));
}

Relation Negated(const Relation& rows) {
  return PODIUM_RELATION("SELECT * REPLACE (-_weight AS _weight) FROM {rows}", rows);
}

Relation Consolidated(const Plan& plan, const std::vector<ColumnId>& columns,
                      const Relation& rows) {
  std::vector<std::string> keys;
  for (const ColumnId column : columns) {
    keys.push_back(NameOf(column));
    // SQL takes 0.0 and -0.0 for equal, and so 1 day and 24 hours.
    const std::string& type = plan.columns[column].type;
    if (type == "DOUBLE" || type == "FLOAT") {
      keys.push_back("signbit(" + NameOf(column) + ")");
    } else if (type.contains("DOUBLE") || type.contains("FLOAT") || type.contains("INTERVAL")) {
      keys.push_back(NameOf(column) + "::VARCHAR");
    }
  }
  const std::string groups = keys.empty() ? "()" : Join(keys, ", ");
  return PODIUM_RELATION(R"(
      FROM (SELECT {columns}sum(_weight)::BIGINT AS _weight FROM {rows} GROUP BY {groups})
      WHERE _weight <> 0)",
                         Leading(columns), rows, groups);
}

Relation Expanded(const Relation& rows) {
  return PODIUM_RELATION("SELECT * REPLACE (unnest(range(_weight)) * 0 + 1 AS _weight) FROM {rows}",
                         rows);
}

}  // namespace podium::models
