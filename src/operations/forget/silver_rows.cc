#include "operations/forget/silver_rows.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "operations/forget/known_tables.h"
#include "operations/forget/owners.h"
#include "operations/forget/value_test.h"
#include "stages/bronze/table.h"
#include "stages/silver/judge/judge.h"

namespace podium::operations {
namespace {

using lake::Positions;
using project::ColumnSpec;
using project::SilverSpec;
using sql::QuoteName;

bool Has(const lake::Table& table, const std::string& column) {
  return table.schema().Find(column) != nullptr;
}

/// A column as its record had it, before any stitching.
std::string AsSent(const SilverSpec& spec, const lake::Table& table, const std::string& column) {
  const bool is_stitched =
      spec.identity && column == spec.identity->user && Has(table, silver::kSentUser);
  return is_stitched ? silver::kSentUser : QuoteName(column);
}

/// One text for several values. It is null if they all are.
std::string AsOne(const std::vector<std::string>& values) {
  if (values.empty()) return "NULL::VARCHAR";
  const std::string texts = Join(values, "::VARCHAR, ") + "::VARCHAR";
  return PODIUM_SQL("CASE WHEN coalesce({texts}) IS NOT NULL THEN [{texts}]::VARCHAR END", texts);
}

/// By the table's own columns. A row of another known user stays, as it does in bronze.
std::string NamesThem(const Erasure& erasure, const SilverSpec& spec, const lake::Table& table) {
  if (!Has(table, spec.person)) return "false";
  std::string if_no_user = InAnyColumn(table.columns(), erasure.tests.mentions);
  if (spec.identity && Has(table, spec.identity->anonymous) && Has(table, spec.time)) {
    if_no_user += " OR ";
    if_no_user +=
        erasure.IsOnTheirDevice(QuoteName(spec.identity->anonymous), QuoteName(spec.time));
  }
  return PODIUM_SQL("({is_user}({person}::VARCHAR) OR ({person} IS NULL AND ({if_no_user})))",
                    erasure.tests.is_user, QuoteName(spec.person), if_no_user);
}

std::string NamesNoUser(const SilverSpec& spec, const lake::Table& table) {
  return Has(table, spec.person) ? QuoteName(spec.person) + " IS NULL" : "true";
}

/// A temporary table of (_position, is_theirs) for the rows that one of `records` gives. Where
/// another's record gives the same row, a table with a key keeps it.
Result<std::string> Explain(Erasure& erasure, const SilverSpec& definition,
                            const lake::Table& table, const std::string& records) {
  sql::Engine& engine = erasure.context.engine();
  const SilverSpec spec = Bare(definition);
  const silver::Plan plan = PODIUM_TRY(silver::MakePlan(engine, erasure.readers, spec, {}, {}));
  const std::vector<sql::Column> columns = table.columns();
  std::vector<std::string> made;
  std::vector<std::string> stored;
  for (const sql::Column& field : plan.fields) {
    if (!std::ranges::contains(columns, field)) continue;
    made.push_back(QuoteName(field.name));
    stored.push_back(AsSent(definition, table, field.name));
  }
  const silver::Judge judge = PODIUM_TRY(silver::MakeJudge(engine, plan, records));
  const std::string judged = PODIUM_TRY(erasure.Keep(Format(
      "SELECT {} AS _values, _origin, _verdict, _batch_id FROM ({})", AsOne(made), judge.query)));
  const int64_t last_batch =
      iceberg::FindNumber(table.progress().value_or(lake::Progress()), "batch").value_or(INT64_MAX);
  const std::string makers = Format(
      "SELECT _values, count(theirs._position) AS theirs, count(*) AS everyones FROM {} "
      "LEFT JOIN (SELECT _position FROM {}) AS theirs ON _origin = theirs._position "
      "WHERE _verdict = {} AND _batch_id <= {} GROUP BY _values",
      judged, PODIUM_TRY(erasure.TheirRecords(spec.from)), +silver::kKept, last_batch);
  return erasure.Keep(Format(
      "SELECT _position, {} AS is_theirs "
      "FROM (SELECT _position, {} AS _values FROM {}) JOIN ({}) USING (_values)",
      spec.key.empty() ? "row_number() OVER (PARTITION BY _values ORDER BY _position) <= theirs"
                       : "theirs = everyones",
      AsOne(stored), PODIUM_TRY(table.Scan(Positions::kInclude)), makers));
}

bool ReadSameField(const ColumnSpec& left, const ColumnSpec& right) {
  const auto is_id = [](const values::ColumnType& type) {
    using enum values::Scalar;
    return type.list_depth == 0 &&
           (type.scalar == kString || type.scalar == kInt || type.scalar == kLong);
  };
  const bool are_comparable =
      left.cast.type == right.cast.type || (is_id(left.cast.type) && is_id(right.cast.type));
  return !left.sql && !right.sql && are_comparable &&
         std::ranges::find_first_of(left.from, right.from) != left.from.end();
}

/// Columns of a table and of a sibling that hold the same fields of a record.
struct Link {
  std::vector<std::string> ours;
  std::vector<std::string> siblings;
  bool is_key = false;  ///< The sibling's.
};

/// It has no columns unless they tell one record from another. An item's id does not, nor does a
/// key of tables that may select different records.
Link LinkOf(const project::BronzeSpec& source, const SilverSpec& spec, const lake::Table& table,
            const SilverSpec& sibling, const lake::Table& sibling_table) {
  Link all;
  Link key{.is_key = true};
  bool has_event_id = false;
  bool has_person_or_time = false;
  for (const ColumnSpec& other : sibling.columns) {
    const auto ours = std::ranges::find_if(spec.columns, [&](const ColumnSpec& column) {
      return ReadSameField(column, other) && Has(table, column.name);
    });
    if (ours == spec.columns.end() || !Has(sibling_table, other.name)) continue;
    has_event_id |= std::ranges::contains(source.event_id, other.from[0]);
    has_person_or_time |= other.name == sibling.person || other.name == sibling.time ||
                          (sibling.identity && other.name == sibling.identity->anonymous);
    for (Link* link : {&all, &key}) {
      if (link->is_key && !std::ranges::contains(sibling.key, other.name)) continue;
      link->ours.push_back(AsSent(spec, table, ours->name));
      link->siblings.push_back(AsSent(sibling, sibling_table, other.name));
    }
  }
  if (!has_event_id && spec.where && sibling.where) return {};
  if (!sibling.key.empty() && key.ours.size() == sibling.key.size()) return key;
  return has_event_id || has_person_or_time ? all : Link();
}

/// A query for (_values, is_theirs) of what a table with a `person` knows of the source's records,
/// but for their records that bronze still has.
Result<std::string> SilverSightings(Erasure& erasure, const SilverSpec& spec,
                                    const lake::Table& table, const Link& link) {
  const std::string recent =
      PODIUM_TRY(Explain(erasure, spec, table, PODIUM_TRY(erasure.TheirRecords(spec.from))));
  std::string query =
      Format("SELECT {} AS _values, {} AS is_theirs FROM {} ANTI JOIN {} USING (_position)",
             AsOne(link.siblings), NamesThem(erasure, spec, table),
             PODIUM_TRY(table.Scan(Positions::kInclude)), recent);
  const lake::TablePtr state = erasure.Before({"state", spec.table.name.name});
  if (!link.is_key || state == nullptr || !Has(*state, spec.person)) return query;
  const std::string values =
      ReplaceAll(AsOne(link.siblings), silver::kSentUser, QuoteName(spec.person));
  return query + Format(
                     " UNION ALL SELECT {}, {} FROM {} ANTI JOIN {} USING (_batch_id, _sequence) "
                     "WHERE {} IS NOT NULL",
                     values, NamesThem(erasure, spec, *state), PODIUM_TRY(state->Scan()),
                     PODIUM_TRY(erasure.TheirRecords(spec.from)), QuoteName(spec.person));
}

/// For `rows` of a table that name no user, and whose records bronze has dropped.
Result<TheirRows> MatchWithSiblings(Erasure& erasure, const SilverSpec& spec,
                                    const lake::Table& table, const std::string& rows) {
  sql::Engine& engine = erasure.context.engine();
  std::string verdicts = "SELECT NULL::BIGINT AS _position, NULL::BOOLEAN AS is_theirs WHERE false";
  bool had_records = false;
  for (const SilverSpec& declared : erasure.readers.silver) {
    const lake::TablePtr other = erasure.Before(declared.table.name);
    if (other == nullptr || other->name() == spec.table.name) continue;
    const std::optional<SilverSpec> sibling = DefinitionOf(erasure.context.project, *other);
    if (!sibling || sibling->from != spec.from || sibling->person.empty()) continue;
    const Link link = LinkOf(*erasure.readers.FindBronze(spec.from), spec, table, *sibling, *other);
    const std::string seen = PODIUM_TRY(erasure.Keep(
        Format("SELECT _values, bool_or(is_theirs) AS by_them, bool_and(is_theirs) AS only_them "
               "FROM ({}) GROUP BY _values",
               PODIUM_TRY(SilverSightings(erasure, *sibling, *other, link)))));
    had_records |=
        PODIUM_TRY(engine.Integer(PODIUM_SQL("SELECT count(*) FROM {seen} WHERE by_them", seen))) >
        0;
    verdicts += Format(
        " UNION ALL SELECT _position, only_them FROM (SELECT _position, {} AS _values FROM {}) "
        "JOIN {} USING (_values) WHERE by_them = only_them",
        AsOne(link.ours), rows, seen);
  }
  if (!had_records) return TheirRows{"false"};
  const std::string traced = PODIUM_TRY(erasure.Keep(verdicts));
  const int64_t untraced = PODIUM_TRY(engine.Integer(PODIUM_SQL(
      "SELECT count(*) FROM {rows} ANTI JOIN {traced} USING (_position)", rows, traced)));
  return TheirRows{
      PODIUM_SQL("_position IN (SELECT _position FROM {traced} WHERE is_theirs)", traced),
      untraced > 0};
}

}  // namespace

Result<TheirRows> FindTheirRows(Erasure& erasure, const SilverSpec& spec,
                                const lake::Table& table) {
  TheirRows rows{NamesThem(erasure, spec, table)};
  const lake::TablePtr source = erasure.Before(spec.from);
  if (source == nullptr) return rows;
  const std::string theirs = PODIUM_TRY(erasure.TheirRecords(spec.from));
  const bool needs_siblings = bronze::RowsExpired(*source) > 0;
  if (!needs_siblings &&
      PODIUM_TRY(erasure.context.engine().Integer("SELECT count(*) FROM " + theirs)) == 0) {
    return rows;
  }
  // With a `person`, no one else's record can give the same row.
  const std::string records =
      spec.person.empty() ? PODIUM_TRY(RawRecords(erasure.context, *source)) : theirs;
  const std::string explained = PODIUM_TRY(Explain(erasure, spec, table, records));
  rows.predicate +=
      PODIUM_SQL(" OR _position IN (SELECT _position FROM {explained} WHERE is_theirs)", explained);
  if (!needs_siblings) return rows;

  const std::string older =
      Format("(FROM {} ANTI JOIN {} USING (_position) WHERE {})",
             PODIUM_TRY(table.Scan(Positions::kInclude)), explained, NamesNoUser(spec, table));
  const TheirRows matched = PODIUM_TRY(MatchWithSiblings(erasure, spec, table, older));
  return TheirRows{Format("{} OR {}", rows.predicate, matched.predicate), matched.has_untraced};
}

Result<std::string> FindTheirState(Erasure& erasure, const SilverSpec& spec,
                                   const lake::Table& table, const TheirRows& rows,
                                   const lake::Table& state) {
  const lake::TablePtr source = erasure.Before(spec.from);
  std::string predicate = NamesThem(erasure, spec, state);
  if (source == nullptr) return predicate;
  const std::string stored = PODIUM_TRY(state.Scan(Positions::kInclude));
  predicate += Format(
      " OR _position IN (SELECT _position FROM {} SEMI JOIN {} USING (_batch_id, _sequence))",
      stored, PODIUM_TRY(erasure.TheirRecords(spec.from)));
  if (bronze::RowsExpired(*source) == 0) return predicate;

  const std::string older = PODIUM_TRY(
      erasure.Keep(Format("FROM {} ANTI JOIN {} USING (_batch_id, _sequence) WHERE {}", stored,
                          PODIUM_TRY(source->Scan()), NamesNoUser(spec, state))));
  predicate += " OR ";
  predicate += PODIUM_TRY(MatchWithSiblings(erasure, spec, state, older)).predicate;
  std::vector<std::string> in_table;
  std::vector<std::string> in_state;
  for (const std::string& column : spec.key) {
    if (!Has(table, column) || !Has(state, column)) return predicate;
    in_table.push_back(AsSent(spec, table, column));
    in_state.push_back(QuoteName(column));
  }
  // Without a `person`, an earlier version of their row may be someone else's.
  return predicate + Format(
                         " OR _position IN (SELECT _position FROM {} WHERE {} AND {} IN "
                         "(SELECT {} FROM {} WHERE {}))",
                         older, spec.person.empty() ? "_kind <> 'version'" : "true",
                         AsOne(in_state), AsOne(in_table),
                         PODIUM_TRY(table.Scan(Positions::kInclude)), rows.predicate);
}

}  // namespace podium::operations
