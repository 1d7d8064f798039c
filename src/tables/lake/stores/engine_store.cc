#include "tables/lake/stores/engine_store.h"

#include <tuple>

#include "base/text.h"
#include "io/sql/engine.h"
#include "io/storage/object_service.h"

namespace podium::lake {

// A table's metadata is read before its rows, so this is where a failure can be reported.
Result<std::string> EngineStore::Read(const std::string& location) {
  std::string bytes = PODIUM_TRY(inner().Read(location));
  PODIUM_TRY(ReadyEngineFor(inner().EnginePath(location)));
  return bytes;
}

std::string EngineStore::EnginePath(const std::string& location) const {
  std::string path = inner().EnginePath(location);
  // After a failure, the statement that opens the path fails too.
  std::ignore = ReadyEngineFor(path);
  return path;
}

Result<void> EngineStore::ReadyEngineForQuery(std::string_view query) const {
  for (const std::string& piece : Split(query, "'")) PODIUM_TRY(ReadyEngineFor(piece));
  return {};
}

Result<void> EngineStore::ReadyEngineFor(const std::string& engine_path) const {
  storage::ObjectService* service = storage::ServiceOf(engine_path);
  if (service == nullptr) return {};
  const std::string scheme = service->names().scheme;
  const std::string bucket = storage::BucketOf(engine_path);
  storage::EngineAccess access = PODIUM_TRY(service->AccessForEngine(bucket));
  const std::scoped_lock lock(mutex_);
  if (!ready_schemes_.contains(scheme)) {
    PODIUM_TRY(sql::LoadExtension(engine_, access.extension));
    PODIUM_TRY(engine_.Configure(access.setup_sql));
    ready_schemes_.insert(scheme);
  }
  std::string& secret = secrets_[Format("{}://{}", scheme, bucket)];
  if (secret == access.secret_sql) return {};
  if (!engine_.Configure(access.secret_sql)) return std::unexpected(std::move(access.refusal));
  secret = std::move(access.secret_sql);
  return {};
}

}  // namespace podium::lake
