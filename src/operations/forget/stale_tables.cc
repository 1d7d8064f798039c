#include "operations/forget/stale_tables.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"
#include "operations/forget/known_tables.h"
#include "operations/forget/past_rows.h"
#include "operations/forget/remains.h"
#include "operations/forget/silver_rows.h"
#include "operations/forget/value_test.h"
#include "stages/features/plan.h"
#include "tables/lake/types/declared_types.h"

namespace podium::operations {
namespace {

using sql::QuoteName;
using upkeep::Revision;

Result<bool> HasJustTheseRows(const lake::Table& table, const std::string& rows) {
  std::vector<std::string> casts;
  for (const auto& [name, type] : table.columns()) {
    casts.push_back(Format("{}::{}", QuoteName(name), type.ToSql()));
  }
  return PODIUM_TRY(table.services().engine.Integer(PODIUM_SQL(
             "WITH stored AS (FROM {Scan}), made AS (SELECT {casts} FROM {rows}) SELECT count(*) "
             "FROM "
             "((FROM stored EXCEPT ALL FROM made) UNION ALL (FROM made EXCEPT ALL FROM stored))",
             PODIUM_TRY(table.Scan()), Join(casts, ", "), rows))) == 0;
}

/// Makes a model's table what it would have been without them. False unless its SQL still gives the
/// stored rows from the inputs that it read, which shows that neither has changed.
Result<bool> MakeAsWithoutThem(Erasure& erasure, const project::ModelSpec& model,
                               const lake::TablePtr& table) {
  const Result<PastRows> rows = Recompute(erasure, model, *table);
  if (!rows) return false;
  const lake::DeclaredTypes types = PODIUM_TRY(lake::DeclaredTypes::Of(*table));
  const std::string with_them = types.Encode(rows->with_them, table->columns());
  const std::string without_them = types.Encode(rows->without_them, table->columns());
  if (HasJustTheseRows(*table, without_them).value_or(false)) return true;
  if (!HasJustTheseRows(*table, with_them).value_or(false)) return false;
  PODIUM_TRY(erasure.Replace(table, "FROM " + without_them));
  erasure.receipt.rebuilt.push_back(erasure.Label(table->name()));
  return true;
}

bool IsCopy(const project::SilverSpec& spec, const std::string& column) {
  return std::ranges::any_of(spec.enrich, [&](const project::EnrichSpec& enrich) {
    return std::ranges::contains(enrich.columns, column, &project::EnrichSpec::Copy::as);
  });
}

/// Tells their rows by their values, in a table whose making cannot be repeated.
class Scrubber {
 public:
  Scrubber(Erasure& erasure, const lake::Table& table) : erasure_(erasure), table_(table) {}

  /// A predicate over the table's columns.
  Result<std::string> TheirRows(bool is_affected) {
    FindAncestors();
    std::string predicate = PODIUM_TRY(NamesThem());
    if (!is_affected) return predicate;
    std::string texts = "SELECT NULL::VARCHAR AS text, false AS is_theirs";
    for (const auto& [ancestor, spec] : ancestors_) {
      const std::string rows = PODIUM_TRY(
          erasure_.Keep(Format("SELECT *, ({}) IS TRUE AS _is_theirs FROM {}",
                               PODIUM_TRY(FindTheirRows(erasure_, spec, *ancestor)).predicate,
                               PODIUM_TRY(ancestor->Scan(lake::Positions::kInclude)))));
      for (const auto& [name, type] : ancestor->columns()) {
        if (type.kind != sql::Kind::kVarchar || IsCopy(spec, name)) continue;
        texts +=
            PODIUM_SQL(" UNION ALL SELECT {name}, _is_theirs FROM {rows}", QuoteName(name), rows);
      }
      if (!PODIUM_TRY(erasure_.HasLostRows(ancestor->name()))) continue;
      const std::string key = PODIUM_TRY(KeyOf(spec, *ancestor));
      if (key.empty()) continue;
      has_row_for_each_ = true;
      predicate +=
          Format(" OR row({})::VARCHAR IN (SELECT row({})::VARCHAR FROM {} WHERE _is_theirs)", key,
                 sql::QuoteNames(spec.key), rows);
    }
    return Format("{} OR {}", predicate,
                  InAnyColumn(table_.columns(), PODIUM_TRY(DefineIsOnlyTheirs(texts))));
  }

  /// Whether each row is of one person or record, so that no other row can count them.
  [[nodiscard]] bool has_row_for_each() const { return has_row_for_each_; }

