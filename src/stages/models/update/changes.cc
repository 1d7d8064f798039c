#include "stages/models/update/changes.h"

#include "io/sql/sql_format.h"
#include "stages/models/update/current_rows.h"
#include "stages/models/update/operators.h"
#include "stages/models/update/states.h"

namespace podium::models {
namespace {

using sql::Relation;
using Kind = Node::Kind;
using Kept = Workspace::Kept;

/// Each function gives a node's changes, or no relation if it has none.
class Follower {
 public:
  Follower(Workspace& work, const InputChanges& inputs) : work_(work), inputs_(inputs) {}

  Result<Relation> Run() {
    for (const NodePtr& node : plan_.nodes) changes_[node.get()] = PODIUM_TRY(Follow(*node));
    return changes_.at(&plan_.root());
  }

 private:
  Result<Relation> Follow(const Node& node) {
    if (node.kind == Kind::kTable) return OfTable(node);
    if (node.kind == Kind::kJoin) return OfJoin(node);
    if (node.HasState()) {
      if (changes_.at(&node.input()).empty()) return Relation();
      return node.kind == Kind::kGroup ? OfGroup(node) : OfKeptRows(node);
    }
    std::vector<Relation> given;
    for (const NodePtr& input : node.inputs) {
      if (!changes_.at(input.get()).empty()) given.push_back(changes_.at(input.get()));
    }
    // The input's changes count as of the earlier clock, and then its rows move to the later.
    std::vector<Relation> parts;
    if (!given.empty())
      parts.push_back(Apply(node, given, inputs_.then.empty() ? work_.now : inputs_.then));
    if (const Relation moving = PODIUM_TRY(RowsThatTheClockMoves(node)); !moving.empty()) {
      parts.push_back(Apply(node, {moving}, work_.now));
      parts.push_back(Negated(Apply(node, {moving}, inputs_.then)));
    }
    return SumOf(node, parts);
  }

  static Relation SumOf(const Node& node, const std::vector<Relation>& parts) {
    if (parts.empty()) return {};
    return parts.size() == 1 ? parts[0] : Sum(node.columns, parts);
  }

  Result<Relation> RowsThatTheClockMoves(const Node& node) {
    const Expression all = Sql(node.Expressions());
    if (inputs_.then.empty() || !all.ReadsClock()) return Relation();
    std::vector<Expression> tests;
    const Kept rows = PODIUM_TRY(work_.Keep(PODIUM_TRY(
        FindClockTests(all, tests) ? FindCrossing(work_, node.input(), tests, inputs_.then)
                                   : AllRows(work_, node.input()))));
    return rows.count > 0 ? rows.rows : Relation();
  }

  [[nodiscard]] Relation OfTable(const Node& node) const {
    const auto found = inputs_.tables.find(node.table);
    if (found == inputs_.tables.end()) return {};
    const lake::Changes& feed = found->second;
    std::vector<Relation> parts;
    if (feed.gross_added_rows > 0) parts.push_back(FromTable(node, feed.gross_added));
    if (!feed.gross_removed.empty()) parts.push_back(FromTable(node, feed.gross_removed, -1));
    return SumOf(node, parts);
  }

  /// The node's changes, consolidated and computed once.
  Result<Kept> Settled(const Node& node) {
    if (const auto found = settled_.find(&node); found != settled_.end()) return found->second;
    Relation& changes = changes_.at(&node);
    if (changes.empty()) return Kept();
    const Kept kept = PODIUM_TRY(work_.Keep(Consolidated(plan_, node.columns, changes)));
    changes = kept.count > 0 ? kept.rows : Relation();
    return settled_[&node] = kept;
  }

  /// The rows of one side that may match `other`, which are changes to its other side.
  Result<Relation> Across(const Node& join, size_t side, const Kept& other) {
    Relation rows =
        PODIUM_TRY(FindRows(work_, *join.inputs[side], Search::Across(join, side, other.rows)));
    if (!join.join_keys.empty()) return rows;
    const Kept all = PODIUM_TRY(work_.Keep(rows));
    PODIUM_TRY(work_.Spend(all.count * other.count, "a join has no `=` between its sides"));
    return all.rows;
  }

  /// The left's changes meet the new right rows, and the old left rows meet the right's changes.
  Result<Relation> OfJoin(const Node& join) {
    const Node& left = join.input();
    const Kept of_left = PODIUM_TRY(Settled(left));
    const Kept of_right = PODIUM_TRY(Settled(*join.inputs[1]));
    std::vector<Relation> parts;
    if (of_left.count > 0) {
      const Relation matches = PODIUM_TRY(Across(join, 1, of_left));
      parts.push_back(Apply(join, {of_left.rows, matches}, ""));
    }
    if (of_right.count > 0) {
      Relation old_left = PODIUM_TRY(Across(join, 0, of_right));
      if (of_left.count > 0) old_left = Sum(left.columns, {old_left, Negated(of_left.rows)});
      if (join.join == Node::Join::kInner) {
        parts.push_back(Apply(join, {old_left, of_right.rows}, ""));
      } else {
        parts.append_range(PODIUM_TRY(Rematched(join, old_left, of_right.rows)));
      }
    }
    if (parts.empty()) return Relation();
    // Pairs that never existed together must cancel before any expression can fail on them.
    changes_[&join] = SumOf(join, parts);
    PODIUM_TRY(Settled(join));
    return changes_.at(&join);
  }

