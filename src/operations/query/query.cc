#include "operations/query/query.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "io/sql/analysis/safe_try.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/analysis/sql_tokens.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "operations/query/sources.h"
#include "stages/step/outside_tables.h"
#include "stages/step/published_views.h"
#include "tables/lake/changes.h"
#include "tables/lake/types/declared_types.h"
#include "tables/lake/views.h"

namespace podium::operations {
namespace {

using lake::Moment;

/// It has none if their record cannot be opened, which matters only to a query that names one.
step::Views ViewsOf(const Session& session) {
  return step::PublishedViews(session.project(), session.lake()).value_or(step::Views());
}

std::vector<lake::TableName> AllNames(const Session& session) {
  std::vector<lake::TableName> names = session.lake().List();
  for (const auto& [name, sql] : ViewsOf(session)) names.push_back(name);
  return names;
}

bool IsEngineCatalog(const sql::Mention& mention) {
  return EqualsIgnoringCase(mention.qualifier, "information_schema") ||
         EqualsIgnoringCase(mention.qualifier, "pg_catalog") || mention.name.starts_with("duckdb_");
}

Result<Moment> AsTime(Session& session, Moment moment) {
  if (moment.kind != Moment::Kind::kSnapshot) return moment;
  for (const lake::TableName& name : session.lake().List()) {
    const lake::TablePtr table = session.lake().Find(name).value_or(nullptr);
    const auto* snapshot = table ? table->metadata().FindSnapshot(moment.value) : nullptr;
    if (snapshot != nullptr) return Moment{Moment::Kind::kTime, snapshot->timestamp_ms * 1000};
  }
  return Fail(Code::kNotFound, Format("no table has a snapshot {}", moment.value),
              "`podium history TABLE` lists the snapshots that are kept");
}

/// A statement without its EXPLAIN.
struct Statement {
  std::string sql;
  bool is_run = true;
};

Statement WithoutExplain(const std::string& sql) {
  const std::vector<sql::Token> tokens = sql::Tokenize(sql);
  if (tokens.size() < 3 || !tokens[0].Is("explain")) return {sql};
  const bool is_run = tokens[1].Is("analyze") || tokens[1].Is("analyse");
  // With options in parentheses, what follows does not parse, and so is not pruned.
  if (tokens[1].Is("(")) return {sql};
  return {sql.substr(tokens[is_run ? 2 : 1].offset), is_run};
}

class NameFinder {
 public:
  NameFinder(Session& session, query::Sources& sources) : session_(session), sources_(sources) {
    if (step::AwaitsViews(session.lake()).value_or(false)) loaded_ = session.LoadProject();
  }

  Result<void> Add(const std::string& space, const std::string& table, Moment moment = {}) {
    const std::string typed = space.empty() ? table : space + "." + table;
    Result<lake::TableName> name = session_.ResolveName(typed);
    // The project may know it as a table that has not been built yet.
    if (!name && session_.LoadProject()) name = session_.ResolveName(typed);
    if (!name) {
      if (!loaded_) name.error().hint = "if it is a view, first mend " + loaded_.error().message;
      return Fail(Code::kSql, name.error().message, name.error().hint);
    }
    if (!space.empty()) return sources_.Add(*name, moment);
    return Fail(Code::kSql, Format("there is no table `{}`", typed),
                Format("did you mean `{}`?", name->ToString()));
  }

  Result<void> AddNamedIn(const std::string& sql) {
    const auto facts = sql::AnalyzeQuery(session_.engine(), sql);
    if (!facts && facts.error().would_run)
      return Fail(Code::kSql, facts.error().message, facts.error().hint);
    if (ToLower(Trim(sql)).starts_with("show") ||
        (facts && (std::ranges::any_of(facts->tables, IsEngineCatalog) ||
                   std::ranges::any_of(facts->table_functions, IsEngineCatalog)))) {
      // A table that cannot be opened matters only to a query that uses it, which fails to bind.
      for (const lake::TableName& name : AllNames(session_)) std::ignore = sources_.Add(name);
      return {};
    }
    if (!facts) {
      for (const lake::TableName& name : query::TablesSpelled(sql, AllNames(session_))) {
        PODIUM_TRY(sources_.Add(name));
      }
      return {};
    }
    for (const sql::Mention& table : facts->tables) {
      const bool is_file = table.qualifier.empty() && table.name.contains('.');
      const bool travels = table.qualifier.contains('@');
      if (!is_file && !travels) PODIUM_TRY(Add(table.qualifier, table.name));
    }
    return {};
  }

