#include "serving/ranking/sources/query_ids.h"

#include <ranges>

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/clock.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "serving/ranking/sources/id_list.h"
#include "serving/ranking/sources/refreshed.h"
#include "serving/ranking/sources/source_kinds.h"
#include "serving/store/layout.h"
#include "stages/step/inputs.h"
#include "stages/step/outside_tables.h"
#include "stages/step/published_views.h"

namespace podium::serving {
namespace {

using project::CandidateSpec;

auto QueriesOf(const project::RankingSpec& spec) {
  return spec.candidates | std::views::filter([](const CandidateSpec& each) {
           return each.kind == CandidateSpec::Kind::kQuery;
         });
}

std::string SpaceOf(const CandidateSpec& query) {
  return "candidates:" + HashHex(Format("{} {}", query.n, query.sql.text));
}

/// The version goes last, so the ids are never older than it says.
Result<void> PutIds(Store& store, const CandidateSpec& query, std::span<const std::string> ids,
                    const std::string& version) {
  std::string record;
  AppendVarint(record, ids.size());
  for (const std::string& id : ids) AppendSized(record, id);
  PODIUM_TRY(PutWhole(store, SpaceOf(query), {{std::string(kOnlyKey), std::move(record)}}));
  return PutWhole(store, SpaceOf(query), {{std::string(kVersionKey), version}});
}

/// A query that reads the clock runs again each minute.
Result<std::string> VersionOfInputs(const step::Context& context, const std::string& query,
                                    std::span<const lake::TableName> inputs) {
  std::string parts =
      PODIUM_TRY(step::VersionOfOutsideTables(context.project.settings, context.lake, query));
  for (const lake::TableName& name : inputs) parts += PODIUM_TRY(step::VersionOf(context, name));
  const auto facts = sql::AnalyzeQuery(context.engine(), query);
  if (facts && !facts->clock_reads.empty()) parts += std::to_string(FloorDiv(context.now, kMinute));
  return HashHex(parts);
}

Result<std::vector<std::string>> RunQuery(const step::Context& context, const CandidateSpec& query,
                                          std::span<const lake::TableName> inputs) {
  sql::Engine& engine = context.engine();
  PODIUM_TRY(sql::SetClock(engine, context.now));
  PODIUM_TRY(step::Expose(context.project, context.lake, inputs));
  PODIUM_TRY(step::ExposeOutsideTables(context.project.settings, context.lake, query.sql.text));
  const sql::Relation rows = sql::EncloseQuery(query.sql.text);
  const std::string first_column = engine.MakeReadable(PODIUM_SQL("SELECT #1 FROM {rows}", rows));
  IdList list(query.n);
  PODIUM_TRY(engine.ForEachBatch(first_column, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows() && !list.IsFull(); ++row) {
      list.Add(sql::ReadValue(batch[0], row), batch[0].type());
    }
  }));
  return std::move(list).ids();
}

Result<void> PublishQuery(const step::Context& context, const CandidateSpec& query, Store& store) {
  const auto inputs = PODIUM_TRY(step::InputsOfView(context.engine(), query.sql.text));
  const std::string version = PODIUM_TRY(VersionOfInputs(context, query.sql.text, inputs));
  const Record held = PODIUM_TRY(store.GetOne(SpaceOf(query), kVersionKey));
  if (held != nullptr && *held == version) return {};
  return PutIds(store, query, PODIUM_TRY(RunQuery(context, query, inputs)), version);
}

class QueryItems : public Refreshed<CandidateSource, Candidates> {
 public:
  QueryItems(const CandidateSpec& query, const std::string& ranking, Store& store)
      : Refreshed("choose " + ranking), space_(SpaceOf(query)), store_(store) {}

  [[nodiscard]] std::string_view name() const override { return "from"; }
  [[nodiscard]] bool is_quick() const override { return true; }

  /// It follows the query's own version, whatever that of the items is.
  void Refresh(const std::string& /*version*/, Micros at, WorkQueues& queues) override {
    const Record version = store_.GetOne(space_, kVersionKey).value_or(nullptr);
    Refreshed::Refresh(version != nullptr ? *version : "", at, queues);
  }

  Proposal Propose(const Scope& /*scope*/, std::chrono::seconds patience) override {
    return Latest(patience);
  }

 private:
  Outcome Update(const RefreshJob& /*job*/) override {
    const Record record = PODIUM_TRY(store_.GetOne(space_, kOnlyKey));
    if (record == nullptr) {
      return Fail(Code::kNotFound, "the SELECT under `candidates` has given no result yet",
                  "if it has failed, `podium serve` or `podium run` has printed why");
    }
    auto candidates = std::make_shared<Candidates>();
    ByteReader in(*record);
    for (Int128 left = in.Varint(); left > 0 && in.ok(); --left) {
      candidates->ids.emplace_back(in.Sized());
    }
    if (!in.ok()) return Fail(Code::kCorrupt, "the online store holds a damaged list of ids");
    return candidates;
  }

  std::string space_;
  Store& store_;
};

}  // namespace

Result<void> PublishQueryIds(const step::Context& context, Store& store) {
  Result<void> outcome;
  for (const project::RankingSpec& spec : context.project.rankings) {
    for (const CandidateSpec& query : QueriesOf(spec)) {
      const Result<void> published = PublishQuery(context, query, store);
      if (outcome) outcome = Within(query.sql.place.ToString(), published);
    }
  }
  return outcome;
}

Result<bool> WithholdQueryIds(const project::RankingSpec& spec, Store& store) {
  for (const CandidateSpec& query : QueriesOf(spec)) PODIUM_TRY(PutIds(store, query, {}, "past"));
  return !QueriesOf(spec).empty();
}

std::vector<std::string> QuerySpaces(const project::Project& project) {
  std::vector<std::string> spaces;
  for (const project::RankingSpec& spec : project.rankings) {
    spaces.append_range(QueriesOf(spec) | std::views::transform(SpaceOf));
  }
  return spaces;
}

std::shared_ptr<CandidateSource> MakeQueryItems(const CandidateSpec& from,
                                                const std::string& ranking, Store& store) {
  return std::make_shared<QueryItems>(from, ranking, store);
}

}  // namespace podium::serving
