#include "stages/features/attributes.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/versions/copies.h"
#include "tables/lake/views.h"

namespace podium::features {
namespace {

using sql::QuoteName;

/// `_entity`, `_value0`…, and the times from `_from` up to but not including `_until`.
Result<std::string> VersionsSql(Workspace& work, const Origin& origin, const std::string& wanted) {
  const std::string key = QuoteName(origin.key[0].name);
  const std::string is_wanted =
      wanted.empty() ? "" : IsAmong(key + "::VARCHAR", "SELECT _entity FROM " + wanted);
  const bool is_timeless = origin.shows != Origin::Shows::kVersions && !origin.HasHistory();
  std::string values;
  for (size_t i = 0; i < origin.copies.size(); ++i) {
    const auto& [column, as] = origin.copies[i];
    values +=
        Format(", {}::{} AS _value{}", is_timeless ? QuoteName(column) : Format("_value{}", i),
               sql::FindColumn(work.plan.values, as)->type.ToSql(), i);
  }
  if (is_timeless) {
    return Format("SELECT {}::VARCHAR AS _entity{}, {} AS _from, {} AS _until FROM {} WHERE {}",
                  key, values, origin.shows == Origin::Shows::kToday ? kAlways : work.context.now,
                  kNever, lake::QuoteTable(origin.table),
                  wanted.empty() ? key + " IS NOT NULL" : is_wanted);
  }
  // An attribute is looked up for the very time as of which it is read.
  return Format(
      "FROM (SELECT _key0::VARCHAR AS _entity{}, greatest(_opens, span._from + 1) AS _from, "
      "least(_closes - 1, span._until) + 1 AS _until FROM {} AS span WHERE _is_listed) "
      "WHERE _from < _until",
      values, PODIUM_TRY(OfferedBy(work, origin, is_wanted)));
}

}  // namespace

Result<AttributeVersions> AttributeVersions::Load(Workspace& work, const std::string& wanted) {
  AttributeVersions loaded;
  for (const Attributes& attributes : work.plan.attributes) {
    const Origin& origin = attributes.origin;
    const bool has_versions = origin.shows == Origin::Shows::kVersions || origin.HasHistory();
    Versions& versions = loaded.tables_.emplace_back();
    versions.alias = Format("_attributes{}", loaded.tables_.size());
    const std::string table =
        PODIUM_TRY(work.Keep("attributes", PODIUM_TRY(VersionsSql(work, origin, wanted)))).name;
    versions.rows = PODIUM_TRY(work.Shard(table, "_entity"));
    for (const auto& copy : attributes.spec.columns) versions.names.push_back(copy.as);
    if (attributes.is_unique && !has_versions) continue;

    const sql::TextRows crowded = PODIUM_TRY(work.context.engine().Texts(
        Format("SELECT _entity FROM {} GROUP BY ALL HAVING count(*) > {} ORDER BY ALL LIMIT 1",
               table, has_versions ? kMostVersionsToTry : 1)));
    versions.is_deep = !crowded.empty();
    if (versions.is_deep && !has_versions) {
      return Fail(Code::kBadInput,
                  Format("{}: {} has several rows whose `{}` is `{}`",
                         attributes.spec.place.ToString(), attributes.spec.from.ToString(),
                         origin.key[0].name, Abbreviate(*crowded[0][0], 80)),
                  "`attributes` needs one row per entity; make that column the table's `key`");
    }
  }
  return loaded;
}

std::string AttributeVersions::Entities() const {
  std::vector<std::string> lists;
  lists.reserve(tables_.size());
  for (const Versions& versions : tables_) lists.push_back("SELECT _entity FROM " + versions.rows);
  return Join(lists, " UNION ALL ");
}

std::string AttributeVersions::JoinTo(const std::string& rows) const {
  std::string outputs = "swept.*";
  std::string is_listed = "false";
  std::string joins;
  for (const Versions& versions : tables_) {
    const std::string& alias = versions.alias;
    const std::string is_open = Format("swept._at < {}._until", alias);
    joins += Format(
        " {0}LEFT JOIN {1} AS {2} ON swept._entity = {2}._entity AND swept._at >= {2}._from{3}",
        versions.is_deep ? "ASOF " : "", versions.rows, alias,
        versions.is_deep ? "" : " AND " + is_open);
    is_listed += PODIUM_SQL(" OR ({is_open}) IS TRUE", is_open);
    for (size_t i = 0; i < versions.names.size(); ++i) {
      const std::string value = Format("{}._value{}", alias, i);
      outputs += Format(", {} AS {}",
                        versions.is_deep
                            ? PODIUM_SQL("CASE WHEN {is_open} THEN {value} END", is_open, value)
                            : value,
                        QuoteName(versions.names[i]));
    }
  }
  return PODIUM_SQL("(SELECT {outputs}, {is_listed} AS _is_listed FROM {rows} AS swept{joins})",
                    outputs, is_listed, rows, joins);
}

}  // namespace podium::features
