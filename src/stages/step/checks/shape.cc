#include "stages/step/checks/shape.h"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "project/sql_rules.h"
#include "stages/step/gates.h"

namespace podium::step {
namespace {

/// A node of the tree that `json_serialize_sql` gives.
using Syntax = nlohmann::json;
using Scope = CheckShape::Scope;

/// Null if the node lacks it.
const Syntax& Member(const Syntax& node, const char* key) {
  static const Syntax absent;
  const auto found = node.find(key);
  return found == node.end() ? absent : *found;
}

bool Is(const Syntax& node, const char* key, const char* value) {
  return Member(node, key) == value;
}

/// Whether the node or any below it passes.
bool AnyNode(const Syntax& node, const std::function<bool(const Syntax&)>& test) {
  if (test(node)) return true;
  return node.is_structured() &&
         std::ranges::any_of(node, [&](const Syntax& child) { return AnyNode(child, test); });
}

bool HasClass(const Syntax& node, const char* name) {
  return AnyNode(node, [&](const Syntax& each) { return Is(each, "class", name); });
}

/// The last part of a column's name; empty for any other expression.
std::string ColumnName(const Syntax& node) {
  return Is(node, "class", "COLUMN_REF") ? node.at("column_names").back().get<std::string>() : "";
}

/// Syntax does not tell an aggregate from another function, so only operators are let through.
bool IsPlainOutput(const Syntax& outputs) {
  return !AnyNode(outputs, [](const Syntax& node) {
    return Is(node, "class", "SUBQUERY") || Is(node, "class", "WINDOW") ||
           (Is(node, "class", "FUNCTION") && Member(node, "is_operator") != true);
  });
}

bool IsBareSelect(const Syntax& select) {
  return Is(select, "type", "SELECT_NODE") && Member(Member(select, "cte_map"), "map").empty() &&
         Member(select, "qualify").is_null();
}

/// Whether it only filters and projects the rows of its FROM, apart from any modifiers.
bool TreatsRowsAlone(const Syntax& select) {
  return IsBareSelect(select) && Member(select, "group_sets").empty() &&
         Member(select, "having").is_null() &&
         Is(select, "aggregate_handling", "STANDARD_HANDLING") &&
         IsPlainOutput(Member(select, "select_list"));
}

bool IsTable(const Syntax& from) {
  return Is(from, "type", "BASE_TABLE") && Member(from, "column_name_alias").empty() &&
         Member(from, "at_clause").is_null();
}

/// Whether each row of `from` comes from one row of `table`, which is named once.
bool IsDrivenBy(const Syntax& from, const project::TableName& table) {
  if (IsTable(from)) {
    return ToLower(from.at("schema_name").get<std::string>()) == table.space &&
           ToLower(from.at("table_name").get<std::string>()) == table.name;
  }
  if (!Is(from, "ref_type", "REGULAR") && !Is(from, "ref_type", "CROSS")) return false;
  const Syntax& join = Member(from, "join_type");
  if (join == "INNER" && IsDrivenBy(from.at("right"), table)) return true;
  return (join == "INNER" || join == "LEFT" || join == "SEMI" || join == "ANTI") &&
         IsDrivenBy(from.at("left"), table);
}

/// Any of a query's grouping columns parts its rows as the whole key does.
std::vector<std::string> GroupColumns(const Syntax& select) {
  const Syntax& outputs = select.at("select_list");
  const Syntax& sets = select.at("group_sets");
  std::vector<std::string> names;
  const auto add = [&](const Syntax& key) {
    if (Member(key, "column_names").size() == 1) names.push_back(ColumnName(key));
  };
  if (Is(select, "aggregate_handling", "FORCE_AGGREGATES")) {
    std::ranges::for_each(outputs, add);
  } else if (sets.size() == 1) {
    for (const Syntax& key : select.at("group_expressions")) {
      const Syntax& place = Member(Member(key, "value"), "value");
      const bool is_place = place.is_number_integer() && place >= 1 && place <= outputs.size() &&
                            !HasClass(outputs, "STAR");
      add(is_place ? outputs[place.get<size_t>() - 1] : key);
    }
  }
  return names;
}

/// Finds the uses of other tables in which more rows can only make fewer rows fail.
class GrowthProof {
 public:
  explicit GrowthProof(const Syntax& select) {
    const Syntax* from = &select.at("from_table");
    for (; Is(*from, "join_type", "ANTI"); from = &from->at("left")) {
      NoteUse(from->at("right"), Member(*from, "condition"));
    }
    if (IsTable(*from)) FollowCondition(select.at("where_clause"), false);
  }

  [[nodiscard]] size_t uses() const { return uses_; }

