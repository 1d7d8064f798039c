#pragma once

#include "serving/ranking/inputs.h"

namespace podium::serving {

/// Gives each item a number for a user. A ranking's score, filter and `top`s are these.
/// Thread-safe.
class Scorer {
 public:
  using Scores = std::vector<std::optional<double>>;

  struct Traits {
    bool is_quick = false;  ///< It may run on a thread that answers lookups.
    bool reads_user = true;
    bool is_volatile = false;  ///< The same inputs may give another number, as with `random()`.
  };

  virtual ~Scorer() = default;

  [[nodiscard]] virtual Traits traits() const = 0;

  /// One for each item; true is 1. Null, an error and what is not finite all give nothing.
  [[nodiscard]] virtual Result<Scores> Compute(const Entity& user,
                                               std::span<const Entity> items) const = 0;

  /// Fails with the error that `Compute` meets on one of the items, if it does.
  [[nodiscard]] virtual Result<void> Check(const Entity& user,
                                           std::span<const Entity> items) const = 0;
};

/// One SQL expression over `inputs`, in double precision. `sandbox` outlives the scorer.
std::unique_ptr<Scorer> MakeSqlScorer(Sandbox& sandbox, const std::string& sql,
                                      const std::vector<sql::Column>& inputs);

}  // namespace podium::serving
