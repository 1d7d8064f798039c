#pragma once

// `online.GROUP` holds what online stores serve, and is committed with the group's gold tables.
// An entity's `record` is 1 and its attributes if a table lists it, or else 0, and then its
// summary.

#include <string>

#include "io/sql/function.h"
#include "stages/features/plan.h"

namespace podium::features {

/// A snapshot names its definition, and the table keeps each definition's shape, so that a rollback
/// restores the one that fits its records.
void RecordShape(const Shape& shape, lake::TableWriter& table);

/// For `ParseShape`. Empty if another engine has changed the table.
std::string StoredShape(const lake::Table& table);

lake::Layout OnlineLayout(const Plan& plan);

/// Takes the summary, whether the entity is listed, and its attributes.
class RecordFunction : public sql::RowFunction, public sql::Portable {
 public:
  static constexpr std::string_view kKind = "record";
  static Result<sql::Made> Make(sql::Engine& engine, std::string_view recipe);

  using RowFunction::RowFunction;

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override;
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  [[nodiscard]] std::vector<std::string> Recipes(int64_t bytes_per_task) const override;
};

/// SQL for a record, over a row of a `Pass` with its summary. Null if there is nothing in it.
Result<std::string> RecordSql(sql::Engine& engine, const Plan& plan);

/// SQL for the summary in the column `record`. A damaged record gives a damaged summary.
Result<std::string> SummarySql(sql::Engine& engine, const Plan& plan);

}  // namespace podium::features