  /// For an outer join, what the old left rows with a changed key give now, less what they gave.
  Result<std::vector<Relation>> Rematched(const Node& join, const Relation& old_left,
                                          const Relation& of_right) {
    const Node& right = *join.inputs[1];
    const Search lefts = Search::Across(join, 0, of_right);
    const Kept rows =
        PODIUM_TRY(work_.Keep(Consolidated(plan_, join.input().columns, lefts.Narrow(old_left))));
    if (rows.count == 0) return std::vector<Relation>();
    const Search rights = Search::Across(join, 1, rows.rows);
    const Relation after =
        PODIUM_TRY(work_.Keep(rights.Narrow(PODIUM_TRY(FindRows(work_, right, rights))))).rows;
    const Relation before = Expanded(Consolidated(
        plan_, right.columns, Sum(right.columns, {after, Negated(rights.Narrow(of_right))})));
    return std::vector{Apply(join, {rows.rows, after}, ""),
                       Negated(Apply(join, {rows.rows, before}, ""))};
  }

  Result<Relation> OfGroup(const Node& node) {
    const Relation changes = Consolidated(plan_, node.input().columns, changes_.at(&node.input()));
    const Kept by_group = PODIUM_TRY(work_.Keep(ChangesByGroup(plan_, node, changes)));
    if (by_group.count == 0) return Relation();
    const Relation hashes = PODIUM_RELATION("SELECT _hash FROM {rows}", by_group.rows);
    const Relation before = PODIUM_TRY(work_.state->Get(SpaceOf(plan_, node), hashes));
    const Relation merged =
        PODIUM_TRY(work_.Keep(MergedGroups(plan_, node, before, by_group.rows))).rows;
    Relation after =
        PODIUM_RELATION("SELECT * EXCLUDE (_is_stale) FROM {merged} WHERE NOT _is_stale", merged);

    const Relation stale = PODIUM_RELATION("FROM {merged} WHERE _is_stale", merged);
    if (MayGoStale(plan_, node) && PODIUM_TRY(work_.context.engine().Integer(
                                       PODIUM_SQL("SELECT count(*) FROM {stale}", stale))) > 0) {
      const Search search = Search::Like(node.keys, stale);
      const Relation rows = search.Narrow(PODIUM_TRY(FindRows(work_, node.input(), search)));
      const Relation recomputed = PODIUM_TRY(work_.Keep(StateFrom(plan_, node, rows))).rows;
      after = PODIUM_RELATION("{after} UNION ALL FROM {recomputed}", after, recomputed);
    }
    return Store(node, hashes, before, after);
  }

  /// A window or a limit is computed again from the rows that it keeps.
  Result<Relation> OfKeptRows(const Node& node) {
    const Kept changes = PODIUM_TRY(Settled(node.input()));
    if (changes.count == 0) return Relation();
    const Relation hashes =
        PODIUM_RELATION("SELECT DISTINCT {keys} FROM {rows}", HashOf(node.keys), changes.rows);
    const Relation before = PODIUM_TRY(work_.state->Get(SpaceOf(plan_, node), hashes));
    const std::vector<ColumnId>& columns = node.input().columns;
    const Relation rows =
        Expanded(Consolidated(plan_, columns, Sum(columns, {InputOf(node, before), changes.rows})));
    const Relation after = node.kind == Kind::kWindow
                               ? PODIUM_TRY(work_.Keep(StateFrom(plan_, node, rows))).rows
                               : PODIUM_TRY(FirstRows(node, before, rows));
    return Store(node, hashes, before, after);
  }

  /// No row that a limit has left out sorts before the last one that it keeps.
  Result<Relation> FirstRows(const Node& limit, const Relation& before, const Relation& rows) {
    const std::string lacks_rows =
        PODIUM_SQL("SELECT count(*) FROM {before} WHERE NOT _is_whole", before);
    if (PODIUM_TRY(work_.context.engine().Integer(lacks_rows)) == 0) {
      return PODIUM_TRY(work_.Keep(StateFrom(plan_, limit, rows))).rows;
    }
    const std::string key = SortKeyOf(limit);
    const Relation known = PODIUM_RELATION(
        "FROM {rows} WHERE {key} <= (SELECT max({key}) FROM {before})", rows, key, before);
    const Kept first = PODIUM_TRY(work_.Keep(StateFrom(plan_, limit, known, "false")));
    if (first.count > limit.offset + limit.limit) return first.rows;
    return PODIUM_TRY(
               work_.Keep(StateFrom(plan_, limit, PODIUM_TRY(AllRows(work_, limit.input())))))
        .rows;
  }

  Result<Relation> Store(const Node& node, const Relation& hashes, const Relation& before,
                         const Relation& after) {
    PODIUM_TRY(work_.state->Replace(SpaceOf(plan_, node), hashes, after));
    return Sum(node.columns,
               {OutputOf(plan_, node, after), Negated(OutputOf(plan_, node, before))});
  }

  Workspace& work_;
  const Plan& plan_ = work_.plan;
  const InputChanges& inputs_;
  std::map<const Node*, Relation> changes_;
  std::map<const Node*, Kept> settled_;
};

}  // namespace

Result<Relation> FollowChanges(Workspace& work, const InputChanges& inputs) {
  return Follower(work, inputs).Run();
}

}  // namespace podium::models
