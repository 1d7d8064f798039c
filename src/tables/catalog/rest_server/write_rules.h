#pragma once

// What other engines may change, and where their files may be.

#include <string>

#include "tables/catalog/rest_server/calls.h"

namespace podium::catalog {

/// Refuses the pipeline's tables, unless they are allowed.
Outcome<void> CheckMayWrite(const ServedLake& lake, const iceberg::TableName& name);

/// Refuses the pipeline's namespaces.
Outcome<void> CheckMayChangeSpace(const ServedLake& lake, const std::string& space);

/// Refuses what the catalog cannot store.
Outcome<void> CheckName(const std::string& name);

/// A table's folder must be in the lake, and apart from those of the pipeline's tables.
Outcome<void> CheckLocation(const ServedLake& lake, const iceberg::TableName& name,
                            const std::string& location);

/// `LAKE/NAMESPACE`.
std::string SpaceLocation(const ServedLake& lake, const std::string& space);

/// `LAKE/NAMESPACE/TABLE`, or a new name beside it if that holds files.
Outcome<std::string> NewLocation(const ServedLake& lake, const iceberg::TableName& name);

}  // namespace podium::catalog
