#pragma once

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

}  // namespace podium::sql
