#pragma once

#include <vector>

#include "base/result.h"
#include "project/project.h"
#include "project/sql_rules.h"

namespace podium::project {

/// A node before it has its place in the order.
struct Vertex {
  Node node;                    ///< `upstream` is empty.
  std::vector<TableUse> edges;  ///< Each names a vertex.
};

/// Keeps the given order, except that each node follows its upstream. A cycle is an error.
Result<std::vector<Node>> OrderGraph(const std::vector<Vertex>& vertices);

/// Each name once, in order.
std::vector<TableName> DistinctNames(const std::vector<TableUse>& uses);

}  // namespace podium::project
