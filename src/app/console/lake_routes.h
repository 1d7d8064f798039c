#pragma once

#include <vector>

#include "app/console/question.h"
#include "io/http/routes.h"

namespace podium::console {

/// How much a route reads, which decides the queue that it waits in.
enum class Reads { kMetadata, kRows, kUsersSql };

struct LakeRoute {
  http::Route route;
  Reads reads;
  /// Runs in a reader. The session has its project, if that loads.
  std::function<Result<http::Response>(operations::Session&, const Question&)> answer;
};

/// Every route that reads the lake.
const std::vector<LakeRoute>& LakeRoutes();

}  // namespace podium::console
