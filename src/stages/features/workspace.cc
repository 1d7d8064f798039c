#include "stages/features/workspace.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "stages/silver/keys/versions.h"
#include "stages/silver/refresh.h"
#include "tables/lake/changes.h"

namespace podium::features {

Relation Where(const Relation& rows, const std::string& predicate) {
  if (predicate.empty()) return rows;
  return PODIUM_RELATION("FROM {rows} WHERE {predicate}", rows, predicate);
}

Relation UnionAll(const std::vector<std::string>& queries) {
  return queries.empty() ? Relation() : Relation::Query(Join(queries, " UNION ALL "));
}

std::string IsIn(const std::string& value, const std::string& column, const Relation& rows) {
  if (rows.empty()) return "";
  return IsAmong(value, PODIUM_SQL("SELECT {column} FROM {rows}", column, rows));
}

Result<Relation> Workspace::Keep(std::string_view stem, const std::string& query) {
  sql::TempTable table = PODIUM_TRY(sql::TempTable::Create(context.engine(), stem, query));
  Relation rows = table.name();
  kept_.emplace(rows.text(), std::move(table));
  return rows;
}

int64_t Workspace::Count(const Relation& kept) const {
  return kept.empty() ? 0 : kept_.at(kept.text()).rows();
}

Result<void> Workspace::Gather(Relation& table, const std::string& query) {
  if (table.empty()) {
    table = PODIUM_TRY(Keep("values", query));
  } else {
    PODIUM_TRY(executor().Insert(table, query));
  }
  return {};
}

Result<bool> Workspace::Exists(const Relation& rows) const {
  return PODIUM_TRY(context.engine().Integer(
             PODIUM_SQL("SELECT count(*) FROM (SELECT 1 FROM {rows} LIMIT 1)", rows))) > 0;
}

Result<int64_t> Workspace::CountWhere(const Relation& rows, const std::string& predicate) const {
  return context.engine().Integer(
      PODIUM_SQL("SELECT count(*) FROM {rows} WHERE {predicate}", rows, predicate));
}

Result<Relation> Workspace::Shard(const Relation& rows, const std::string& key) const {
  if (executor().capabilities().shares_memory) return rows;
  const int64_t events = PODIUM_TRY(PODIUM_TRY(context.lake.Get(plan.spec.from))->CountRows());
  return executor().Shard(rows, key, events);
}

Result<Relation> Workspace::Scan(const lake::TableName& name) const {
  const lake::TablePtr table = PODIUM_TRY(context.lake.Get(name));
  if (done_ == nullptr) return table->Scan();
  const std::string version = done_->VersionOf(name);
  if (version == table->version()) return table->Scan();
  return PODIUM_TRY(lake::ChangesBetween(*table, nullptr, table->SnapshotOf(version))).added;
}

Result<const silver::Plan*> Workspace::PlanOfLogged(const project::SilverSpec& table) {
  if (!logged_.contains(table.table.name)) {
    PODIUM_TRY(silver::RequireVersions(context, table));
    logged_.emplace(table.table.name, PODIUM_TRY(silver::PlanFromLake(context, table)));
  }
  return &logged_.at(table.table.name);
}

std::string Workspace::KnownAfter(const std::string& time) const {
  return known_at ? PODIUM_SQL("greatest({time}, {kReceived})", time, kReceived) : time;
}

}  // namespace podium::features
