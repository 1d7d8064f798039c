#include "backends/spark/task_plan.h"

#include <algorithm>

#include "base/text.h"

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

}  // namespace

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

}  // namespace podium::spark
