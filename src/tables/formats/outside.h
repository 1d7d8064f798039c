#pragma once

// Reading Iceberg, Delta and Hudi tables that are in no catalog of Podium's. Nothing here writes
// to them. Whatever Podium would misread is kUnsupported, and named.

#include <string>
#include <string_view>

#include "base/result.h"
#include "tables/lake/scan.h"

namespace podium::formats {

/// Where an outside table is.
struct Outside {
  /// The URI of its folder, or of an Iceberg metadata file, with no closing slash.
  std::string location;
  std::string format;  ///< `iceberg`, `delta` or `hudi`; empty if the files are to tell.

  /// `written` is a URL, or a path that may be relative to `folder`.
  static Outside At(std::string_view written, std::string format, const std::string& folder);
};

/// The current rows of an outside table.
struct OutsideRows {
  iceberg::Schema schema;
  lake::Slices slices;  ///< In order of `number`.
  /// A table of the engine with more rows, which are in no Parquet file; empty if there are none.
  /// It lasts until the same outside table is read again.
  sql::Relation loose_rows;

  [[nodiscard]] Result<sql::Relation> Scan(lake::Services services) const;
};

/// Changes whenever the rows may have. It reads little, and no rows.
Result<std::string> OutsideVersion(lake::Services services, const Outside& table);

Result<OutsideRows> ReadOutside(lake::Services services, const Outside& table);

// Each format's side of those two.

bool IsIcebergMetadataFile(std::string_view location);
Result<std::string> IcebergVersion(lake::Services services, const std::string& location);
Result<OutsideRows> ReadIceberg(lake::Services services, const std::string& location);

Result<std::string> DeltaVersion(lake::Services services, const std::string& location);
Result<OutsideRows> ReadDelta(lake::Services services, const std::string& location);

Result<std::string> HudiVersion(lake::Services services, const std::string& location);
Result<OutsideRows> ReadHudi(lake::Services services, const std::string& location);

}  // namespace podium::formats
