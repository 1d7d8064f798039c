#include "operations/query/scan_filters.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/analysis/query_plan.h"
#include "io/sql/sql_text.h"
#include "operations/query/predicate.h"

namespace podium::query {
namespace {

using iceberg::Filter;

/// One use of a stand-in, followed upward for as long as steps only filter or compute.
struct Use {
  size_t stand_in;
  Operands outputs;
  std::vector<Filter> conditions;
};

class PlanReader {
 public:
  explicit PlanReader(const std::vector<StandIn>& stand_ins)
      : stand_ins_(stand_ins), uses_(stand_ins.size()) {}

  /// For each stand-in, the filter of each use.
  std::vector<std::vector<Filter>> Read(const iceberg::Json& plan) && {
    End(Visit(plan));
    return std::move(uses_);
  }

 private:
  std::optional<Use> Visit(const iceberg::Json& step) {
    const std::string type = step.Peek("type").String();
    const std::vector<iceberg::Json> children = step.Peek("children").Items();
    if (type == "LOGICAL_GET" && children.empty()) return Start(step);
    if (children.size() != 1 || (type != "LOGICAL_FILTER" && type != "LOGICAL_PROJECTION")) {
      for (const iceberg::Json& child : children) End(Visit(child));
      return {};
    }
    std::optional<Use> use = Visit(children[0]);
    if (!use) return {};
    const iceberg::Json expressions = step.Peek("expressions");
    if (type == "LOGICAL_PROJECTION") {
      use->outputs = expressions.Each(
          [&](const iceberg::Json& output) { return ReadOperand(output, use->outputs); });
      return use;
    }
    for (const iceberg::Json& predicate : expressions.Items()) {
      use->conditions.push_back(ReadPredicate(predicate, use->outputs));
    }
    Project(step.Peek("projection_map"), use->outputs);
    return use;
  }

  [[nodiscard]] std::optional<Use> Start(const iceberg::Json& get) const {
    const std::vector<iceberg::Json> parameters = get.Peek("parameters").Items();
    if (parameters.empty() || !parameters[0].Peek("value").is_string()) return {};
    const auto found =
        std::ranges::find(stand_ins_, parameters[0].Peek("value").String(), &StandIn::marker);
    if (found == stand_ins_.end()) return {};
    Use use{static_cast<size_t>(found - stand_ins_.begin())};
    const std::vector<iceberg::Field>& fields = found->schema->fields;
    for (const iceberg::Json& column : get.Peek("column_indexes").Items()) {
      // The marker is the function's first column.
      const int64_t index = column.Peek("index").LongOr(0);
      std::optional<Operand>& output = use.outputs.emplace_back();
      if (index >= 1 && index <= std::ssize(fields)) output = Operand{&fields[index - 1]};
    }
    Project(get.Peek("projection_ids"), use.outputs);
    return use;
  }

  /// An empty list keeps every output.
  static void Project(const iceberg::Json& list, Operands& outputs) {
    Operands chosen = list.Each([&](const iceberg::Json& item) -> std::optional<Operand> {
      const int index = item.Int();
      return index >= 0 && index < std::ssize(outputs) ? outputs[index] : std::nullopt;
    });
    if (!chosen.empty()) outputs = std::move(chosen);
  }

  void End(std::optional<Use> use) {
    if (use) uses_[use->stand_in].push_back(Filter::AllOf(std::move(use->conditions)));
  }

  const std::vector<StandIn>& stand_ins_;
  std::vector<std::vector<Filter>> uses_;
};

Result<std::string> PlanWithFilters(sql::Engine& engine, const std::string& sql) {
  const std::string disabled =
      PODIUM_TRY(engine.Texts("SELECT current_setting('disabled_optimizers')"))[0][0].value_or("");
  const auto disable = [&](const std::string& names) {
    return engine.Execute("SET disabled_optimizers = " + sql::QuoteText(names));
  };
  // A long IN list would become a join.
  PODIUM_TRY(disable(disabled + ",in_clause"));
  const Result<std::string> plan = sql::SerializePlan(engine, sql, sql::PlanStage::kOptimized);
  PODIUM_TRY(disable(disabled));
  return plan.value_or("");
}

}  // namespace

Result<ScanFilters> FindScanFilters(sql::Engine& engine, const std::string& sql,
                                    const std::vector<StandIn>& stand_ins) {
  ScanFilters found{.filters = std::vector<std::optional<Filter>>(stand_ins.size(), Filter())};
  if (stand_ins.empty()) return found;
  const std::string plan = PODIUM_TRY(PlanWithFilters(engine, sql));
  std::vector<std::vector<Filter>> uses;
  const Result<void> read = iceberg::ReadJson(plan, [&](iceberg::Json& root) {
    const std::string error = root.Peek("error_type").Dump();
    found.is_invalid = error == R"("parser")" || error == R"("binder")";
    // One statement may change what the next one means.
    const std::vector<iceberg::Json> plans = root.Peek("plans").Items();
    if (plans.size() == 1) uses = PlanReader(stand_ins).Read(plans[0]);
  });
  for (size_t i = 0; read && i < uses.size(); ++i) {
    // A use that the walk did not reach could need any row.
    const size_t mentions = Split(plan, Format(R"("{}")", stand_ins[i].marker)).size() - 1;
    if (mentions != uses[i].size()) continue;
    found.filters[i] =
        mentions == 0 ? std::nullopt : std::optional(Filter::AnyOf(std::move(uses[i])));
  }
  return found;
}

}  // namespace podium::query
