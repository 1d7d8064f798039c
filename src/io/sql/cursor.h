#pragma once

#include <vector>

#include "base/result.h"
#include "io/sql/vector.h"

namespace podium::sql {

/// A result that is computed as it is read. One thread at a time; its engine must outlive it.
class Cursor {
 public:
  virtual ~Cursor() = default;

  [[nodiscard]] virtual const std::vector<Column>& columns() const = 0;

  /// Null at the end. A batch lasts until the next call.
  [[nodiscard]] virtual Result<const Batch*> Next() = 0;
};

}  // namespace podium::sql
