#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/features/sweep/program.h"

namespace podium::features {

/// A column of a group's tables, and the SQL that gives it.
struct Output {
  sql::Column column;
  std::string sql;
};

/// All that it takes to turn a group's records into its values. It is stored with them, so they
/// can be served whatever the project's files say by then.
struct Shape {
  std::string definition;  ///< A hash that differs whenever the same inputs could give other rows.
  sql::Column entity;
  Program program;
  std::vector<sql::Column> attributes;
  std::vector<Output> measured;  ///< Over `_measure0`, `_measure1`…
  std::vector<Output> derived;   ///< Over the attributes, the measured and earlier derived values.
  std::vector<sql::Column> values;  ///< The attributes, then the values as they are declared.
  /// In a group of people: the silver table whose links they follow, and what comes before the id
  /// of a device that has no user yet.
  std::string linked_by;
  std::string device_prefix;
};

std::string SerializeShape(const Shape& shape);
Result<Shape> ParseShape(std::string_view json);

}  // namespace podium::features
