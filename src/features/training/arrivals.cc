#include "features/training/arrivals.h"

#include "base/text.h"
#include "bronze/table.h"
#include "engine/cluster.h"
#include "engine/sql_text.h"
#include "features/versions/log.h"
#include "silver/backlog.h"
#include "silver/judge.h"
#include "silver/refresh.h"
#include "stage/publish.h"

namespace podium::features {
namespace {

/// `rows` are the table's, with `_received_at`.
Result<void> RequireReceiptsOf(const Workspace& work, const project::SilverSpec& table,
                               const std::string& rows, const std::string& labels) {
  engine::Engine& engine = work.context.engine();
  const lake::TablePtr source = PODIUM_TRY(work.context.lake.Get(table.from));
  if (bronze::RowsExpired(*source) == 0 ||
      PODIUM_TRY(engine.Integer(
          Format("SELECT count(*) FROM {} WHERE _received_at IS NULL", rows))) == 0) {
    return {};
  }
  // Batches are received in turn.
  const int64_t batch = silver::LastBatchExpired(*source);
  const Micros all_received = PODIUM_TRY(engine.Integer(
      Format("SELECT coalesce(epoch_us(max(CASE WHEN _batch_id = {} THEN received_at END)), "
             "epoch_us(min(received_at)), {}) FROM {}",
             batch, stage::LastChanged(*source).value_or(work.context.now),
             PODIUM_TRY(bronze::ScanAfterBatch(*source, batch - 1)))));
  const int64_t early = PODIUM_TRY(
      engine.Integer(Format("SELECT count(*) FROM {} WHERE _at < {}", labels, all_received)));
  if (early == 0) return {};
  return Fail(Code::kUsage,
              Format("--known-at cannot tell what {} held for {}: the `retain` of {} has dropped "
                     "the records that said when its rows arrived",
                     table.table.name.ToString(), Counted(early, "label"), table.from.ToString()),
              Format("use labels from {} on, or leave out --known-at; a longer `retain` keeps more "
                     "from now on",
                     FormatInstant(all_received)));
}

}  // namespace

Result<engine::TempTable> WithArrivals(const stage::Context& context,
                                       const project::SilverSpec& spec) {
  const silver::Plan plan = PODIUM_TRY(silver::PlanFromLake(context, spec));
  const silver::Backlog backlog = PODIUM_TRY(silver::FindBacklog(context, plan));
  if (backlog.work.FromScratch()) {
    return Fail(Code::kUsage,
                Format("--known-at cannot match {} with its source: {}", spec.table.name.ToString(),
                       backlog.work.reason),
                "run `podium run` first");
  }
  const std::string records = Format(
      "(FROM {} WHERE NOT {})", PODIUM_TRY(bronze::ScanAfterBatch(*backlog.bronze, std::nullopt)),
      bronze::ExcludedSql(plan.source));
  const silver::Judge judge = PODIUM_TRY(silver::MakeJudge(context.engine(), plan, records));
  const std::string judged =
      Format("{} WHERE _verdict = {}", PODIUM_TRY(engine::InTasks(context.engine(), judge.query)),
             +silver::kKept);
  std::string rows = PODIUM_TRY(PODIUM_TRY(context.lake.Get(spec.table.name))->Scan());

  const std::vector<std::string> sent = engine::NamesOf(plan.fields);
  std::vector<std::string> stored;
  std::vector<std::string> matches;
  for (const std::string& name : sent) {
    stored.push_back(spec.identity && name == spec.identity->user ? silver::kSentUser : name);
    matches.push_back(Format("kept.{} IS NOT DISTINCT FROM arrived.{}",
                             engine::QuoteName(stored.back()), engine::QuoteName(name)));
  }
  const std::string columns = engine::QuoteNames(sent);
  std::string arrived =
      Format("SELECT {}, min(_received_at) AS _received_at FROM {} GROUP BY ALL", columns, judged);
  if (spec.key.empty()) {
    // Equal rows are all kept, and pair off with their arrivals in turn.
    arrived =
        Format("SELECT {0}, _received_at, row_number() OVER (PARTITION BY {0}) AS _copy FROM {1}",
               columns, judged);
    rows = Format("(SELECT *, row_number() OVER (PARTITION BY {}) AS _copy FROM {})",
                  engine::QuoteNames(stored), rows);
    matches.emplace_back("kept._copy = arrived._copy");
  }
  return engine::TempTable::Create(
      context.engine(), "arrivals",
      Format("SELECT kept.*, arrived._received_at FROM {} AS kept LEFT JOIN ({}) AS arrived ON {}",
             rows, arrived, Join(matches, " AND ")));
}

Result<void> RequireReceipts(Workspace& work, const std::string& arrivals,
                             const std::string& labels) {
  const project::SilverSpec& source = work.plan.source;
  PODIUM_TRY(RequireReceiptsOf(
      work, source, arrivals.empty() ? PODIUM_TRY(LoggedRows(work, source)) : arrivals, labels));
  for (const Origin* origin : work.plan.AllOrigins()) {
    if (origin->shows != Origin::Shows::kVersions) continue;
    PODIUM_TRY(RequireReceiptsOf(work, *origin->spec, PODIUM_TRY(LoggedRows(work, *origin->spec)),
                                 labels));
  }
  return {};
}

}  // namespace podium::features
