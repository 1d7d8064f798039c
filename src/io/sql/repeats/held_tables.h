#pragma once

// Working tables as encoded rows, for io/sql only. Unlike a table of the database, one changes no
// catalog, so the plans that read it can be kept.

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "io/sql/encoded_table.h"
#include "io/sql/repeats/kept_plans.h"

namespace podium::sql {

/// Thread-safe, but each table is used by one thread at a time.
class HeldTables {
 public:
  /// Prepares a query for the calling thread, and hands the statement on.
  using Prepare = std::function<Result<void>(const std::string& query, const UseStatement&)>;

  struct Made {
    Relation name;
    int64_t rows = 0;
  };

  HeldTables(Engine& engine, Prepare prepare, std::string spill_folder)
      : engine_(engine), prepare_(std::move(prepare)), spill_folder_(std::move(spill_folder)) {}

  /// Nothing, and nothing has run, if `query` does not bind or its types cannot be encoded.
  [[nodiscard]] Result<std::optional<Made>> Create(const std::string& query);

  [[nodiscard]] bool Has(const Relation& name);

  /// Gives a table the rows of `query`, which may read it, and counts how many it gained.
  [[nodiscard]] Result<int64_t> Replace(const Relation& name, const std::string& query);

  /// False if there is no such table.
  bool Drop(const Relation& name);

 private:
  Result<std::optional<EncodedTable::Contents>> Compute(const std::string& query);

  Engine& engine_;
  Prepare prepare_;
  std::string spill_folder_;
  std::mutex mutex_;  ///< Guards `tables_`.
  std::map<std::string, std::unique_ptr<EncodedTable>> tables_;
};

}  // namespace podium::sql
