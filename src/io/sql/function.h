#pragma once

// C++ code that SQL can call. DuckDB calls it from several threads at once.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "io/sql/vector.h"

namespace podium::sql {

/// A scalar function. It sees null arguments too.
class RowFunction {
 public:
  struct Signature {
    std::vector<Type> parameters;
    Type result;
    /// Lets DuckDB move, repeat or skip calls, as it must to push a filter into a scan.
    bool movable = false;
  };

  explicit RowFunction(Signature signature) : signature_(std::move(signature)) {}
  virtual ~RowFunction() = default;

  [[nodiscard]] const Signature& signature() const { return signature_; }
  virtual void Run(const Batch& arguments, VectorWriter& result) = 0;

 private:
  Signature signature_;
};

/// A table that is read once, in no particular order.
class RowSource {
 public:
  virtual ~RowSource() = default;

  [[nodiscard]] virtual const std::vector<Column>& columns() const = 0;

  /// Writes up to `kBatchRows` rows and counts them. Zero tells this thread to stop asking.
  virtual size_t Fill(std::span<VectorWriter> columns) = 0;
};

using RunRows = std::function<void(const Batch& arguments, VectorWriter& result)>;

/// Defines a `RowFunction` that calls `run`, and names it.
Result<std::string> DefineLambda(Engine& engine, RowFunction::Signature signature, RunRows run);

/// As `RowSource::Fill`, but on one thread at a time.
using FillRows = std::function<size_t(std::span<VectorWriter> columns)>;

/// A table of the rows that `fill` gives. What that refers to need only last while they are read.
Result<Relation> DefineRows(Engine& engine, std::vector<Column> columns, FillRows fill);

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

}  // namespace podium::sql
