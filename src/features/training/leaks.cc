#include "features/training/leaks.h"

#include <algorithm>

#include "base/text.h"

namespace podium::features {
namespace {

using project::TableName;

std::optional<TableName> UnversionedOrigin(const project::Project& project, const TableName& table,
                                           const std::string& column);

/// The table without history from which `enrich` takes the column, or the key that finds it.
std::optional<TableName> UnversionedCopy(const project::Project& project,
                                         const project::SilverSpec& table,
                                         const std::string& column) {
  for (const project::EnrichSpec& enrich : table.enrich) {
    const auto copy = std::ranges::find(enrich.columns, column, &project::EnrichSpec::Copy::as);
    if (copy == enrich.columns.end()) continue;
    for (const std::string& key : enrich.key) {
      if (auto origin = UnversionedCopy(project, table, key)) return origin;
    }
    return UnversionedOrigin(project, enrich.from, copy->column);
  }
  return std::nullopt;
}

std::optional<TableName> UnversionedOrigin(const project::Project& project, const TableName& table,
                                           const std::string& column) {
  const project::SilverSpec* spec = project.FindSilver(table);
  if (spec == nullptr || !spec->history) return table;
  return UnversionedCopy(project, *spec, column);
}

}  // namespace

Result<void> RefuseUnversioned(const project::Project& project, const Plan& plan) {
  const auto refuse = [&](const std::string& column, const TableName& origin) {
    return Fail(
        Code::kUsage,
        Format("feature group `{}` takes `{}` from {}, which keeps no history, so today's values "
               "would leak into past rows",
               plan.spec.name, column, origin.ToString()),
        "take it from a silver table with `history: true`, or add --allow-unversioned if it never "
        "changes");
  };
  for (const Attributes& attributes : plan.attributes) {
    for (const std::string& column : attributes.columns) {
      if (const auto origin = UnversionedOrigin(project, attributes.spec.from, column))
        return refuse(column, *origin);
    }
  }
  for (const engine::Column& column : plan.read) {
    if (const auto origin = UnversionedCopy(project, plan.source, column.name))
      return refuse(column.name, *origin);
  }
  return {};
}

}  // namespace podium::features
