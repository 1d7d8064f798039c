#include <cmath>

#include "io/sql/analysis/safe_try.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "project/sql_rules.h"
#include "serving/ranking/formula.h"
#include "serving/ranking/scorer.h"

namespace podium::serving {
namespace {

std::string AsDouble(const std::string& sql) { return sql::Enclose(sql) + "::DOUBLE"; }

auto Selecting(std::string expression) {
  return [output = std::move(expression)](const sql::Relation& rows) {
    return PODIUM_SQL("SELECT {output} FROM {rows}", output, rows);
  };
}

void WriteEntity(const Entity& entity, sql::VectorWriter& out, size_t row) {
  for (size_t member = 0; member < out.type().children.size(); ++member) {
    sql::WriteValue(entity.Member(member), out.child(member), row);
  }
}

Result<void> Run(SharedQuery& query, const Entity& user, std::span<const Entity> items,
                 std::span<std::optional<double>> scores) {
  const auto write = [&](std::span<sql::VectorWriter> columns, size_t first, size_t count) {
    for (size_t row = 0; row < count; ++row) {
      WriteEntity(items[first + row], columns[0], row);
      if (columns.size() > 1) WriteEntity(user, columns[1], row);
    }
  };
  return query.Run(items.size(), write, [&](const sql::Batch& batch, size_t first) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      if (!batch[0].IsNull(row)) scores[first + row] = batch[0].Real(row);
    }
  });
}

class SqlScorer : public Scorer {
 public:
  SqlScorer(Sandbox& sandbox, const std::string& sql, const std::vector<sql::Column>& inputs)
      : guarded_(sandbox, inputs, Selecting(sql::Try(AsDouble(sql)))),
        plain_(sandbox, inputs, Selecting(AsDouble(sql))) {
    const std::scoped_lock lock(sandbox.mutex);
    sql::Engine& engine = *sandbox.engine;
    if (const auto tree = sql::ParseExpression(engine, sql))
      formula_ = CompileFormula(*tree, inputs);
    // TRY refuses a volatile function.
    const std::string tried = Selecting(sql::Try(AsDouble(sql)))(sql::EmptyRelation(inputs));
    traits_ = {formula_ != nullptr, project::MentionsUser(engine, sql),
               !formula_ && !engine.Describe(tried)};
  }

  [[nodiscard]] Traits traits() const override { return traits_; }

  Result<Scores> Compute(const Entity& user, std::span<const Entity> items) const override {
    Scores scores(items.size());
    if (formula_) {
      for (size_t i = 0; i < items.size(); ++i) scores[i] = formula_(user, items[i]);
    } else if (traits_.is_volatile) {
      ComputeAroundErrors(user, items, scores);
    } else {
      PODIUM_TRY(Run(guarded_, user, items, scores));
    }
    for (std::optional<double>& score : scores) {
      if (score && !std::isfinite(*score)) score.reset();
    }
    return scores;
  }

  Result<void> Check(const Entity& user, std::span<const Entity> items) const override {
    Scores scores(items.size());
    return Run(plain_, user, items, scores);
  }

 private:
  void ComputeAroundErrors(const Entity& user, std::span<const Entity> items,
                           std::span<std::optional<double>> scores) const {
    if (Run(plain_, user, items, scores) || items.size() < 2) return;
    const size_t half = items.size() / 2;
    ComputeAroundErrors(user, items.first(half), scores.first(half));
    ComputeAroundErrors(user, items.subspan(half), scores.subspan(half));
  }

  Traits traits_;
  Formula formula_;
  mutable SharedQuery guarded_;  ///< Gives null for an error.
  mutable SharedQuery plain_;
};

}  // namespace

std::unique_ptr<Scorer> MakeSqlScorer(Sandbox& sandbox, const std::string& sql,
                                      const std::vector<sql::Column>& inputs) {
  return std::make_unique<SqlScorer>(sandbox, sql, inputs);
}

}  // namespace podium::serving
