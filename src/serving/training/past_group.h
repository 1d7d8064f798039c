#pragma once

#include <map>
#include <memory>
#include <optional>

#include "serving/training/group_records.h"
#include "stages/features/plan.h"

namespace podium::serving {

/// A feature group as of any time, computed from silver. A copy from a table that has only its
/// present rows is null at the times before the last run, unless today's values are allowed.
class PastGroup {
 public:
  /// `context` outlives it.
  static Result<std::unique_ptr<PastGroup>> Open(const step::Context& context,
                                                 const std::string& name, bool allow_unversioned);

  PastGroup(const step::Context& context, project::FeatureSpec spec)
      : context_(context), spec_(std::move(spec)) {}

  [[nodiscard]] const features::Plan& plan() const { return *plan_; }

  /// The clock of the last run that changed it; `kAlways` if none has.
  [[nodiscard]] Micros last_run() const { return last_run_; }

  /// For a `Workspace` that is asked about `at` and earlier times.
  [[nodiscard]] Result<step::Context> ContextAt(Micros at) const;

  /// They must not outlast this.
  [[nodiscard]] GroupRecords RecordsAt(Micros at) const;

  /// The first time at which a measure lacks none of the events that `retain` has dropped.
  [[nodiscard]] Micros CoveredFrom(size_t measure) const;

  /// Those that lack some at `at`.
  [[nodiscard]] std::vector<size_t> ShortMeasures(Micros at) const;

  /// For users to read: the copies that are mostly null at `at`, and would not be if today's values
  /// were allowed.
  [[nodiscard]] Result<std::vector<std::string>> DescribeUnknownCopies(Micros at) const;

 private:
  [[nodiscard]] Result<sql::TempTable> Select(Micros at, const sql::Relation& entities) const;

  const step::Context& context_;
  project::FeatureSpec spec_;
  std::optional<features::Plan> plan_;
  Micros last_run_ = features::kAlways;
  std::optional<Micros> retained_from_;
};

/// Opens each group once.
class PastGroups {
 public:
  /// `context` outlives it.
  PastGroups(const step::Context& context, const project::RankingSpec& spec)
      : context_(context), allow_unversioned_(spec.learn && spec.learn->allow_unversioned) {}

  [[nodiscard]] Result<const PastGroup*> Get(const std::string& name);

  /// As a run with this clock would publish them, from the events that remain.
  [[nodiscard]] FindRecords At(Micros at);

  /// Likewise, but a value that `retain` has made wrong is null, unless gaps are allowed.
  [[nodiscard]] FindRecords ToTrainAt(Micros at);

  /// The same for a sweep over several times.
  [[nodiscard]] features::Plan PlanToTrain(const PastGroup& group) const;

  /// For users to read: what the groups that have been opened lack at `at`. `when` names that time.
  [[nodiscard]] Result<std::vector<std::string>> DescribeGaps(Micros at,
                                                              std::string_view when) const;

 private:
  const step::Context& context_;
  bool allow_unversioned_;
  std::map<std::string, std::unique_ptr<PastGroup>> groups_;
};

}  // namespace podium::serving
