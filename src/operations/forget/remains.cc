#include "operations/forget/remains.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "operations/forget/known_tables.h"
#include "operations/forget/value_test.h"
#include "stages/bronze/erased/id_words.h"
#include "stages/silver/backlog.h"
#include "tables/lake/rollback.h"

namespace podium::operations {
namespace {

/// Its value is the table's version at the time.
constexpr const char* kToBeMadeAgainProperty = "podium.erasure-awaits-rebuild";
constexpr const char* kUntracedProperty = "podium.erasure-untraced-rows";

constexpr const char* kDeclarePerson =
    "`person: COLUMN` if a column says whose a row is, or else `person: none`";

bool IsUndeclared(const project::SilverSpec& spec) {
  return spec.person.empty() && !spec.is_impersonal;
}

bool IsInProject(const project::Project& project, const lake::TableName& name) {
  return project.FindNode(name) != nullptr || project.FindFeatures(name) != nullptr;
}

std::string HowToMakeAgain(const step::Context& context, const lake::Table& table) {
  const std::string name = table.name().ToString();
  const std::string& environment = context.lake.address().environment;
  if (!IsInProject(context.project, table.name())) {
    return Format("it has left the project: put it back, or empty it with `--clear {}`",
                  LabelOf(context.lake, table.name()));
  }
  const std::string run = environment.empty() ? "podium run" : "podium run --env " + environment;
  if (lake::IsHeld(table)) return Format("end its hold with `{} --resume`", run);
  return Format("let `{}` publish it, with `--accept {}` if a check is to be passed over", run,
                name);
}

Result<bool> HasUntracedRows(const step::Context& context, const lake::Table& table) {
  if (!table.metadata().properties.contains(kUntracedProperty)) return false;
  const std::optional<project::SilverSpec> spec = DefinitionOf(context.project, table);
  if (!spec || !IsUndeclared(*spec)) return false;
  const lake::TablePtr source = PODIUM_TRY(context.lake.Find(spec->from));
  return source != nullptr && silver::OutlivesBronze(table, *source);
}

/// Looks for the ids of one request.
class IdSearch {
 public:
  static Result<IdSearch> Make(lake::Lake& lake, const std::vector<std::string>& users) {
    const std::set<std::string, std::less<>> ids(users.begin(), users.end());
    std::set<size_t> lengths;
    for (const std::string& id : ids) lengths.insert(id.size());
    const auto has_word = [=](bool must_be_distinctive) {
      return [=](std::string_view text) {
        return bronze::HasWord(text, lengths, [&](const bronze::Word& word) {
          return ids.contains(word.text) &&
                 (bronze::IsDistinctive(word.text) || !must_be_distinctive);
        });
      };
    };
    IdSearch search(lake);
    search.equals_ = PODIUM_TRY(DefineValueTest(lake.engine(), [ids](std::string_view text) {
      return ids.contains(text) || ids.contains(bronze::WithoutZeroFraction(Trim(text)));
    }));
    search.mentions_ = PODIUM_TRY(DefineTextTest(lake.engine(), has_word(true)));
    search.has_word_ = PODIUM_TRY(DefineTextTest(lake.engine(), has_word(false)));
    return search;
  }

  /// The numbers by which a state orders its rows are no values of a record.
  [[nodiscard]] Result<bool> IsInColumnsOf(const lake::TableName& name) const {
    const lake::TablePtr table = PODIUM_TRY(lake_->Find(name));
    if (table == nullptr) return false;
    std::vector<sql::Column> columns = table->columns();
    std::erase_if(columns, [](const auto& column) {
      return column.name == "_kind" || column.name == "_batch_id" || column.name == "_sequence";
    });
    return HasRow(*table, InAnyColumn(columns, equals_, Numbers::kTest));
  }

  [[nodiscard]] Result<bool> IsUserIn(const lake::Table& table) const {
    std::vector<sql::Column> columns = table.columns();
    std::erase_if(columns, [](const auto& column) { return !IsUsualNameOfUser(column.name); });
    return HasRow(table, InAnyColumn(columns, equals_, Numbers::kTest));
  }

  /// The table has bronze's columns, if it exists.
  [[nodiscard]] Result<bool> IsInRecordsOf(const lake::TableName& name) const {
    const lake::TablePtr table = PODIUM_TRY(lake_->Find(name));
    if (table == nullptr || !upkeep::IsOurs(*table)) return false;
    return HasRow(
        *table,
        PODIUM_SQL(
            "{equals}(_data) OR {mentions}(_data) OR (NOT json_valid(_data) AND {has_word}(_data))",
            equals_, mentions_, has_word_));
  }

 private:
  explicit IdSearch(lake::Lake& lake) : lake_(&lake) {}

