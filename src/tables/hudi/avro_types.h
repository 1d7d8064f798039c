#pragma once

// Hudi's schemas are Avro's. These go between them and Iceberg's.

#include <string>

#include "base/result.h"
#include "tables/iceberg/avro/schema.h"
#include "tables/iceberg/schema.h"

namespace podium::formats::hudi {

/// The one type in a union that is not null; any other type as it is.
const iceberg::avro::Node& WithoutNull(const iceberg::avro::Node& type);

/// The fields of a record, numbered from 1.
Result<iceberg::Schema> FromAvro(const iceberg::avro::Node& record);

/// kUnsupported names a column whose name or type Avro cannot hold.
Result<std::string> ToAvro(const iceberg::Schema& schema);

}  // namespace podium::formats::hudi
