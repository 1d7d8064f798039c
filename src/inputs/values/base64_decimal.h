#pragma once

#include <optional>
#include <string>

#include "inputs/values/json/json.h"
#include "inputs/values/number.h"

namespace podium::values {

/// Reads Kafka Connect's decimals: base64 of a big-endian two's complement integer at `scale`,
/// or an object that holds such a `value` and its own `scale`. The result views `scratch`.
std::optional<Number> ParseBase64Decimal(const JsonNode& node, int scale, std::string& scratch);

}  // namespace podium::values
