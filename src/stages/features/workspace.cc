#include "stages/features/workspace.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/silver/keys/versions.h"
#include "stages/silver/refresh.h"
#include "tables/lake/changes.h"
#include "tables/lake/read/pruning.h"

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

std::string HasKeyIn(const std::vector<std::string>& key, const Relation& keys) {
  const std::string hash = Format("hash({})", sql::QuoteNames(key));
  return IsIn(hash, hash, keys);
}

std::string Among::Predicate() const {
  return IsIn(sql::QuoteName(column) + (compares_text ? "::VARCHAR" : ""), value, rows);
}

Relation Among::KeysIn(const lake::Table& table) const {
  const std::string key = silver::TryCast(value, sql::FindColumn(table.columns(), column)->type);
  return PODIUM_RELATION("SELECT {key} AS {column} FROM {rows} WHERE {key} IS NOT NULL", key,
                         sql::QuoteName(column), rows);
}

Workspace Workspace::AsOf(const step::Checkpoint& done) const {
  Workspace earlier(context, plan);
  earlier.is_writer = is_writer;
  earlier.done_ = &done;
  return earlier;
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

Result<lake::Slices> Workspace::LiveRows(const lake::Table& table) const {
  const std::string version = done_ == nullptr ? table.version() : done_->VersionOf(table.name());
  if (version == table.version()) return PODIUM_TRY(table.contents())->live;
  return PODIUM_TRY(
             lake::ReadContents(table.services(), table.metadata(), table.SnapshotOf(version)))
      .live;
}

Result<Relation> Workspace::Scan(const lake::TableName& name) const {
  const lake::TablePtr table = PODIUM_TRY(context.lake.Get(name));
  return table->Scan(PODIUM_TRY(LiveRows(*table)));
}

Result<Relation> Workspace::ScanMatching(const lake::Table& table,
                                         const iceberg::Filter& filter) const {
  const lake::Slices slices = lake::Prune(PODIUM_TRY(LiveRows(table)), filter, table.metadata());
  if (slices.empty()) return Relation();
  return table.Scan(slices);
}

Result<Relation> Workspace::Find(const lake::TableName& name, const Among& wanted) const {
  if (wanted.IsAll() || !UsesIndexes()) return Where(PODIUM_TRY(Scan(name)), wanted.Predicate());
  const lake::TablePtr table = PODIUM_TRY(context.lake.Get(name));
  return Rewind(*table, PODIUM_TRY(FindStored(*table, wanted)), wanted.Predicate());
}

Result<Relation> Workspace::FindStored(const lake::Table& table, const Among& wanted) const {
  if (wanted.IsAll() || !UsesIndexes()) {
    return Where(PODIUM_TRY(table.Scan(lake::Positions::kInclude)), wanted.Predicate());
  }
  const Relation found = PODIUM_TRY(Index(table, {wanted.column}).Lookup(wanted.KeysIn(table)));
  // A cast can make equal what was not: 0.0 and -0.0, or `1` and `01`.
  const bool is_text = table.schema().Find(wanted.column)->type.kind == iceberg::Kind::kString;
  return Where(found, is_text ? "" : wanted.Predicate());
}

Result<Relation> Workspace::FindKeys(const lake::TableName& name,
                                     const std::vector<std::string>& key,
                                     const Relation& keys) const {
  const std::string is_wanted = HasKeyIn(key, keys);
  if (!UsesIndexes()) return Where(PODIUM_TRY(Scan(name)), is_wanted);
  const lake::TablePtr table = PODIUM_TRY(context.lake.Get(name));
  return Rewind(*table, PODIUM_TRY(Index(*table, key).Lookup(keys)), is_wanted);
}

Result<Relation> Workspace::Rewind(const lake::Table& table, const Relation& found,
                                   const std::string& is_wanted) const {
  Relation rows = PODIUM_RELATION("SELECT * EXCLUDE (_position) FROM {found}", found);
  if (done_ == nullptr || done_->VersionOf(table.name()) == table.version()) return rows;
  const std::optional<lake::Changes> changes =
      PODIUM_TRY(lake::ChangesSince(table, done_->VersionOf(table.name())));
  if (!changes) return Where(PODIUM_TRY(Scan(table.name())), is_wanted);
  std::vector<std::string> earlier = {
      PODIUM_SQL("({rows} EXCEPT ALL FROM {gross_added})", rows, changes->gross_added)};
  if (const Relation& removed = changes->gross_removed; !removed.empty()) {
    earlier.push_back(Where(removed, is_wanted).SelectAll());
  }
  return UnionAll(earlier);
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
