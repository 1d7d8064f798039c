#include "serving/sync/audit.h"

#include <algorithm>
#include <ranges>

#include "base/memory_budget.h"
#include "base/text.h"
#include "io/sql/cursor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/value_text.h"
#include "serving/groups/evaluator.h"
#include "serving/store/layout.h"
#include "serving/sync/shared_models.h"
#include "stages/features/online_table.h"
#include "stages/learning/table/model_table.h"
#include "stages/step/checkpoint.h"

namespace podium::serving {
namespace {

using operations::Finding;
using Status = Finding::Status;

constexpr size_t kSamples = 5;

struct Differences {
  void Add(std::string sample) {
    ++count;
    if (samples.size() < kSamples) samples.push_back(std::move(sample));
  }

  int64_t count = 0;
  std::vector<std::string> samples;
};

/// Streams a query's result, so that only a batch of it is in memory at a time.
Result<void> Stream(sql::Engine& engine, const std::string& query,
                    const std::function<Result<void>(const sql::Batch&)>& visit) {
  const std::unique_ptr<sql::Cursor> cursor = PODIUM_TRY(engine.OpenCursor(query));
  while (const sql::Batch* batch = PODIUM_TRY(cursor->Next())) PODIUM_TRY(visit(*batch));
  return {};
}

std::string_view TextOrEmpty(const sql::Vector& column, size_t row) {
  return column.IsNull(row) ? "" : column.Text(row);
}

/// A join of long records needs several times their size, however much it spills.
Result<int64_t> CountParts(sql::Engine& engine, const sql::Relation& records) {
  const std::optional<int64_t> limit = MemoryLimit();
  if (!limit) return 1;
  const std::string bytes =
      PODIUM_SQL("SELECT sum(octet_length(record))::BIGINT FROM {records}", records);
  return 1 + (PODIUM_TRY(engine.Integer(bytes)) / (*limit / 8));
}

Result<Differences> CompareWithGold(const lake::Table& gold, const features::Shape& shape,
                                    const lake::Table& online, Micros clock) {
  Sandbox sandbox{PODIUM_TRY(sql::OpenSandbox())};
  const Evaluator evaluator(shape, sandbox);
  const sql::Relation rows = PODIUM_TRY(gold.Scan());
  const sql::Relation records = PODIUM_TRY(online.Scan());
  const std::string values = sql::QuoteNames(sql::NamesOf(shape.values), "gold.");
  const size_t id_column = shape.values.size();
  Differences differences;
  const auto compare = [&](const sql::Batch& batch) -> Result<void> {
    std::vector<std::string_view> ids(batch.rows());
    std::vector<Record> stored(batch.rows());
    for (size_t row = 0; row < batch.rows(); ++row) {
      ids[row] = TextOrEmpty(batch[id_column], row);
      if (IsHiddenDevice(ids[row], shape)) continue;
      stored[row] = Layers{TextOrEmpty(batch[id_column + 1], row)}.ToRecord();
    }
    const std::vector<Row> evaluated = PODIUM_TRY(evaluator.Evaluate(ids, stored, clock));
    for (size_t row = 0; row < batch.rows(); ++row) {
      std::string served = evaluated[row].is_found ? "" : "nothing";
      if (evaluated[row].is_found) AppendValues(served, evaluated[row], shape);
      std::string in_gold = batch[id_column + 2].IsNull(row) ? "nothing" : "";
      if (in_gold.empty()) sql::AppendJsonRow(in_gold, shape.values, batch, row);
      if (served != in_gold)
        differences.Add(Format("{}: serves {}, gold has {}", ids[row], served, in_gold));
    }
    return {};
  };
  sql::Engine& engine = gold.services().engine;
  const std::string name = sql::QuoteName(shape.entity.name);
  const int64_t parts = PODIUM_TRY(CountParts(engine, records));
  for (int64_t part = 0; part < parts; ++part) {
    const std::string pairs = PODIUM_SQL(R"(
        SELECT {values}, coalesce(online.entity, gold._entity), online.record, gold._is_there
        FROM (SELECT *, {name}::VARCHAR AS _entity, true AS _is_there FROM {rows}
              WHERE hash({name}::VARCHAR) % {parts} = {part}) AS gold
        FULL JOIN (FROM {records} WHERE hash(entity) % {parts} = {part}) AS online
          ON online.entity = gold._entity)",
                                         values, name, rows, parts, part, records);
    PODIUM_TRY(Stream(engine, pairs, compare));
  }
  return differences;
}

/// Of the store it holds only the keys in memory.
Result<Differences> CompareWithStore(Store& store, const std::string& space,
                                     const lake::Table& online) {
  std::vector<std::string> keys = PODIUM_TRY(store.Keys(space));
  std::erase_if(keys, IsReserved);
  std::ranges::sort(keys);
  std::vector<bool> is_in_lake(keys.size());
  Differences differences;
  const auto compare = [&](std::span<const std::string_view> ids,
                           const auto& record_of) -> Result<void> {
    const std::vector<Record> held = PODIUM_TRY(store.Get(space, ids, nullptr));
    for (size_t i = 0; i < held.size(); ++i) {
      if (Layers::Of(held[i]).lake == record_of(i)) continue;
      differences.Add(
          Format("{}: {} has {} record", ids[i], store.traits().name, held[i] ? "another" : "no"));
    }
    return {};
  };
  const sql::Relation records = PODIUM_TRY(online.Scan());
  const std::string query = PODIUM_SQL("SELECT entity, record FROM {records}", records);
  PODIUM_TRY(Stream(online.services().engine, query, [&](const sql::Batch& batch) {
    std::vector<std::string_view> ids(batch.rows());
    for (size_t row = 0; row < batch.rows(); ++row) {
      ids[row] = TextOrEmpty(batch[0], row);
      const auto key = std::ranges::lower_bound(keys, ids[row], std::less());
      if (key != keys.end() && *key == ids[row]) is_in_lake[key - keys.begin()] = true;
    }
    return compare(ids, [&](size_t row) { return TextOrEmpty(batch[1], row); });
  }));
  std::vector<std::string_view> others;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!is_in_lake[i]) others.emplace_back(keys[i]);
  }
  for (const auto some : others | std::views::chunk(sql::kBatchRows)) {
    PODIUM_TRY(compare(some, [](size_t) { return std::string_view(); }));
  }
  return differences;
}

