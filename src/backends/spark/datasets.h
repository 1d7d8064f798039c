#pragma once

// The names that SQL can mention while Spark is the executor, and where their rows are.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/spark/staging.h"
#include "backends/spark/table_scan.h"
#include "base/json.h"
#include "io/sql/portable.h"

namespace podium::spark {

/// The engine has a view of the same name and rows, so it can bind any statement.
struct Dataset {
  enum class Kind { kStaged, kScan, kView };

  Kind kind = Kind::kStaged;
  std::string name;                  ///< In lower case: `podium_judged_7` or `silver.events`.
  std::vector<sql::Column> columns;  ///< Unless it is a view.

  Parts parts;
  int shards = 0;  ///< 0 unless its parts are dealt out by a key.

  std::optional<TableScan> scan;

  sql::Relation view;
  std::string spark_query;  ///< If not empty, Spark runs this instead.
};

class Datasets {
 public:
  Dataset& Add(Dataset dataset);
  /// False if there was none.
  bool Remove(const std::string& name) { return datasets_.erase(name) > 0; }
  void AddFunction(const std::string& name, std::weak_ptr<sql::Portable> function);
  void Clear();

  /// Null if there is none.
  [[nodiscard]] Dataset* Find(const std::string& name);

  /// The dataset that `query` gives whole, as in `FROM (FROM x)`. Null if it does more.
  [[nodiscard]] Dataset* Whole(const std::string& query);

  /// Those that `sql` reads at any remove, each after those that it reads itself.
  [[nodiscard]] std::vector<Dataset*> ReadBy(const std::string& sql);

  /// Whether any of those has rows that Spark reads.
  [[nodiscard]] bool HasRowsFor(const std::string& sql) const;

  /// The portable functions that `sql` calls, by name.
  [[nodiscard]] std::map<std::string, std::shared_ptr<sql::Portable>> CalledBy(
      const std::string& sql) const;

 private:
  void CollectNames(const std::string& sql, std::vector<std::string>& seen,
                    std::vector<std::string>& in_order) const;
  [[nodiscard]] std::vector<std::string> NamesReadBy(const std::string& sql) const;

  std::map<std::string, Dataset> datasets_;
  std::map<std::string, std::weak_ptr<sql::Portable>> functions_;
};

/// Columns as the driver reads them, with the types that a table would store.
Json ColumnsJson(const std::vector<sql::Column>& columns);

}  // namespace podium::spark
