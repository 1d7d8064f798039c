#include "stages/silver/workspace.h"

#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/identity/person.h"

namespace podium::silver {

using identity::kSentUser;

Result<sql::Relation> Workspace::Keep(std::string_view stem, const std::string& query) {
  return kept_.emplace_back(PODIUM_TRY(sql::TempTable::Create(engine, stem, query))).name();
}

Result<sql::Relation> Workspace::Keep(std::string_view stem, const Judge& judge) {
  return Keep(stem, PODIUM_TRY(engine.executor().InTasks(judge.query)).SelectAll());
}

Result<const lake::RowDifference*> Workspace::Compare(const sql::Relation& stored,
                                                      const sql::Relation& wanted,
                                                      const std::vector<std::string>& key,
                                                      const std::vector<std::string>& values) {
  differences_.push_back(PODIUM_TRY(lake::RowDifference::Of(engine, stored, wanted, key, values)));
  return &differences_.back();
}

Result<int64_t> Workspace::Count(const sql::Relation& rows) const {
  return engine.Integer(PODIUM_SQL("SELECT count(*) FROM {rows}", rows));
}

Result<sql::Relation> Workspace::Find(lake::TableWriter& writer,
                                      const std::vector<std::string>& columns,
                                      const sql::Relation& wanted) const {
  return lake::KeyedTable(writer, columns).Get(context.index_folder, wanted);
}

Result<sql::Relation> Workspace::FindByKey(const sql::Relation& wanted) const {
  sql::Relation keys = wanted;
  std::string outputs = AsSent(plan) + ", _position";
  if (plan.spec.identity) {
    keys = PODIUM_RELATION("SELECT *, {user} AS {kSentUser} FROM {wanted}",
                           sql::QuoteName(plan.spec.identity->user), kSentUser, wanted);
    outputs += Format(", {}", kSentUser);
  }
  const sql::Relation found = PODIUM_TRY(Find(*table, identity::StoredKey(plan.spec), keys));
  return PODIUM_RELATION("SELECT {outputs} FROM {found}", outputs, found);
}

Result<int64_t> Workspace::AppendState(const std::string& query) const {
  const sql::Relation all_columns = sql::EmptyRelation(StateColumns(plan));
  return state->Append(PODIUM_SQL("({query}) UNION ALL BY NAME {all_columns}", query, all_columns));
}

sql::Relation NoPositions() {
  return sql::EmptyRelation({{lake::kPosition, {sql::Kind::kBigInt}}});
}

std::string AsSent(const Plan& plan) {
  std::vector<std::string> outputs;
  for (const sql::Column& column : plan.base_columns) {
    const bool is_user = plan.spec.identity && column.name == plan.spec.identity->user;
    outputs.push_back((is_user ? Format("{} AS ", kSentUser) : "") + sql::QuoteName(column.name));
  }
  return Join(outputs, ", ");
}

sql::Relation NumberCopies(const sql::Relation& rows, const std::vector<std::string>& columns) {
  return PODIUM_RELATION(
      "SELECT *, row_number() OVER (PARTITION BY {columns}) AS _copy FROM {rows}",
      sql::QuoteNames(columns), rows);
}

}  // namespace podium::silver
