#include "operations/forget/stale_tables.h"

#include <algorithm>

#include "base/text.h"
#include "operations/forget/known_tables.h"
#include "operations/forget/past_rows.h"
#include "operations/forget/remains.h"
#include "operations/forget/silver_rows.h"
#include "stages/features/plan.h"
#include "stages/identity/person.h"
#include "stages/step/checkpoint.h"
#include "tables/lake/types/declared_types.h"

namespace podium::operations {
namespace {

using sql::QuoteName;
using sql::Relation;
using upkeep::Revision;

Result<bool> HasJustTheseRows(const lake::Table& table, const Relation& rows) {
  std::vector<std::string> casts;
  for (const auto& [name, type] : table.columns()) {
    casts.push_back(QuoteName(name) + "::" + type.ToSql());
  }
  const Relation stored = PODIUM_TRY(table.Scan());
  return PODIUM_TRY(table.services().engine.Integer(PODIUM_SQL(R"(
      WITH stored AS (FROM {stored}), made AS (SELECT {casts} FROM {rows})
      SELECT count(*)
      FROM ((FROM stored EXCEPT ALL FROM made) UNION ALL (FROM made EXCEPT ALL FROM stored)))",
                                                               stored, Join(casts, ", "), rows))) ==
         0;
}

/// Makes a model's table what it would have been without them. False unless its SQL still gives the
/// stored rows from the inputs that it read, which shows that neither has changed.
Result<bool> RecomputeWithoutThem(Erasure& erasure, const project::ModelSpec& model,
                                  const lake::TablePtr& table) {
  const Result<PastRows> rows = Recompute(erasure, model, *table);
  if (!rows) return false;
  const lake::DeclaredTypes types = PODIUM_TRY(lake::DeclaredTypes::Of(*table));
  const Relation with_them = types.Encode(rows->with_them, table->columns());
  const Relation without_them = types.Encode(rows->without_them, table->columns());
  if (HasJustTheseRows(*table, without_them).value_or(false)) return true;
  if (!HasJustTheseRows(*table, with_them).value_or(false)) return false;
  PODIUM_TRY(erasure.Replace(table, without_them));
  erasure.receipt.rebuilt.push_back(LabelOf(erasure.context.lake, table->name()));
  return true;
}

/// A silver table's columns, but for those that `enrich` copied from other rows.
std::vector<sql::Column> OwnColumns(const project::SilverSpec& spec, const lake::Table& table) {
  std::vector<sql::Column> columns = table.columns();
  for (const project::EnrichSpec& enrich : spec.enrich) {
    std::erase_if(columns, [&](const sql::Column& column) {
      return std::ranges::contains(enrich.columns, column.name, &project::EnrichSpec::Copy::as);
    });
  }
  return columns;
}

/// SQL for a list of the columns' values as text.
std::string AsTexts(const std::vector<sql::Column>& columns) {
  std::string values;
  for (const sql::Column& column : columns) values += QuoteName(column.name) + "::VARCHAR, ";
  return "[" + values + "NULL]";
}

/// Tells their rows by their values, in a table whose making cannot be repeated.
class Scrubber {
 public:
  Scrubber(Erasure& erasure, const lake::Table& table) : erasure_(erasure), table_(table) {}

