#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "io/sql/function.h"
#include "tables/iceberg/partition.h"

namespace podium::lake {

/// A SQL function from a row's partition columns to the number of its partition.
///
/// Stray values must not shatter a table into tiny files. So a row whose time lies outside the
/// years 1900 to 2099, or that would open a partition past the limit, gets `kOverflow`, and is
/// written under the table's unpartitioned spec. Readers find it there all the same.
class Partitioner : public sql::RowFunction {
 public:
  static constexpr int kOverflow = -1;

  Partitioner(const iceberg::PartitionSpec& spec, const iceberg::Schema& schema, size_t limit);

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override;

  /// Only after the statement has ended.
  [[nodiscard]] const iceberg::Partition& partition(int number) const { return found_.at(number); }

 private:
  struct Source {
    iceberg::Type type;
    iceberg::Transform transform;
  };
  /// Unlike `<`, orders NaN and tells the two zeros apart.
  struct TotalOrder {
    bool operator()(const iceberg::Partition& left, const iceberg::Partition& right) const;
  };

  bool Transform(const sql::Batch& arguments, size_t row, iceberg::Partition& partition) const;
  int Number(const iceberg::Partition& partition);

  std::vector<Source> sources_;
  size_t limit_;
  std::mutex mutex_;
  std::map<iceberg::Partition, int, TotalOrder> numbers_;
  std::vector<iceberg::Partition> found_;
};

}  // namespace podium::lake
