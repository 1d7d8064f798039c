#pragma once

#include <string>
#include <vector>

#include "io/sql/cluster.h"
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

/// A cluster that reads and writes tables' files. Every attached cluster is one.
class Cluster : public sql::Cluster {
 public:
  /// As `ScanSql`, for slices that have rows.
  [[nodiscard]] virtual Result<std::string> Scan(Services services, const iceberg::Schema& schema,
                                                 const Slices& slices, Positions positions) = 0;

  /// Whether the engine would hand `query` over.
  [[nodiscard]] virtual bool Takes(const std::string& query) const = 0;

  /// Has tasks put the rows into durable data files, which no snapshot names yet.
  [[nodiscard]] virtual Result<std::vector<iceberg::DataFile>> Write(
      const iceberg::TableMetadata& table, const std::string& query, const WriteOrder& order) = 0;
};

/// Null if the engine works alone.
inline Cluster* ClusterOf(const sql::Engine& engine) {
  return dynamic_cast<Cluster*>(engine.cluster());
}

}  // namespace podium::lake
