#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "tables/iceberg/data_file.h"
#include "tables/iceberg/metadata.h"

namespace podium::iceberg {

/// Finds the data files that a delete file may apply to, without looking at the others.
class DeleteIndex {
 public:
  /// `table` and the files must outlive the index.
  DeleteIndex(const TableMetadata& table, std::vector<const DataFile*> data_files);

  /// Positions in `data_files`.
  [[nodiscard]] std::vector<size_t> Targets(const DataFile& deletes) const;

 private:
  using Positions = std::span<const size_t>;

  [[nodiscard]] Positions Candidates(const DataFile& deletes) const;
  [[nodiscard]] Positions Between(Positions sorted, const std::string* least,
                                  const std::string* greatest) const;

  const TableMetadata& table_;
  std::vector<const DataFile*> files_;
  /// Both are sorted by path.
  std::vector<size_t> all_;
  std::unordered_map<std::string, std::vector<size_t>> by_partition_;
};

}  // namespace podium::iceberg
