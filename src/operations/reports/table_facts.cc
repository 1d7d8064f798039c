#include "operations/reports/table_facts.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "operations/query/query.h"
#include "operations/run/stages.h"
#include "stages/learning/table/schedule.h"
#include "stages/silver/judge/new_fields.h"
#include "stages/step/published_views.h"
#include "tables/lake/rollback.h"
#include "tables/lake/types/types.h"
#include "tables/lake/views.h"
#include "tables/publish/publish.h"

namespace podium::operations {
namespace {

bool IsInProject(const project::Project& project, const lake::TableName& name) {
  // With a project that does not load, there is no telling.
  return project.graph.empty() || IsInternal(name) ||
         learning::FindLearner(project, name) != nullptr ||
         std::ranges::any_of(project.graph, [&](const project::Node& node) {
           return std::ranges::contains(OutputsOf(project, node), name, &Output::name);
         });
}

/// As podium.yaml spells it: `day(event_time)`, `bucket(16, user_id)`.
std::string PartitionTerm(const iceberg::PartitionField& field,
                          const iceberg::TableMetadata& table) {
  const iceberg::Field* source = table.FindFieldInAnySchema(field.source_id);
  std::string column = source != nullptr ? source->name : field.name;
  if (field.transform.kind == iceberg::Transform::Kind::kIdentity) return column;
  const std::string transform = Split(field.transform.ToString(), "[")[0];
  return field.transform.width > 0 ? Format("{}({}, {})", transform, field.transform.width, column)
                                   : Format("{}({})", transform, column);
}

Result<TableFacts> InspectView(Session& session, const lake::TableName& view) {
  const project::ModelSpec* declared = session.project().FindModel(view);
  const project::ModelSpec model = declared != nullptr ? *declared : project::ModelSpec();
  TableFacts facts{.name = view,
                   .is_view = true,
                   .description = model.table.description,
                   .owner = model.table.owner};
  PODIUM_TRY(ExposeTable(session, view));
  const auto columns = PODIUM_TRY(session.engine().Describe(lake::QuoteTable(view).SelectAll()));
  for (const auto& [name, type] : columns) {
    TableFacts::Column& column =
        facts.columns.emplace_back(name, iceberg::TypeName(lake::StoredType(type)));
    for (const auto& described : model.column_descriptions) {
      if (EqualsIgnoringCase(described.column.name, name)) column.description = described.text;
    }
  }
  return facts;
}

std::vector<Json::Member> SummaryMembers(const TableFacts& table) {
  return {{"name", table.name.ToString()},
          {"kind", table.is_view ? "view" : "table"},
          {"rows", table.rows},
          {"location", Json::TextOrNull(table.location)},
          {"metadata_location", Json::TextOrNull(table.metadata_location)},
          {"delta_location", Json::TextOrNull(table.delta_location)},
          {"hudi_location", Json::TextOrNull(table.hudi_location)},
          {"data_files", table.data_files},
          {"delete_files", table.delete_files},
          {"bytes", table.bytes},
          {"updated_at", table.updated_at.transform(FormatInstant)},
          {"held", table.held_at.has_value()},
          {"in_project", table.is_in_project}};
}

}  // namespace

Result<TableFacts> Inspect(Session& session, const lake::TableName& name) {
  const lake::TablePtr table = PODIUM_TRY(session.lake().Find(name));
  if (table == nullptr) return InspectView(session, name);
  const iceberg::TableMetadata& metadata = table->metadata();
  const lake::Contents* contents = PODIUM_TRY(table->contents());
  TableFacts facts{.name = name,
                   .is_in_project = IsInProject(session.project(), name),
                   .description = lake::ValueOf(metadata.properties, "comment"),
                   .owner = lake::ValueOf(metadata.properties, "owner"),
                   .rows = lake::CountRows(contents->live),
                   .data_files = std::ssize(contents->live),
                   .delete_files = std::ssize(contents->delete_files),
                   .location = session.lake().Resolve(metadata.location),
                   .metadata_location = session.lake().Resolve(table->stored().metadata_location),
                   .delta_location = formats::ViewLocation(session.lake(), *table, "delta"),
                   .hudi_location = formats::ViewLocation(session.lake(), *table, "hudi"),
                   .snapshot_id = metadata.current_snapshot_id,
                   .format_version = metadata.format_version,
                   .held_at = lake::HeldAt(*table)};
  for (const lake::Slice& slice : contents->live) facts.bytes += slice.file->size_bytes;
  for (const iceberg::DataFile& file : contents->delete_files) facts.bytes += file.size_bytes;
  for (const iceberg::Field& field : table->schema().fields) {
    facts.columns.push_back({field.name, iceberg::TypeName(field.type), field.doc});
  }
  for (const auto& field : metadata.DefaultSpec().fields)
    facts.partition.push_back(PartitionTerm(field, metadata));
  if (const iceberg::Snapshot* snapshot = metadata.CurrentSnapshot())
    facts.updated_at = snapshot->timestamp_ms * 1000;
  const project::SilverSpec* spec = session.project().FindSilver(name);
  if (spec == nullptr || spec->on_new_field != project::OnNewField::kAdd) {
    for (const auto& [path, field] : silver::StoredUnreadFields(table.get()))
      facts.unread_fields.push_back(path);
  }
  return facts;
}

std::vector<lake::TableName> ListTables(const Session& session, bool with_internal) {
  const std::vector<lake::TableName> stored = session.lake().List();
  std::set<lake::TableName> all(stored.begin(), stored.end());
  const Result<step::Views> views = step::PublishedViews(session.project(), session.lake());
  for (const project::ModelSpec& model : session.project().models) {
    if (views && views->contains(model.table.name)) all.insert(model.table.name);
  }
  std::vector<lake::TableName> names(all.begin(), all.end());
  if (!with_internal) std::erase_if(names, IsInternal);
  using enum TableRole;
  constexpr std::array kLayers = {kBronze, kSilver, kQuarantine, kIdentity, kGold, kLearned};
  std::ranges::stable_sort(names, {}, [&](const lake::TableName& name) {
    return std::ranges::find(kLayers, name.role());
  });
  return names;
}

Json SummaryJson(const TableFacts& table) { return Json::Object(SummaryMembers(table)); }

Json DescriptionJson(const TableFacts& table) {
  std::vector<Json::Member> members = SummaryMembers(table);
  members.insert(members.end(),
                 {{"description", Json::TextOrNull(table.description)},
                  {"owner", Json::TextOrNull(table.owner)},
                  {"snapshot_id", table.snapshot_id},
                  {"format_version", table.is_view ? Json() : Json(table.format_version)},
                  {"partition", Json::Texts(table.partition)},
                  {"unread_fields", Json::Texts(table.unread_fields)},
                  {"columns", Json::List(table.columns, [](const TableFacts::Column& column) {
                     return Json::Object({{"name", column.name},
                                          {"type", column.type},
                                          {"description", Json::TextOrNull(column.description)}});
                   })}});
  return Json::Object(members);
}

}  // namespace podium::operations
