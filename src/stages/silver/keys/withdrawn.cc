#include "stages/silver/keys/withdrawn.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/bronze/files/ledger.h"
#include "stages/bronze/table.h"
#include "stages/silver/backlog.h"
#include "tables/lake/changes.h"
#include "tables/lake/time_travel.h"

namespace podium::silver {
namespace {

std::string GenerationOf(const lake::Table& source) {
  return source.progress() ? lake::ValueOf(*source.progress(), "generation") : source.version();
}

/// Whether some records of what `exclude` has come to name are neither in bronze nor in
/// `withdrawn`.
Result<bool> MissesExcluded(Workspace& work, const lake::Table& source,
                            const project::BronzeSpec& then, const Withdrawn& withdrawn) {
  const iceberg::Snapshot* oldest = source.metadata().Ancestry().back();
  const std::optional<lake::Progress> first = lake::AtSnapshot(source, oldest)->progress();
  int64_t last_cut = oldest->parent_id ? LastBatchExpired(source) : 0;
  if (first) last_cut = std::min(last_cut, BatchOf(*first));
  if (last_cut == 0) return false;
  for (const int64_t batch : work.plan.source.excluded_batches) {
    if (batch <= last_cut && !std::ranges::contains(then.excluded_batches, batch)) return true;
  }
  const lake::TablePtr ledger =
      PODIUM_TRY(work.context.lake.Find(bronze::LedgerName(source.name())));
  if (ledger == nullptr || ledger->schema().Find("records") == nullptr) return false;
  const std::string left = PODIUM_SQL(
      "SELECT _source_file, count(*) AS found FROM (SELECT _source_file FROM {Scan} UNION ALL "
      "SELECT _source_file FROM {records}) GROUP BY ALL",
      PODIUM_TRY(source.Scan()), withdrawn.records);
  return PODIUM_TRY(work.context.engine().Integer(
             PODIUM_SQL("SELECT count(*) FROM (SELECT file AS _source_file, 0 AS _batch_id, "
                        "sum(records) AS records FROM {Scan} GROUP BY file) "
                        "AS files LEFT JOIN ({left}) AS kept USING (_source_file) "
                        "WHERE {is_newly_excluded} AND records > coalesce(found, 0)",
                        PODIUM_TRY(ledger->Scan()), left, withdrawn.is_newly_excluded))) > 0;
}

/// Whether bronze, with what `retain` has dropped, still adds up to the records that were read.
Result<bool> AddsUp(Workspace& work, const lake::Table& source, const lake::Progress& done) {
  const int64_t read = PODIUM_TRY(work.context.engine().Integer(Format(
      "SELECT count(*) FROM {} WHERE _batch_id <= {}", PODIUM_TRY(source.Scan()), BatchOf(done))));
  // Podium's own corrections may keep the count.
  const auto ancestry = source.metadata().Ancestry();
  return iceberg::FindNumber(done, kRecordsKey) == read + bronze::RowsExpired(source) &&
         !lake::AtSnapshot(source, ancestry.back())->progress();
}

}  // namespace

Result<int64_t> CountRecords(const lake::Table& source) {
  return PODIUM_TRY(source.CountRows()) + bronze::RowsExpired(source);
}

Result<Withdrawn> FindWithdrawn(Workspace& work, const lake::Table& source,
                                const lake::Progress& done, const project::BronzeSpec& then) {
  const std::string excluded = bronze::ExcludedSql(work.plan.source);
  const bool excludes_others = excluded != bronze::ExcludedSql(then);
  Withdrawn withdrawn{.is_newly_excluded =
                          Format("({} AND NOT {})", excluded, bronze::ExcludedSql(then))};

  // From the newest commit back. One that starts no generation removes only what `retain` drops.
  const std::string read = lake::ValueOf(done, "generation");
  const std::vector<const iceberg::Snapshot*> ancestry = source.metadata().Ancestry();
  std::string removed = "SELECT *, 0 AS _age FROM " + sql::EmptyRelation(bronze::Columns());
  std::string later = GenerationOf(source);
  bool has_reached_read = later == read;
  for (size_t age = 1; age < ancestry.size() && (excludes_others || !has_reached_read); ++age) {
    const std::string earlier = GenerationOf(*lake::AtSnapshot(source, ancestry[age]));
    const bool withdraws = !has_reached_read && earlier != later;
    if (withdraws || excludes_others) {
      const lake::Changes changes =
          PODIUM_TRY(lake::ChangesBetween(source, ancestry[age], ancestry[age - 1]));
      if (!changes.went.empty()) {
        removed += Format(" UNION ALL BY NAME SELECT *, {} AS _age FROM {} WHERE {}", age,
                          changes.removed, withdraws ? "true" : withdrawn.is_newly_excluded);
      }
    }
    has_reached_read = has_reached_read || earlier == read;
    later = earlier;
  }
  withdrawn.records = PODIUM_TRY(
      work.Keep("withdrawn", Format("SELECT {} FROM ({}) QUALIFY row_number() OVER "
                                    "(PARTITION BY _batch_id, _sequence ORDER BY _age DESC) = 1",
                                    sql::QuoteNames(sql::NamesOf(bronze::Columns())), removed)));

  if (!has_reached_read && !PODIUM_TRY(AddsUp(work, source, done))) {
    withdrawn.doubt = Format("the snapshots that tell which rows of {} were replaced have expired",
                             source.name().ToString());
  } else if (excludes_others && PODIUM_TRY(MissesExcluded(work, source, then, withdrawn))) {
    withdrawn.doubt = "`retain` has dropped some of the records that `exclude` now names";
  }
  return withdrawn;
}

}  // namespace podium::silver
