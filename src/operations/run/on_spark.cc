#include "operations/run/on_spark.h"

#include <filesystem>

#include "base/text.h"

namespace podium::operations {
namespace {

std::string LogOf(const Session& session) { return session.StateFolder() + "/spark.log"; }

}  // namespace

Result<std::unique_ptr<spark::Cluster>> StartSpark(Session& session, Micros now) {
  auto cluster = PODIUM_TRY(spark::Cluster::Start(
      {session.project().settings, session.LakeAddress().root, LogOf(session)}, session.engine()));
  cluster->jobs().SetClock(now);
  return cluster;
}

Result<void> RemoveSparkTraces(Session& session) {
  std::error_code problem;
  std::filesystem::remove(LogOf(session), problem);
  if (problem) {
    return Fail(Code::kIo, Format("cannot remove {}: {}", LogOf(session), problem.message()));
  }
  storage::ObjectStore& store = session.lake().store();
  return spark::RemoveStaged(store, spark::StagingRoot(store), INT64_MAX);
}

}  // namespace podium::operations
