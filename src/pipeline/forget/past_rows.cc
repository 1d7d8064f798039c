#include "pipeline/forget/past_rows.h"

#include <algorithm>

#include "base/text.h"
#include "engine/sql_text.h"
#include "iceberg/pipeline_spaces.h"
#include "lake/declared_types.h"
#include "lake/time_travel.h"
#include "lake/views.h"
#include "pipeline/forget/known_tables.h"
#include "pipeline/forget/silver_rows.h"
#include "stage/inputs.h"
#include "stage/outside_tables.h"

namespace podium::pipeline {
namespace {

/// The table whose run writes this one.
lake::TableName WriterOf(const lake::TableName& name) {
  constexpr std::string_view kHistorical = "_features_historical";
  const auto realtime = [](const std::string& group) {
    return lake::TableName{"gold", group + "_features_realtime"};
  };
  if (name.space == "quarantine" || name.space == "state" || name.space == "identity") {
    return {"silver", name.name};
  }
  if (name.space == "online") return realtime(name.name);
  if (!name.name.ends_with(kHistorical)) return name;
  return realtime(name.name.substr(0, name.name.size() - kHistorical.size()));
}

TableSet RecordedInputs(const lake::Table& table) {
  // What `VersionKey` puts before the name.
  const std::string prefix = ReplaceAll(stage::VersionKey({"?", "?"}), "?.?", "");
  TableSet inputs;
  for (const auto& [name, version] : lake::WithPrefix(*table.progress(), prefix)) {
    const size_t dot = name.find('.');
    inputs.insert({name.substr(0, dot), name.substr(dot + 1)});
  }
  return inputs;
}

/// A predicate for their rows in a table that is erased from directly; nothing for any other.
Result<std::optional<std::string>> TheirRowsIn(Erasure& erasure, const lake::Table& table) {
  const project::Project& project = erasure.context.project;
  const lake::TableName& name = table.name();
  if (name.space == "bronze") return PODIUM_TRY(erasure.IsTheirRecord(name));
  if (name.space == "identity") return erasure.tests.is_user + "(user_id::VARCHAR)";
  if (const project::SilverSpec* spec = project.FindSilver(WriterOf(name));
      spec != nullptr && name.space == "quarantine") {
    return PODIUM_TRY(erasure.IsTheirRecord(spec->from));
  }
  const std::optional<project::SilverSpec> spec = DefinitionOf(project, table);
  if (!spec) return std::nullopt;
  return PODIUM_TRY(FindTheirRows(erasure, *spec, table)).predicate;
}

/// Empty if it is unknown.
std::vector<std::string> KeyOf(const Erasure& erasure, const lake::TableName& name) {
  const project::Project& project = erasure.context.project;
  std::vector<std::string> key;
  if (const project::ModelSpec* model = project.FindModel(name)) {
    key.reserve(model->key.size());
    for (const project::ColumnRef& column : model->key) key.push_back(column.name);
  } else if (const auto spec = DefinitionOf(project, *erasure.Before(name))) {
    key = spec->key;
  }
  return key;
}

}  // namespace

TableSet InputsOf(const Erasure& erasure, const lake::TableName& name) {
  const project::Project& project = erasure.context.project;
  if (name.space == "bronze" || !iceberg::IsPipelineSpace(name.space)) return {};
  const lake::TablePtr table = erasure.Before(name);
  const project::ModelSpec* model = project.FindModel(name);
  if (model == nullptr && WriterOf(name) != name) return {WriterOf(name)};

  TableSet inputs;
  if (model != nullptr) {
    inputs.insert(model->inputs.begin(), model->inputs.end());
  } else if (const project::Node* node = project.FindNode(name)) {
    inputs.insert(node->upstream.begin(), node->upstream.end());
  }
  if (table != nullptr && table->progress()) {
    inputs.merge(RecordedInputs(*table));
    if (const auto source = SourceOf(project, *table)) inputs.insert(*source);
  } else if (project.FindNode(name) == nullptr) {
    for (const lake::TableName& other : erasure.context.lake.List()) {
      if (other.space == "bronze" || other.space == "silver") inputs.insert(other);
    }
  }
  return inputs;
}

TableSet AncestryOf(const Erasure& erasure, const lake::TableName& name) {
  TableSet found = {name};
  std::vector<lake::TableName> waiting = {name};
  while (!waiting.empty()) {
    const TableSet inputs = InputsOf(erasure, waiting.back());
    waiting.pop_back();
    for (const lake::TableName& input : inputs) {
      if (found.insert(input).second) waiting.push_back(input);
    }
  }
  return found;
}

Result<bool> IsAffected(const Erasure& erasure, const lake::TableName& name) {
  for (const lake::TableName& ancestor : AncestryOf(erasure, name)) {
    if (PODIUM_TRY(erasure.HasLostRows(ancestor))) return true;
  }
  return false;
}

Result<PastRows> InputAsRead(Erasure& erasure, const lake::Table& table,
                             const lake::TableName& input) {
  const project::ModelSpec* model = erasure.context.project.FindModel(input);
  if (model != nullptr && model->view) return Recompute(erasure, *model, table);
  lake::TablePtr then = erasure.Before(input);
  if (then == nullptr) then = PODIUM_TRY(erasure.context.lake.Get(input));
  const std::string version =
      lake::ValueOf(table.progress().value_or(lake::Progress()), stage::VersionKey(input));
  if (const iceberg::Snapshot* snapshot = version.empty() ? nullptr : then->SnapshotOf(version)) {
    then = lake::AtSnapshot(*then, snapshot);
  }
  const std::string rows = PODIUM_TRY(lake::AsDeclared(*then, PODIUM_TRY(then->Scan())));
  if (!PODIUM_TRY(IsAffected(erasure, input))) return PastRows{rows, rows};
  if (const std::optional<std::string> theirs = PODIUM_TRY(TheirRowsIn(erasure, *then))) {
    const std::string others =
        Format("(SELECT * EXCLUDE (_position) FROM {} WHERE ({}) IS NOT TRUE)",
               PODIUM_TRY(then->Scan(lake::Positions::kInclude)), *theirs);
    return PastRows{rows, PODIUM_TRY(lake::AsDeclared(
                              *then, PODIUM_TRY(WithoutTheirCopies(erasure, *then, others))))};
  }
  if (model != nullptr) return Recompute(erasure, *model, *then);
  return Fail(Code::kUnsupported, Format("{} cannot be computed as it was", input.ToString()));
}

Result<std::string> WithoutTheirCopies(Erasure& erasure, const lake::Table& table,
                                       const std::string& rows) {
  const std::optional<project::SilverSpec> spec = DefinitionOf(erasure.context.project, table);
  if (!spec) return rows;
  std::vector<std::string> cleared;
  for (const project::EnrichSpec& enrich : spec->enrich) {
    if (erasure.Before(enrich.from) == nullptr || !PODIUM_TRY(IsAffected(erasure, enrich.from))) {
      continue;
    }
    const PastRows from = PODIUM_TRY(InputAsRead(erasure, table, enrich.from));
    const std::string keys = PODIUM_TRY(erasure.Keep(Format(
        "SELECT row({})::VARCHAR AS key FROM (FROM {} EXCEPT ALL FROM {})",
        engine::QuoteNames(KeyOf(erasure, enrich.from)), from.with_them, from.without_them)));
    const std::string is_copy =
        Format("row({})::VARCHAR IN (FROM {})", engine::QuoteNames(enrich.key), keys);
    const std::string count = Format("SELECT count(*) FROM {} WHERE {}", rows, is_copy);
    if (PODIUM_TRY(erasure.context.engine().Integer(count)) == 0) continue;
    for (const project::EnrichSpec::Copy& copy : enrich.columns) {
      cleared.push_back(Format("if({0}, NULL, {1}) AS {1}", is_copy, engine::QuoteName(copy.as)));
    }
  }
  if (cleared.empty()) return rows;
  return Format("(SELECT * REPLACE ({}) FROM {})", Join(cleared, ", "), rows);
}

Result<PastRows> Recompute(Erasure& erasure, const project::ModelSpec& model,
                           const lake::Table& table) {
  const stage::Context& context = erasure.context;
  std::map<lake::TableName, PastRows> inputs;
  for (const lake::TableName& input : model.inputs) {
    inputs[input] = PODIUM_TRY(InputAsRead(erasure, table, input));
  }
  PODIUM_TRY(stage::ExposeOutsideTables(context.project.settings, context.lake, model.query.text));
  PastRows result;
  for (std::string PastRows::* rows : {&PastRows::with_them, &PastRows::without_them}) {
    for (const auto& [name, past] : inputs) {
      PODIUM_TRY(lake::DefineView(context.engine(), name, past.*rows));
    }
    const std::string query = "FROM " + PODIUM_TRY(stage::RowsOf(context.engine(), model));
    result.*rows = Format("(FROM {})", PODIUM_TRY(erasure.Keep(query)));
  }
  return result;
}

}  // namespace podium::pipeline
