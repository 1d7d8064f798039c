#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "inputs/values/json/json.h"
#include "inputs/values/number.h"

namespace podium::values {

/// Reads Kafka Connect's decimals: base64 of a big-endian two's complement integer at `scale`,
/// or an object that holds such a `value` and its own `scale`. The result views `scratch`.
std::optional<Number> ParseBase64Decimal(const JsonNode& node, int scale, std::string& scratch);

/// Kafka Connect, and so Debezium, may wrap a record as `{"schema": …, "payload": …}`. If `record`
/// is such a wrapper, and its schema says that `value`, found at the dotted `path`, is a decimal
/// in base64, this gives the number as JSON spells it.
std::optional<std::string> DecodeConnectDecimal(const JsonNode& record, std::string_view path,
                                                const JsonNode& value);

}  // namespace podium::values
