#pragma once

#include <vector>

#include "base/result.h"
#include "tables/iceberg/metadata.h"
#include "tables/iceberg/scan.h"
#include "tables/lake/scan.h"

namespace podium::lake {

/// The files of one snapshot, with its deletes applied.
struct Contents {
  Slices live;  ///< One per data file, in order of `number`.
  std::vector<iceberg::DataFile> delete_files;
};

/// Refuses a table for a feature, which the text names: "ORC files".
std::unexpected<Error> Unsupported(std::string_view feature);

/// A null `snapshot` is the empty table. What Podium would misread is kUnsupported.
Result<Contents> ReadContents(Services services, const iceberg::TableMetadata& table,
                              const iceberg::Snapshot* snapshot);

/// Likewise for a plan, from which files may have been left out.
Result<Contents> ReadContents(Services services, const iceberg::TableMetadata& table,
                              iceberg::ScanPlan plan);

}  // namespace podium::lake