  /// A predicate over the table's columns.
  Result<std::string> TheirRows(bool is_affected) {
    FindAncestors();
    std::string predicate = NamesThem();
    if (!is_affected) return predicate;
    std::string texts = "SELECT NULL::VARCHAR AS text, false AS is_theirs";
    for (const auto& [ancestor, spec] : ancestors_) {
      const std::string theirs = PODIUM_TRY(FindTheirRows(erasure_, spec, *ancestor)).predicate;
      const Relation all = PODIUM_TRY(ancestor->Scan(lake::Positions::kInclude));
      const Relation rows = PODIUM_TRY(erasure_.Keep(
          PODIUM_SQL("SELECT *, ({theirs}) IS TRUE AS _is_theirs FROM {all}", theirs, all)));
      const std::vector<sql::Column> columns = OwnColumns(spec, *ancestor);
      for (const auto& [name, type] : columns) {
        if (type.kind != sql::Kind::kVarchar) continue;
        texts +=
            PODIUM_SQL(" UNION ALL SELECT {name}, _is_theirs FROM {rows}", QuoteName(name), rows);
      }
      if (!PODIUM_TRY(erasure_.HasLostRows(ancestor->name()))) continue;
      const std::string our_key = PODIUM_TRY(KeyOf(spec, *ancestor));
      if (our_key.empty()) continue;
      const Relation keyed = PODIUM_RELATION(
          "SELECT row({key})::VARCHAR AS _key, {columns} AS _values, _is_theirs FROM {rows}",
          sql::QuoteNames(spec.key), AsTexts(columns), rows);
      predicate +=
          PODIUM_SQL(" OR row({our_key})::VARCHAR IN (SELECT _key FROM {keyed} WHERE _is_theirs)",
                     our_key, keyed);
      is_copy_ = is_copy_ || PODIUM_TRY(IsCopyOf(keyed, our_key));
    }
    const auto only_theirs = PODIUM_TRY(FirstColumn(erasure_.context.engine(), PODIUM_SQL(R"(
        SELECT text FROM ({texts}) WHERE text <> '' AND try_cast(text AS DOUBLE) IS NULL
        GROUP BY text HAVING bool_and(is_theirs))",
                                                                                          texts)));
    const std::string is_only_theirs =
        PODIUM_TRY(DefineValueTest(erasure_.context.engine(), [only_theirs](auto text) {
          return only_theirs.contains(text) ||
                 only_theirs.contains(identity::WithoutAnonymousPrefix(text));
        }));
    return predicate + " OR " + InAnyColumn(table_.columns(), is_only_theirs);
  }

  /// After `TheirRows`: whether no other row can count them, as a total or a share of one would.
  /// That holds for a copy of an input's rows, and for a feature group of people.
  [[nodiscard]] bool HasIndependentRows() const {
    const lake::TablePtr group = erasure_.Before(WriterOf(table_.name()));
    return is_copy_ || (step::Checkpoint::Of(group.get()).snapshot_days &&
                        IsPersonColumn(group->columns().front().name));
  }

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

  [[nodiscard]] std::string NamesThem() const {
    const Erasure::Functions& functions = erasure_.functions;
    std::string predicate = InAnyColumn(table_.columns(), functions.mentions);
    for (const auto& [name, type] : table_.columns()) {
      if (type.kind == sql::Kind::kBlob) {
        predicate += PODIUM_SQL(" OR {embeds}({name})", functions.embeds, QuoteName(name));
      } else if (IsPersonColumn(name)) {
        predicate +=
            PODIUM_SQL(" OR {is_user}({name}::VARCHAR)", functions.is_user, QuoteName(name));
      }
    }
    return predicate;
  }

