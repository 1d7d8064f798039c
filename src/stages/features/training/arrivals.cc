#include "stages/features/training/arrivals.h"

#include "base/text.h"
#include "io/sql/cluster.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/bronze/table.h"
#include "stages/features/versions/log.h"
#include "stages/silver/backlog.h"
#include "stages/silver/judge/judge.h"
#include "stages/silver/refresh.h"
#include "stages/step/publish.h"

namespace podium::features {
namespace {

/// `rows` are the table's, with `_received_at`.
Result<void> RequireReceiptsOf(const Workspace& work, const project::SilverSpec& table,
                               const std::string& rows, const std::string& labels) {
  sql::Engine& engine = work.context.engine();
  const lake::TablePtr source = PODIUM_TRY(work.context.lake.Get(table.from));
  if (bronze::RowsExpired(*source) == 0 ||
      PODIUM_TRY(engine.Integer(
          PODIUM_SQL("SELECT count(*) FROM {rows} WHERE _received_at IS NULL", rows))) == 0) {
    return {};
  }
  // Batches are received in turn.
  const int64_t batch = silver::LastBatchExpired(*source);
  const Micros all_received = PODIUM_TRY(engine.Integer(
      Format("SELECT coalesce(epoch_us(max(CASE WHEN _batch_id = {} THEN received_at END)), "
             "epoch_us(min(received_at)), {}) FROM {}",
             batch, step::LastChanged(*source).value_or(work.context.now),
             PODIUM_TRY(bronze::ScanAfterBatch(*source, batch - 1)))));
  const int64_t early = PODIUM_TRY(engine.Integer(PODIUM_SQL(
      "SELECT count(*) FROM {labels} WHERE _at < {all_received}", labels, all_received)));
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

Result<sql::TempTable> WithArrivals(const step::Context& context, const project::SilverSpec& spec) {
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
      Format("{} WHERE _verdict = {}", PODIUM_TRY(sql::InTasks(context.engine(), judge.query)),
             +silver::kKept);
  std::string rows = PODIUM_TRY(PODIUM_TRY(context.lake.Get(spec.table.name))->Scan());

  const std::vector<std::string> sent = sql::NamesOf(plan.fields);
  std::vector<std::string> stored;
  std::vector<std::string> matches;
  for (const std::string& name : sent) {
    stored.push_back(spec.identity && name == spec.identity->user ? silver::kSentUser : name);
    matches.push_back(PODIUM_SQL("kept.{back} IS NOT DISTINCT FROM arrived.{name}",
                                 sql::QuoteName(stored.back()), sql::QuoteName(name)));
  }
  const std::string columns = sql::QuoteNames(sent);
  std::string arrived =
      PODIUM_SQL("SELECT {columns}, min(_received_at) AS _received_at FROM {judged} GROUP BY ALL",
                 columns, judged);
  if (spec.key.empty()) {
    // Equal rows are all kept, and pair off with their arrivals in turn.
    arrived = PODIUM_SQL(
        "SELECT {columns}, _received_at, row_number() OVER (PARTITION BY {columns}) AS _copy FROM "
        "{judged}",
        columns, judged);
    rows = PODIUM_SQL("(SELECT *, row_number() OVER (PARTITION BY {stored}) AS _copy FROM {rows})",
                      sql::QuoteNames(stored), rows);
    matches.emplace_back("kept._copy = arrived._copy");
  }
  return sql::TempTable::Create(context.engine(), "arrivals",
                                PODIUM_SQL("SELECT kept.*, arrived._received_at FROM {rows} AS "
                                           "kept LEFT JOIN ({arrived}) AS arrived ON {matches}",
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
