#include "serving/training/exports/label_roles.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::serving {
namespace {

/// The likeliest first.
std::vector<std::string> UsualIdColumns(const project::RankingSpec& spec, const LabelRole& role) {
  const bool is_user = role.name == "user";
  if (role.plan == nullptr) {
    return {role.name + "_id", is_user ? spec.learn->user.name : spec.learn->item.name};
  }
  const features::Plan& plan = *role.plan;
  if (!is_user && role.name != "item") {
    // Another role's ids may go by the entity's name.
    if (plan.spec.name == spec.user || plan.spec.name == spec.item) return {role.name};
    return {role.name, plan.entity.name};
  }
  std::vector<std::string> names = {plan.entity.name, role.name + "_id"};
  if (spec.learn) names.push_back(is_user ? spec.learn->user.name : spec.learn->item.name);
  if (plan.IsOfPeople()) names.push_back(plan.source.identity->user);
  return names;
}

}  // namespace

Result<void> MatchRoles(const project::RankingSpec& spec, const std::vector<sql::Column>& columns,
                        const features::TrainingOptions& options, std::span<LabelRole> roles) {
  for (const auto& [name, column] : options.entity_columns) {
    auto role = std::ranges::find(roles, name, &LabelRole::name);
    if (role == roles.end()) {
      role = std::ranges::find_if(roles, [&](const LabelRole& each) {
        return each.plan != nullptr && each.plan->spec.name == name;
      });
    }
    if (role == roles.end()) {
      return Fail(Code::kUsage,
                  Format("--entity names `{}`, which `{}` does not read", name, spec.name),
                  "it reads " + JoinEach(roles, ", ", [](const auto& each) { return each.name; }));
    }
    role->ids = PODIUM_TRY(features::FindLabelColumn(columns, column, "--entity"));
  }
  for (LabelRole& role : roles) {
    const std::vector<std::string> names = UsualIdColumns(spec, role);
    for (const std::string& name : names) {
      if (role.ids == nullptr) role.ids = sql::FindColumn(columns, name);
    }
    if (role.ids != nullptr || (role.name != "user" && role.name != "item")) continue;
    Error error = features::FindLabelColumn(columns, names.front(), "the " + role.name).error();
    error.hint = Format("name the column with `--entity {}=COLUMN`; {}", role.name, error.hint);
    return std::unexpected(std::move(error));
  }
  return {};
}

std::string ContextOfLabel(const features::StoredLabels& labels,
                           const std::vector<features::ContextField>& fields,
                           std::vector<std::string>& missing) {
  std::vector<std::string> members;
  for (const features::ContextField& field : fields) {
    const auto& [name, type] = field.column;
    const sql::Column* column = sql::FindColumn(labels.columns, "context." + name);
    if (column == nullptr) column = sql::FindColumn(labels.columns, name);
    if (column == nullptr) {
      missing.push_back(name);
      continue;
    }
    std::string value = labels.NameOf(*column);
    // A CSV file has numbers and lists as text.
    if (column->type.kind == sql::Kind::kVarchar && type.kind != sql::Kind::kVarchar) {
      value = PODIUM_SQL("coalesce(TRY_CAST({value} AS JSON), to_json({value}))", value);
    }
    members.push_back(Format("{}, {}", sql::QuoteText(name), value));
  }
  if (members.empty()) return "NULL::VARCHAR";
  return PODIUM_SQL("json_object({members})::VARCHAR", Join(members, ", "));
}

}  // namespace podium::serving
