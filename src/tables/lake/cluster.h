#pragma once
#include "io/sql/cluster.h"
namespace podium::lake {
struct Cluster {
  const sql::Engine* engine;
  [[nodiscard]] bool Takes(const std::string& query) const {
    return engine->executor().Distributes(query);
  }
};
inline const Cluster* ClusterOf(const sql::Engine& engine) {
  static thread_local Cluster cluster;
  cluster.engine = &engine;
  return &cluster;
}
}  // namespace podium::lake