Result<Finding> AuditSharedStore(const operations::Session& session, const std::string& space,
                                 const lake::Table& records) {
  const auto store =
      PODIUM_TRY(OpenStore(session.project().settings.online, session.where().environment));
  const Result<Differences> differences = CompareWithStore(*store, space, records);
  if (!differences)
    return Finding{.status = Status::kNotTested, .detail = differences.error().message};
  const std::string name = store->traits().name;
  if (differences->count == 0) return Finding{.detail = name + " gives gold's values"};
  const Record mark = PODIUM_TRY(store->GetOne(space, kOnlyKey));
  if (mark == nullptr || *mark != records.version()) {
    return Finding{.status = Status::kNotTested, .detail = name + " is waiting for a sync"};
  }
  return Finding{.status = Status::kBroken,
                 .detail = Format("{} in {} changed; flush it, and it is refilled",
                                  Counted(differences->count, "record"), name),
                 .samples = differences->samples};
}

Result<Finding> AuditGroup(const operations::Session& session, const project::FeatureSpec& spec) {
  const lake::TablePtr gold = PODIUM_TRY(session.lake().Find(spec.table.name));
  const lake::TablePtr online = PODIUM_TRY(session.lake().Find(features::OnlineTableOf(spec)));
  if (gold == nullptr || online == nullptr || !gold->progress()) {
    return Finding{.status = Status::kNotTested, .detail = "it is waiting for a run"};
  }
  const features::Shape shape = PODIUM_TRY(features::ParseShape(features::StoredShape(*online)));
  const Micros clock = ParseIsoInstant(step::Checkpoint::Of(gold.get()).clock).value_or(0);
  const Differences differences = PODIUM_TRY(CompareWithGold(*gold, shape, *online, clock));
  if (differences.count > 0) {
    return Finding{.status = Status::kBroken,
                   .detail = Counted(differences.count, "served row") + " would differ from gold",
                   .samples = differences.samples};
  }
  if (session.project().settings.online.empty())
    return Finding{.detail = "its records give gold's values"};
  return AuditSharedStore(session, ValuesSpace(spec.name, shape.definition), *online);
}

Result<Finding> AuditModel(const operations::Session& session, const project::RankingSpec& spec) {
  const learning::ModelPtr model = PODIUM_TRY(learning::ReadModel(session.lake(), spec));
  if (model == nullptr) return Finding{.status = Status::kNotTested, .detail = "it has no model"};
  const std::string& url = session.project().settings.online;
  if (url.empty()) return Finding{.detail = "its model loads"};
  const auto store = PODIUM_TRY(OpenStore(url, session.where().environment));
  ModelReceiver receiver;
  if (const Result<void> received = receiver.Receive(*store, spec.name); !received) {
    if (received.error().code == Code::kCorrupt) return std::unexpected(received.error());
    return Finding{.status = Status::kNotTested, .detail = received.error().message};
  }
  const learning::ModelPtr shared = receiver.Find(spec.name);
  const std::string name = store->traits().name;
  if (shared != nullptr && shared->version == model->version)
    return Finding{.detail = name + " gives its model"};
  return Finding{.status = Status::kNotTested, .detail = name + " is waiting for a sync"};
}

}  // namespace

std::vector<Finding> AuditServedValues(operations::Session& session) {
  std::vector<Finding> findings;
  const auto add = [&](const lake::TableName& table, const Result<Finding>& audited) {
    Finding& finding = findings.emplace_back(
        audited ? *audited : Finding{.status = Status::kBroken, .detail = audited.error().message});
    finding.table = table;
    finding.test = "served";
  };
  for (const project::FeatureSpec& spec : session.project().features)
    add(spec.table.name, AuditGroup(session, spec));
  for (const project::RankingSpec& spec : session.project().rankings) {
    if (spec.learn) add(learning::ModelTableOf(spec), AuditModel(session, spec));
  }
  return findings;
}

}  // namespace podium::serving
