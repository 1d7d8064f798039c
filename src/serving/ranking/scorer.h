#pragma once

#include "serving/ranking/inputs.h"
#include "stages/learning/trees/input_plan.h"

namespace podium::serving {

struct SqlTraits {
  bool is_quick = false;    ///< It may run on a thread that answers lookups.
  bool reads_scope = true;  ///< It reads more than the item's own values.
  bool reads_model = false;
  bool is_volatile = false;  ///< The same inputs may give another result, as with `random()`.
};

/// Gives each item a number for a request. A ranking's score, filter and `top`s are these.
/// Thread-safe.
class Scorer {
 public:
  using Scores = std::vector<std::optional<double>>;

  virtual ~Scorer() = default;

  [[nodiscard]] virtual SqlTraits traits() const = 0;

  /// One for each item; true is 1. Null, an error and what is not finite all give nothing.
  [[nodiscard]] virtual Result<Scores> Compute(const Scope& scope,
                                               std::span<const Entity> items) const = 0;

  /// Fails with the error that `Compute` meets on one of the items, if it does.
  [[nodiscard]] virtual Result<void> Check(const Scope& scope,
                                           std::span<const Entity> items) const = 0;
};

/// Like a scorer, but for values of any type: `limit_per`, `return`, `from` and `to`. Thread-safe.
class Selector {
 public:
  virtual ~Selector() = default;

  [[nodiscard]] virtual SqlTraits traits() const = 0;
  [[nodiscard]] virtual const sql::Type& type() const = 0;

  /// One for each item. An error gives null.
  [[nodiscard]] virtual Result<std::vector<sql::Value>> Compute(
      const Scope& scope, std::span<const Entity> items) const = 0;

  /// For SQL that reads no item.
  [[nodiscard]] virtual Result<sql::Value> ComputeOnce(const Scope& scope) const = 0;
};

/// A ranking's inputs, with the engine in which its SQL runs. That is its own, so that it shares no
/// lock or memory limit with another. Thread-safe.
class RankingSql {
 public:
  /// Fails if the ranking's SQL does not fit the inputs.
  static Result<std::shared_ptr<RankingSql>> Open(const project::RankingSpec& spec, Inputs inputs);

  RankingSql(std::string name, Inputs inputs, std::unique_ptr<sql::Engine> engine)
      : name_(std::move(name)), inputs_(std::move(inputs)), sandbox_{std::move(engine)} {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Inputs& inputs() const { return inputs_; }

  /// Each takes one expression that `Open` has checked, and must not outlast this. A scorer
  /// computes in double precision. In a selector, a plain `item.NAME` keeps the type that gold has.
  [[nodiscard]] std::unique_ptr<Scorer> MakeScorer(const project::Sql& sql);
  [[nodiscard]] Result<std::unique_ptr<Selector>> MakeSelector(const project::Sql& sql);

  [[nodiscard]] Result<std::vector<learning::PlannedInput>> PlanInputs(
      const project::RankingSpec& spec);

 private:
  std::string name_;
  Inputs inputs_;
  Sandbox sandbox_;
};

}  // namespace podium::serving
