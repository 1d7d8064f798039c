#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "inputs/values/json/json.h"

namespace podium::values {

/// Kafka Connect, and so Debezium, may wrap a record as `{"schema": …, "payload": …}`. If `record`
/// is such a wrapper, and its schema says that `value`, found at the dotted `path`, is a decimal
/// in base64, this gives the number as JSON spells it.
std::optional<std::string> DecodeConnectDecimal(const JsonNode& record, std::string_view path,
                                                const JsonNode& value);

}  // namespace podium::values
