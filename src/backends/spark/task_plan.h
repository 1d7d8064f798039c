#pragma once

#include <string>
#include <vector>

#include "backends/spark/datasets.h"
#include "backends/spark/task.h"

namespace podium::spark {

/// Shares out `model.query`, as `Executor::InTasks` describes, in tasks of about `rows_per_task`.
/// There are none if it has no rows to read; nothing if it reads only what this process holds.
Result<std::optional<std::vector<Task>>> PlanTasks(const Datasets& datasets, const Task& model,
                                                   int64_t rows_per_task);

}  // namespace podium::spark
