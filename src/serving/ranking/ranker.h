#pragma once

#include <atomic>

#include "project/ranking.h"
#include "serving/ranking/scorer.h"

namespace podium::serving {

struct RankRequest {
  Visitor visitor;
  std::vector<std::string_view> items;  ///< The candidates' ids, in UTF-8.
  bool skips_unknown_items = false;
  size_t k = SIZE_MAX;
};

struct Ranking {
  struct Entry {
    size_t item;  ///< Its place in the request.
    std::optional<double> score;
  };

  std::vector<Entry> entries;
  Entity user;
  std::vector<Entity> items;  ///< As requested.
  size_t filtered_out = 0;
  bool is_cold_start = false;
  std::optional<Error> outage;  ///< Why everyone got the empty values, if they did.
};

/// Puts candidates in order: it reads their inputs, scores them and filters them. Its SQL runs in
/// an engine of its own, so that it shares no lock or memory limit with another. Thread-safe.
class Ranker {
 public:
  /// Fails if the ranking's SQL, which is bound in `sandbox`, does not fit the inputs.
  static Result<std::shared_ptr<Ranker>> Make(const project::RankingSpec& spec, Inputs inputs,
                                              Sandbox& sandbox);

  Ranker(const project::RankingSpec& spec, Inputs inputs, std::unique_ptr<sql::Engine> engine);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Inputs& inputs() const { return inputs_; }
  [[nodiscard]] const Scorer& score() const { return *score_; }
  [[nodiscard]] const Scorer* filter() const { return filter_.get(); }

  /// The scorer must not outlast the ranker.
  [[nodiscard]] std::unique_ptr<Scorer> MakeScorer(const project::Sql& sql) {
    return MakeSqlScorer(sandbox_, sql.text, inputs_.Columns());
  }

  /// Whether ranking so many items may hold up a thread that answers lookups for no more than a
  /// moment: they are few, its scorers are quick, and so was the last request.
  [[nodiscard]] bool IsQuick(size_t items) const;

  /// It reads the store alone. If that fails it ranks as a cold start, unless it has a filter,
  /// which cannot then be applied. kSql if its SQL fails, or a filter that raised an error left
  /// nothing.
  [[nodiscard]] Result<Ranking> Rank(const RankRequest& request, Micros at);

 private:
  std::string name_;
  Inputs inputs_;
  Sandbox sandbox_;
  std::unique_ptr<Scorer> score_;
  std::unique_ptr<Scorer> filter_;
  std::atomic<bool> was_slow_ = false;
};

}  // namespace podium::serving
