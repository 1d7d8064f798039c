#pragma once

// A model's rows always come from the state whose stamp its checkpoint names. So an update can tell
// exactly which stored rows a change takes away.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stages/models/update/changes.h"
#include "stages/step/checkpoint.h"
#include "stages/step/outcome.h"
#include "tables/lake/types/declared_types.h"

namespace podium::models {

/// Up to so many rows in its inputs, an update is never given up for its cost.
inline constexpr int64_t kFewInputRows = 100'000;

/// A model's columns, as they are stored and as its SELECT gives them.
struct Schema {
  std::vector<sql::Column> stored;
  lake::DeclaredTypes types;
};

/// Stages a model's rows through its plan, once. All that it is given must outlive it.
class Maintainer {
 public:
  Maintainer(const step::Context& context, const project::ModelSpec& model, const Plan& plan,
             Schema schema)
      : context_(context), model_(model), plan_(plan), schema_(std::move(schema)) {}

  /// Appends all rows, and counts them.
  [[nodiscard]] Result<int64_t> StageAll(bool keeps_state, lake::TableWriter& table);

  /// kCorrupt if the state is not that of the table's rows.
  [[nodiscard]] Result<void> StageChanges(const InputChanges& changes, lake::TableWriter& table,
                                          step::RowCounts& counts);

  /// See `Workspace`.
  [[nodiscard]] std::string why_costly() const { return work_ ? work_->why_costly() : ""; }

  /// For the checkpoint: the plan's signature, and a new token if there is state.
  [[nodiscard]] std::string NewStamp() const;

  /// Once the table is committed, with `stamp` in its checkpoint.
  [[nodiscard]] Result<void> KeepState(const std::string& stamp);

 private:
  Result<void> OpenState();
  [[nodiscard]] sql::Relation Storable(const sql::Relation& rows, bool is_sorted) const;
  Result<void> Remove(const sql::Relation& rows, lake::TableWriter& table, step::RowCounts& counts);

  const step::Context& context_;
  const project::ModelSpec& model_;
  const Plan& plan_;
  Schema schema_;
  std::unique_ptr<lake::KeyedState> state_;
  std::optional<Workspace> work_;
  bool is_whole_ = false;
};

/// Whether its rows came from a state.
inline bool NamesState(const step::Checkpoint& checkpoint) {
  return checkpoint.state.contains('/');
}

/// From the disk alone, so it may say yes wrongly. It needs no lock.
bool MayHaveState(const step::Context& context, const project::ModelSpec& model);

void DropState(const step::Context& context, const project::ModelSpec& model);

}  // namespace podium::models
