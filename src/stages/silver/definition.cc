#include "stages/silver/definition.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "stages/silver/carry_over/earlier_plan.h"
#include "stages/silver/refresh.h"

namespace podium::silver {
namespace {

using nlohmann::json;
using project::OnNewField;

std::string TextOf(const std::optional<project::Sql>& sql) { return sql ? sql->text : ""; }

std::optional<project::Sql> SqlOf(const json& text) {
  if (text.get<std::string>().empty()) return std::nullopt;
  return project::Sql{text.get<std::string>()};
}

json ColumnJson(const project::ColumnSpec& column) {
  return {{"name", column.name},
          {"type", column.cast.type.ToString()},
          {"format", column.cast.format},
          {"timezone", column.cast.timezone},
          {"split", column.cast.split},
          {"from", column.from},
          {"sql", TextOf(column.sql)},
          {"required", column.required},
          {"values", column.allowed_values}};
}

/// These two throw on what `DefinitionText` did not write.
Result<project::ColumnSpec> ColumnOf(const json& stored) {
  project::ColumnSpec column{.sql = SqlOf(stored.at("sql"))};
  column.cast.type = PODIUM_TRY(values::ColumnType::Parse(stored.at("type").get<std::string>()));
  stored.at("name").get_to(column.name);
  stored.at("format").get_to(column.cast.format);
  stored.at("timezone").get_to(column.cast.timezone);
  stored.at("split").get_to(column.cast.split);
  stored.at("from").get_to(column.from);
  stored.at("required").get_to(column.required);
  stored.at("values").get_to(column.allowed_values);
  return column;
}

Result<Definition> DefinitionOf(const json& stored, const Plan& plan) {
  Definition definition{{.table = {.name = plan.spec.table.name}, .from = plan.spec.from},
                        plan.source};
  project::SilverSpec& spec = definition.spec;
  for (const json& column : stored.at("columns")) {
    spec.columns.push_back(PODIUM_TRY(ColumnOf(column)));
  }
  stored.at("key").get_to(spec.key);
  stored.at("row_hash").get_to(spec.row_hash);
  stored.at("order_by").get_to(spec.order_by);
  stored.at("time").get_to(spec.time);
  stored.at("history").get_to(spec.history);
  stored.at("on_new_field").get_to(spec.on_new_field);
  stored.at("ignore_fields").get_to(spec.ignore_fields);
  spec.where = SqlOf(stored.at("where"));
  spec.deleted_when = SqlOf(stored.at("deleted_when"));
  for (const json& rule : stored.at("expect")) {
    spec.expect.push_back(
        {rule.at("name").get<std::string>(), {rule.at("sql").get<std::string>()}});
  }
  for (const json& name : stored.at("copies")) {
    spec.enrich.push_back({.columns = {{.as = name.get<std::string>()}}});
  }
  if (stored.contains("identity")) {
    project::IdentitySpec& identity = spec.identity.emplace();
    stored.at("identity").at("user").get_to(identity.user);
    stored.at("identity").at("anonymous").get_to(identity.anonymous);
    stored.at("identity").at("blocked").get_to(identity.blocked);
  }
  stored.at("excluded_files").get_to(definition.source.excluded_files);
  stored.at("excluded_batches").get_to(definition.source.excluded_batches);
  stored.at("date_order").get_to(definition.source.read.date_order);
  stored.at("decimal").get_to(definition.source.read.decimal_mark);
  return definition;
}

Result<Definition> Parse(const std::string& text, const Plan& plan) {
  try {
    return DefinitionOf(json::parse(text), plan);
  } catch (const json::exception& problem) {
    return Fail(Code::kCorrupt, Format("its recorded definition is damaged: {}", problem.what()),
                "restore the table's metadata from a backup");
  }
}

/// `spec` without the columns that `table` lacks, unless it needs them.
project::SilverSpec WithStoredColumns(project::SilverSpec spec, const lake::Table& table) {
  std::erase_if(spec.columns, [&](const project::ColumnSpec& column) {
    const bool is_id = spec.identity && column.name == spec.identity->user;
    return !is_id && table.schema().Find(column.name) == nullptr;
  });
  if (spec.row_hash) {
    std::erase_if(spec.key, [&](const auto& name) { return spec.FindColumn(name) == nullptr; });
  }
  return spec;
}

bool HasFingerprint(const step::Context& context, const project::SilverSpec& spec,
                    const lake::Table& table, const std::string& fingerprint) {
  Result<Plan> plan = PlanFromLake(context, spec);
  if (!plan) return false;
  // What it copies from other tables may have changed its type since. So may an added column that
  // several fields share, which under the first rules fitted only the last of them.
  for (sql::Column& column : plan->columns) {
    const std::vector<sql::Column> stored = table.columns();
    const sql::Column* was = sql::FindColumn(stored, column.name);
    if (was != nullptr && spec.FindColumn(column.name) == nullptr) column = *was;
  }
  for (int rules = 1; rules <= kRulesVersion; ++rules) {
    if (FingerprintUnder(*plan, rules) == fingerprint) return true;
  }
  return false;
}

}  // namespace

std::string DefinitionText(const Plan& plan) {
  const project::SilverSpec& spec = plan.spec;
  json stored = {{"columns", json::array()},
                 {"key", spec.key},
                 {"row_hash", spec.row_hash},
                 {"order_by", spec.order_by},
                 {"time", spec.time},
                 {"history", spec.history},
                 {"on_new_field", spec.on_new_field},
                 {"ignore_fields", spec.ignore_fields},
                 {"where", TextOf(spec.where)},
                 {"deleted_when", TextOf(spec.deleted_when)},
                 {"expect", json::array()},
                 {"copies", json::array()},
                 {"excluded_files", plan.source.excluded_files},
                 {"excluded_batches", plan.source.excluded_batches},
                 {"date_order", plan.source.read.date_order},
                 {"decimal", plan.source.read.decimal_mark}};
  for (const project::ColumnSpec& column : spec.columns) {
    stored["columns"].push_back(ColumnJson(column));
  }
  for (const auto& [name, predicate] : spec.expect) {
    stored["expect"].push_back({{"name", name}, {"sql", predicate.text}});
  }
  for (const project::EnrichSpec& enrich : spec.enrich) {
    for (const auto& copy : enrich.columns) stored["copies"].push_back(copy.as);
  }
  if (const auto& identity = spec.identity) {
    stored["identity"] = {{"user", identity->user},
                          {"anonymous", identity->anonymous},
                          {"blocked", identity->blocked}};
  }
  return stored.dump(-1, ' ', false, json::error_handler_t::replace);
}

Result<std::optional<Definition>> EarlierDefinition(const step::Context& context, const Plan& plan,
                                                    const lake::Table& table,
                                                    const lake::Progress& done) {
  if (done.contains(kDefinitionTextKey)) {
    return PODIUM_TRY(Parse(done.at(kDefinitionTextKey), plan));
  }
  // `forget` asks for a replay by taking the fingerprint away.
  if (!done.contains("definition")) return Definition{plan.spec, plan.source};

  project::SilverSpec spec = WithStoredColumns(plan.spec, table);
  for (;; spec.ignore_fields.pop_back()) {
    for (const OnNewField policy : {OnNewField::kReport, OnNewField::kAdd, OnNewField::kFail}) {
      spec.on_new_field = policy;
      if (HasFingerprint(context, spec, table, done.at("definition"))) {
        return Definition{spec, plan.source};
      }
    }
    if (spec.ignore_fields.empty()) return std::nullopt;
  }
}

}  // namespace podium::silver
