#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/spark/datasets.h"
#include "backends/spark/driver.h"
#include "backends/spark/task.h"
#include "tables/lake/stores/engine_store.h"

namespace podium::spark {

struct Setup {
  std::string lake_root;  ///< Of the environment, if there is one.
  std::string log;
  std::optional<int64_t> memory_limit_bytes;

  // The `spark` block of podium.yaml.
  std::string master;  ///< Empty leaves it to Spark's own configuration.
  std::vector<std::pair<std::string, std::string>> conf;
  std::string python = "python3";
  std::string executor_podium;  ///< Empty if executors find this program where it is here.
};

/// How Spark arranges the rows that it writes.
struct Distribution {
  bool by_last_column = false;  ///< Into shards, which that further column numbers.
  std::vector<Json> together;   ///< Partition terms, whose rows should share files.
};

/// A Spark session, and the jobs that it can be given. One thread at a time.
class Jobs {
 public:
  /// `engine` and `datasets` must outlive it.
  Jobs(Setup setup, sql::Engine& engine, Datasets& datasets);
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  ~Jobs();

  /// Starts Spark, and waits until it has an executor.
  [[nodiscard]] Result<void> Open();

  /// What `now()` gives from here on.
  void SetClock(Micros now) { task_template_.now = now; }
  [[nodiscard]] int64_t rows_per_task() const { return rows_per_task_; }

  /// Fails as `Run` would if Spark cannot run a user's query with DuckDB's meaning.
  [[nodiscard]] Result<void> Check(const std::string& query);

  /// Stages the rows of `query`, in Spark's SQL if it reads distributed rows.
  [[nodiscard]] Result<Parts> Run(const std::string& query, const std::vector<sql::Column>& columns,
                                  const Distribution& distribution = {});

  /// Has Spark write a folder of Parquet files with the query's own column names.
  [[nodiscard]] Result<void> Export(const std::string& query, const std::string& folder);

  /// Runs `query` in tasks, and joins their results. Nothing if only this process has its rows.
  [[nodiscard]] Result<std::optional<TaskResult>> RunInTasks(
      const std::string& query, int64_t rows_per_task,
      const std::optional<lake::WriteOrder>& table = {});

  /// Removes all that is staged.
  void Release();

 private:
  Result<Json> Describe(Dataset& dataset);
  Result<void> Send(std::string_view action, const std::string& query,
                    const std::vector<sql::Column>& columns, std::vector<Json::Member> more);
  std::string NewFolder();

  Setup setup_;
  sql::Engine& engine_;
  Datasets& datasets_;
  std::unique_ptr<storage::ObjectStore> root_store_;
  lake::EngineStore store_;
  std::string folder_;
  int folders_made_ = 0;
  bool has_staged_ = false;
  int64_t rows_per_task_ = 0;
  Task task_template_;  ///< What all tasks have in common.
  std::optional<Driver> driver_;
};

}  // namespace podium::spark
