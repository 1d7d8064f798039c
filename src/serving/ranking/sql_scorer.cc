#include "serving/ranking/sql_scorer.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "io/sql/analysis/safe_try.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "project/ranking_sql.h"
#include "serving/ranking/formula.h"
#include "serving/ranking/member.h"

namespace podium::serving {
namespace {

auto Selecting(std::string expression) {
  return [output = std::move(expression)](const sql::Relation& rows) {
    return PODIUM_SQL("SELECT {output} FROM {rows}", output, rows);
  };
}

/// `columns` with only the members that `sql` reads, since DuckDB gets a copy of them for each
/// item. `item.id` always stays, so that there is a column.
std::vector<sql::Column> ColumnsReadBy(const std::string& sql, std::vector<sql::Column> columns) {
  std::vector<project::Reference> references = project::ReferencesIn(sql);
  references.push_back({"item", "id"});
  std::erase_if(columns, [&](const sql::Column& side) {
    return !std::ranges::contains(references, side.name, &project::Reference::side);
  });
  for (sql::Column& side : columns) {
    std::erase_if(side.type.children, [&](const sql::Column& member) {
      return std::ranges::none_of(references, [&](const project::Reference& each) {
        return each.side == side.name &&
               (each.member.empty() || EqualsIgnoringCase(each.member, member.name));
      });
    });
  }
  return columns;
}

/// One expression, as a formula if it can be, and in DuckDB.
class Expression {
 public:
  using Take = std::function<void(const sql::Vector& results, size_t row, size_t item)>;

  Expression(Sandbox& sandbox, const std::string& sql, const sql::Type& type,
             const std::vector<sql::Column>& columns)
      : cast_(Format("{}::{}", sql::Enclose(sql), type.ToSql())),
        read_(ColumnsReadBy(sql, columns)),
        guarded_(sandbox, read_, Selecting(sql::Try(cast_))),
        plain_(sandbox, read_, Selecting(cast_)) {
    traits_.reads_scope = false;
    for (const sql::Column& side : read_) {
      (side.name == "model" ? traits_.reads_model : traits_.reads_scope) |= side.name != "item";
      std::vector<MemberPlace>& places = places_.emplace_back();
      for (const sql::Column& member : side.type.children)
        places.push_back(*MemberPlace::Find(columns, side.name, member.name));
    }
    const std::scoped_lock lock(sandbox.mutex);
    sql::Engine& engine = *sandbox.engine;
    if (const auto tree = sql::ParseExpression(engine, sql))
      formula_ = CompileFormula(*tree, columns);
    traits_.is_quick = formula_ != nullptr;
    // TRY refuses a volatile function.
    traits_.is_volatile =
        !formula_ && !engine.Describe(Selecting(sql::Try(cast_))(sql::EmptyRelation(read_)));
  }

  [[nodiscard]] SqlTraits traits() const { return traits_; }
  [[nodiscard]] const Formula& formula() const { return formula_; }

  /// Hands `take` each result that is neither null nor an error.
  Result<void> Compute(const Scope& scope, std::span<const Entity> items, const Take& take) const {
    if (!traits_.is_volatile) return Run(guarded_, scope, items, 0, take);
    ComputeAroundErrors(scope, items, 0, take);
    return {};
  }

  Result<void> Check(const Scope& scope, std::span<const Entity> items) const {
    return Run(plain_, scope, items, 0, [](const sql::Vector&, size_t, size_t) {});
  }

 private:
  void WriteRow(const Scope& scope, const Entity& item, std::span<sql::VectorWriter> columns,
                size_t row) const {
    for (size_t side = 0; side < places_.size(); ++side) {
      if (read_[side].name == "model")
        sql::WriteValue(item.model ? sql::Value::OfReal(*item.model) : sql::Value(), columns[side],
                        row);
      for (size_t member = 0; member < places_[side].size(); ++member)
        sql::WriteValue(places_[side][member].In(scope, item), columns[side].child(member), row);
    }
  }

  /// `offset` is the number of the first of `items`.
  Result<void> Run(SharedQuery& query, const Scope& scope, std::span<const Entity> items,
                   size_t offset, const Take& take) const {
    const auto write = [&](std::span<sql::VectorWriter> columns, size_t first, size_t count) {
      for (size_t row = 0; row < count; ++row) WriteRow(scope, items[first + row], columns, row);
    };
    return query.Run(items.size(), write, [&](const sql::Batch& batch, size_t first) {
      for (size_t row = 0; row < batch.rows(); ++row) {
        if (!batch[0].IsNull(row)) take(batch[0], row, offset + first + row);
      }
    });
  }

