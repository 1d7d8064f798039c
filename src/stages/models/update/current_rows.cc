#include "stages/models/update/current_rows.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "stages/models/update/operators.h"
#include "stages/models/update/states.h"
#include "tables/lake/read/pruning.h"
#include "tables/state/record_index.h"

namespace podium::models {
namespace {

using sql::Relation;
using Kind = Node::Kind;

/// A scattered row costs as much as this many in a scan.
constexpr int64_t kCostOfLookup = 4;

/// So few groups are cheaper to read than to search through their rows.
constexpr int64_t kFewGroups = 30'000;

/// With only the keys that are over `columns`.
Search Over(Search search, const std::vector<ColumnId>& columns) {
  std::erase_if(search.keys, [&](const Search::Key& key) { return !key.value.IsOver(columns); });
  return search;
}

/// The same search among the rows of a projection's input.
Search Below(Search search, const Node& projection) {
  for (Search::Key& key : search.keys) key.value = projection.Below(key.value);
  std::erase_if(search.keys, [](const Search::Key& key) { return key.value.ReadsClock(); });
  return Over(std::move(search), projection.input().columns);
}

Relation HashesOf(const std::vector<std::string>& columns, const Relation& wanted) {
  return PODIUM_RELATION("SELECT hash({columns}) FROM {wanted}", Join(columns, ", "), wanted);
}

Result<Relation> FindInTable(Workspace& work, const Node& node, const Search& search) {
  const lake::TablePtr table = PODIUM_TRY(work.context.lake.Get(node.table));
  std::vector<std::string> values;
  std::vector<std::string> columns;
  for (const Search::Key& key : search.keys) {
    values.push_back(node.Below(key.value).ToSql());
    columns.push_back(key.column);
  }
  const auto index = lake::RecordIndex::OnExpressions(work.context.index_folder, *table, values);
  if (!PODIUM_TRY(index.IsUsed())) return AllRows(work, node);
  const lake::Slices found = PODIUM_TRY(index.Find(HashesOf(columns, search.wanted)));
  PODIUM_TRY(work.Spend(kCostOfLookup * lake::CountRows(found),
                        "the changes reach much of " + node.table.ToString()));
  return FromTable(node, PODIUM_TRY(table->Scan(found)));
}

Result<Relation> FindInJoin(Workspace& work, const Node& join, const Search& search) {
  size_t side = 0;
  Search near = Over(search, join.input().columns);
  if (near.keys.empty() && join.join != Node::Join::kExists) {
    side = 1;
    near = Over(search, join.inputs[1]->columns);
    // Unmatched rows cannot be found from the right, so they must not be sought.
    std::erase_if(near.keys, [&](const Search::Key& key) {
      return join.join != Node::Join::kInner && (key.may_be_null || !key.value.IsStrict());
    });
  }
  if (near.keys.empty()) return AllRows(work, join);
  std::vector<Relation> sides(2);
  sides[side] = PODIUM_TRY(FindRows(work, *join.inputs[side], near));
  sides[side] = PODIUM_TRY(work.Keep(near.Narrow(sides[side]))).rows;
  sides[1 - side] = PODIUM_TRY(
      FindRows(work, *join.inputs[1 - side], Search::Across(join, 1 - side, sides[side])));
  const Relation rows = Apply(join, sides, work.now);
  // Rows that seem unmatched may have a match that was not sought.
  return side == 0 ? rows : near.Narrow(rows);
}

Result<Relation> FindInState(Workspace& work, const Node& node, const Search& search) {
  if (node.keys.empty()) return AllRows(work, node);
  const lake::KeyedState::Space space = SpaceOf(work.plan, node);
  std::vector<std::string> columns;
  for (const ColumnId own : node.keys) {
    const auto key = std::ranges::find(search.keys, Expression::Column(own), &Search::Key::value);
    if (key != search.keys.end()) columns.push_back(key->column);
  }
  Relation hashes;
  if (columns.size() == node.keys.size()) {
    hashes = HashesOf(columns, search.wanted);
  } else {
    // The input's rows lead to the keys.
    const Search below = Over(search, node.kind == Kind::kGroup ? node.keys : node.input().columns);
    const Relation all = PODIUM_TRY(work.state->Scan(space));
    const std::string count =
        PODIUM_SQL("SELECT count(*) FROM (FROM {all} LIMIT {kFewGroups})", all, kFewGroups);
    if (below.keys.empty() || PODIUM_TRY(work.context.engine().Integer(count)) < kFewGroups) {
      return OutputOf(work.plan, node, all);
    }
    const Relation rows = below.Narrow(PODIUM_TRY(FindRows(work, node.input(), below)));
    hashes = PODIUM_RELATION("SELECT DISTINCT {keys} FROM {rows}", HashOf(node.keys), rows);
  }
  return OutputOf(work.plan, node, PODIUM_TRY(work.state->Get(space, hashes)));
}

/// An operator without state, over what `read` gives for each input.
Result<Relation> OverInputs(Workspace& work, const Node& node,
                            const std::function<Result<Relation>(const Node&)>& read) {
  std::vector<Relation> inputs;
  inputs.reserve(node.inputs.size());
  for (const NodePtr& input : node.inputs) inputs.push_back(PODIUM_TRY(read(*input)));
  return Apply(node, inputs, work.now);
}

/// The rows, less the files that have no `value` from `least` to `greatest`, which are SQL.
Result<Relation> FindInRange(Workspace& work, const Node& node, const Expression& value,
                             const std::string& least, const std::string& greatest) {
  if (node.kind == Kind::kProject || node.kind == Kind::kFilter) {
    return OverInputs(work, node, [&](const Node& input) {
      return FindInRange(work, input, node.Below(value), least, greatest);
    });
  }
  if (node.kind != Kind::kTable) return AllRows(work, node);
  const lake::TablePtr table = PODIUM_TRY(work.context.lake.Get(node.table));
  const Expression& bare = value.kind == Expression::Kind::kCast ? value.parts[1] : value;
  const std::string type =
      bare.kind == Expression::Kind::kColumn ? work.plan.columns[bare.column].type : "";
  const bool stays_a_time = &bare == &value || value.parts[2].text.contains("TIMESTAMP") ||
                            value.parts[2].text.contains("DATE");
  if (!stays_a_time || (type != "DATE" && !type.starts_with("TIMESTAMP"))) {
    return FromTable(node, PODIUM_TRY(table->Scan()));
  }
  // A cast between dates and times moves a value by less than a day.
  const sql::TextRows range = PODIUM_TRY(work.context.engine().Texts(
      PODIUM_SQL("SELECT epoch_us({least}), epoch_us({greatest})", least, greatest)));
  const auto end = [&](size_t side, Micros margin) -> std::optional<int64_t> {
    if (!range[0][0] || !range[0][1] || *range[0][0] == *range[0][1]) return {};
    return std::stoll(*range[0][side]) + margin;
  };
  const iceberg::Filter filter = lake::Between(
      table->schema(), work.plan.columns[bare.column].label, end(0, -kDay), end(1, kDay));
  return FromTable(node, PODIUM_TRY(table->Scan(PODIUM_TRY(lake::SlicesMatching(*table, filter)))));
}

}  // namespace

Search Search::Across(const Node& join, size_t side, const Relation& other) {
  Search search;
  std::vector<std::string> values;
  std::string can_match = "true";
  for (const JoinKey& key : join.join_keys) {
    const std::string column = Format("_key{}", values.size());
    const std::string value = (side == 0 ? key.right : key.left).ToSql();
    search.keys.push_back({side == 0 ? key.left : key.right, column, key.matches_null});
    values.push_back(Format("{} AS {}", value, column));
    if (!key.matches_null) can_match += " AND " + value + " IS NOT NULL";
  }
  search.wanted = PODIUM_RELATION("SELECT {values} FROM {other} WHERE {can_match}",
                                  Join(values, ", "), other, can_match);
  return search;
}

Search Search::Like(const std::vector<ColumnId>& columns, const Relation& rows) {
  Search search;
  std::vector<std::string> values;
  for (const ColumnId column : columns) {
    search.keys.push_back({Expression::Column(column), Format("_key{}", values.size())});
    values.push_back(NameOf(column) + " AS " + search.keys.back().column);
  }
  search.wanted = PODIUM_RELATION("SELECT {values} FROM {rows}", Join(values, ", "), rows);
  return search;
}

Relation Search::Narrow(const Relation& rows) const {
  if (keys.empty()) return rows;
  const std::string same = JoinEach(keys, " AND ", [](const Key& key) {
    return key.value.ToSql() + " IS NOT DISTINCT FROM " + key.column;
  });
  return PODIUM_RELATION("FROM {rows} SEMI JOIN {wanted} ON {same}", rows, wanted, same);
}

Result<Relation> AllRows(Workspace& work, const Node& node) {
  if (node.HasState()) {
    return OutputOf(work.plan, node, PODIUM_TRY(work.state->Scan(SpaceOf(work.plan, node))));
  }
  if (node.kind != Kind::kTable) {
    return OverInputs(work, node, [&](const Node& input) { return AllRows(work, input); });
  }
  const lake::TablePtr table = PODIUM_TRY(work.context.lake.Get(node.table));
  PODIUM_TRY(
      work.Spend(PODIUM_TRY(table->CountRows()), "it would read all of " + node.table.ToString()));
  return FromTable(node, PODIUM_TRY(table->Scan()));
}

Result<Relation> FindRows(Workspace& work, const Node& node, const Search& search) {
  if (search.keys.empty()) return AllRows(work, node);
  if (node.HasState()) return FindInState(work, node, search);
  if (node.kind == Kind::kTable) return FindInTable(work, node, search);
  if (node.kind == Kind::kJoin) return FindInJoin(work, node, search);
  return OverInputs(work, node, [&](const Node& input) {
    if (node.kind == Kind::kProject) return FindRows(work, input, Below(search, node));
    return FindRows(work, input, Over(search, input.columns));
  });
}

Result<Relation> FindCrossing(Workspace& work, const Node& node,
                              const std::vector<Expression>& tests, const std::string& then) {
  std::vector<Relation> parts;
  std::string is_new = "true";
  for (const Expression& test : tests) {
    const bool is_bound_right = test.right().Columns().empty();
    const Expression& value = is_bound_right ? test.left() : test.right();
    const Expression& bound = is_bound_right ? test.right() : test.left();
    std::string crosses = test.ToSql(then) + " IS DISTINCT FROM " + test.ToSql(work.now);
    Relation rows;
    if (value.ReadsClock() || !bound.Columns().empty()) {
      rows = PODIUM_TRY(FindInRange(work, node, "NULL", "", ""));
    } else {
      // As a range, by which row groups are skipped.
      const std::string tested = value.ToSql();
      const std::string before = bound.ToSql(then);
      const std::string after = bound.ToSql(work.now);
      const std::string least = PODIUM_SQL("least({before}, {after})", before, after);
      const std::string greatest = PODIUM_SQL("greatest({before}, {after})", before, after);
      crosses = PODIUM_SQL(R"(
          {before} IS DISTINCT FROM {after}
          AND ({tested} BETWEEN {least} AND {greatest} OR {before} IS NULL OR {after} IS NULL))",
                           before, after, tested, least, greatest);
      rows = PODIUM_TRY(FindInRange(work, node, value, least, greatest));
    }
    parts.push_back(
        PODIUM_RELATION("FROM {rows} WHERE ({crosses}) AND {is_new}", rows, crosses, is_new));
    is_new += " AND (" + crosses + ") IS NOT TRUE";
  }
  return Sum(node.columns, parts);
}

}  // namespace podium::models
