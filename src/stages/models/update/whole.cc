#include "stages/models/update/whole.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/models/update/operators.h"
#include "stages/models/update/states.h"

namespace podium::models {
namespace {

using sql::Relation;
using RowsOfTable = std::function<Result<Relation>(const lake::TableName&)>;

/// Beyond so many rows, a window with so few partitions is cheaper to rebuild than to keep.
constexpr int64_t kSmallWindow = 20'000;
constexpr int64_t kFewPartitions = 20;

/// `state_of` gives a node's state from its input's rows.
Result<Relation> Compose(
    const Plan& plan, const std::string& clock, const RowsOfTable& rows_of,
    const std::function<Result<Relation>(const Node&, const Relation&)>& state_of) {
  std::map<const Node*, int> readers;
  for (const NodePtr& node : plan.nodes) {
    for (const NodePtr& input : node->inputs) ++readers[input.get()];
  }
  // A node that several read is named once, or the text could double at each level.
  std::vector<std::string> named;
  const auto with_named = [&](const Relation& rows) {
    return named.empty() ? rows
                         : PODIUM_RELATION("WITH {named} FROM {rows}", Join(named, ", "), rows);
  };
  std::map<const Node*, Relation> made;
  for (const NodePtr& node : plan.nodes) {
    std::vector<Relation> inputs;
    inputs.reserve(node->inputs.size());
    for (const NodePtr& input : node->inputs) inputs.push_back(made.at(input.get()));
    Relation& rows = made[node.get()];
    if (node->kind == Node::Kind::kTable) {
      rows = FromTable(*node, PODIUM_TRY(rows_of(node->table)));
    } else if (!node->HasState()) {
      rows = Apply(*node, inputs, clock);
    } else if (state_of) {
      rows = OutputOf(plan, *node, PODIUM_TRY(state_of(*node, with_named(inputs[0]))));
    } else {
      rows = OutputOf(plan, *node, StateFrom(plan, *node, inputs[0]));
    }
    if (readers[node.get()] < 2) continue;
    const std::string name = Format("_shared{}", named.size());
    named.push_back(PODIUM_SQL("{name} AS (FROM {rows})", name, rows));
    rows = Relation::Named(name);
  }
  return with_named(made.at(&plan.root()));
}

Result<void> RefuseFewPartitions(Workspace& work, const Node& window, const Relation& rows) {
  const int64_t inputs = PODIUM_TRY(CountInputRows(work.context, work.plan));
  if (inputs <= kSmallWindow) return {};
  const std::string has_few =
      PODIUM_SQL(R"(
      SELECT count(*) > {kSmallWindow} AND 2 * count(*) > {inputs}
             AND approx_count_distinct({keys}) <= {kFewPartitions}
      FROM {rows})",
                 kSmallWindow, inputs, HashOf(window.keys), kFewPartitions, rows);
  if (PODIUM_TRY(work.context.engine().Integer(has_few)) == 0) return {};
  return work.GiveUp(
      "an update would cost more, since each partition of a window has many of its rows");
}

}  // namespace

Result<Relation> ComposeRows(const Plan& plan, const std::string& clock,
                             const RowsOfTable& rows_of) {
  return Compose(plan, clock, rows_of, {});
}

Result<Relation> BuildRows(Workspace& work) {
  const auto scan = [&](const lake::TableName& name) -> Result<Relation> {
    return PODIUM_TRY(work.context.lake.Get(name))->Scan();
  };
  if (work.state == nullptr) return ComposeRows(work.plan, work.now, scan);
  const auto load = [&](const Node& node, const Relation& input) -> Result<Relation> {
    if (node.kind == Node::Kind::kWindow) PODIUM_TRY(RefuseFewPartitions(work, node, input));
    Relation state = PODIUM_TRY(work.Keep(StateFrom(work.plan, node, input))).rows;
    PODIUM_TRY(work.state->Load(SpaceOf(work.plan, node), state));
    return state;
  };
  return Compose(work.plan, work.now, scan, load);
}

Relation AsModelRows(const Plan& plan, const Relation& rows,
                     const std::vector<sql::Column>& columns, bool is_sorted) {
  std::vector<std::string> outputs;
  outputs.reserve(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    outputs.push_back(
        Format("_rows.{} AS {}", NameOf(plan.outputs.at(i)), sql::QuoteName(columns[i].name)));
  }
  std::string order;
  if (is_sorted && !plan.order.empty()) {
    order = " ORDER BY " + JoinEach(plan.order, ", ", [](const Ordering& it) {
              return "_rows." + it.value.ToSql() + " " + it.direction;
            });
  }
  return PODIUM_RELATION("SELECT {outputs} FROM {rows} AS _rows{order}", Join(outputs, ", "), rows,
                         order);
}

}  // namespace podium::models
