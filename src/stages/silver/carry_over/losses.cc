#include "stages/silver/carry_over/losses.h"

#include "base/text.h"
#include "stages/silver/published.h"
#include "stages/step/retention.h"

namespace podium::silver {
namespace {

/// A source under a new name is a new table, with only what its files or topic still hold.
Result<void> CheckNoSourceIsLeftBehind(const step::Context& context, const lake::TableName& name,
                                       const Backlog& backlog) {
  const lake::TablePtr table = PODIUM_TRY(context.lake.Get(name));
  const auto before = lake::TableName::Of(
      TableRole::kBronze, LastCheckpoint(*table).value_or(step::Checkpoint()).source);
  if (before.name.empty() || before == backlog.bronze->name()) return {};
  const lake::TablePtr left = PODIUM_TRY(context.lake.Find(before));
  if (left == nullptr) return {};
  if (step::OutlivesBronze(*table, *left)) {
    return Fail(
        Code::kUnsupported,
        Format("it holds the only copy of rows that `retain` has dropped from {}; a rebuild "
               "from {} is refused",
               before.ToString(), backlog.bronze->name().ToString()),
        Format("read {} again, or start over with `podium run --accept {}`", before.ToString(),
               name.ToString()));
  }
  const int64_t rows = PODIUM_TRY(left->CountRows());
  if (rows == 0 || context.project.FindBronze(before) != nullptr) return {};
  return Fail(Code::kUnsupported,
              Format("it was made from the {} of {}, which has left the project; a rebuild from "
                     "the {} of {} is refused",
                     Counted(rows, "row"), before.ToString(),
                     Counted(PODIUM_TRY(backlog.bronze->CountRows()), "row"),
                     backlog.bronze->name().ToString()),
              Format("a source cannot be renamed, so give it its name `{}` again, or start over "
                     "with `podium run --accept {}`",
                     before.name, name.ToString()));
}

}  // namespace

Result<void> CheckCanCatchUp(const step::Context& context, const lake::TableName& name,
                             int64_t last_batch, const lake::Table& source) {
  // Bronze waits only for production's tables, and only while they are in the project.
  if (last_batch >= step::LastBatchExpired(source) || context.accepted.contains(name)) return {};
  const std::string& environment = context.lake.address().environment;
  return Fail(Code::kUnsupported,
              Format("it cannot catch up: `retain` has dropped rows from {} that it had not read",
                     source.name().ToString()),
              Format("carry on without those rows with `podium run{} --accept {}`",
                     environment.empty() ? "" : " --env " + environment, name.ToString()));
}

Result<void> RefuseToLoseRows(const step::Context& context, const lake::TableName& name,
                              const Backlog& backlog) {
  if (backlog.work.action == step::Action::kCreate || context.accepted.contains(name)) return {};
  if (backlog.work.FromScratch()) return CheckNoSourceIsLeftBehind(context, name, backlog);
  return CheckCanCatchUp(context, name, backlog.last_batch.value_or(0), *backlog.bronze);
}

std::unexpected<Error> RefuseRebuild(const lake::TableName& name, const Backlog& backlog,
                                     const std::string& obstacle, const std::string& hint) {
  return Fail(
      Code::kUnsupported,
      Format("{}, but a rebuild is refused: it would lose rows whose records `retain` has "
             "dropped from {}{}",
             backlog.work.reason, backlog.bronze->name().ToString(),
             obstacle.empty() ? "" : ", since " + obstacle),
      Format("{}; or give those rows up with `podium run --accept {}`", hint, name.ToString()));
}

}  // namespace podium::silver
