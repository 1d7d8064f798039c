#include "operations/verify/leeway.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::operations {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

/// Engines differ in the last digits of functions such as `ln`, and a join may multiply terms.
constexpr double kLeastRelative = 1e-12;

/// The terms of one column set the leeway of all, so large ones must not excuse a wrong amount.
constexpr double kMostAbsolute = 1e-5;

/// How the names of the aggregates that add up their inputs begin.
constexpr auto kAddingFunctions = std::to_array<std::string_view>(
    {"sum",      "fsum",    "kahan_sum",      "avg",     "favg",     "mean",     "weighted_avg",
     "wavg",     "geomean", "geometric_mean", "product", "stddev",   "var_",     "variance",
     "sem",      "covar_",  "corr",           "regr_",   "skewness", "kurtosis", "entropy",
     "list_sum", "list_avg"});

/// These choose among tied rows, or keep the order in which rows come.
constexpr auto kOrderedFunctions = std::to_array<std::string_view>(
    {"row_number", "ntile", "lag", "lead", "first_value", "last_value", "nth_value", "any_value",
     "arbitrary", "first", "last", "arg_min", "arg_max", "min_by", "max_by", "mode", "list",
     "array_agg", "string_agg"});

/// What the models that a table is made from have in their SQL, and the tables that they read.
struct Derivation {
  std::set<std::string> functions;
  std::set<std::string> columns;  ///< In lower case.
  std::set<lake::TableName> inputs;
  std::set<lake::TableName> visited;

  void Add(const step::Context& context, const project::Node& node) {
    if (!visited.insert(node.name).second) return;
    if (const project::ModelSpec* model = context.project.FindModel(node.name)) {
      const auto facts =
          sql::AnalyzeQuery(context.engine(), model->query.text).value_or(sql::SqlFacts());
      for (const sql::Mention& function : facts.functions) functions.insert(function.name);
      for (const sql::Mention& column : facts.columns) columns.insert(ToLower(column.name));
      inputs.insert_range(model->inputs);
    }
    for (const lake::TableName& name : node.upstream) {
      if (const project::Node* earlier = context.project.FindNode(name)) Add(context, *earlier);
    }
  }

  [[nodiscard]] bool Adds() const {
    return std::ranges::any_of(functions, [](const std::string& function) {
      return std::ranges::any_of(
          kAddingFunctions, [&](std::string_view start) { return function.starts_with(start); });
    });
  }

  [[nodiscard]] std::string OpenFunction() const {
    const auto found = std::ranges::find_first_of(functions, kOrderedFunctions);
    if (found != functions.end()) return *found;
    return Adds() && functions.contains("round") ? "round" : "";
  }
};

/// The largest sum of magnitudes among the table's fractional columns that may cancel.
Result<double> SizeOfCancellingTerms(const lake::Table& table, const Derivation& derivation) {
  const bool subtracts = derivation.functions.contains("-");
  std::vector<std::string> sizes;
  for (const auto& [name, type] : table.columns()) {
    const bool is_fractional = type.kind >= sql::Kind::kFloat && type.kind <= sql::Kind::kDecimal;
    if (!is_fractional || !derivation.columns.contains(ToLower(name))) continue;
    sizes.push_back(PODIUM_SQL(R"(
        if({subtracts} OR min({name}) < 0,
           sum(abs({name}::DOUBLE)) FILTER (isfinite({name}::DOUBLE)), 0))",
                               subtracts, sql::QuoteName(name)));
  }
  if (sizes.empty()) return 0;
  const sql::Relation rows = PODIUM_TRY(table.Scan());
  const sql::TextRows size = PODIUM_TRY(table.services().engine.Texts(
      PODIUM_SQL("SELECT greatest({sizes}) FROM {rows}", Join(sizes, ", "), rows)));
  const double largest = std::strtod(size[0][0].value_or("0").c_str(), nullptr);
  return std::isfinite(largest) ? largest : 0;
}

}  // namespace

Result<Leeway> LeewayOf(const step::Context& context, const project::Node& node) {
  Derivation derivation;
  derivation.Add(context, node);
  Leeway leeway{.relative = kLeastRelative, .open_function = derivation.OpenFunction()};
  if (!derivation.Adds()) return leeway;
  for (const lake::TableName& name : derivation.inputs) {
    const lake::TablePtr table = PODIUM_TRY(context.lake.Find(name));
    if (table == nullptr) continue;
    const auto rows = static_cast<double>(PODIUM_TRY(table->CountRows()));
    // The first is the worst case for terms of one sign. The second is about ten times the usual
    // error, since the worst case would hide real differences.
    leeway.relative = std::max(leeway.relative, rows * kEpsilon);
    const double size = PODIUM_TRY(SizeOfCancellingTerms(*table, derivation));
    leeway.absolute = std::max(leeway.absolute, std::sqrt(rows) * kEpsilon * size);
  }
  leeway.absolute = std::min(leeway.absolute, kMostAbsolute);
  return leeway;
}

}  // namespace podium::operations
