#pragma once

// Between Delta's schemas and Iceberg's.

#include <string>

#include "base/result.h"
#include "tables/delta/actions.h"
#include "tables/iceberg/schema.h"
#include "tables/lake/read/file_fields.h"

namespace podium::formats::delta {

struct MappedSchema {
  iceberg::Schema schema;
  lake::NameMapping mapping;  ///< Each column's name in files and in partition values.
};

Result<MappedSchema> ReadSchema(const Metadata& metadata);

/// As Spark spells a struct's type, with no column mapping. `with_ids` has Spark find the fields in
/// Parquet files by their ids. kUnsupported names a column whose type it lacks.
Result<std::string> SchemaString(const std::vector<iceberg::Field>& fields, bool with_ids = false);

}  // namespace podium::formats::delta
