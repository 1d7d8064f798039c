#include "backends/spark/backend.h"

#include <filesystem>

#include "backends/spark/executor.h"
#include "base/text.h"
#include "operations/run/executors.h"
#include "operations/run/validate.h"
#include "project/specs/settings.h"
#include "project/yaml/fields.h"
#include "stages/step/gates.h"
#include "stages/step/inputs.h"

namespace podium::spark {
namespace {

using operations::Session;

std::string LogOf(const Session& session) { return session.StateFolder() + "/spark.log"; }

Jobs& JobsOf(const step::Context& context) {
  return dynamic_cast<SparkExecutor&>(context.engine().executor()).jobs();
}

Result<std::any> ParseSettings(const project::Yaml& block) {
  using project::TextOf;
  Setup spark;
  PODIUM_TRY(ReadKeys(
      block, "`spark`",
      {{"master", TextOf, spark.master},
       {"conf", project::EachEntry(project::PropertyOf, "spark.executor.memory: 8g"), spark.conf},
       {"python", TextOf, spark.python},
       {"executor_podium", TextOf, spark.executor_podium}}));
  return std::any(spark);
}

Result<std::unique_ptr<sql::Executor>> Start(Session& session) {
  const project::Settings& settings = session.project().settings;
  const std::any& given = settings.sections.at("spark");
  Setup setup = given.has_value() ? std::any_cast<Setup>(given) : Setup();
  setup.lake_root = session.LakeAddress().root;
  setup.log = LogOf(session);
  setup.memory_limit_bytes = settings.memory_limit_bytes;
  auto executor = std::make_unique<SparkExecutor>(std::move(setup), session.engine());
  PODIUM_TRY(executor->jobs().Open());
  return executor;
}

/// Fails with kInvalidProject, naming each model and check of `tables` that Spark cannot run with
/// DuckDB's meaning.
Result<void> CheckTranslation(const step::Context& context,
                              const std::set<lake::TableName>& tables) {
  // Binding the project tells the executor of each table's columns.
  PODIUM_TRY(operations::Validate(context));
  std::vector<std::string> findings;
  const auto check = [&](const project::Place& place, const std::string& query) -> Result<void> {
    Result<void> checked = JobsOf(context).Check(query);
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
  JobsOf(context).Release();
  if (findings.empty()) return {};
  return Fail(
      Code::kInvalidProject,
      Format("this SQL would fail on Spark, or mean something else, so nothing was written:\n  {}",
             Join(findings, "\n  ")),
      "reword it; Spark runs a model's NAME.spark.sql, in its own SQL, if there is one");
}

Result<void> WriteFolder(const step::Context& context, const std::string& query,
                         const std::string& folder) {
  return JobsOf(context).Export(query, folder);
}

/// Spark's messages can quote rows, and a command that was killed leaves rows staged.
Result<void> RemoveTraces(Session& session) {
  std::error_code problem;
  std::filesystem::remove(LogOf(session), problem);
  if (problem) {
    return Fail(Code::kIo, Format("cannot remove {}: {}", LogOf(session), problem.message()));
  }
  storage::ObjectStore& store = session.lake().store();
  return RemoveStaged(store, StagingRoot(store), INT64_MAX);
}

}  // namespace

void Register() {
  project::SectionParsers().Add("spark", ParseSettings);
  operations::ExecutorBackends().Add("spark", {.title = "Spark",
                                               .start = Start,
                                               .check_project = CheckTranslation,
                                               .write_folder = WriteFolder,
                                               .remove_traces = RemoveTraces});
}

}  // namespace podium::spark
