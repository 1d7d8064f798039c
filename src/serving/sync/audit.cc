#include "serving/sync/audit.h"

#include <ranges>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/value_text.h"
#include "serving/groups/evaluator.h"
#include "serving/store/delta.h"
#include "serving/store/layout.h"
#include "stages/features/online_table.h"
#include "stages/step/checkpoint.h"

namespace podium::serving {
namespace {

using operations::Finding;
using Status = Finding::Status;

constexpr size_t kSamples = 5;
constexpr size_t kIdsAtOnce = 1000;

struct Differences {
  void Add(std::string sample) {
    ++count;
    if (samples.size() < kSamples) samples.push_back(std::move(sample));
  }

  int64_t count = 0;
  std::vector<std::string> samples;
};

/// Each entity's values, as JSON.
Result<std::unordered_map<std::string, std::string>> ReadGold(const lake::Table& gold,
                                                              const features::Shape& shape) {
  std::unordered_map<std::string, std::string> rows;
  const sql::Relation table = PODIUM_TRY(gold.Scan());
  const std::string query = PODIUM_SQL("SELECT {values}, {name}::VARCHAR FROM {table}",
                                       sql::QuoteNames(sql::NamesOf(shape.values)),
                                       sql::QuoteName(shape.entity.name), table);
  PODIUM_TRY(gold.services().engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    const sql::Vector& ids = batch[shape.values.size()];
    for (size_t row = 0; row < batch.rows(); ++row) {
      sql::AppendJsonRow(rows[ids.IsNull(row) ? "" : std::string(ids.Text(row))], shape.values,
                         batch, row);
    }
  }));
  return rows;
}

Result<Differences> CompareWithGold(const lake::Table& gold, const features::Shape& shape,
                                    const Delta& records, Micros clock) {
  Sandbox sandbox{PODIUM_TRY(sql::OpenSandbox())};
  const Evaluator evaluator(shape, sandbox);
  std::vector<std::string_view> ids(std::from_range, records.entries | std::views::keys);
  std::erase_if(ids, [&](std::string_view id) { return IsHiddenDevice(id, shape); });
  auto expected = PODIUM_TRY(ReadGold(gold, shape));
  Differences differences;
  for (const auto some : ids | std::views::chunk(kIdsAtOnce)) {
    std::vector<Record> stored;
    for (const std::string_view id : some)
      stored.push_back(Layers{*records.entries.at(std::string(id))}.ToRecord());
    const std::vector<Row> rows = PODIUM_TRY(evaluator.Evaluate(some, stored, clock));
    for (size_t i = 0; i < rows.size(); ++i) {
      std::string served = rows[i].is_found ? "" : "nothing";
      if (rows[i].is_found) AppendValues(served, rows[i], shape);
      const auto entry = expected.extract(std::string(some[i]));
      const std::string in_gold = entry ? entry.mapped() : "nothing";
      if (served != in_gold)
        differences.Add(Format("{}: serves {}, gold has {}", some[i], served, in_gold));
    }
  }
  for (const auto& [id, values] : expected)
    differences.Add(Format("{}: serves nothing, gold has {}", id, values));
  return differences;
}

Result<Differences> CompareWithStore(Store& store, const std::string& space, const Delta& records) {
  std::vector<std::string> keys = PODIUM_TRY(store.Keys(space));
  std::erase_if(keys, [&](const std::string& key) {
    return IsReserved(key) || records.entries.contains(key);
  });
  std::vector<std::string_view> ids(keys.begin(), keys.end());
  ids.append_range(records.entries | std::views::keys);
  Differences differences;
  for (const auto some : ids | std::views::chunk(kIdsAtOnce)) {
    const std::vector<Record> held = PODIUM_TRY(store.Get(space, some, nullptr));
    for (size_t i = 0; i < held.size(); ++i) {
      const auto wanted = records.entries.find(std::string(some[i]));
      if (Layers::Of(held[i]).lake != (wanted == records.entries.end() ? "" : *wanted->second)) {
        differences.Add(Format("{}: {} has {} record", some[i], store.traits().name,
                               held[i] ? "another" : "no"));
      }
    }
  }
  return differences;
}

Result<Finding> AuditSharedStore(const operations::Session& session, const std::string& space,
                                 const Delta& records) {
  const auto store =
      PODIUM_TRY(OpenStore(session.project().settings.online, session.where().environment));
  const Result<Differences> differences = CompareWithStore(*store, space, records);
  if (!differences)
    return Finding{.status = Status::kNotTested, .detail = differences.error().message};
  const std::string name = store->traits().name;
  if (differences->count == 0) return Finding{.detail = name + " gives gold's values"};
  const Record mark = PODIUM_TRY(store->GetOne(space, kOnlyKey));
  if (mark == nullptr || *mark != records.version) {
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
  const Delta records = PODIUM_TRY(ReadDelta(*online, "", ValuesProjection()));
  const Micros clock = ParseIsoInstant(step::Checkpoint::Of(gold.get()).clock).value_or(0);
  const Differences differences = PODIUM_TRY(CompareWithGold(*gold, shape, records, clock));
  if (differences.count > 0) {
    return Finding{.status = Status::kBroken,
                   .detail = Counted(differences.count, "served row") + " would differ from gold",
                   .samples = differences.samples};
  }
  if (session.project().settings.online.empty())
    return Finding{.detail = "its records give gold's values"};
  return AuditSharedStore(session, ValuesSpace(spec.name, shape.definition), records);
}

}  // namespace

std::vector<Finding> AuditServedValues(operations::Session& session) {
  std::vector<Finding> findings;
  for (const project::FeatureSpec& spec : session.project().features) {
    const Result<Finding> audited = AuditGroup(session, spec);
    Finding& finding = findings.emplace_back(
        audited ? *audited : Finding{.status = Status::kBroken, .detail = audited.error().message});
    finding.table = spec.table.name;
    finding.test = "served";
  }
  return findings;
}

}  // namespace podium::serving
