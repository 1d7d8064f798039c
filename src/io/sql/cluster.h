#pragma once

// Stages state their work once, in DuckDB's SQL. With a cluster attached, the engine still binds
// each statement, but other machines read and write the rows.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::sql {

/// A function or source that a task on another machine can make again.
class Portable {
 public:
  virtual ~Portable() = default;

  /// Says which maker reads its recipes.
  [[nodiscard]] virtual std::string_view kind() const = 0;

  /// One recipe, which every task gets. A source that is itself the work to share out gives one for
  /// each task instead, of about `bytes_per_task`.
  [[nodiscard]] virtual std::vector<std::string> Recipes(int64_t bytes_per_task) const = 0;
  [[nodiscard]] virtual bool IsTheWork() const { return false; }

  /// The SQL that its maker will run, whose relations the task needs too.
  [[nodiscard]] virtual std::string Reads() const { return ""; }

  /// In a task, after its statement: what the original must learn. An error fails the statement.
  [[nodiscard]] virtual Result<std::string> Report() { return ""; }

  /// In the original, once for each task.
  virtual void Absorb(std::string_view /*report*/) {}
};

/// What a maker gives for a recipe.
using Made = std::variant<std::shared_ptr<RowFunction>, std::shared_ptr<RowSource>>;

/// One thread at a time. Relations are parenthesised queries, or names.
class Cluster {
 public:
  virtual ~Cluster() = default;

  /// Does the part of `statement` that reads the cluster's rows, and gives what is left for the
  /// engine. It knows queries, `CREATE [TEMP] TABLE … AS`, `INSERT INTO`, `DELETE FROM … WHERE` and
  /// `DROP TABLE`. Tables are kept by the cluster.
  [[nodiscard]] virtual Result<std::string> Localize(const std::string& statement) = 0;

  virtual void NoteFunction(const std::string& name, std::weak_ptr<Portable> function) = 0;

  /// The engine has just defined the view `space.name` over `relation`.
  virtual void NoteView(const std::string& name, const std::string& relation) = 0;

  /// See the functions of these names below.
  [[nodiscard]] virtual Result<std::string> Shard(const std::string& relation,
                                                  const std::string& key, int64_t rows) = 0;
  [[nodiscard]] virtual Result<std::string> InTasks(const std::string& query) = 0;

  /// A relation for `query`, for which the cluster runs `own_dialect` instead.
  [[nodiscard]] virtual Result<std::string> Substitute(const std::string& query,
                                                       const std::string& own_dialect) = 0;

  /// Frees the tables that it keeps. None of them may be read again.
  virtual void Release() = 0;
};

/// Deals a relation's rows out for `InTasks`, so that those with one `key`, as text, meet in one
/// task. Relations that a task reads together must state the same rough total of `rows`. An empty
/// key deals them out anyhow. Without a cluster it gives `relation`.
Result<std::string> Shard(Engine& engine, const std::string& relation, const std::string& key,
                          int64_t rows);

/// A relation for `query`, which tasks run on their own DuckDB, with the portable functions that it
/// calls. It must either treat each row of one relation alone, or read only sharded relations and
/// treat each key alone. Without a cluster it only encloses `query`.
Result<std::string> InTasks(Engine& engine, const std::string& query);

/// While it lasts the engine has `cluster`. With null it works alone, as on Podium's own records.
class Attachment {
 public:
  Attachment(Engine& engine, Cluster* cluster) : engine_(engine), before_(engine.cluster()) {
    engine.Attach(cluster);
  }
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment() { engine_.Attach(before_); }

 private:
  Engine& engine_;
  Cluster* before_;
};

}  // namespace podium::sql
