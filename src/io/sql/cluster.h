#pragma once
#include "io/sql/executor.h"
namespace podium::sql {
using Cluster = Executor;
inline Result<Relation> Shard(Engine& engine, const Relation& relation, const std::string& key,
                              int64_t rows) {
  return engine.executor().Shard(relation, key, rows);
}
inline Result<Relation> InTasks(Engine& engine, const std::string& query) {
  return engine.executor().InTasks(query);
}
class Attachment : public ExecutorScope {
 public:
  Attachment(Engine& engine, Executor* executor)
      : ExecutorScope(engine, executor != nullptr ? *executor : engine.embedded()) {}
};
}  // namespace podium::sql
