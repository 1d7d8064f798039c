#pragma once

// The names that SQL can mention while Spark is the executor, and where their rows are.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/spark/staging.h"
#include "backends/spark/table_scan.h"
#include "io/sql/function.h"

namespace podium::spark {

/// The engine has a view of the same name and rows, so it can bind any statement. The rows are
/// staged `parts`, a table's `scan`, or a `view` of other datasets.
struct Dataset {
  std::string name;                  ///< In lower case: `podium_judged_7` or `silver.events`.
  std::vector<sql::Column> columns;  ///< Unless it is a view.

  Parts parts;
  int shards = 0;  ///< 0 unless its parts are dealt out by a key.

  std::optional<TableScan> scan;

  sql::Relation view;
  std::string spark_query;  ///< If not empty, Spark runs this instead.

  [[nodiscard]] bool IsStaged() const { return !scan && view.empty(); }
};

class Datasets {
 public:
  void Add(Dataset dataset);
  /// False if there was none.
  bool Remove(const std::string& name) { return datasets_.erase(name) > 0; }
  void AddFunction(const std::string& name, std::weak_ptr<sql::Portable> function);

  /// Null if there is none.
  [[nodiscard]] Dataset* Find(const std::string& name) const;

  /// The dataset that `query` gives whole, as in `FROM (FROM x)`. Null if it does more.
  [[nodiscard]] Dataset* Whole(const std::string& query) const;

  /// Those that `sql` reads at any remove, each after those that it reads itself.
  [[nodiscard]] std::vector<Dataset*> ReadBy(const std::string& sql) const;

  /// Whether any of those has rows that Spark reads.
  [[nodiscard]] bool HasRowsFor(const std::string& sql) const;

  /// The portable functions that `sql` calls, by name.
  [[nodiscard]] std::map<std::string, std::shared_ptr<sql::Portable>> CalledBy(
      const std::string& sql) const;

 private:
  std::map<std::string, std::unique_ptr<Dataset>> datasets_;
  std::map<std::string, std::weak_ptr<sql::Portable>> functions_;
};

}  // namespace podium::spark
