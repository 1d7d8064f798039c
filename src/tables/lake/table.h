#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/iceberg/commit.h"
#include "tables/lake/contents.h"

namespace podium::lake {

using iceberg::TableName;

/// What a table's rows were made from, by name. It is committed with the rows.
using Progress = iceberg::Properties;

/// One version of a table. Its files are listed on first use. Thread-safe.
class Table {
 public:
  Table(Services services, TableName name, iceberg::TableVersion stored);

  [[nodiscard]] Services services() const { return services_; }
  [[nodiscard]] const TableName& name() const { return name_; }
  [[nodiscard]] const iceberg::TableVersion& stored() const { return stored_; }
  [[nodiscard]] const iceberg::TableMetadata& metadata() const { return stored_.metadata; }
  [[nodiscard]] const iceberg::Schema& schema() const { return metadata().CurrentSchema(); }
  [[nodiscard]] std::vector<sql::Column> columns() const;

  /// Names the rows: it changes when they may have, and not with a compaction.
  [[nodiscard]] const std::string& version() const { return version_; }

  /// Nothing if Podium did not write the current rows: another engine has changed them since.
  [[nodiscard]] const std::optional<Progress>& progress() const { return progress_; }

  /// The newest kept snapshot whose rows are `version`; null if there is none.
  [[nodiscard]] const iceberg::Snapshot* SnapshotOf(const std::string& version) const;

  [[nodiscard]] Result<const Contents*> contents() const;
  [[nodiscard]] Result<int64_t> CountRows() const;

  /// All rows, or some.
  [[nodiscard]] Result<sql::Relation> Scan(Positions positions = Positions::kOmit) const;
  [[nodiscard]] Result<sql::Relation> Scan(const Slices& slices,
                                           Positions positions = Positions::kOmit) const;

 private:
  Services services_;
  TableName name_;
  iceberg::TableVersion stored_;
  std::string version_;
  std::optional<Progress> progress_;
  mutable std::mutex contents_mutex_;
  mutable std::optional<Contents> contents_;
};

/// The entries of a snapshot's summary whose keys start with `prefix`, without it.
iceberg::Properties WithPrefix(const iceberg::Properties& summary, std::string_view prefix);

/// The value under `name`, or empty.
std::string ValueOf(const iceberg::Properties& properties, const std::string& name);

}  // namespace podium::lake
