#pragma once

// A silver table stores an outline of its definition, so that `forget` can tell whose its rows are
// after the definition was edited or has left the project. SQL may hold secrets, so the outline has
// only a hash of it.

#include <optional>
#include <string>

#include "project/spec.h"

namespace podium::project {

inline constexpr const char* kOutlineProperty = "podium.outline";

/// JSON. It is the same for definitions that read the same values from a record.
std::string OutlineOf(const SilverSpec& spec);

struct Outline {
  /// Has only the columns that are read from paths, and no rules; any `where` is `true`. `person`,
  /// `time` and those of `identity` may name other columns.
  SilverSpec spec;
  /// Whether `spec` is enough to tell whose each record of its source is.
  bool tells_owners = false;
};

/// Nothing if `text` is not what `OutlineOf` gives.
std::optional<Outline> ParseOutline(const TableName& table, const std::string& text);

}  // namespace podium::project