 private:
  void FollowCondition(const Syntax& condition, bool is_negated) {
    const bool negates = Is(condition, "type", "OPERATOR_NOT");
    if (negates || Is(condition, "class", "CONJUNCTION")) {
      for (const Syntax& part : condition.at("children")) {
        FollowCondition(part, is_negated != negates);
      }
      return;
    }
    const bool is_in = Is(condition, "subquery_type", "ANY");
    if (!is_negated || (!is_in && !Is(condition, "subquery_type", "EXISTS"))) return;
    const Syntax& select = condition.at("subquery").at("node");
    const auto is_distinct = [](const Syntax& modifier) {
      return Is(modifier, "type", "DISTINCT_MODIFIER") &&
             modifier.at("distinct_on_targets").empty();
    };
    if (!TreatsRowsAlone(select) || !std::ranges::all_of(select.at("modifiers"), is_distinct)) {
      return;
    }
    if (is_in && HasClass(select.at("select_list"), "STAR")) return;
    NoteUse(select.at("from_table"), select.at("where_clause"));
  }

  void NoteUse(const Syntax& table, const Syntax& condition) {
    if (IsTable(table) && !HasClass(condition, "STAR")) ++uses_;
  }

  size_t uses_ = 0;
};

/// Whether a column may be read without being named: by its place, or as part of a whole row.
bool ReadsUnnamedColumns(const Syntax& select) {
  std::set<std::string> tables;
  AnyNode(select, [&](const Syntax& node) {
    if (!Is(node, "type", "BASE_TABLE")) return false;
    for (const char* key : {"alias", "table_name"}) {
      tables.insert(ToLower(node.at(key).get<std::string>()));
    }
    return false;
  });
  tables.erase("");
  return AnyNode(select, [&](const Syntax& node) {
    const Syntax& receiver = Member(node, "schema");  // As in `row.to_json()`.
    return Is(node, "class", "POSITIONAL_REFERENCE") || Is(node, "ref_type", "NATURAL") ||
           Member(node, "columns") == true || tables.contains(ToLower(ColumnName(node))) ||
           (receiver.is_string() && tables.contains(ToLower(receiver.get<std::string>())));
  });
}

void NoteNames(const Syntax& select, CheckShape& shape) {
  AnyNode(select, [&](const Syntax& node) {
    if (node.is_string()) shape.words.insert(ToLower(node.get<std::string>()));
    if (Is(node, "type", "COMPARE_EQUAL")) {
      shape.equated.emplace_back(ColumnName(node.at("left")), ColumnName(node.at("right")));
    } else if (Is(node, "comparison_type", "COMPARE_EQUAL")) {
      const Syntax& outputs = Member(node.at("subquery").at("node"), "select_list");
      if (!outputs.empty()) {
        shape.equated.emplace_back(ColumnName(node.at("child")), ColumnName(outputs.front()));
      }
    }
    for (const Syntax& name : Member(node, "using_columns")) {
      shape.equated.emplace_back(name.get<std::string>(), name.get<std::string>());
    }
    return false;
  });
}

bool IsRepeatable(const sql::SqlFacts& facts, const Syntax& select) {
  const auto varies = [](const sql::Mention& function) {
    return std::ranges::contains(project::UnrepeatableFunctions(), function.name);
  };
  const auto samples = [](const Syntax& node) { return !Member(node, "sample").is_null(); };
  return facts.clock_reads.empty() && std::ranges::none_of(facts.functions, varies) &&
         !AnyNode(select, samples);
}

}  // namespace

Result<CheckShape> ShapeOf(sql::Engine& engine, const project::Check& check,
                           const project::TableName& table) {
  const std::string query = check.is_query ? check.sql.text : ViolationsSql(check, table);
  const auto facts = sql::AnalyzeQuery(engine, query);
  if (!facts) return CheckShape();
  const sql::TextRows parsed = PODIUM_TRY(
      engine.Texts(PODIUM_SQL("SELECT json_serialize_sql({query})", sql::QuoteText(query))));
  const Syntax tree = Syntax::parse(*parsed[0][0]);
  const Syntax& select = tree.at("statements").at(0).at("node");

  const auto names_table = [&](const sql::Mention& use) {
    return ToLower(use.qualifier) == table.space && ToLower(use.name) == table.name;
  };
  if (!IsRepeatable(*facts, select) || std::ranges::count_if(facts->tables, names_table) != 1 ||
      !IsBareSelect(select) || !select.at("modifiers").empty() ||
      !IsDrivenBy(select.at("from_table"), table)) {
    return CheckShape();
  }
  CheckShape shape;
  if (TreatsRowsAlone(select)) {
    shape.scope = Scope::kRow;
    shape.survives_growth =
        GrowthProof(select).uses() + 1 == facts->tables.size() && !ReadsUnnamedColumns(select);
    NoteNames(select, shape);
  } else if (IsTable(select.at("from_table")) && facts->tables.size() == 1 &&
             !HasClass(select, "WINDOW")) {
    shape.group = GroupColumns(select);
    if (!shape.group.empty()) shape.scope = Scope::kGroup;
  }
  return shape;
}

}  // namespace podium::step
