#include "operations/run/upkeep.h"

#include <filesystem>
#include <ranges>

#include "base/memory_budget.h"
#include "base/text.h"
#include "operations/run/run_log.h"
#include "operations/run/stages.h"
#include "operations/run/validate.h"
#include "operations/upkeep/revision.h"

namespace podium::operations {
namespace {

Result<void> OptimizeTable(const step::Context& context, Optimized& result) {
  result.before = result.after =
      PODIUM_TRY(upkeep::CountFiles(*PODIUM_TRY(context.lake.Get(result.name))));
  PODIUM_TRY(RetryIfOutOfMemory([&] { return upkeep::Optimize(context, result.name); }));
  result.after = PODIUM_TRY(upkeep::CountFiles(*PODIUM_TRY(context.lake.Get(result.name))));
  return {};
}

/// Whether a local lake's disk may lack the room for a commit to each table.
bool IsDiskFull(const Session& session) {
  constexpr uintmax_t kRoomForCommits = 4 << 20;
  std::error_code ignored;
  return !session.LakeAddress().IsShared() &&
         std::filesystem::space(session.LakeFolder(), ignored).available < kRoomForCommits;
}

/// A silver or gold table loses its old rows in a run of its own, so its checks judge that. One
/// that waits for a run is left to it.
Result<int64_t> DropOldRows(const step::Context& context, const project::Node& node, bool apply) {
  const int64_t old = PODIUM_TRY(upkeep::CountOldRows(context, node.name));
  if (old == 0 || PODIUM_TRY(PlanNode(context, node)).action != step::Action::kNone) return 0;
  if (!apply) return old;
  Observer silent;
  const TableReport report = RunInTurn(context, node, {}, silent);
  if (report.error) return std::unexpected(*report.error);
  return report.outcome.rows.expired;
}

}  // namespace

Result<step::Context> BeginUpkeep(Session& session, bool writes, Micros wait, Observer& observer) {
  PODIUM_TRY(Validate(PODIUM_TRY(session.MakeContext(WallClock()))));
  if (writes) PODIUM_TRY(session.StartWriting(wait, observer.TellOfWait()));
  // A damaged log must not stand in the way.
  const std::optional<Micros> clock = LastRunClock(session.lake()).value_or(std::nullopt);
  return session.MakeContext(clock.value_or(WallClock()));
}

Result<std::vector<Optimized>> Optimize(Session& session, const std::string& table, Micros wait,
                                        Observer& observer) {
  std::optional<lake::TableName> only;
  if (!table.empty()) only = PODIUM_TRY(session.ResolveName(table));
  const bool has_tables = !session.lake().List().empty();
  const step::Context context = PODIUM_TRY(BeginUpkeep(session, has_tables, wait, observer));
  const auto [tables, unreadable] = upkeep::TakeInventory(context.lake);
  TableSet names = unreadable | std::views::keys | std::ranges::to<TableSet>();
  for (const lake::TablePtr& each : tables) names.insert(each->name());
  if (only && !names.contains(*only)) {
    return Fail(Code::kUsage, Format("{} has no files that Podium may rewrite", only->ToString()),
                "it is a view, not yet built, another engine's, or production's");
  }

  std::vector<Optimized> results;
  for (const lake::TableName& name : only ? TableSet{*only} : names) {
    Optimized& result = results.emplace_back(name);
    observer.Start(context, result.name);
    if (const Result<void> done = OptimizeTable(context, result); !done)
      result.error = done.error();
    observer.Finished({.name = result.name});
  }
  return results;
}

Result<std::vector<upkeep::Vacuumed>> Vacuum(Session& session, const upkeep::VacuumOptions& options,
                                             Micros wait, Observer& observer) {
  if (session.lake().List().empty()) return std::vector<upkeep::Vacuumed>();
  std::map<lake::TableName, upkeep::StoredFiles> freed;
  if (options.apply && IsDiskFull(session)) {
    PODIUM_TRY(session.Lock(wait, observer.TellOfWait()));
    PODIUM_TRY(session.lake().Reload());
    freed = upkeep::MakeRoom(PODIUM_TRY(session.MakeContext(WallClock())), options);
  }
  const step::Context context = PODIUM_TRY(BeginUpkeep(session, options.apply, wait, observer));
  std::map<lake::TableName, Result<int64_t>> dropped;
  for (const project::Node& node : context.project.graph) {
    if (node.kind == project::Node::Kind::kBronze) continue;
    dropped[node.name] = DropOldRows(context, node, options.apply);
  }

  std::vector<upkeep::Vacuumed> results = PODIUM_TRY(upkeep::Vacuum(context, options));
  for (upkeep::Vacuumed& result : results) {
    result.files.append_range(freed[result.name]);
    const Result<int64_t>& rows = dropped[result.name];
    result.rows += rows.value_or(0);
    if (!rows && !result.error) result.error = rows.error();
  }
  return results;
}

}  // namespace podium::operations
