#include "backends/spark/check.h"

#include "base/text.h"
#include "stages/step/gates.h"
#include "stages/step/inputs.h"

namespace podium::spark {

Result<void> CheckTranslation(const step::Context& context, SparkExecutor& executor,
                              const std::set<lake::TableName>& tables) {
  std::vector<std::string> findings;
  const auto check = [&](const project::Place& place, const std::string& query) -> Result<void> {
    Result<void> checked = executor.jobs().Check(query);
    if (checked || checked.error().code != Code::kUnsupported) return checked;
    findings.push_back(Format("{}: {}", place.ToString(), checked.error().message));
    return {};
  };
  for (const project::Node& node : context.project.graph) {
    const project::ModelSpec* model = context.project.FindModel(node.name);
    const bool is_selected = tables.contains(node.name);
    if (model != nullptr && (is_selected || model->view)) {
      // Only a model with a query for Spark can fail here, when its columns are not yet known.
      if (const auto rows = step::RowsOf(context.engine(), *model)) {
        PODIUM_TRY(check(model->spark_query.value_or(model->query).place, rows->SelectAll()));
      }
    }
    if (!is_selected) continue;
    for (const project::Check& each : context.project.SettingsOf(node).checks) {
      PODIUM_TRY(check(each.sql.place, step::ViolationsSql(each, node.name)));
    }
  }
  if (findings.empty()) return {};
  return Fail(
      Code::kInvalidProject,
      Format("this SQL would fail on Spark, or mean something else, so nothing was written:\n  {}",
             Join(findings, "\n  ")),
      "reword it; Spark runs a model's NAME.spark.sql, in its own SQL, if there is one");
}

}  // namespace podium::spark
