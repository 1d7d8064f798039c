#pragma once

// Between Delta's schemas and Iceberg's.

#include <string>

#include "base/result.h"
#include "tables/delta/actions.h"
#include "tables/iceberg/schema.h"
#include "tables/lake/read/name_mapping.h"

namespace podium::formats::delta {

struct MappedSchema {
  iceberg::Schema schema;
  lake::NameMapping mapping;  ///< Each column's name in files and in partition values.
};

Result<MappedSchema> ReadSchema(const Metadata& metadata);

/// With no column mapping. kUnsupported names a column whose type Delta lacks.
Result<std::string> SchemaString(const iceberg::Schema& schema);

}  // namespace podium::formats::delta
