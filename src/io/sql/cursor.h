#pragma once

#include <memory>
#include <vector>

#include "base/result.h"
#include "io/sql/vector.h"

namespace podium::sql {

/// A result that is computed as it is read. One thread at a time; its engine must outlive it.
class Cursor {
 public:
  struct State;

  /// Starts `sql` on a new connection to `database`.
  static Result<std::unique_ptr<Cursor>> Open(void* database, const std::string& sql);

  explicit Cursor(std::unique_ptr<State> state);
  ~Cursor();

  [[nodiscard]] const std::vector<Column>& columns() const;

  /// Null at the end. A batch lasts until the next call.
  [[nodiscard]] Result<const Batch*> Next();

 private:
  std::unique_ptr<State> state_;
};

}  // namespace podium::sql