  [[nodiscard]] Result<bool> HasRow(const lake::Table& table, const std::string& predicate) const {
    return PODIUM_TRY(
               lake_->engine().Integer(PODIUM_SQL("SELECT 1 FROM {Scan} WHERE {predicate} LIMIT 1",
                                                  PODIUM_TRY(table.Scan()), predicate))) > 0;
  }

  lake::Lake* lake_;
  std::string equals_;
  std::string mentions_;
  std::string has_word_;
};

}  // namespace

void NoteToBeMadeAgain(upkeep::Revision& revision) {
  revision.SetProperty(kToBeMadeAgainProperty, revision.version());
}

bool IsToBeMadeAgain(const lake::Table& table) {
  const std::string version = lake::ValueOf(table.metadata().properties, kToBeMadeAgainProperty);
  return !version.empty() && version == table.version();
}

void NoteUntracedRows(upkeep::Revision& revision) {
  revision.SetProperty(kUntracedProperty, "true");
}

Result<std::optional<Receipt::Remains>> NotedRemains(const step::Context& context,
                                                     const lake::Table& table) {
  const std::string label = LabelOf(context.lake, table.name());
  const bool is_noted = IsToBeMadeAgain(table) || PODIUM_TRY(HasUntracedRows(context, table));
  if (!is_noted || PODIUM_TRY(table.CountRows()) == 0) return std::nullopt;
  if (IsToBeMadeAgain(table)) {
    return Receipt::Remains{
        label, "it could not be made again, so it may still hold or count what came from them",
        HowToMakeAgain(context, table)};
  }
  return Receipt::Remains{
      label,
      "it has no `person`, and bronze has dropped the records that would tell whose its rows are",
      IsInProject(context.project, table.name()) ? Format("give it {}", kDeclarePerson)
                                                 : HowToMakeAgain(context, table)};
}

Result<std::vector<Receipt::Remains>> UndeclaredHolders(const step::Context& context,
                                                        const project::Project& readers,
                                                        const ForgetOptions& options) {
  const project::Project& project = context.project;
  const IdSearch search = PODIUM_TRY(IdSearch::Make(context.lake, options.users));
  std::vector<Receipt::Remains> holders;
  std::map<lake::TableName, project::SilverSpec> tables;
  for (const project::SilverSpec& spec : project.silver) tables[spec.table.name] = spec;
  for (const lake::TablePtr& table : PODIUM_TRY(upkeep::OwnTables(context.lake))) {
    if (auto spec = DefinitionOf(project, *table)) tables.emplace(table->name(), *std::move(spec));
  }

  for (const auto& [name, spec] : tables) {
    const bool is_in_project = project.FindSilver(name) != nullptr;
    const bool is_traced = NamesPeople(readers, spec.from);
    if (!IsUndeclared(spec) || (is_traced && !(options.apply && is_in_project))) continue;
    // Once bronze has dropped a record, the state or the quarantine may be alone in holding it.
    const bool holds_id =
        PODIUM_TRY(search.IsInColumnsOf(name)) ||
        PODIUM_TRY(search.IsInColumnsOf({"state", name.name})) ||
        PODIUM_TRY(search.IsInRecordsOf({"quarantine", name.name})) ||
        (is_in_project && !is_traced && PODIUM_TRY(search.IsInRecordsOf(spec.from)));
    if (!holds_id) continue;
    holders.push_back(
        {name.ToString(), "it has no `person`, and holds a value equal to an id",
         Format("{} {}", is_in_project ? "give it" : "put it back into the project with",
                kDeclarePerson)});
  }

  for (const project::BronzeSpec& source : readers.bronze) {
    const lake::TableName& name = source.table.name;
    const auto reads_it = [&](const auto& table) {
      return table.second.from == name && table.second.is_impersonal;
    };
    if (HasSilverTable(readers, name) || std::ranges::any_of(tables, reads_it) ||
        !PODIUM_TRY(search.IsInRecordsOf(name))) {
      continue;
    }
    holders.push_back({name.ToString(),
                       "no silver table reads it, and it holds a value equal to an id",
                       Format("declare a silver table on it, with {}", kDeclarePerson)});
  }
  return holders;
}

Result<std::vector<Receipt::Unreached>> ModelsThatHoldIds(const step::Context& context,
                                                          const ForgetOptions& options) {
  const IdSearch search = PODIUM_TRY(IdSearch::Make(context.lake, options.users));
  std::vector<Receipt::Unreached> models;
  for (const project::ModelSpec& model : context.project.models) {
    const lake::TablePtr table = PODIUM_TRY(context.lake.Find(model.table.name));
    if (table == nullptr || !PODIUM_TRY(search.IsUserIn(*table))) continue;
    models.push_back({"table", model.table.name.ToString(),
                      "its SQL still gives a row for them, from what it reads"});
  }
  return models;
}

std::string LabelOf(const lake::Lake& lake, const lake::TableName& name) {
  const std::string& environment = lake.address().environment;
  return (environment.empty() ? "" : environment + ":") + name.ToString();
}

}  // namespace podium::operations
