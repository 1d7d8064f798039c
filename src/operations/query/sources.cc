#include "operations/query/sources.h"

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "io/sql/analysis/query_plan.h"
#include "io/sql/sql_text.h"
#include "stages/step/outside_tables.h"
#include "stages/step/published_views.h"
#include "tables/lake/types/declared_types.h"
#include "tables/lake/views.h"

namespace podium::query {
namespace {

lake::TableName NameAt(const lake::TableName& name, Moment moment) {
  return {SpaceAt(name.space, moment), name.name};
}

Volume VolumeOf(const iceberg::ScanPlan& plan) {
  Volume volume{.files = std::ssize(plan.tasks)};
  for (const iceberg::ScanTask& task : plan.tasks) volume.bytes += task.file->size_bytes;
  for (const iceberg::DataFile& file : plan.delete_files) {
    volume.bytes += file.content_size.value_or(file.size_bytes);
  }
  return volume;
}

bool IsTime(const iceberg::Field& field) {
  using iceberg::Kind;
  const Kind kind = field.type.kind;
  return kind == Kind::kDate || kind == Kind::kTimestamp || kind == Kind::kTimestampTz;
}

/// The date or timestamp that partitions the table, or else its first.
std::string TimeColumnOf(const lake::Table& table) {
  for (const iceberg::PartitionField& field : table.metadata().DefaultSpec().fields) {
    const iceberg::Field* column = table.schema().FindById(field.source_id);
    if (column != nullptr && IsTime(*column)) return column->name;
  }
  const auto first = std::ranges::find_if(table.schema().fields, IsTime);
  return first == table.schema().fields.end() ? "" : first->name;
}

Result<iceberg::ScanPlan> PlanFiles(const lake::Table& table, const iceberg::Filter& filter,
                                    ScanStats& stats) {
  const iceberg::TableMetadata& metadata = table.metadata();
  iceberg::ScanPlan plan =
      PODIUM_TRY(iceberg::PlanScan(table.services().store, metadata, metadata.CurrentSnapshot()));
  const Volume total = VolumeOf(plan);
  plan = iceberg::Prune(std::move(plan), filter, metadata);
  stats.tables.push_back({table.name(), VolumeOf(plan), total, TimeColumnOf(table)});
  return plan;
}

Result<sql::Relation> ScanFiles(const lake::Table& table, iceberg::ScanPlan plan) {
  const lake::Slices files =
      PODIUM_TRY(lake::ReadContents(table.services(), table.metadata(), std::move(plan))).live;
  return table.Scan(files);
}

std::unexpected<Error> CannotRead(const lake::Table& table, Error error) {
  return Within(Format("cannot read {}", table.name().ToString()), std::move(error));
}

}  // namespace

Result<void> Sources::Add(const lake::TableName& name, Moment moment) {
  if (added_.contains({name, moment})) return {};
  step::Views views;
  if (PODIUM_TRY(lake_.Find(name)) == nullptr) {
    const Moment when = moment == Moment() ? as_of_ : moment;
    views = PODIUM_TRY(step::PublishedViews(
        project_, lake_,
        when.kind == Moment::Kind::kTime ? std::optional(when.value) : std::nullopt));
  }
  const auto view = views.find(name);
  PODIUM_TRY(view != views.end() ? AddView(name, view->second, moment) : AddTable(name, moment));
  added_.emplace(name, moment);
  return {};
}

Result<void> Sources::AddView(const lake::TableName& name, const std::string& sql, Moment moment) {
  if (moment.kind == Moment::Kind::kSnapshot) {
    return Fail(Code::kUsage, Format("{} is a view, which has no snapshots", name.ToString()),
                "read it at a time, with `AT (TIMESTAMP => …)`");
  }
  const std::vector<lake::TableName> inputs = PODIUM_TRY(step::InputsOfView(lake_.engine(), sql));
  for (const lake::TableName& input : inputs) PODIUM_TRY(Add(input, moment));
  PODIUM_TRY(step::ExposeOutsideTables(project_.settings, lake_, sql));
  return lake::DefineView(
      lake_.engine(), NameAt(name, moment),
      sql::EncloseQuery(moment == Moment() ? sql : MoveTables(sql, inputs, moment)));
}

Result<void> Sources::AddTable(const lake::TableName& name, Moment moment) {
  lake::TablePtr table = PODIUM_TRY(lake_.Get(name));
  if (const Moment when = moment == Moment() ? as_of_ : moment; when != Moment()) {
    table = lake::AtSnapshot(*table, PODIUM_TRY(when.In(*table)));
  }
  StandIn stand_in{RandomUuid(), &table->schema()};
  const sql::Relation rows = sql::StandIn(stand_in.marker, table->columns());
  PODIUM_TRY(lake::DefineView(lake_.engine(), NameAt(name, moment),
                              PODIUM_TRY(lake::AsDeclared(*table, rows))));
  stand_ins_.push_back(std::move(stand_in));
  sources_.push_back({NameAt(name, moment), std::move(table)});
  return {};
}

Result<ScanStats> Sources::Open(const std::string& sql, std::optional<int64_t> max_scan) {
  const ScanFilters found = PODIUM_TRY(FindScanFilters(lake_.engine(), sql, stand_ins_));
  ScanStats stats{.price_per_tb = project_.settings.scan_price_per_tb};
  std::vector<iceberg::ScanPlan> plans;
  for (size_t i = 0; i < sources_.size(); ++i) {
    const lake::Table& table = *sources_[i].table;
    Result<iceberg::ScanPlan> plan =
        PlanFiles(table, found.filters[i].value_or(iceberg::Filter::AnyOf({})), stats);
    // A damaged table matters only to a query that reads its rows.
    if (!plan && found.filters[i]) return CannotRead(table, plan.error());
    plans.push_back(std::move(plan).value_or(iceberg::ScanPlan()));
  }
  if (max_scan && !found.is_invalid) PODIUM_TRY(stats.CheckLimit(*max_scan));

  for (size_t i = 0; i < sources_.size(); ++i) {
    const lake::Table& table = *sources_[i].table;
    const Result<sql::Relation> rows =
        found.filters[i] ? ScanFiles(table, std::move(plans[i])) : table.Scan(lake::Slices());
    if (!rows) return CannotRead(table, rows.error());
    PODIUM_TRY(lake::DefineView(lake_.engine(), sources_[i].shown_as,
                                PODIUM_TRY(lake::AsDeclared(table, *rows))));
  }
  return stats;
}

}  // namespace podium::query
