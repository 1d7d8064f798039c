#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::operations {

using TextPredicate = std::function<bool(std::string_view)>;

/// Makes `test`, which must be thread-safe, a SQL function of text or of a blob. Null fails it.
Result<std::string> DefineTextTest(sql::Engine& engine, TextPredicate test,
                                   sql::Kind argument = sql::Kind::kVarchar);

/// Likewise, but text that is JSON also passes if one of its keys or values does, at any depth.
Result<std::string> DefineValueTest(sql::Engine& engine, TextPredicate test);

enum class Numbers { kSkip, kTest };

/// A predicate: whether such a function holds for a column of text, or for a nested one as JSON.
std::string InAnyColumn(const std::vector<sql::Column>& columns, const std::string& test,
                        Numbers numbers = Numbers::kSkip);

}  // namespace podium::operations
