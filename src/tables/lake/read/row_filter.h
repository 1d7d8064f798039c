#pragma once

#include <string_view>
#include <vector>

#include "io/sql/function.h"
#include "tables/lake/slice.h"

namespace podium::lake {

/// A SQL function from (slice, row number) to whether the slice has the row.
class RowFilter : public sql::RowFunction, public sql::Portable {
 public:
  static constexpr std::string_view kKind = "rows";
  static Result<sql::Made> Make(sql::Engine& engine, std::string_view recipe);

  explicit RowFilter(const Slices& slices);

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override;
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  [[nodiscard]] std::vector<std::string> Recipes(int64_t bytes_per_task) const override;

 private:
  /// A bit for each row of a slice's file, which is quicker to test than a roaring bitmap.
  std::vector<std::vector<bool>> flags_;
};

}  // namespace podium::lake
