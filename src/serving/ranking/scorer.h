#pragma once

#include "serving/ranking/formula.h"

namespace podium::serving {

/// One SQL expression over `user.*` and `item.*`, in double precision. Thread-safe.
class Scorer {
 public:
  enum class Method { kQuickest, kDuckDb };
  using Results = std::vector<std::optional<double>>;

  /// `sql` binds over `inputs`, from `features::ScoreInputs`. `sandbox` outlives the scorer.
  Scorer(Sandbox& sandbox, const std::string& sql, const std::vector<sql::Column>& inputs,
         Method method = Method::kQuickest);

  [[nodiscard]] bool UsesDuckDb() const { return !formula_; }
  [[nodiscard]] bool ReadsUser() const { return reads_user_; }

  /// Whether it calls a function such as `random()`.
  [[nodiscard]] bool IsVolatile() const { return is_volatile_; }

  /// One for each item; true is 1. Null, an error and what is not finite all give nothing.
  [[nodiscard]] Result<Results> Compute(const Subject& user, std::span<const Subject> items) const;

  /// Fails with the error that it raises on one of the items, if it does.
  [[nodiscard]] Result<void> Check(const Subject& user, std::span<const Subject> items) const;

 private:
  void ComputeAroundErrors(const Subject& user, std::span<const Subject> items,
                           std::span<std::optional<double>> results) const;

  std::optional<Formula> formula_;
  bool reads_user_ = false;
  bool is_volatile_ = false;
  mutable SharedQuery guarded_;  ///< Gives null for an error.
  mutable SharedQuery plain_;
};

}  // namespace podium::serving
