#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/sql/encoded_table.h"
#include "tables/lake/contents.h"

namespace podium::lake {

/// A smaller file is decoded in about the time that planning its scan takes.
inline constexpr int64_t kLeastCachedRows = 10'000;

/// Shows encoded copies of a table's rows as a scan of its files would. A row's key is its
/// `kPosition`.
class EncodedScan {
 public:
  explicit EncodedScan(const iceberg::Schema& schema);

  /// It encodes the rows of `NumberedRowsSql`.
  [[nodiscard]] const sql::RowCodec& codec() const { return codec_; }

  /// The relation lasts as long as the engine's functions do.
  [[nodiscard]] sql::Relation Share(sql::Engine& engine,
                                    std::shared_ptr<const sql::EncodedRows> rows,
                                    Positions positions) const;

 private:
  std::vector<sql::Column> columns_;
  sql::RowCodec codec_;
};

}  // namespace podium::lake
