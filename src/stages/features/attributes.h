#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// A group's attribute tables, ready to be joined as of any time.
class AttributeVersions {
 public:
  /// Keeps the versions of the entities in `wanted`, a relation with `_entity`; of all if that is
  /// empty. A table with two rows for one entity is an error.
  static Result<AttributeVersions> Load(Workspace& work, const std::string& wanted);

  /// A query for the entities that have a version, as text. Empty if there are no attributes.
  [[nodiscard]] std::string Entities() const;

  /// `rows`, which have `_entity` and `_at`, with the attributes and `_is_listed`.
  [[nodiscard]] std::string JoinTo(const std::string& rows) const;

 private:
  struct Versions {
    std::string alias;
    std::string rows;
    std::vector<std::string> names;
    bool is_deep = false;
  };

  std::vector<Versions> tables_;
};

}  // namespace podium::features
