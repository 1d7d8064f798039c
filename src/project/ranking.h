#pragma once

// What `ranking` and `experiments` in podium.yaml say, as plain values.

#include "project/spec.h"

namespace podium::project {

/// The largest catalogue that is ranked whole, and the greatest `n` in `candidates`.
inline constexpr int64_t kMostCandidates = 100'000;

/// A source of candidates for a request without `items`.
struct CandidateSpec {
  enum class Kind {
    kTop,      ///< The `n` items for which `sql` is greatest.
    kFrom,     ///< The ids that the expression `sql` gives for a request.
    kQuery,    ///< The ids that the SELECT `sql` gives, for everyone.
    kNearest,  ///< The `n` items whose `vector` is nearest to what `sql` gives for a request.
  };

  Sql sql;
  int64_t n = 0;
  Kind kind = Kind::kTop;
  ColumnRef vector;    ///< A value of the item group.
  std::string metric;  ///< Of `kNearest`.
};

/// The values of a history group, each a map by item.
inline constexpr const char* kLastSeen = "last_seen";
inline constexpr const char* kTotalWeight = "weight";

struct LearnSpec {
  Place place;
  TableName from;
  ColumnRef user;
  ColumnRef item;
  std::optional<Sql> weight;
  std::optional<Micros> horizon;
  bool repeats = false;
  Micros retrain = kDay;
  bool allow_unversioned = false;  ///< Training may see today's values of tables without history.
  /// The feature group that keeps each user's items. The project adds it to `features`, and
  /// rankings that learn from the same events share one.
  std::string history;
};

/// A LightGBM model in its text format.
struct ModelFile {
  std::string path;  ///< As written.
  Place place;
  std::string text;
};

struct NamedSql {
  std::string name;
  Sql sql;
};

/// An entry of `with`: SQL sees `group` as `name`, and a request gives its id under that name.
struct JoinedGroup {
  std::string name;
  std::string group;
};

/// An entry of `limit_per`.
struct LimitSpec {
  Sql by;
  int64_t most = 0;
};

struct RankingSpec {
  std::string name;
  Place place;
  std::string user;  ///< A feature group's name; empty if the score knows no user.
  std::string item;  ///< Likewise; empty only with `learn`.
  std::vector<JoinedGroup> with;
  std::optional<LearnSpec> learn;
  std::optional<ModelFile> model;  ///< Beside `learn`, it replaces only the trees.
  std::vector<NamedSql> inputs;
  Sql score;  ///< `model`, unless it is given.
  std::optional<Sql> filter;
  std::vector<CandidateSpec> candidates;
  std::vector<LimitSpec> limits;
  double explore = 0;
  std::vector<NamedSql> returned;
  bool log = false;
  std::string description;

  [[nodiscard]] bool HasModel() const { return learn || model; }
};

struct ExperimentSpec {
  struct Variant {
    std::string ranking;
    double weight = 0;
  };

  std::string name;
  Place place;
  std::vector<Variant> variants;
  std::optional<Sql> goal;       ///< Over an event: whether it is a success.
  std::optional<Micros> window;  ///< How long after a list an event still counts for it.
  std::string description;
};

}  // namespace podium::project
