#include "operations/reports/trace.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "operations/query/query.h"
#include "stages/identity/person.h"
#include "stages/step/inputs.h"
#include "tables/lake/views.h"

namespace podium::operations {
namespace {

constexpr int kMostRowsShown = 100;

std::vector<std::string> KeyOf(const project::Project& project, const lake::TableName& name) {
  if (const project::SilverSpec* table = project.FindSilver(name)) return table->key;
  const project::BronzeSpec* source = project.FindBronze(name);
  if (source != nullptr && !source->event_id.empty()) return {"event_id"};
  const project::ModelSpec* model = project.FindModel(name);
  return model != nullptr ? model->KeyNames() : std::vector<std::string>();
}

/// The table's published rows of the key.
Result<sql::Relation> RowsOfKey(Session& session, const Trace& trace,
                                const project::SilverSpec* spec) {
  PODIUM_TRY(ExposeTable(session, trace.table));
  const sql::Relation all = lake::QuoteTable(trace.table);
  const std::vector<sql::Column> columns = PODIUM_TRY(session.engine().Describe(all.SelectAll()));
  std::vector<sql::Column> key;
  for (const std::string& name : spec != nullptr ? identity::StoredKey(*spec) : trace.key_columns) {
    const sql::Column* column = sql::FindColumn(columns, name);
    if (column == nullptr) {
      return Fail(Code::kNotFound,
                  Format("{} has no column `{}` yet", trace.table.ToString(), name),
                  "run `podium run`");
    }
    key.push_back(*column);
  }
  const std::string has_key = silver::KeyMatches(key, trace.key);
  return PODIUM_RELATION("FROM {all} WHERE {has_key}", all, has_key);
}

Result<std::vector<std::string>> LinksOf(Session& session, const project::SilverSpec& spec,
                                         const sql::Relation& rows) {
  const auto links = lake::TableName::Of(TableRole::kIdentity, spec.table.name.name);
  PODIUM_TRY(ExposeTable(session, links));
  return step::JsonRows(session.engine(),
                        PODIUM_SQL(R"(
      FROM {links} WHERE anonymous_id IN (SELECT {anonymous} FROM {rows})
      ORDER BY anonymous_id, first_seen LIMIT {kMostRowsShown})",
                                   lake::QuoteTable(links),
                                   sql::QuoteName(spec.identity->anonymous), rows, kMostRowsShown));
}

}  // namespace

Result<Trace> TraceKey(Session& session, const std::string& table, std::vector<std::string> key) {
  const project::Project& project = session.project();
  Trace trace{.table = PODIUM_TRY(NodeOf(session, table))->name};
  trace.key_columns = KeyOf(project, trace.table);
  if (trace.key_columns.empty()) {
    return Fail(
        Code::kUsage, Format("{} has no key to trace by", trace.table.ToString()),
        "give it a `key` (in bronze, an `event_id`), or look for its rows with `podium sql`");
  }
  trace.key = key.size() == 1 && trace.key_columns.size() > 1 ? Split(key[0], ",") : std::move(key);
  if (trace.key.size() != trace.key_columns.size()) {
    return Fail(Code::kUsage,
                Format("the key of {} has {}", trace.table.ToString(),
                       Counted(trace.key_columns.size(), "column")),
                "give a value for each of " + Join(trace.key_columns, ", "));
  }
  trace.upstream = Upstream(project, trace.table);
  trace.downstream = Downstream(project, trace.table);

  const step::Context context = PODIUM_TRY(session.MakeContext(WallClock()));
  const project::SilverSpec* spec = project.FindSilver(trace.table);
  if (spec != nullptr) {
    trace.records = PODIUM_TRY(silver::TraceRecords(context, *spec, trace.key));
    if (PODIUM_TRY(session.lake().Find(trace.table)) == nullptr) return trace;
  }
  const sql::Relation rows = PODIUM_TRY(RowsOfKey(session, trace, spec));
  const char* order = spec != nullptr && spec->history ? "effective_from" : "ALL";
  trace.rows = PODIUM_TRY(step::JsonRows(
      session.engine(), PODIUM_SQL("FROM {rows} ORDER BY {order} LIMIT {kMostRowsShown}", rows,
                                   order, kMostRowsShown)));
  if (spec != nullptr && spec->identity) trace.links = PODIUM_TRY(LinksOf(session, *spec, rows));
  return trace;
}

}  // namespace podium::operations
