#pragma once

#include <string>

#include "tables/iceberg/json.h"
#include "tables/iceberg/partition.h"
#include "tables/iceberg/schema.h"

namespace podium::iceberg {

Schema ReadSchema(Json& json);
std::string SchemaJson(const Schema& schema);

/// The array of a spec's fields.
std::vector<PartitionField> ReadPartitionFields(const Json& json);
std::string PartitionFieldsJson(const PartitionSpec& spec);

/// Reads a default of `field` in the specification's JSON spelling; null if there is none.
Literal ReadDefaultValue(const Field& field, const Json& json);

}  // namespace podium::iceberg
