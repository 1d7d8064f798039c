#pragma once

#include "base/memory_budget.h"
#include "serving/ranking/work_queues.h"
#include "stages/learning/work.h"

namespace podium::serving {

/// Calls `task` with each number below `count`, and gives the error of the least that has one.
inline Result<void> RunOnAllCores(size_t count, const std::function<Result<void>(size_t)>& task,
                                  int threads = ThreadsWithinLimit()) {
  std::vector<Result<void>> results(count);
  PODIUM_TRY(
      learning::Work(threads, [](double) { return true; }).ForEach(count, [&](size_t i, size_t) {
        results[i] = CatchExceptions([&] { return task(i); });
      }));
  for (const Result<void>& result : results) PODIUM_TRY(result);
  return {};
}

}  // namespace podium::serving
