#include "serving/ranking/scorer.h"

#include <cmath>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/try_sql.h"
#include "project/specs/ranking_spec.h"

namespace podium::serving {
namespace {

std::string AsDouble(const std::string& sql) { return sql::Enclose(sql) + "::DOUBLE"; }

auto Selecting(std::string expression) {
  return [output = std::move(expression)](const sql::Relation& rows) {
    return PODIUM_SQL("SELECT {output} FROM {rows}", output, rows);
  };
}

void WriteSubject(const Subject& subject, sql::VectorWriter& out, size_t row) {
  for (size_t member = 0; member < out.type().children.size(); ++member) {
    sql::WriteValue(subject.Member(member), out.child(member), row);
  }
}

Result<void> Run(SharedQuery& query, const Subject& user, std::span<const Subject> items,
                 std::span<std::optional<double>> results) {
  const auto write = [&](std::span<sql::VectorWriter> columns, size_t first, size_t count) {
    for (size_t row = 0; row < count; ++row) {
      WriteSubject(items[first + row], columns[0], row);
      if (columns.size() > 1) WriteSubject(user, columns[1], row);
    }
  };
  return query.Run(items.size(), write, [&](const sql::Batch& batch, size_t first) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      if (!batch[0].IsNull(row)) results[first + row] = batch[0].Real(row);
    }
  });
}

}  // namespace

Scorer::Scorer(Sandbox& sandbox, const std::string& sql, const std::vector<sql::Column>& inputs,
               Method method)
    : guarded_(sandbox, inputs, Selecting(sql::Try(AsDouble(sql)))),
      plain_(sandbox, inputs, Selecting(AsDouble(sql))) {
  const std::scoped_lock lock(sandbox.mutex);
  sql::Engine& engine = *sandbox.engine;
  reads_user_ = project::MentionsUser(engine, sql);
  if (method == Method::kQuickest) {
    if (const auto tree = sql::ParseExpression(engine, sql))
      formula_ = Formula::Compile(*tree, inputs);
  }
  // TRY refuses a volatile function.
  is_volatile_ =
      !formula_ && !engine.Describe(Selecting(sql::Try(AsDouble(sql)))(sql::EmptyRelation(inputs)));
}

void Scorer::ComputeAroundErrors(const Subject& user, std::span<const Subject> items,
                                 std::span<std::optional<double>> results) const {
  if (Run(plain_, user, items, results) || items.size() < 2) return;
  const size_t half = items.size() / 2;
  ComputeAroundErrors(user, items.first(half), results.first(half));
  ComputeAroundErrors(user, items.subspan(half), results.subspan(half));
}

Result<Scorer::Results> Scorer::Compute(const Subject& user, std::span<const Subject> items) const {
  Results results(items.size());
  if (formula_) {
    for (size_t i = 0; i < items.size(); ++i) results[i] = formula_->Compute(user, items[i]);
  } else if (is_volatile_) {
    ComputeAroundErrors(user, items, results);
  } else {
    PODIUM_TRY(Run(guarded_, user, items, results));
  }
  for (std::optional<double>& result : results) {
    if (result && !std::isfinite(*result)) result.reset();
  }
  return results;
}

Result<void> Scorer::Check(const Subject& user, std::span<const Subject> items) const {
  Results results(items.size());
  return Run(plain_, user, items, results);
}

}  // namespace podium::serving
