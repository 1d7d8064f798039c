#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "base/result.h"
#include "tables/iceberg/table_name.h"

namespace podium::iceberg {

/// Each table's metadata file; empty where that costs a request, which `Find` makes.
using Listing = std::map<TableName, std::string>;

struct Swap {
  TableName name;
  std::optional<std::string> base;  ///< Nothing creates the table, and its namespace.
  std::string next;                 ///< Empty drops the table, and leaves its files.
};

/// Names each table's current metadata file. Thread-safe.
class Catalog {
 public:
  virtual ~Catalog() = default;

  /// Every table as of one instant.
  [[nodiscard]] virtual Result<Listing> List() = 0;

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

/// For a commit that lost to another, of which nothing was applied.
inline std::unexpected<Error> Conflict(std::string cause) {
  return Fail(Code::kConflict, std::move(cause), "run again");
}

inline std::unexpected<Error> ChangedByAnother(const TableName& name) {
  return Conflict("another writer changed `" + name.ToString() + "`");
}

}  // namespace podium::iceberg
