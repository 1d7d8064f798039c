#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/memory_budget.h"
#include "base/result.h"
#include "stages/features/training/nested_values.h"
#include "stages/features/training/training_set.h"
#include "stages/features/workspace.h"

namespace podium::features {

/// The name of a group's value in a training set.
std::string OutputName(const Plan& plan, const sql::Column& value);

/// SQL for a label's id as the sweep spells entities. One that their type cannot hold is null.
std::string EntityText(std::string value, const sql::Type& type, const sql::Type& entity);

/// Puts groups' values beside stored labels.
class Joiner {
 public:
  Joiner(const step::Context& context, const StoredLabels& labels, bool known_at);

  /// Adds a column of the result. `sql` is over the labels' table and those joined to it.
  void AddColumn(const std::string& sql, const std::string& name);

  /// Computes the group's values for each label, whose id is in the column `entity`, and adds them.
  [[nodiscard]] Result<void> AddGroup(const Plan& plan, const sql::Column& entity);

  /// Likewise, but without `CheckCoverage`.
  [[nodiscard]] Result<void> AddValues(const Plan& plan, const sql::Column& entity);

  [[nodiscard]] Result<TrainingSet> Finish();

 private:
  [[nodiscard]] Relation RequestsFor(const Plan& plan, const sql::Column& entity) const;

  /// Makes a table of `outputs` of each label's values, with `_row` and `_exists`.
  Result<Relation> StoreValues(Workspace& work, const Relation& requests,
                               const std::string& outputs);
  Result<std::vector<Micros>> LabelTimes();

  const step::Context& context_;
  sql::Engine& engine_ = context_.engine();
  const StoredLabels& labels_;
  bool known_at_;
  bool shares_memory_ = engine_.executor().capabilities().shares_memory;
  std::vector<Micros> times_;
  std::map<lake::TableName, sql::TempTable> arrivals_;
  MemoryReservation nested_memory_;
  std::shared_ptr<NestedValues> nested_;

  std::string joins_;
  std::vector<std::string> joined_;   ///< Over the labels and `joins_`.
  std::vector<std::string> fetched_;  ///< Over those, once they are in order.
  std::vector<std::string> problems_;
  std::vector<std::string> outputs_;  ///< Over both.
  std::vector<std::string> notes_;
};

}  // namespace podium::features
