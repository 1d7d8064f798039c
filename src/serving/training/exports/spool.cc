#include "serving/training/exports/spool.h"

#include <cmath>

#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/function.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::serving {

Result<Spool> Spool::Create(sql::Engine& engine, const std::vector<sql::Type>& types) {
  Spool spool(engine);
  spool.table_ = sql::Relation::Named(engine.UniqueName("spool"));
  spool.columns_.reserve(types.size());
  for (const sql::Type& type : types) {
    spool.columns_.push_back({ColumnAt(spool.columns_.size()), type});
  }
  PODIUM_TRY(engine.executor().CreateTable(
      spool.table_, sql::EmptyRelation(spool.columns_).SelectAll(), sql::Visibility::kCursorsToo));
  return spool;
}

std::string Spool::ColumnAt(size_t place) { return Format("_column{}", place); }

Result<void> Spool::Add(size_t count, const WriteNext& write_next) {
  PODIUM_TRY(engine_->Set("preserve_insertion_order", "true"));
  const auto fill = [&](std::span<sql::VectorWriter> columns) {
    const size_t rows = std::min(count, sql::kBatchRows);
    for (size_t row = 0; row < rows; ++row) write_next(columns, row);
    count -= rows;
    return rows;
  };
  const sql::Relation rows = PODIUM_TRY(sql::DefineRows(*engine_, columns_, fill));
  PODIUM_TRY(engine_->executor().Insert(table_, rows.SelectAll()));
  return {};
}

std::string ExportColumns::Name(const std::string& sql, const std::string& name) {
  std::string free = name;
  while (sql::FindColumn(taken_, free) != nullptr) free.insert(0, "_");
  if (free != name) notes_.push_back(Format("two columns are `{}`, so one is `{}`", name, free));
  taken_.push_back({free, {}});
  return PODIUM_SQL("{sql} AS {free}", sql, sql::QuoteName(free));
}

std::string ExportColumns::NameInputs(std::span<const learning::Input> inputs, size_t first) {
  std::vector<std::string> categories;
  std::string columns = JoinEach(inputs, ", ", [&](const learning::Input& input) {
    if (input.is_category) categories.push_back(input.name);
    return Name(Spool::ColumnAt(first++), input.name);
  });
  if (!categories.empty()) {
    notes_.push_back(Format("give LightGBM `{}` as `categorical_feature`: the numbers are codes",
                            Join(categories, "`, `")));
  }
  return columns;
}

void WriteInputs(std::span<const double> inputs, std::span<sql::VectorWriter> columns, size_t row) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::isnan(inputs[i]) ? columns[i].SetNull(row) : columns[i].SetReal(row, inputs[i]);
  }
}

}  // namespace podium::serving