  void ComputeAroundErrors(const Scope& scope, std::span<const Entity> items, size_t offset,
                           const Take& take) const {
    if (Run(plain_, scope, items, offset, take) || items.size() < 2) return;
    const size_t half = items.size() / 2;
    ComputeAroundErrors(scope, items.first(half), offset, take);
    ComputeAroundErrors(scope, items.subspan(half), offset + half, take);
  }

  std::string cast_;
  std::vector<sql::Column> read_;
  std::vector<std::vector<MemberPlace>> places_;  ///< Of the members of each of `read_`.
  SqlTraits traits_;
  Formula formula_;
  mutable SharedQuery guarded_;  ///< Gives null for an error.
  mutable SharedQuery plain_;
};

class SqlScorer : public Scorer {
 public:
  SqlScorer(Sandbox& sandbox, const std::string& sql, const std::vector<sql::Column>& columns)
      : expression_(sandbox, sql, {sql::Kind::kDouble}, columns) {}

  [[nodiscard]] SqlTraits traits() const override { return expression_.traits(); }

  Result<Scores> Compute(const Scope& scope, std::span<const Entity> items) const override {
    Scores scores(items.size());
    const auto set = [&](size_t item, double score) {
      if (std::isfinite(score)) scores[item] = score;
    };
    if (const Formula& formula = expression_.formula()) {
      for (size_t i = 0; i < items.size(); ++i) {
        if (const Operand result = formula(scope, items[i]); !result.is_null) set(i, result.number);
      }
      return scores;
    }
    PODIUM_TRY(
        expression_.Compute(scope, items, [&](const sql::Vector& results, size_t row, size_t item) {
          set(item, results.Real(row));
        }));
    return scores;
  }

  Result<void> Check(const Scope& scope, std::span<const Entity> items) const override {
    return expression_.Check(scope, items);
  }

 private:
  Expression expression_;
};

class SqlSelector : public Selector {
 public:
  SqlSelector(Sandbox& sandbox, const std::string& sql, sql::Type type,
              const std::vector<sql::Column>& columns)
      : type_(std::move(type)), expression_(sandbox, sql, type_, columns) {}

  [[nodiscard]] SqlTraits traits() const override { return expression_.traits(); }
  [[nodiscard]] const sql::Type& type() const override { return type_; }

  Result<std::vector<sql::Value>> Compute(const Scope& scope,
                                          std::span<const Entity> items) const override {
    std::vector<sql::Value> values(items.size());
    if (const Formula& formula = expression_.formula()) {
      for (size_t i = 0; i < items.size(); ++i) values[i] = ValueOf(formula(scope, items[i]));
      return values;
    }
    PODIUM_TRY(
        expression_.Compute(scope, items, [&](const sql::Vector& results, size_t row, size_t item) {
          values[item] = sql::ReadValue(results, row);
        }));
    return values;
  }

  Result<sql::Value> ComputeOnce(const Scope& scope) const override {
    const Entity nothing;
    return std::move(PODIUM_TRY(Compute(scope, {&nothing, 1})).front());
  }

 private:
  [[nodiscard]] sql::Value ValueOf(const Operand& result) const {
    if (result.is_null) return {};
    if (sql::IsReal(type_)) return sql::Value::OfReal(result.number);
    const bool is_whole = sql::IsNumber(type_.kind) || type_.kind == sql::Kind::kBoolean;
    // A constant has no `integer`.
    if (!is_whole || (result.value != nullptr && result.value->integer != 0)) return *result.value;
    if (!(std::abs(result.number) < 0x1p63)) return {};
    return sql::Value::OfInteger(std::llround(result.number * std::pow(10, type_.scale)), type_);
  }

  sql::Type type_;
  Expression expression_;
};

}  // namespace

std::unique_ptr<Scorer> MakeSqlScorer(Sandbox& sandbox, const std::string& sql,
                                      const std::vector<sql::Column>& columns) {
  return std::make_unique<SqlScorer>(sandbox, sql, columns);
}

std::unique_ptr<Selector> MakeSqlSelector(Sandbox& sandbox, const std::string& sql, sql::Type type,
                                          const std::vector<sql::Column>& columns) {
  return std::make_unique<SqlSelector>(sandbox, sql, std::move(type), columns);
}

}  // namespace podium::serving