 private:
  Session& session_;
  query::Sources& sources_;
  /// Only a lake that `step::AwaitsViews` needs the project.
  Result<void> loaded_;
};

/// The last snapshot to have been current with other rows than `later` has. Null if there was none.
Result<const iceberg::Snapshot*> BeforeLastChange(const lake::Table& table,
                                                  const lake::Table& later) {
  const iceberg::TableMetadata& metadata = table.metadata();
  const iceberg::Snapshot* oldest = later.metadata().CurrentSnapshot();
  for (const iceberg::SnapshotLogEntry& entry : std::views::reverse(metadata.snapshot_log)) {
    const iceberg::Snapshot* snapshot = metadata.FindSnapshot(entry.snapshot_id);
    if (snapshot == nullptr || entry.timestamp_ms >= oldest->timestamp_ms) continue;
    if (lake::AtSnapshot(table, snapshot)->version() != later.version()) return snapshot;
    oldest = snapshot;
  }
  if (!oldest->parent_id) return nullptr;
  return Fail(
      Code::kNotFound,
      Format("the snapshot before the last change of {} has expired", table.name().ToString()),
      "name one of those that `podium history` lists");
}

}  // namespace

Result<void> ExposeTable(Session& session, const lake::TableName& name) {
  lake::Lake& lake = session.lake();
  if (PODIUM_TRY(lake.Find(name)) == nullptr) {
    const step::Views views = PODIUM_TRY(step::PublishedViews(session.project(), lake));
    if (const auto view = views.find(name); view != views.end()) {
      const std::string& sql = view->second;
      for (const lake::TableName& input : PODIUM_TRY(step::InputsOfView(lake.engine(), sql))) {
        PODIUM_TRY(ExposeTable(session, input));
      }
      PODIUM_TRY(step::ExposeOutsideTables(session.project().settings, lake, sql));
      return lake::DefineView(lake.engine(), name, sql::EncloseQuery(sql));
    }
  }
  const lake::TablePtr table = PODIUM_TRY(lake.Get(name));
  return lake::DefineView(lake.engine(), name,
                          PODIUM_TRY(lake::AsDeclared(*table, PODIUM_TRY(table->Scan()))));
}

std::vector<lake::TableName> TablesReadBy(const Session& session, const std::string& sql) {
  const step::Views views = ViewsOf(session);
  const std::vector<lake::TableName> all = AllNames(session);
  std::vector<lake::TableName> names = query::TablesSpelled(sql, all);
  for (size_t i = 0; i < names.size(); ++i) {
    const auto view = views.find(names[i]);
    if (view == views.end()) continue;
    for (const lake::TableName& input : query::TablesSpelled(view->second, all)) {
      if (!std::ranges::contains(names, input)) names.push_back(input);
    }
  }
  std::erase_if(names, [&](const lake::TableName& name) { return views.contains(name); });
  return names;
}

Result<PreparedQuery> PrepareQuery(Session& session, const std::string& sql,
                                   const QueryOptions& options) {
  query::TravelQuery travel =
      PODIUM_TRY(query::ReadTravelClauses(session.engine(), sql, options.vet));
  travel.sql = sql::WithSafeTry(travel.sql);
  const Statement statement = WithoutExplain(travel.sql);
  query::Sources sources(session.project(), session.lake(),
                         PODIUM_TRY(AsTime(session, options.as_of)));
  NameFinder finder(session, sources);
  for (const auto& [table, moment] : travel.tables) {
    PODIUM_TRY(finder.Add(table.space, table.name, moment));
  }
  PODIUM_TRY(finder.AddNamedIn(statement.sql));
  PODIUM_TRY(step::ExposeOutsideTables(session.project().settings, session.lake(), statement.sql));

  std::optional<int64_t> max_scan = options.max_scan_bytes;
  if (!max_scan) max_scan = session.project().settings.max_scan_bytes;
  if (!statement.is_run) max_scan.reset();
  query::ScanStats stats = PODIUM_TRY(sources.Open(statement.sql, max_scan));
  return PreparedQuery{std::move(travel.sql), std::move(stats)};
}

Result<std::string> ChangesQuery(const lake::Table& table, std::optional<Moment> from, Moment to) {
  const iceberg::Snapshot* end = PODIUM_TRY(to.In(table));
  if (end == nullptr) {
    return Fail(Code::kNotFound, Format("{} has no snapshot yet", table.name().ToString()));
  }
  const lake::TablePtr later = lake::AtSnapshot(table, end);
  const iceberg::Snapshot* start =
      PODIUM_TRY(from ? from->In(table) : BeforeLastChange(table, *later));
  const lake::Changes changes = PODIUM_TRY(lake::ChangesBetween(*later, start, end));
  // The first column is most often the key, and then a row's two versions come together.
  return PODIUM_SQL(R"(
      SELECT 'removed' AS _change, * FROM {removed} UNION ALL SELECT 'added', * FROM {added}
      ORDER BY 2, 1 DESC)",
                    changes.removed, changes.added);
}

}  // namespace podium::operations
