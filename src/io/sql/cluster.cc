#include "io/sql/cluster.h"

namespace podium::sql {

Result<std::string> Shard(Engine& engine, const std::string& relation, const std::string& key,
                          int64_t rows) {
  if (engine.cluster() == nullptr) return relation;
  return engine.cluster()->Shard(relation, key, rows);
}

Result<std::string> InTasks(Engine& engine, const std::string& query) {
  if (engine.cluster() == nullptr) return "(" + query + ")";
  return engine.cluster()->InTasks(query);
}

}  // namespace podium::sql
