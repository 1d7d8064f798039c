#pragma once

// Rules that only Podium states, such as casts and feature sweeps, are not restated for Spark.
// Executors start this program for them, once for each task.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/spark/staging.h"
#include "base/result.h"
#include "base/time.h"
#include "tables/lake/distributed_files.h"

namespace podium::spark {

inline constexpr std::string_view kTaskArgument = "--spark-task";

/// One query over a share of the rows. It may be run twice, so it only adds files with new names.
struct Task {
  struct Function {
    std::string name;
    std::string kind;
    std::string recipe;
    bool reads_views = false;
  };
  struct View {
    std::string name;
    std::string query;
  };

  std::string lake_root;
  std::string folder;  ///< For its rows, unless they go to a table.
  std::string
      probe_file;  ///< A file there, which proves that the executor sees the planner's lake.
  Micros now = 0;
  int64_t number = 0;  ///< SQL reads it with `getvariable('podium_task')`.
  int threads = 1;
  int64_t memory_limit_bytes = 0;
  std::vector<Function> functions;
  std::vector<View> views;
  std::string query;
  std::optional<lake::WriteOrder> table;
};

struct TaskResult {
  std::optional<Error> error;
  Parts parts;
  std::vector<iceberg::DataFile> files;
  std::vector<std::string> reports;  ///< One for each function.
};

/// As one line of text.
std::string EncodeTask(const Task& task);
Result<TaskResult> DecodeResult(const std::string& line);

/// Answers each line of stdin with one on stdout.
int TaskMain();

}  // namespace podium::spark
