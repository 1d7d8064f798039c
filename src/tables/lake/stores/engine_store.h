#pragma once

#include <map>
#include <mutex>
#include <string>

#include "backends/s3/s3.h"
#include "io/sql/engine.h"
#include "tables/lake/stores/forwarding_store.h"

namespace podium::lake {

/// A store that also readies the engine for what it hands out. DuckDB reads Parquet on S3 through
/// an extension, which is loaded when first needed and given the store's own credentials.
class EngineStore : public ForwardingStore {
 public:
  /// Both must outlive it.
  EngineStore(storage::ObjectStore& store, sql::Engine& engine)
      : ForwardingStore(store), engine_(engine) {}

  Result<std::string> Read(const std::string& location) override;
  [[nodiscard]] std::string EnginePath(const std::string& location) const override;

 private:
  [[nodiscard]] Result<void> ReadyEngineFor(const std::string& engine_path) const;

  sql::Engine& engine_;
  mutable std::mutex mutex_;
  /// What the engine was last given, by bucket.
  mutable std::map<std::string, storage::s3::Access> granted_;
};

}  // namespace podium::lake