 private:
  void FindAncestors() {
    const project::Project& project = erasure_.context.project;
    TableSet names = AncestryOf(erasure_, table_.name());
    inputs_ = InputsOf(erasure_, table_.name());
    // What was made straight from a source is compared with the tables that read it too.
    for (const project::SilverSpec& spec : erasure_.readers.silver) {
      if (!inputs_.contains(spec.from)) continue;
      names.insert(spec.table.name);
      inputs_.insert(spec.table.name);
    }
    for (const lake::TableName& name : names) {
      const lake::TablePtr ancestor = erasure_.Before(name);
      if (ancestor == nullptr) continue;
      if (auto spec = DefinitionOf(project, *ancestor)) {
        ancestors_.emplace_back(ancestor, *std::move(spec));
      }
    }
  }

  /// A name such as `id` counts only if it means a user in every table that has it.
  [[nodiscard]] bool IsPersonColumn(const std::string& name) const {
    if (IsUsualNameOfUser(name)) return true;
    bool is_person = false;
    for (const auto& [ancestor, spec] : ancestors_) {
      if (EqualsIgnoringCase(spec.person, name)) {
        is_person = true;
      } else if (spec.FindColumn(name) != nullptr) {
        return false;
      }
    }
    return is_person;
  }

  Result<std::string> NamesThem() {
    const Erasure::Tests& tests = erasure_.tests;
    std::string predicate = InAnyColumn(table_.columns(), tests.mentions);
    for (const auto& [name, type] : table_.columns()) {
      if (type.kind == sql::Kind::kBlob) {
        predicate += PODIUM_SQL(" OR {embeds}({name})", tests.embeds, QuoteName(name));
      } else if (IsPersonColumn(name)) {
        // A row of no one may be a total.
        const int64_t of_no_one = PODIUM_TRY(erasure_.context.engine().Integer(
            PODIUM_SQL("SELECT count(*) FROM {Scan} WHERE {name} IS NULL",
                       PODIUM_TRY(table_.Scan()), QuoteName(name))));
        has_row_for_each_ |= of_no_one == 0;
        predicate += PODIUM_SQL(" OR {is_user}({name}::VARCHAR)", tests.is_user, QuoteName(name));
      }
    }
    return predicate;
  }

  /// The table's columns for the key of one of its inputs: those with the key's names, or a column
  /// of text that shares values with it. Empty if it has none.
  Result<std::string> KeyOf(const project::SilverSpec& spec, const lake::Table& input) {
    if (spec.key.empty() || !inputs_.contains(input.name())) return "";
    const auto has_it = [&](const std::string& name) {
      return table_.schema().Find(name) != nullptr && input.schema().Find(name) != nullptr;
    };
    if (std::ranges::all_of(spec.key, has_it)) return sql::QuoteNames(spec.key);
    const std::vector<sql::Column> columns = input.columns();
    if (spec.key.size() > 1 || !std::ranges::contains(columns, sql::Column{spec.key[0], {}})) {
      return "";
    }
    for (const auto& [name, type] : table_.columns()) {
      if (type.kind != sql::Kind::kVarchar) continue;
      const int64_t shared = PODIUM_TRY(erasure_.context.engine().Integer(
          Format("SELECT count(*) FROM {0} WHERE try_cast({1} AS DOUBLE) IS NULL AND {1} IN ({2})",
                 PODIUM_TRY(table_.Scan()), QuoteName(name),
                 Format("SELECT {} FROM {}", QuoteName(spec.key[0]), PODIUM_TRY(input.Scan())))));
      if (shared > 0) return QuoteName(name);
    }
    return "";
  }

  /// Tests for a text that only their rows had. A number may be anything's.
  Result<std::string> DefineIsOnlyTheirs(const std::string& texts) {
    sql::Engine& engine = erasure_.context.engine();
    const auto theirs = std::make_shared<std::set<std::string, std::less<>>>();
    PODIUM_TRY(engine.ForEachBatch(
        PODIUM_SQL(
            "SELECT text FROM ({texts}) WHERE text <> '' AND try_cast(text AS DOUBLE) IS NULL "
            "GROUP BY text HAVING bool_and(is_theirs)",
            texts),
        [&](const sql::Batch& batch) {
          for (size_t row = 0; row < batch.rows(); ++row) theirs->emplace(batch[0].Text(row));
        }));
    return DefineValueTest(engine, [theirs](std::string_view text) {
      constexpr std::string_view kDevicePrefix = "anon:";
      return theirs->contains(text) || (text.starts_with(kDevicePrefix) &&
                                        theirs->contains(text.substr(kDevicePrefix.size())));
    });
  }

