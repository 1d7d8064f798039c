#include "stages/models/maintainer.h"

#include <algorithm>
#include <filesystem>

#include "base/random.h"
#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/models/model.h"
#include "stages/models/update/current_rows.h"
#include "stages/models/update/operators.h"
#include "stages/models/update/whole.h"
#include "stages/step/checkpoint.h"
#include "stages/step/retention.h"
#include "tables/state/delete_rows.h"
#include "tables/state/state_upkeep.h"

namespace podium::models {
namespace {

using sql::Relation;

/// A sorted result of up to so many rows is written anew when it changes, so that it reads in
/// order.
constexpr int64_t kLongestSortedList = 1000;

std::string StateFolder(const step::Context& context, const project::ModelSpec& model) {
  return lake::KeyedStateFolder(context.index_folder, model.table.name);
}

/// Whether an input has lost the snapshot that a model last read, so that it must be rebuilt.
bool HasFallenBehind(lake::Lake& lake, const lake::TableName& model) {
  const step::Checkpoint done = step::Checkpoint::Of(lake.Find(model).value_or(nullptr).get());
  return std::ranges::any_of(done.versions, [&](const auto& read) {
    const lake::TablePtr input = lake.Find(read.first).value_or(nullptr);
    return input != nullptr && input->version() != read.second &&
           input->SnapshotOf(read.second) == nullptr;
  });
}

void RemoveState(const step::Context& context, const lake::TableName& table) {
  std::error_code ignored;
  std::filesystem::remove_all(lake::KeyedStateFolder(context.index_folder, table), ignored);
}

/// Whether the model sorts rows that can all be read from a state, which has no more of them.
bool SortsItsState(const Plan& plan) {
  const Node* node = &plan.root();
  while (node->kind == Node::Kind::kProject) node = &node->input();
  return !plan.order.empty() && node->HasState();
}

/// Changes to the root's rows, consolidated by `columns`.
Relation ByColumns(const Plan& plan, const std::vector<ColumnId>& columns,
                   const Relation& changes) {
  const ColumnSet distinct(columns.begin(), columns.end());
  const std::string outputs = JoinEach(distinct, ", ", [&](ColumnId column) {
    const std::string name = NameOf(column);
    const ColumnInfo& info = plan.columns[column];
    return info.has_unnamed_struct ? PODIUM_SQL("{name}::{type} AS {name}", name, info.type) : name;
  });
  return Consolidated(
      plan, {distinct.begin(), distinct.end()},
      PODIUM_RELATION("SELECT {outputs}, _weight FROM {changes}", outputs, changes));
}

}  // namespace

Result<void> Maintainer::OpenState() {
  state_ = PODIUM_TRY(lake::KeyedState::Open(context_.engine(), StateFolder(context_, model_)));
  return {};
}

Relation Maintainer::Storable(const Relation& rows, bool is_sorted) const {
  const auto& [stored, types] = schema_;
  return types.Encode(types.Guard(AsModelRows(plan_, rows, stored, is_sorted), stored), stored);
}

Result<int64_t> Maintainer::StageAll(bool keeps_state, lake::TableWriter& table) {
  is_whole_ = true;
  if (keeps_state) {
    PODIUM_TRY(OpenState());
    PODIUM_TRY(state_->Clear());
  }
  const Relation rows = PODIUM_TRY(BuildRows(work_.emplace(context_, plan_, state_.get())));
  return table.Append(Storable(rows, true).SelectAll());
}

Result<void> Maintainer::StageChanges(const InputChanges& changes, lake::TableWriter& table,
                                      step::RowCounts& counts) {
  if (plan_.HasState()) {
    PODIUM_TRY(OpenState());
    if (state_->stamp() != step::Checkpoint::Of(table.base()).state) {
      return Fail(Code::kCorrupt, "the state is of other rows");
    }
  }
  Workspace& work = work_.emplace(context_, plan_, state_.get());
  if (const int64_t rows = PODIUM_TRY(CountInputRows(context_, plan_)); rows > kFewInputRows) {
    work.LimitCost(rows + (rows / 2));
  }
  const Relation of_root = PODIUM_TRY(FollowChanges(work, changes));
  if (of_root.empty()) return {};
  const bool stays_sorted =
      SortsItsState(plan_) && PODIUM_TRY(table.base()->CountRows()) <= kLongestSortedList;
  const auto [weighted, count] = PODIUM_TRY(
      work.Keep(ByColumns(plan_, stays_sorted ? plan_.root().columns : plan_.outputs, of_root)));
  if (count == 0) return {};

  if (stays_sorted) {
    const Relation stored = PODIUM_TRY(table.base()->Scan(lake::Positions::kInclude));
    counts.deleted = PODIUM_TRY(table.Delete(PODIUM_SQL("SELECT _position FROM {stored}", stored)));
    const Relation rows = Storable(PODIUM_TRY(AllRows(work, plan_.root())), true);
    counts.written = PODIUM_TRY(table.Append(rows.SelectAll()));
    return {};
  }
  PODIUM_TRY(Remove(Storable(Expanded(Negated(weighted)), false), table, counts));
  counts.written = PODIUM_TRY(table.Append(Storable(Expanded(weighted), false).SelectAll()));
  return {};
}

Result<void> Maintainer::Remove(const Relation& rows, lake::TableWriter& table,
                                step::RowCounts& counts) {
  const std::string casts = JoinEach(schema_.stored, ", ", [](const sql::Column& column) {
    const std::string type = column.type.ToSql();
    return PODIUM_SQL("{name}::{type} AS {name}", sql::QuoteName(column.name), type);
  });
  std::string is_stored = "true";
  if (const std::optional<Micros> cutoff = step::RetainedFrom(*table.base())) {
    is_stored = step::IsRetained(model_.table.retain_by, *cutoff);
  }
  const auto [removed, count] = PODIUM_TRY(work_->Keep(PODIUM_RELATION(
      "FROM (SELECT {casts} FROM {rows}) WHERE {is_stored}", casts, rows, is_stored)));
  if (count == 0) return {};
  counts.deleted = PODIUM_TRY(lake::DeleteRows(context_.index_folder, table, removed));
  if (counts.deleted == count) return {};
  return Fail(Code::kSql, "a row that it should have is not in the table");
}

std::string Maintainer::NewStamp() const {
  return state_ == nullptr ? plan_.signature : plan_.signature + "/" + RandomUuid();
}

Result<void> Maintainer::KeepState(const std::string& stamp) {
  PODIUM_TRY(state_->Commit(stamp));
  if (!is_whole_) return {};
  work_.reset();
  return lake::IndexWholeRows(context_.index_folder,
                              *PODIUM_TRY(context_.lake.Get(model_.table.name)));
}

void DropUnusedStates(const step::Context& context) {
  for (const lake::TableName& table : context.lake.List()) {
    if (context.project.FindModel(table) == nullptr || HasFallenBehind(context.lake, table))
      RemoveState(context, table);
  }
}

bool MayHaveState(const step::Context& context, const project::ModelSpec& model) {
  std::error_code ignored;
  return std::filesystem::exists(StateFolder(context, model), ignored);
}

void DropState(const step::Context& context, const project::ModelSpec& model) {
  if (context.original == nullptr) RemoveState(context, model.table.name);
}

}  // namespace podium::models
