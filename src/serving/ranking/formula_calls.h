#pragma once

#include <span>
#include <string>

#include "serving/ranking/formula.h"

namespace podium::serving {

/// A compiled part of a formula.
struct Part {
  /// A number is kDouble, unless it is an id. A bare NULL is kNull.
  sql::Type type;
  Formula::Step step;
};

/// Nothing if the function, or its use with these types, is not covered.
std::optional<Part> CompileCall(const std::string& name, std::vector<Part> operands);

inline Formula::Operand OperandOf(const sql::Value& value) {
  return {value.is_null, value.real, &value};
}

}  // namespace podium::serving
