#pragma once

#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "project/ranking.h"

namespace podium::features {

/// A field of a request's `context`.
struct ContextField {
  /// A boolean, DOUBLE, BIGINT, text, a time, or a list or map of those. JSON takes any value.
  sql::Column column;
  /// Text and BIGINT then hold ids, which may be sent as either. DOUBLE also takes a boolean.
  bool is_lenient = false;
};

/// The fields that a ranking's SQL names, each typed by how it is used. `sides` are the other
/// structs that the SQL sees. kInvalidProject if two uses disagree.
Result<std::vector<ContextField>> InferContext(sql::Engine& engine,
                                               const project::RankingSpec& spec,
                                               const std::vector<sql::Column>& sides);

/// Such as "a number" or "a list of ids".
std::string DescribeField(const sql::Type& type, bool is_lenient);

}  // namespace podium::features
