#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/iceberg/metadata.h"

namespace podium::lake {

/// How to find a table's fields in Parquet files that have no field ids.
struct NameMapping {
  std::map<int, std::vector<std::string>> names;  ///< By field id.
  /// Go by the names, in any case, even if a file has ids. Each field then has one name.
  bool overrides_ids = false;
  /// The columns that are never read from a file, even if it has them. See `Slice::if_absent`.
  std::set<int> not_in_files;
};

/// Null if the table has none.
Result<std::shared_ptr<const NameMapping>> ReadNameMapping(const iceberg::TableMetadata& table);

}  // namespace podium::lake
