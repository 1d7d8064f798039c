#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tables/iceberg/metadata.h"
#include "tables/lake/scan.h"

namespace podium::lake {

/// What `StagedFiles::WriteRows` was asked, with what another process needs to do it.
struct WriteOrder {
  std::string metadata;  ///< The table's draft, as JSON.
  Micros instant = 0;
  bool automatic_layout = false;
  std::optional<iceberg::DataFile> sibling;
};

/// The further duty of an executor that distributes queries: its machines read and write tables'
/// data files. With any other executor, the engine does.
class DistributedFiles {
 public:
  virtual ~DistributedFiles() = default;

  /// As `ScanSql`, for slices that have rows.
  [[nodiscard]] virtual Result<sql::Relation> Scan(Services services, const iceberg::Schema& schema,
                                                   const Slices& slices, Positions positions) = 0;

  /// Puts the rows of a distributed query into durable data files, which no snapshot names yet.
  [[nodiscard]] virtual Result<std::vector<iceberg::DataFile>> Write(
      const iceberg::TableMetadata& table, const std::string& query, const WriteOrder& order) = 0;
};

}  // namespace podium::lake
