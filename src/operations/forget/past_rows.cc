#include "operations/forget/past_rows.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "operations/forget/known_tables.h"
#include "operations/forget/silver_rows.h"
#include "stages/step/inputs.h"
#include "stages/step/outside_tables.h"
#include "tables/iceberg/table_name.h"
#include "tables/lake/time_travel.h"
#include "tables/lake/types/declared_types.h"
#include "tables/lake/views.h"

namespace podium::operations {
namespace {

/// The table whose run writes this one.
lake::TableName WriterOf(const lake::TableName& name) {
  constexpr std::string_view kHistorical = "_features_historical";
  const auto realtime = [](const std::string& group) {
    return lake::TableName{"gold", group + "_features_realtime"};
  };
  if (name.role() == TableRole::kQuarantine || name.role() == TableRole::kState ||
      name.role() == TableRole::kIdentity) {
    return {"silver", name.name};
  }
  if (name.role() == TableRole::kOnline) return realtime(name.name);
  if (!name.name.ends_with(kHistorical)) return name;
  return realtime(name.name.substr(0, name.name.size() - kHistorical.size()));
}

TableSet RecordedInputs(const lake::Table& table) {
  // What `VersionKey` puts before the name.
  const std::string prefix = ReplaceAll(step::VersionKey({"?", "?"}), "?.?", "");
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
  if (name.role() == TableRole::kBronze) return PODIUM_TRY(erasure.IsTheirRecord(name));
  if (name.role() == TableRole::kIdentity) return erasure.tests.is_user + "(user_id::VARCHAR)";
  if (const project::SilverSpec* spec = project.FindSilver(WriterOf(name));
      spec != nullptr && name.role() == TableRole::kQuarantine) {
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
  if (name.role() == TableRole::kBronze || !iceberg::IsPipelineSpace(name.space)) return {};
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
      if (other.role() == TableRole::kBronze || other.role() == TableRole::kSilver)
        inputs.insert(other);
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
      lake::ValueOf(table.progress().value_or(lake::Progress()), step::VersionKey(input));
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
    const std::string keys = PODIUM_TRY(erasure.Keep(
        Format("SELECT row({})::VARCHAR AS key FROM (FROM {} EXCEPT ALL FROM {})",
               sql::QuoteNames(KeyOf(erasure, enrich.from)), from.with_them, from.without_them)));
    const std::string is_copy =
        PODIUM_SQL("row({key})::VARCHAR IN (FROM {keys})", sql::QuoteNames(enrich.key), keys);
    const std::string count =
        PODIUM_SQL("SELECT count(*) FROM {rows} WHERE {is_copy}", rows, is_copy);
    if (PODIUM_TRY(erasure.context.engine().Integer(count)) == 0) continue;
    for (const project::EnrichSpec::Copy& copy : enrich.columns) {
      cleared.push_back(
          PODIUM_SQL("if({is_copy}, NULL, {as}) AS {as}", is_copy, sql::QuoteName(copy.as)));
    }
  }
  if (cleared.empty()) return rows;
  return PODIUM_SQL("(SELECT * REPLACE ({cleared}) FROM {rows})", Join(cleared, ", "), rows);
}

Result<PastRows> Recompute(Erasure& erasure, const project::ModelSpec& model,
                           const lake::Table& table) {
  const step::Context& context = erasure.context;
  std::map<lake::TableName, PastRows> inputs;
  for (const lake::TableName& input : model.inputs) {
    inputs[input] = PODIUM_TRY(InputAsRead(erasure, table, input));
  }
  PODIUM_TRY(step::ExposeOutsideTables(context.project.settings, context.lake, model.query.text));
  PastRows result;
  for (std::string PastRows::* rows : {&PastRows::with_them, &PastRows::without_them}) {
    for (const auto& [name, past] : inputs) {
      PODIUM_TRY(lake::DefineView(context.engine(), name, past.*rows));
    }
    const std::string query = "FROM " + PODIUM_TRY(step::RowsOf(context.engine(), model));
    result.*rows = Format("(FROM {})", PODIUM_TRY(erasure.Keep(query)));
  }
  return result;
}

}  // namespace podium::operations
