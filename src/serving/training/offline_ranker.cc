#include "serving/training/offline_ranker.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/function.h"
#include "io/sql/sql_format.h"
#include "serving/ranking/sources/query_ids.h"
#include "serving/training/all_cores.h"

namespace podium::serving {
namespace {

/// The most users, and about the most places in their lists, that are in memory at once.
constexpr size_t kUsersAtOnce = 1024;
constexpr size_t kPlacesAtOnce = 50'000;

/// No request is waiting.
constexpr std::chrono::hours kOfflinePatience(24);

}  // namespace

Result<std::unique_ptr<OfflineRanker>> OfflineRanker::Open(const step::Context& context,
                                                           const project::RankingSpec& spec,
                                                           learning::ModelPtr learned,
                                                           const FindRecords& find, Micros at,
                                                           Queries queries) {
  std::unique_ptr<OfflineRanker> made(new OfflineRanker(context.engine(), at));
  made->store_ = PODIUM_TRY(OfflineStore::Open(context.engine(), spec, find));
  OfflineStore& store = *made->store_;
  made->ranker_ = PODIUM_TRY(Ranker::Make(spec, store.inputs(), std::move(learned), store.store()));
  PODIUM_TRY(store.LoadItems());
  if (queries == Queries::kRun) {
    project::Project alone = context.project;
    alone.rankings = {spec};
    PODIUM_TRY(PublishQueryIds({.project = alone, .lake = context.lake, .now = at}, store.store()));
  } else if (PODIUM_TRY(WithholdQueryIds(spec, store.store()))) {
    made->notes_.emplace_back(
        "a SELECT under `candidates` reads today's tables, so it proposes nothing in the past");
  }
  made->ranker_->Refresh(FormatInstant(at), at, made->queues_);
  made->ranker_->AwaitRefresh(kOfflinePatience);
  return made;
}

Result<void> OfflineRanker::RankAll(const sql::TempTable& users, const RankRequest& request,
                                    const Visit& visit) {
  PODIUM_TRY(store_->SelectUsers(users.name(), OfflineStore::Histories::kStored));
  const auto threads = static_cast<size_t>(ThreadsWithinLimit());
  const auto step =
      static_cast<int64_t>(std::max(threads, std::min(kUsersAtOnce, kPlacesAtOnce / request.k)));
  for (int64_t first = 0; first < users.rows(); first += step) {
    const int64_t end = std::min(first + step, users.rows());
    PODIUM_TRY(store_->LoadUsers(first, end));
    std::vector<std::string> ids(end - first);
    PODIUM_TRY(engine_.ForEachBatch(
        PODIUM_SQL("SELECT _row, _user FROM {users} WHERE _row >= {first} AND _row < {end}", users,
                   first, end),
        [&](const sql::Batch& batch) {
          for (size_t row = 0; row < batch.rows(); ++row) {
            ids[batch[0].At<int64_t>(row) - first] = batch[1].Text(row);
          }
        }));

    std::vector<Ranking> lists(ids.size());
    PODIUM_TRY(RunOnAllCores(ids.size(), [&](size_t i) -> Result<void> {
      RankRequest own = request;
      own.visitor.user_id = ids[i];
      Result<Ranking> list = ranker_->Rank(own, at_);
      if (list && list->outage) list = std::unexpected(Error(*list->outage));
      if (!list) return Within(Format("user `{}`", Abbreviate(ids[i], 80)), list.error());
      lists[i] = *std::move(list);
      return {};
    }));
    PODIUM_TRY(visit(first, ids, lists));
  }
  return {};
}

Result<sql::TempTable> StoreUsers(sql::Engine& engine, std::span<const std::string_view> users) {
  size_t next = 0;
  const auto fill = [&](std::span<sql::VectorWriter> columns) {
    size_t row = 0;
    for (; row < sql::kBatchRows && next < users.size(); ++row, ++next) {
      columns[0].SetInteger(row, next);
      columns[1].SetText(row, users[next]);
    }
    return row;
  };
  const std::vector<sql::Column> columns = {{"_row", {sql::Kind::kBigInt}}, {"_user", {}}};
  const sql::Relation rows = PODIUM_TRY(sql::DefineRows(engine, columns, fill));
  return sql::TempTable::Create(engine, "users", rows.SelectAll());
}

}  // namespace podium::serving
