#pragma once

#include "tables/iceberg/json.h"
#include "tables/iceberg/schema.h"

namespace podium::iceberg {

/// Reads a default of `field` in the specification's JSON spelling; null if there is none.
Literal ReadDefaultValue(const Field& field, const Json& json);

}  // namespace podium::iceberg