  Erasure& erasure_;
  const lake::Table& table_;
  TableSet inputs_;
  std::vector<std::pair<lake::TablePtr, project::SilverSpec>> ancestors_;  ///< The silver ones.
  bool has_row_for_each_ = false;
};

Result<void> Scrub(Erasure& erasure, const lake::TablePtr& table, bool is_affected) {
  // Its records are opaque, and a rebuild of the group makes them again.
  if (table->name().role() == TableRole::kOnline) {
    return erasure.Remove(table, is_affected ? "true" : "false").transform([](auto*) {});
  }
  Scrubber scrubber(erasure, *table);
  const std::string theirs = PODIUM_TRY(scrubber.TheirRows(is_affected));
  Revision* revision = PODIUM_TRY(erasure.Remove(table, theirs));
  if (revision == nullptr) return {};
  // A silver table that was declared by its columns knows what it needs.
  if (LosesRows(*revision) && !SourceOf(erasure.context.project, *table)) AskForRebuild(*revision);
  if (is_affected && !scrubber.has_row_for_each()) NoteToBeMadeAgain(*revision);
  return {};
}

/// A temporary table of the entities, as text, whose values their rows went into.
Result<std::string> EntitiesOfTheirRows(Erasure& erasure, const project::FeatureSpec& group,
                                        const lake::Table& table) {
  const project::Project& project = erasure.context.project;
  std::vector<std::string> queries;
  const auto add = [&](const lake::TableName& input, const std::string& entity) -> Result<void> {
    const PastRows rows = PODIUM_TRY(InputAsRead(erasure, table, input));
    queries.push_back(
        PODIUM_SQL("SELECT unnest([{entity}]) AS entity FROM (FROM {with_them} EXCEPT ALL FROM "
                   "{without_them})",
                   entity, rows.with_them, rows.without_them));
    return {};
  };
  std::string entity = QuoteName(group.entity.name) + "::VARCHAR";
  const project::SilverSpec* events = project.FindSilver(group.from);
  if (events != nullptr && events->identity && events->identity->user == group.entity.name) {
    entity +=
        PODIUM_SQL(", CASE WHEN {name} IS NULL THEN {kHiddenDevicePrefix} || {anonymous} END",
                   QuoteName(group.entity.name), sql::QuoteText(features::kHiddenDevicePrefix),
                   QuoteName(events->identity->anonymous));
  }
  PODIUM_TRY(add(group.from, entity));
  for (const project::AttributeSpec& attributes : group.attributes) {
    const project::SilverSpec* from = project.FindSilver(attributes.from);
    const std::string& key = attributes.key                          ? attributes.key->name
                             : from != nullptr && !from->key.empty() ? from->key[0]
                                                                     : group.entity.name;
    PODIUM_TRY(add(attributes.from, QuoteName(key) + "::VARCHAR"));
  }
  return erasure.Keep(Join(queries, " UNION "));
}

/// A group's rows cannot be computed as they were, so each entity that counted them leaves it.
Result<void> EraseFromGroup(Erasure& erasure, const project::FeatureSpec& group, bool is_affected) {
  lake::Lake& lake = erasure.context.lake;
  const lake::TablePtr realtime = PODIUM_TRY(lake.Get(group.table.name));
  std::string entities;
  if (is_affected && realtime->schema().Find(group.entity.name) != nullptr) {
    entities = EntitiesOfTheirRows(erasure, group, *realtime).value_or("");
  }
  std::vector<lake::TableName> names = group.Tables();
  names.push_back(features::OnlineTableOf(group));
  for (const lake::TableName& name : names) {
    const lake::TablePtr table = PODIUM_TRY(lake.Find(name));
    if (table == nullptr) continue;
    if (entities.empty()) {
      PODIUM_TRY(Scrub(erasure, table, is_affected));
      continue;
    }
    const std::string entity =
        name.role() == TableRole::kOnline ? "entity" : QuoteName(group.entity.name);
    Revision* revision = PODIUM_TRY(erasure.Remove(
        table, PODIUM_SQL("{entity}::VARCHAR IN (FROM {entities})", entity, entities)));
    if (revision != nullptr && LosesRows(*revision)) AskForRebuild(*revision);
  }
  return {};
}

}  // namespace

Result<void> EraseFromStaleTable(Erasure& erasure, const lake::TableName& name) {
  const project::Project& project = erasure.context.project;
  const lake::TablePtr table = PODIUM_TRY(erasure.context.lake.Find(name));
  if (table == nullptr || !upkeep::IsOurs(*table)) return {};
  const bool is_affected = PODIUM_TRY(IsAffected(erasure, name));
  const project::ModelSpec* model = project.FindModel(name);
  const project::FeatureSpec* group = project.FindFeatures(name);
  if (group != nullptr && group->table.name == name) {
    PODIUM_TRY(EraseFromGroup(erasure, *group, is_affected));
  } else if (!is_affected || model == nullptr ||
             !PODIUM_TRY(MakeAsWithoutThem(erasure, *model, table))) {
    PODIUM_TRY(Scrub(erasure, table, is_affected));
  }
  return erasure.Commit();
}

}  // namespace podium::operations
