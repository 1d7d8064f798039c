#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "io/sql/engine.h"
#include "tables/lake/stores/forwarding_store.h"

namespace podium::lake {

/// A store that also readies the engine for what it hands out. DuckDB reads a bucket through an
/// extension, which is loaded when first needed and given the store's own credentials.
class EngineStore : public ForwardingStore {
 public:
  /// Both must outlive it.
  EngineStore(storage::ObjectStore& store, sql::Engine& engine)
      : ForwardingStore(store), engine_(engine) {}

  Result<std::string> Read(const std::string& location) override;
  [[nodiscard]] std::string EnginePath(const std::string& location) const override;

  /// Readies the engine for every bucket that `query` names in a text.
  [[nodiscard]] Result<void> ReadyEngineForQuery(std::string_view query) const;

 private:
  [[nodiscard]] Result<void> ReadyEngineFor(const std::string& engine_path) const;

  sql::Engine& engine_;
  mutable std::mutex mutex_;
  mutable std::set<std::string> ready_schemes_;
  mutable std::map<std::string, std::string> secrets_;  ///< The last that each bucket was given.
};

}  // namespace podium::lake
