#pragma once

#include "iceberg/json.h"
#include "iceberg/schema.h"

namespace podium::iceberg {

/// Reads a default of `field` in the specification's JSON spelling; null if there is none.
Literal ReadDefaultValue(const Field& field, const Json& json);

}  // namespace podium::iceberg
