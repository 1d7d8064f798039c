#include "base/text.h"
#include "project/specs/table_specs.h"

namespace podium::project {
namespace {

using Copy = EnrichSpec::Copy;

Result<std::vector<Copy>> CopiesOf(const Yaml& value) {
  std::vector<Copy> copies;
  if (value.kind == Yaml::Kind::kMap && !value.children.empty()) {
    for (const Yaml& entry : value.children)
      copies.push_back({PODIUM_TRY(TextOf(entry)), entry.key});
  } else {
    for (const std::string& name : PODIUM_TRY(TextsOf(value))) copies.push_back({name, name});
  }
  return copies;
}

Result<void> CheckKeyLength(const EnrichSpec& enrich, const Names& source_key) {
  const std::string source = enrich.from.ToString();
  if (source_key.empty()) {
    return Invalid(enrich.place,
                   Format("`enrich` cannot match rows of `{}`, which has no key", source),
                   "give that table a `key`");
  }
  if (source_key.size() == enrich.key.size()) return {};
  return Invalid(enrich.place,
                 Format("`enrich` has a key of {}, but `{}` has one of {}",
                        Counted(enrich.key.size(), "column"), source, source_key.size()),
                 "name one column for each of: " + Join(source_key, ", "));
}

/// SQL would compare text with a number by casting it, and fail on the first that is not one.
Result<void> CheckKeyTypes(const EnrichSpec& enrich, const SilverSpec& table,
                           const SilverSpec& source) {
  for (size_t i = 0; i < enrich.key.size(); ++i) {
    const std::string own = table.FindColumn(enrich.key[i])->cast.type.ToString();
    const std::string other = source.FindColumn(source.key[i])->cast.type.ToString();
    if ((own == "string") == (other == "string")) continue;
    return Invalid(enrich.place,
                   Format("`enrich` cannot match `{}` ({}) with `{}.{}` ({})", enrich.key[i], own,
                          enrich.from.ToString(), source.key[i], other),
                   "give both the same type");
  }
  return {};
}

Result<void> BindToDeclared(EnrichSpec& enrich, const SilverSpec& table, const SilverSpec& source) {
  PODIUM_TRY(CheckKeyLength(enrich, source.key));
  PODIUM_TRY(CheckKeyTypes(enrich, table, source));
  const std::string name = enrich.from.ToString();
  if (source.history && table.time.empty()) {
    return Invalid(enrich.place, Format("`enrich` needs `time` to pick a version of `{}`", name),
                   "add `time` with the event-time column");
  }
  const Names columns = AllColumnNames(source);
  for (Copy& copy : enrich.columns) {
    const std::string* column = FindName(columns, copy.column);
    if (column == nullptr) {
      return Invalid(enrich.place, Format("`{}` has no column `{}`", name, copy.column),
                     Suggest(copy.column, columns, "its columns are"));
    }
    copy.column = *column;
  }
  return {};
}

Result<EnrichSpec> EnrichOf(const Yaml& entry, const SilverSpec& table) {
  EnrichSpec enrich{.place = entry.place()};
  std::vector<ColumnRef> key;
  PODIUM_TRY(ReadKeys(entry, "`enrich`",
                      {{"from", TableNameOf, enrich.from, "silver.items"},
                       {"key", ColumnRefsOf, key, "item_id"},
                       {"columns", CopiesOf, enrich.columns, "[category]"}}));
  for (const ColumnRef& name : key)
    enrich.key.push_back(PODIUM_TRY(ResolveColumn(table, name))->name);

  const Yaml* columns = entry.Find("columns");
  Names taken = AllColumnNames(table);
  for (const Copy& copy : enrich.columns) {
    PODIUM_TRY(CheckColumnName(copy.as, columns->place()));
    if (FindName(taken, copy.as) != nullptr) {
      return Invalid(columns->place(),
                     Format("`{}` already has a column `{}`", table.table.name.ToString(), copy.as),
                     Format("rename the copy, as in `columns: {{{}_{}: {}}}`", enrich.from.name,
                            copy.column, copy.column));
    }
    taken.push_back(copy.as);
  }
  return enrich;
}

}  // namespace

Result<void> ReadEnrich(const Yaml& value, SilverSpec& table) {
  return EachItem([&](const Yaml& item) { return EnrichOf(item, table); })(value, table.enrich);
}

Result<void> BindEnrich(EnrichSpec& enrich, const SilverSpec& table, const Project& project) {
  if (const SilverSpec* source = project.FindSilver(enrich.from)) {
    return BindToDeclared(enrich, table, *source);
  }
  return CheckKeyLength(enrich, project.FindModel(enrich.from)->KeyNames());
}

}  // namespace podium::project
