#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/iceberg/table_name.h"

namespace podium::iceberg {

struct CatalogEntry {
  TableName name;
  std::string metadata_location;  ///< Empty where it costs a request, which `Find` makes.
};

struct Swap {
  TableName name;
  std::optional<std::string> base;  ///< Nothing creates the table, and its namespace.
  std::string next;                 ///< Empty drops the table, and leaves its files.
};

/// Names each table's current metadata file. Thread-safe.
class Catalog {
 public:
  virtual ~Catalog() = default;

  /// Every table as of one instant, ordered by name.
  [[nodiscard]] virtual Result<std::vector<CatalogEntry>> List() = 0;

  [[nodiscard]] virtual Result<std::optional<std::string>> Find(const TableName& name) = 0;

  /// Makes all of the swaps or none; durable on success.
  /// kConflict: nothing changed, so reload and retry.
  /// kOutcomeUnknown: they may have landed, so keep their files.
  [[nodiscard]] virtual Result<void> Apply(std::span<const Swap> swaps) = 0;

  /// The metadata file that stands for `next` once it is applied. A REST catalog writes its own.
  [[nodiscard]] virtual std::string Landed(const std::string& next) { return next; }

  /// Whether a new version may change what an earlier one said, such as a snapshot's time.
  [[nodiscard]] virtual bool KeepsMetadataAsWritten() const { return true; }

  /// False if the catalog itself keeps history, and so may need files that the table's metadata no
  /// longer names. The table may have been dropped.
  [[nodiscard]] virtual Result<bool> AllowsGc(const TableName& /*name*/) { return true; }
};

/// For a swap whose table is no longer at its base.
inline std::unexpected<Error> ChangedByAnother(const TableName& name) {
  return Fail(Code::kConflict, "another writer changed `" + name.ToString() + "`", "run again");
}

}  // namespace podium::iceberg
