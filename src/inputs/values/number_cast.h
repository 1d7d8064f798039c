#pragma once

#include <string>

#include "inputs/values/cast.h"
#include "inputs/values/json/json.h"
#include "inputs/values/scanner.h"

namespace podium::values {

inline constexpr std::string_view kBase64Format = "base64";

/// Sets `cell.integer` or `cell.real` for an int, long, float, double or decimal rule.
Parsed<void> CastNumber(const JsonNode& node, const CastRule& rule, const Dialect& dialect,
                        std::string& scratch, Cell& cell);

}  // namespace podium::values
