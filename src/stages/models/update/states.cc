#include "stages/models/update/states.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "stages/models/update/aggregates.h"
#include "stages/models/update/operators.h"

namespace podium::models {
namespace {

using sql::Relation;
using Kind = Node::Kind;

/// A column of a state, with SQL for its value.
struct Field {
  std::string name;
  std::string type;
  std::string value;
};

std::vector<Partial> PartialsOf(const Plan& plan, const Node& group) {
  std::vector<Partial> partials = {RowCount()};
  for (const Definition& it : group.definitions) partials.append_range(StateOf(plan, it).partials);
  return partials;
}

/// A limit keeps more rows than it gives, so that few deletes make it read its input again.
int64_t RowsKept(const Node& limit) { return (2 * (limit.offset + limit.limit)) + 100; }

std::string OrderOf(const Node& limit) {
  std::string order;
  for (const auto& [value, direction] : limit.order)
    order += value.ToSql() + " " + direction + ", ";
  return order + HashOf(limit.input().columns);
}

/// A group of zeros has the key 0.0, whichever of its rows came first.
std::string KeyValue(const Plan& plan, ColumnId key, const std::string& value) {
  const std::string& type = plan.columns[key].type;
  return type == "DOUBLE" || type == "FLOAT" ? PODIUM_SQL("if({value} = 0, 0, {value})", value)
                                             : value;
}

/// Their values are over the node's input.
std::vector<Field> FieldsOf(const Plan& plan, const Node& node, const std::string& is_whole = "") {
  std::vector<Field> fields = {{"_hash", "UBIGINT", HashOf(node.keys)}};
  for (const ColumnId column : node.kind == Kind::kGroup ? node.keys : node.input().columns) {
    fields.push_back(
        {NameOf(column), plan.columns[column].type,
         node.kind == Kind::kGroup ? KeyValue(plan, column, NameOf(column)) : NameOf(column)});
  }
  if (node.kind == Kind::kGroup) {
    for (const Partial& it : PartialsOf(plan, node))
      fields.push_back({it.name, it.type, it.of_rows});
  } else if (node.kind == Kind::kWindow) {
    for (const Definition& it : node.definitions) {
      fields.push_back({NameOf(it.column), plan.columns[it.column].type,
                        it.value.ToSql("", HashOf(node.input().columns))});
    }
  } else {
    const std::string order = OrderOf(node);
    fields.push_back(
        {"_place", "BIGINT", PODIUM_SQL("row_number() OVER (ORDER BY {order})", order)});
    fields.push_back(
        {"_is_whole", "BOOLEAN", Format("{} AND count(*) OVER () < {}", is_whole, RowsKept(node))});
  }
  return fields;
}

std::string SelectList(const std::vector<Field>& fields) {
  return JoinEach(fields, ", ", [](const Field& field) {
    return PODIUM_SQL("CAST({value} AS {type}) AS {name}", field.value, field.type, field.name);
  });
}

std::string GroupBy(const Node& group) {
  return group.keys.empty() ? "" : " GROUP BY " + JoinEach(group.keys, ", ", NameOf);
}

std::vector<std::string> StaleTests(const Plan& plan, const Node& group) {
  std::vector<std::string> tests;
  for (const Definition& aggregate : group.definitions) {
    const std::string test = StateOf(plan, aggregate).is_stale;
    if (!test.empty()) tests.push_back("(" + test + ")");
  }
  return tests;
}

}  // namespace

lake::KeyedState::Space SpaceOf(const Plan& plan, const Node& node) {
  std::vector<Field> fields = FieldsOf(plan, node);
  for (Field& field : fields) field.value = "NULL";
  const auto place = std::ranges::find(plan.nodes, &node, &NodePtr::get) - plan.nodes.begin();
  return {std::to_string(place), "SELECT " + SelectList(fields)};
}

Relation StateFrom(const Plan& plan, const Node& node, const Relation& input,
                   const std::string& is_whole) {
  std::string from = input.text();
  if (node.kind == Kind::kGroup) from += GroupBy(node);
  if (node.kind == Kind::kLimit) {
    from = Format("(FROM {} ORDER BY {} LIMIT {})", from, OrderOf(node), RowsKept(node));
  }
  const std::string fields = SelectList(FieldsOf(plan, node, is_whole));
  return PODIUM_RELATION("SELECT {fields} FROM {from}", fields, from);
}

Relation OutputOf(const Plan& plan, const Node& node, const Relation& state) {
  std::string outputs;
  for (const ColumnId column : node.columns) {
    const auto made = std::ranges::find(node.definitions, column, &Definition::column);
    if (node.kind == Kind::kGroup && made != node.definitions.end()) {
      outputs +=
          Format("CAST({} AS {}) AS ", StateOf(plan, *made).result, plan.columns[column].type);
    }
    outputs += NameOf(column) + ", ";
  }
  const std::string filter =
      node.kind == Kind::kLimit
          ? Format(" WHERE _place > {} AND _place <= {}", node.offset, node.offset + node.limit)
          : "";
  return PODIUM_RELATION("SELECT {outputs}1::BIGINT AS _weight FROM {state}{filter}", outputs,
                         state, filter);
}

Relation InputOf(const Node& node, const Relation& state) {
  return PODIUM_RELATION("SELECT {columns}1::BIGINT AS _weight FROM {state}",
                         Leading(node.input().columns), state);
}

std::string SortKeyOf(const Node& node) {
  std::string parts;
  for (const auto& [value, direction] : node.order)
    parts += Format("{}, '{}', ", value.ToSql(), direction);
  return Format("create_sort_key({}{}, 'ASC NULLS LAST')", parts, HashOf(node.input().columns));
}

Relation ChangesByGroup(const Plan& plan, const Node& node, const Relation& changes) {
  const std::string items =
      JoinEach(PartialsOf(plan, node), "", [](const Partial& it) { return it.of_changes; });
  const std::string hash = HashOf(node.keys);
  const std::string groups = GroupBy(node);
  return PODIUM_RELATION(
      "SELECT {keys}{items}{hash} AS _hash FROM {changes}{groups} HAVING count(*) > 0",
      Leading(node.keys), items, hash, changes, groups);
}

Relation MergedGroups(const Plan& plan, const Node& node, const Relation& state,
                      const Relation& by_group) {
  std::vector<Field> fields = {{"_hash", "UBIGINT", "coalesce(_old._hash, _new._hash)"}};
  std::string same = "_old._hash = _new._hash";
  for (const ColumnId column : node.keys) {
    const std::string key = NameOf(column);
    fields.push_back({key, plan.columns[column].type,
                      KeyValue(plan, column, PODIUM_SQL("coalesce(_old.{key}, _new.{key})", key))});
    same += PODIUM_SQL(" AND _old.{key} IS NOT DISTINCT FROM _new.{key}", key);
  }
  for (const Partial& it : PartialsOf(plan, node)) fields.push_back({it.name, it.type, it.merged});
  std::vector<std::string> tests = StaleTests(plan, node);
  tests.emplace_back("false");
  fields.push_back({"_is_stale", "BOOLEAN", "(" + Join(tests, " OR ") + ") IS TRUE"});
  // Without keys there is always one group.
  const char* const stays = node.keys.empty() ? "true" : "_rows > 0";
  return PODIUM_RELATION(R"(
      FROM (SELECT {fields} FROM {state} AS _old FULL JOIN {by_group} AS _new ON {same})
      WHERE if(_rows < 0, error('a group has lost rows that it never had'), {stays}))",
                         SelectList(fields), state, by_group, same, stays);
}

bool MayGoStale(const Plan& plan, const Node& node) { return !StaleTests(plan, node).empty(); }

}  // namespace podium::models
