#pragma once

#include <unordered_set>

#include "io/sql/value.h"

namespace podium::serving {

/// Collects the ids that a `from` gives, each once, spelled as a group's keys are.
class IdList {
 public:
  /// It keeps the first `most`.
  explicit IdList(size_t most) : most_(most) {}

  /// An id, the ids in a list, or the keys of a map. Null is none.
  void Add(const sql::Value& value, const sql::Type& type);

  [[nodiscard]] bool IsFull() const { return ids_.size() == most_; }

  [[nodiscard]] std::vector<std::string> ids() && { return std::move(ids_); }

 private:
  size_t most_;
  std::vector<std::string> ids_;
  std::unordered_set<std::string> seen_;
};

}  // namespace podium::serving
