#include "backends/spark/jobs.h"

#include <filesystem>

#include "backends/spark/task_plan.h"
#include "base/random.h"
#include "base/text.h"
#include "io/sql/sql_text.h"
#include "io/storage/open_store.h"

namespace podium::spark {
namespace {

constexpr int64_t kDefaultTaskMemory = 2'000'000'000;

/// No command is thought to need what it staged after this long, so it must have died.
constexpr Micros kLongestCommand = 7 * kDay;

std::string ExecutorProgram(const SparkSettings& settings) {
  if (!settings.executor_podium.empty()) return settings.executor_podium;
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

}  // namespace

Jobs::Jobs(const Setup& setup, sql::Engine& engine, Datasets& datasets)
    : engine_(engine),
      datasets_(datasets),
      root_store_(storage::OpenStore(setup.lake_root)),
      store_(*root_store_, engine),
      folder_(Format("{}/{}", StagingRoot(store_), RandomUuid())),
      model_{.lake_root = setup.lake_root,
             .memory_limit_bytes = setup.settings.memory_limit_bytes.value_or(kDefaultTaskMemory)} {
}

Result<std::unique_ptr<Jobs>> Jobs::Start(const Setup& setup, sql::Engine& engine,
                                          Datasets& datasets) {
  std::unique_ptr<Jobs> jobs(new Jobs(setup, engine, datasets));
  PODIUM_TRY(jobs->Open(setup));
  return jobs;
}

Result<void> Jobs::Open(const Setup& setup) {
  const SparkSettings& spark = setup.spark;
  driver_ = PODIUM_TRY(Driver::Start(spark.python, setup.log));
  std::vector<Json::Member> conf;
  conf.reserve(spark.conf.size());
  for (const auto& [key, value] : spark.conf) conf.emplace_back(key, value);
  const std::vector<std::string> facts = PODIUM_TRY(driver_->Ask(Json::Object(
      {{"action", "start"},
       {"master", Json::TextOrNull(spark.master)},
       {"conf", Json::Object(conf)},
       {"staging", root_store_->EnginePath(folder_)},
       {"task_command", Json::Texts({ExecutorProgram(spark), std::string(kTaskArgument)})}})));
  rows_per_task_ = std::stoll(facts.at(0));
  model_.threads = std::stoi(facts.at(1));
  return {};
}

Jobs::~Jobs() {
  // The driver removes the folder as it ends, unless it was killed.
  driver_.reset();
  if (folders_made_ == 0) return;
  std::ignore = RemoveStaged(store_, folder_, INT64_MAX);
  std::ignore = RemoveStaged(store_, StagingRoot(store_), WallClock() - kLongestCommand);
}

std::string Jobs::NewFolder() {
  has_staged_ = true;
  return Format("{}/{}", folder_, ++folders_made_);
}

void Jobs::Release() {
  datasets_.Clear();
  model_.witness.clear();
  if (std::exchange(has_staged_, false)) {
    std::ignore = driver_->Ask(Json::Object({{"action", "release"}}));
  }
}

Result<Json> Jobs::Describe(Dataset& dataset) {
  if (dataset.scan && !dataset.scan->SuitsSpark()) {
    dataset.parts = PODIUM_TRY(RunInTasks("FROM " + dataset.name, rows_per_task_))->parts;
    dataset.kind = Dataset::Kind::kStaged;
    dataset.scan.reset();
  }
  std::vector<Json::Member> members = {{"name", dataset.name}};
  if (dataset.kind == Dataset::Kind::kView) {
    dataset.columns = PODIUM_TRY(engine_.Describe(dataset.view.SelectAll()));
    members.emplace_back("query", dataset.view.SelectAll());
    members.emplace_back("reads_tables", !datasets_.ReadBy(dataset.view.text()).empty());
    members.emplace_back("spark_query", Json::TextOrNull(dataset.spark_query));
  } else if (dataset.scan) {
    members.emplace_back("scan", PODIUM_TRY(dataset.scan->Describe(NewFolder())));
  } else {
    members.emplace_back("parts",
                         Json::List(dataset.parts, [](const Part& part) { return part.path; }));
  }
  members.emplace_back("columns", ColumnsJson(dataset.columns));
  return Json::Object(members);
}

Result<void> Jobs::Send(std::string_view action, const std::string& query,
                        const std::vector<sql::Column>& columns, std::vector<Json::Member> more) {
  std::vector<Json> read;
  for (Dataset* dataset : datasets_.ReadBy(query)) {
    read.push_back(PODIUM_TRY(Describe(*dataset)));
  }
  more.insert(more.end(), {{"action", action},
                           {"query", query},
                           {"now", FormatInstant(model_.now)},
                           {"columns", ColumnsJson(columns)},
                           {"relations", Json::List(read)}});
  PODIUM_TRY(driver_->Ask(Json::Object(more)));
  return {};
}

Result<void> Jobs::Check(const std::string& query) {
  const Result<std::vector<sql::Column>> columns = engine_.Describe(query);
  // Under `on_new_field: add`, a query may name a column that the run has yet to make.
  if (!columns) {
    PODIUM_TRY(driver_->Ask(Json::Object({{"action", "screen"}, {"query", query}})));
    return {};
  }
  // With no table to read, it never leaves this process.
  if (datasets_.ReadBy(query).empty()) return {};
  return Send("check", query, *columns, {});
}

Result<Parts> Jobs::Run(const std::string& query, const std::vector<sql::Column>& columns,
                        const Arrangement& arrangement) {
  const lake::Services services{engine_, store_};
  const std::string folder = NewFolder();
  if (!datasets_.HasRowsFor(query)) return StageHere(services, query, folder);
  PODIUM_TRY(Send("stage", query, columns,
                  {{"folder", store_.EnginePath(folder)},
                   {"by_last_column", arrangement.by_last_column},
                   {"together", Json::List(arrangement.together)}}));
  return ListParts(services, folder);
}

Result<void> Jobs::Export(const std::string& query, const std::string& folder) {
  return Send("export", query, PODIUM_TRY(engine_.Describe(query)), {{"folder", folder}});
}

Result<std::optional<TaskResult>> Jobs::RunInTasks(const std::string& query, int64_t rows_per_task,
                                                   const std::optional<lake::WriteOrder>& table) {
  if (model_.witness.empty()) {
    const std::string witness = NewFolder() + "/witness";
    PODIUM_TRY(store_.Write(witness, "podium"));
    model_.witness = witness;
  }
  Task model = model_;
  model.folder = NewFolder();
  model.query = query;
  model.table = table;
  const auto tasks = PODIUM_TRY(PlanTasks(datasets_, model, rows_per_task));
  if (!tasks) return std::nullopt;

  TaskResult all;
  if (tasks->empty()) return all;
  const std::vector<std::string> answers = PODIUM_TRY(
      driver_->Ask(Json::Object({{"action", "tasks"}, {"tasks", Json::List(*tasks, EncodeTask)}})));
  PODIUM_CHECK(answers.size() == tasks->size());
  const auto functions = datasets_.CalledBy(query);
  for (size_t i = 0; i < answers.size(); ++i) {
    const TaskResult result = PODIUM_TRY(DecodeResult(answers[i]));
    all.parts.append_range(result.parts);
    all.files.append_range(result.files);
    for (size_t number = 0; number < result.reports.size(); ++number) {
      const auto original = functions.find((*tasks)[i].functions[number].name);
      if (original != functions.end()) original->second->Absorb(result.reports[number]);
    }
  }
  return all;
}

}  // namespace podium::spark
