#include "stages/silver/keys/versions.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/silver/judge/judge.h"
#include "stages/silver/keys/deduplicate.h"

namespace podium::silver {
namespace {

using sql::QuoteNames;

constexpr const char* kIsVersion = "_kind IN ('version', 'delete')";
constexpr const char* kPrunedOnProperty = "podium.pruned-on";

/// Whether `table` copies columns from `source` by `enrich`, at any remove.
bool CopiesFrom(const project::Project& project, const lake::TableName& table,
                const lake::TableName& source) {
  const project::SilverSpec* spec = project.FindSilver(table);
  return spec != nullptr && std::ranges::any_of(spec->enrich, [&](const auto& enrich) {
           return enrich.from == source || CopiesFrom(project, enrich.from, source);
         });
}

}  // namespace

bool KeepsVersions(const project::Project& project, const project::SilverSpec& spec) {
  if (spec.history) return true;
  if (spec.key.empty()) return false;
  const lake::TableName& name = spec.table.name;
  return std::ranges::any_of(project.features, [&](const project::FeatureSpec& group) {
    return (group.from == name && spec.ReplacesRows()) || CopiesFrom(project, group.from, name) ||
           std::ranges::any_of(group.attributes, [&](const project::AttributeSpec& attributes) {
             return attributes.from == name || CopiesFrom(project, attributes.from, name);
           });
  });
}

Result<void> RequireVersions(const step::Context& context, const project::SilverSpec& spec) {
  const lake::TablePtr table = PODIUM_TRY(context.lake.Get(spec.table.name));
  const StateKinds kinds = StateKinds::In(table->progress().value_or(lake::Progress()));
  if (kinds.versions == StateKinds::Versions::kAll) return {};
  return Fail(
      Code::kUsage,
      Format("{} does not keep the earlier versions of its rows yet", spec.table.name.ToString()),
      "run `podium run` first");
}

Result<std::string> LogVersions(Workspace& work) {
  const Plan& plan = work.plan;
  const std::string fields = QuoteNames(sql::NamesOf(plan.fields));
  const std::string arrived = Format(
      "(SELECT {}, if(_verdict = {}, 'delete', 'version') AS _kind, _batch_id, _sequence, "
      "_received_at FROM {} WHERE _verdict IN ({}, {}))",
      fields, +kDelete, work.judged, +kKept, +kDelete);
  const std::string both = Format(
      "SELECT *, true AS _is_new FROM {} UNION ALL BY NAME "
      "SELECT * EXCLUDE (_position), false AS _is_new FROM {} WHERE {}",
      arrived, PODIUM_TRY(work.Find(work.state, plan.spec.key, arrived)), kIsVersion);
  // A new row comes last among those of its key and order, so the one before it never changes.
  const std::string differs = Format(
      "row({0}, _kind) IS DISTINCT FROM lag(row({0}, _kind)) "
      "OVER (PARTITION BY {1} ORDER BY _batch_id, _sequence)",
      fields, QuoteNames(Distinct({plan.spec.key, plan.order})));
  std::string log = PODIUM_TRY(work.Keep(
      "log", PODIUM_SQL("FROM ({both}) QUALIFY NOT _is_new OR {differs}", both, differs)));
  PODIUM_TRY(Workspace::Append(
      work.state, PODIUM_SQL("SELECT * EXCLUDE (_is_new) FROM {log} WHERE _is_new", log)));
  return log;
}

Result<void> PruneVersions(Workspace& work) {
  lake::TableWriter& table = *work.table.writer;
  const lake::Table* state = work.state.writer->base();
  const std::optional<Micros> retain = work.plan.source.table.retain;
  const std::string today = std::to_string(FloorDiv(work.context.now, kDay));
  if (state == nullptr || !retain || table.Property(kPrunedOnProperty) == today) return {};
  table.SetProperty(kPrunedOnProperty, today);

  const std::string versions =
      Format("(SELECT *, _position AS _origin FROM {} WHERE {})",
             PODIUM_TRY(state->Scan(lake::Positions::kInclude)), kIsVersion);
  const int64_t settled = PODIUM_TRY(work.context.engine().Integer(
      Format("SELECT max(_batch_id) FROM {} WHERE _received_at < {}", versions,
             sql::InstantLiteral(work.context.now - *retain))));
  const int64_t pruned = PODIUM_TRY(work.state.writer->Delete(
      Format("SELECT _position FROM {} QUALIFY min(_batch_id) OVER (PARTITION BY {} ORDER BY {} "
             "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) <= {}",
             versions, QuoteNames(work.plan.spec.key), WinnerFirst(work.plan), settled)));
  if (pruned > 0) table.SetProperty(kSettledBatchProperty, std::to_string(settled));
  return {};
}

}  // namespace podium::silver