  /// Whether each row of another person has only values of the input's row with its key.
  [[nodiscard]] Result<bool> IsCopyOf(const Relation& input, const std::string& key) const {
    const Relation rows = PODIUM_TRY(table_.Scan());
    const std::string ours = AsTexts(table_.columns());
    return PODIUM_TRY(erasure_.context.engine().Integer(PODIUM_SQL(R"(
        SELECT count(*) FROM (SELECT row({key})::VARCHAR AS _key, {ours} AS _ours FROM {rows})
        LEFT JOIN {input} USING (_key)
        WHERE (_is_theirs OR list_has_all(_values, _ours)) IS NOT TRUE)",
                                                                   key, ours, rows, input))) == 0;
  }

  /// The table's columns for the key of one of its inputs: those with the key's names, or a column
  /// of text that shares values with it. Empty if it has none.
  Result<std::string> KeyOf(const project::SilverSpec& spec, const lake::Table& input) {
    if (spec.key.empty() || !inputs_.contains(input.name())) return "";
    const auto has_it = [&](const auto& name) {
      return HasColumn(table_, name) && HasColumn(input, name);
    };
    if (std::ranges::all_of(spec.key, has_it)) return sql::QuoteNames(spec.key);
    const std::vector<sql::Column> columns = input.columns();
    if (spec.key.size() > 1 || !std::ranges::contains(columns, sql::Column{spec.key[0], {}})) {
      return "";
    }
    const Relation rows = PODIUM_TRY(input.Scan());
    for (const auto& [name, type] : table_.columns()) {
      const std::string is_key =
          PODIUM_SQL("try_cast({name} AS DOUBLE) IS NULL AND {name} IN (SELECT {key} FROM {rows})",
                     QuoteName(name), sql::QuoteNames(spec.key), rows);
      if (type.kind == sql::Kind::kVarchar && PODIUM_TRY(HasRowWhere(table_, is_key)))
        return QuoteName(name);
    }
    return "";
  }

  Erasure& erasure_;
  const lake::Table& table_;
  TableSet inputs_;
  std::vector<std::pair<lake::TablePtr, project::SilverSpec>> ancestors_;  ///< The silver ones.
  bool is_copy_ = false;
};

Result<void> Scrub(Erasure& erasure, const lake::TablePtr& table, bool is_affected) {
  // Its records are opaque, and a rebuild of the group makes them again.
  if (table->name().role() == TableRole::kOnline) {
    return erasure.Remove(table, is_affected ? "true" : "false").transform([](auto*) {});
  }
  Scrubber scrubber(erasure, *table);
  const std::string theirs = PODIUM_TRY(scrubber.TheirRows(is_affected));
  const bool is_unclear = IsUnerased(*table) || (is_affected && !scrubber.HasIndependentRows());
  const Unclear choice = erasure.options.unclear;
  Revision* revision =
      PODIUM_TRY(erasure.Remove(table, is_unclear && choice == Unclear::kErase ? "true" : theirs));
  if (revision == nullptr) return {};
  // A silver table that was declared by its columns knows what it needs.
  if (LosesRows(revision) && !SourceOf(erasure.context.project, *table)) AskForRebuild(*revision);
  MarkUnerased(*revision, is_unclear && choice == Unclear::kStop);
  return {};
}

/// The entities, as text, whose values their rows went into.
Result<Relation> EntitiesOfTheirRows(Erasure& erasure, const project::FeatureSpec& group,
                                     const lake::Table& table) {
  const project::Project& project = erasure.context.project;
  std::vector<std::string> queries;
  const auto add = [&](const lake::TableName& input, const std::string& entity) -> Result<void> {
    const PastRows rows = PODIUM_TRY(InputAsRead(erasure, table, input));
    queries.push_back(PODIUM_SQL(
        "SELECT {entity} AS entity FROM (FROM {with_them} EXCEPT ALL FROM {without_them})", entity,
        rows.with_them, rows.without_them));
    return {};
  };
  std::string entity = QuoteName(group.entity.name) + "::VARCHAR";
  const project::SilverSpec* events = project.FindSilver(group.from);
  if (events != nullptr && events->identity && events->identity->user == group.entity.name) {
    entity = identity::PersonSql(entity, QuoteName(events->identity->anonymous),
                                 features::kHiddenDevicePrefix);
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
  Relation entities;
  if (is_affected && HasColumn(*realtime, group.entity.name)) {
    entities = EntitiesOfTheirRows(erasure, group, *realtime).value_or(Relation());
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
    if (LosesRows(revision)) AskForRebuild(*revision);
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
             !PODIUM_TRY(RecomputeWithoutThem(erasure, *model, table))) {
    PODIUM_TRY(Scrub(erasure, table, is_affected));
  }
  return erasure.Commit();
}

}  // namespace podium::operations
