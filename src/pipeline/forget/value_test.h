#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"

namespace podium::pipeline {

using TextPredicate = std::function<bool(std::string_view)>;

/// Makes `test`, which must be thread-safe, a SQL function of text or of a blob. Null fails it.
Result<std::string> DefineTextTest(engine::Engine& engine, TextPredicate test,
                                   engine::Kind argument = engine::Kind::kVarchar);

/// Likewise, but text that is JSON also passes if one of its keys or values does, at any depth.
Result<std::string> DefineValueTest(engine::Engine& engine, TextPredicate test);

enum class Numbers { kSkip, kTest };

/// A predicate: whether such a function holds for a column of text, or for a nested one as JSON.
std::string InAnyColumn(const std::vector<engine::Column>& columns, const std::string& test,
                        Numbers numbers = Numbers::kSkip);

}  // namespace podium::pipeline
