#include "operations/run/executors.h"

#include "io/sql/embedded_executor.h"

namespace podium::operations {

Registry<ExecutorBackend>& ExecutorBackends() {
  static Registry<ExecutorBackend> backends = [] {
    Registry<ExecutorBackend> built_in;
    built_in.Add(kEmbeddedEngine,
                 {.start = [](Session& session) -> Result<std::unique_ptr<sql::Executor>> {
                    return std::make_unique<sql::EmbeddedExecutor>(session.engine());
                  },
                  .remove_traces = [](Session&) { return Result<void>(); }});
    return built_in;
  }();
  return backends;
}

Result<void> RemoveExecutorTraces(Session& session) {
  for (const std::string& engine : ExecutorBackends().Names()) {
    PODIUM_TRY(ExecutorBackends().Find(engine)->remove_traces(session));
  }
  return {};
}

}  // namespace podium::operations
