#include "stages/silver/workspace.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "tables/state/record_index.h"

namespace podium::silver {

Result<std::string> Workspace::Keep(std::string_view stem, const std::string& query) {
  kept_.push_back(PODIUM_TRY(sql::TempTable::Create(context.engine(), stem, query)));
  return kept_.back().name();
}

Result<std::string> Workspace::Find(const Target& target, const std::vector<std::string>& columns,
                                    const std::string& wanted) const {
  if (target.writer != nullptr && target.writer->base() != nullptr) {
    return lake::RecordIndex(context.index_folder, *target.writer->base(), columns).Lookup(wanted);
  }
  std::vector<sql::Column> with_position = target.columns;
  with_position.push_back({lake::kPosition, {sql::Kind::kBigInt}});
  return sql::EmptyRelation(with_position);
}

Result<std::string> Workspace::FindByKey(const std::string& wanted) const {
  const auto& identity = plan.spec.identity;
  const std::string keys = identity ? PODIUM_SQL("(SELECT *, {user} AS {kSentUser} FROM {wanted})",
                                                 sql::QuoteName(identity->user), kSentUser, wanted)
                                    : wanted;
  return Format("(SELECT {}, _position{} FROM {})", AsSent(plan),
                identity ? Format(", {}", kSentUser) : "",
                PODIUM_TRY(Find(table, StoredKey(plan.spec), keys)));
}

Result<int64_t> Workspace::Append(Target& target, const std::string& query) {
  return target.writer->Append(
      Format("({}) UNION ALL BY NAME {}", query, sql::EmptyRelation(target.columns)));
}

std::string AsSent(const Plan& plan) {
  std::vector<std::string> outputs;
  for (const sql::Column& column : plan.base_columns) {
    const bool is_user = plan.spec.identity && column.name == plan.spec.identity->user;
    outputs.push_back((is_user ? PODIUM_SQL("{kSentUser} AS ", kSentUser) : "") +
                      sql::QuoteName(column.name));
  }
  return Join(outputs, ", ");
}

std::vector<std::string> StoredKey(const project::SilverSpec& spec) {
  std::vector<std::string> key = spec.key;
  if (spec.identity) std::ranges::replace(key, spec.identity->user, kSentUser);
  return key;
}

std::vector<std::string> Distinct(std::initializer_list<std::vector<std::string>> names) {
  std::vector<std::string> distinct;
  for (const std::vector<std::string>& list : names) {
    for (const std::string& name : list) {
      if (!std::ranges::contains(distinct, name)) distinct.push_back(name);
    }
  }
  return distinct;
}

}  // namespace podium::silver
