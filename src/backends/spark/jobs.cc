#include "backends/spark/jobs.h"

#include <algorithm>
#include <filesystem>

#include "base/random.h"
#include "base/text.h"
#include "io/storage/object_service.h"
#include "io/storage/open_store.h"
#include "tables/delta/schema.h"
#include "tables/lake/types/types.h"

namespace podium::spark {
namespace {

/// Turns `rows_per_task` into bytes of source files.
constexpr int64_t kBytesPerRow = 256;

/// A query for each task's share of a relation that is not sharded.
Result<std::vector<std::string>> Split(const Dataset& dataset, int64_t rows_per_task) {
  if (dataset.scan) return dataset.scan->Split(rows_per_task);
  std::vector<std::string> queries;
  for (std::span<const Part> rest = dataset.parts; !rest.empty();) {
    size_t count = 1;
    for (int64_t rows = rest[0].rows; count < rest.size(); ++count) {
      rows += rest[count].rows;
      if (rows > rows_per_task) break;
    }
    queries.push_back(ReadSql(rest.first(count), dataset.columns));
    rest = rest.subspan(count);
  }
  return queries;
}

using Views = std::vector<Task::View>;

/// The views of each shard that has rows.
std::vector<Views> ByShard(const std::vector<Dataset*>& read) {
  std::map<int, std::map<const Dataset*, Parts>> shards;
  for (const Dataset* dataset : read) {
    PODIUM_CHECK(dataset->shards == read.front()->shards);
    for (const Part& part : dataset->parts) shards[part.shard][dataset].push_back(part);
  }
  std::vector<Views> shares;
  for (auto& [number, parts] : shards) {
    Views& views = shares.emplace_back();
    for (const Dataset* dataset : read) {
      views.push_back({dataset->name, ReadSql(parts[dataset], dataset->columns)});
    }
  }
  return shares;
}

Result<std::vector<Views>> Shares(const std::vector<Dataset*>& read, int64_t rows_per_task) {
  if (read.front()->shards > 0) return ByShard(read);
  if (read.size() > 1 || !read.front()->view.empty()) {
    return Fail(Code::kUnsupported, "this step cannot be shared out among Spark's tasks",
                "run it without `--engine spark`");
  }
  std::vector<Views> shares;
  for (std::string& query : PODIUM_TRY(Split(*read.front(), rows_per_task))) {
    shares.push_back({{read.front()->name, std::move(query)}});
  }
  return shares;
}

/// Shares out `model.query`, as `Executor::InTasks` describes, in tasks of about `rows_per_task`.
/// There are none if it has no rows to read; nothing if it reads only what this process holds.
Result<std::optional<std::vector<Task>>> PlanTasks(const Datasets& datasets, const Task& model,
                                                   int64_t rows_per_task) {
  const int64_t bytes_per_task = std::min(rows_per_task, INT64_MAX / kBytesPerRow) * kBytesPerRow;
  Task common = model;
  std::string sql = model.query;
  std::optional<Task::Function> work;
  std::vector<std::string> work_recipes;
  for (const auto& [name, function] : datasets.CalledBy(model.query)) {
    const std::string reads = function->Reads();
    sql += " " + reads;
    Task::Function made{name, std::string(function->kind()), "", !reads.empty()};
    if (function->IsTheWork()) {
      work = std::move(made);
      work_recipes = function->Recipes(bytes_per_task);
    } else {
      made.recipe = function->Recipes(bytes_per_task).at(0);
      common.functions.push_back(std::move(made));
    }
  }

  std::vector<Task> tasks;
  if (work) {
    for (std::string& recipe : work_recipes) {
      tasks.emplace_back(common).functions.emplace_back(*work).recipe = std::move(recipe);
    }
  } else {
    const std::vector<Dataset*> read = datasets.ReadBy(sql);
    if (read.empty()) return std::nullopt;
    for (Views& views : PODIUM_TRY(Shares(read, rows_per_task))) {
      Task& task = tasks.emplace_back(common);
      for (const auto& [name, function] : datasets.CalledBy(views.front().query)) {
        task.functions.push_back(
            {name, std::string(function->kind()), function->Recipes(bytes_per_task).at(0)});
      }
      task.views = std::move(views);
    }
  }
  for (int64_t number = 0; Task& task : tasks) task.number = number++;
  return tasks;
}

constexpr int64_t kDefaultTaskMemory = 2'000'000'000;

/// No command is thought to need what it staged after this long, so it must have died.
constexpr Micros kLongestCommand = 7 * kDay;

Json StoreJson(const std::string& scheme) {
  const storage::HadoopAccess access = (*storage::ObjectServices().Find(scheme))->AccessForHadoop();
  return Json::Object({{"scheme", scheme},
                       {"hadoop_scheme", access.scheme},
                       {"settings", Json::Object({access.settings.begin(), access.settings.end()})},
                       {"variables", Json::Texts(access.variables)},
                       {"hint", access.hint}});
}

/// Columns as the driver reads them, with the types that a table would store.
Result<Json> ColumnsJson(const std::vector<sql::Column>& columns) {
  const iceberg::Type row = lake::StoredType({.kind = sql::Kind::kStruct, .children = columns});
  return formats::delta::SchemaString(row.fields).transform(Json::Raw);
}

}  // namespace

Jobs::Jobs(Setup setup, sql::Engine& engine, Datasets& datasets)
    : setup_(std::move(setup)),
      engine_(engine),
      datasets_(datasets),
      root_store_(storage::OpenStore(setup_.lake_root)),
      store_(*root_store_, engine),
      folder_(Format("{}/{}", StagingRoot(store_), RandomUuid())),
      task_template_{.lake_root = setup_.lake_root,
                     .memory_limit_bytes = setup_.memory_limit_bytes.value_or(kDefaultTaskMemory)} {
}

Result<void> Jobs::Open() {
  PODIUM_TRY(driver_.emplace(setup_.python, setup_.log).Start());
  std::string program = setup_.executor_podium;
  std::error_code ignored;
  if (program.empty()) program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  const std::vector<std::string> facts = PODIUM_TRY(driver_->Ask(
      Json::Object({{"action", "start"},
                    {"master", Json::TextOrNull(setup_.master)},
                    {"conf", Json::Object({setup_.conf.begin(), setup_.conf.end()})},
                    {"stores", Json::List(storage::ObjectServices().Names(), StoreJson)},
                    {"staging", root_store_->EnginePath(folder_)},
                    {"task_command", Json::Texts({program, std::string(kTaskArgument)})}})));
  rows_per_task_ = std::stoll(facts.at(0));
  task_template_.threads = std::stoi(facts.at(1));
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
  datasets_ = {};
  task_template_.probe_file.clear();
  if (std::exchange(has_staged_, false)) {
    std::ignore = driver_->Ask(Json::Object({{"action", "release"}}));
  }
}

Result<Json> Jobs::Describe(Dataset& dataset) {
  if (dataset.scan && !dataset.scan->SuitsSpark()) {
    dataset.parts = PODIUM_TRY(RunInTasks("FROM " + dataset.name, rows_per_task_))->parts;
    dataset.scan.reset();
  }
  std::vector<Json::Member> members = {{"name", dataset.name}};
  if (!dataset.view.empty()) {
    dataset.columns = PODIUM_TRY(engine_.Describe(dataset.view.SelectAll()));
    members.emplace_back("query", dataset.view.SelectAll());
    members.emplace_back("reads_tables", !datasets_.ReadBy(dataset.view.text()).empty());
    members.emplace_back("spark_query", Json::TextOrNull(dataset.spark_query));
  } else if (dataset.scan) {
    members.emplace_back("scan", PODIUM_TRY(dataset.scan->Describe(NewFolder())));
  } else {
    members.emplace_back("parts", Json::List(dataset.parts, std::mem_fn(&Part::path)));
  }
  members.emplace_back("columns", PODIUM_TRY(ColumnsJson(dataset.columns)));
  return Json::Object(members);
}

Result<void> Jobs::Send(std::string_view action, const std::string& query,
                        const std::vector<sql::Column>& columns, std::vector<Json::Member> more) {
  std::vector<Json> read;
  for (Dataset* dataset : datasets_.ReadBy(query)) {
    read.push_back(PODIUM_TRY(Describe(*dataset)));
  }
  more.emplace_back("columns", PODIUM_TRY(ColumnsJson(columns)));
  more.insert(more.end(), {{"action", action},
                           {"query", query},
                           {"now", FormatInstant(task_template_.now)},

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
                        const Distribution& distribution) {
  const lake::Services services{engine_, store_};
  const std::string folder = NewFolder();
  if (!datasets_.HasRowsFor(query)) return StageLocally(services, query, folder);
  PODIUM_TRY(Send("stage", query, columns,
                  {{"folder", store_.EnginePath(folder)},
                   {"by_last_column", distribution.by_last_column},
                   {"together", Json::List(distribution.together)}}));
  return ListParts(services, folder);
}

Result<void> Jobs::Export(const std::string& query, const std::string& folder) {
  return Send("export", query, PODIUM_TRY(engine_.Describe(query)), {{"folder", folder}});
}

Result<std::optional<TaskResult>> Jobs::RunInTasks(const std::string& query, int64_t rows_per_task,
                                                   const std::optional<lake::WriteOrder>& table) {
  if (task_template_.probe_file.empty()) {
    const std::string probe_file = NewFolder() + "/probe_file";
    PODIUM_TRY(store_.Write(probe_file, "podium"));
    task_template_.probe_file = probe_file;
  }
  Task model = task_template_;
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
