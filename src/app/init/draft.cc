#include "app/init/draft.h"

#include <algorithm>
#include <array>

#include "app/init/names.h"
#include "base/text.h"
#include "inputs/values/scanner.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::init {
namespace {

using values::Scalar;

/// A YAML scalar that reads back as `text`, inside `{…}` too.
std::string YamlText(std::string_view text) {
  const auto is_safe = [](char c) {
    return values::IsLetter(c) || IsDigit(c) || c == '_' || c == '.';
  };
  if (!text.empty() && values::IsLetter(text.front()) && std::ranges::all_of(text, is_safe) &&
      !EqualsIgnoringCase(text, "null")) {
    return std::string(text);
  }
  std::string quoted;
  AppendJsonString(quoted, ReplaceAll(text, "${", "$${"));
  return quoted;
}

bool Is(const SurveyedColumn& column, Scalar scalar) {
  return column.verdict.type.scalar == scalar && column.verdict.type.list_depth == 0;
}

/// The first column with the highest score above 0. Null if there is none.
template <typename Score>
const SurveyedColumn* Best(const Survey& survey, Score score) {
  const auto best = std::ranges::max_element(survey.columns, {}, score);
  return best != survey.columns.end() && score(*best) > 0 ? &*best : nullptr;
}

/// How plainly `name` names the ids of one of `kinds`. From the best: `item_id` or `itemid`,
/// `item_code` or `sku`, `order_item_id`, `item_no`, `item`, `item_group_id` and `item_name`.
int IdNameScore(std::string_view name, std::string_view kinds) {
  const bool ends_in_id = name.ends_with("id");
  if (!ends_in_id && !NamesId(name)) {
    if (!HasWord(name, kinds)) return 0;
    if (!name.contains('_')) return 3;
    return HasWord(name, "name title email") ? 1 : 0;
  }
  const std::string_view stem = name.substr(0, NamesId(name) ? name.rfind('_') : name.size() - 2);
  if (!HasWord(stem.substr(stem.rfind('_') + 1), kinds)) return HasWord(name, kinds) ? 2 : 0;
  // `track_number` and `item_no` are as often places in a list.
  if (stem.contains('_') || HasWord(name, "number no")) return ends_in_id ? 5 : 4;
  return ends_in_id ? 7 : 6;
}

/// A read option with two forms, in the order of `Evidence`.
struct Convention {
  Evidence ValueProfile::Verdict::* evidence;
  std::string_view key;
  std::array<std::string_view, 2> forms;
  std::string_view doubt;
  bool first_is_usual;           ///< Then it is written only where it is needed.
  bool overrides_files = false;  ///< Then it is only suggested: a later file may differ.
};

constexpr auto kConventions = std::to_array<Convention>({
    {&ValueProfile::Verdict::date_order,
     "date_order",
     {"day-first", "month-first"},
     "dates that could be day-first or month-first",
     false},
    {&ValueProfile::Verdict::decimal_mark,
     "decimal",
     {"point", "comma"},
     "numbers whose separator could mark decimals or thousands",
     true,
     true},
});

class Drafter {
 public:
  Drafter(const std::string& table, const Survey& survey) : table_(table), survey_(survey) {}

  Draft Write() && {
    draft_.yaml = Format(
        "# Inferred from one file, so check the types. Podium reads each new file in "
        "landing/{0}/.\n"
        "bronze:\n  {1}:\n    files: landing/{0}/*\n",
        table_, YamlText(table_));
    AddEncoding();
    if (survey_.headerless) AddNoHeader();
    for (const Convention& convention : kConventions) AddConvention(convention);
    AddNulls();
    draft_.yaml += Format("\nsilver:\n  {}:\n    from: bronze.{}\n", YamlText(table_), table_);
    AddKey();
    const SurveyedColumn* time = AddTime();
    draft_.yaml += "    columns:\n";
    for (const SurveyedColumn& column : survey_.columns) AddColumn(column);
    AddModel(time);
    AddRanking(time);
    NoteGaps();
    return std::move(draft_);
  }

 private:
  void AddLine(std::string_view line) { draft_.yaml += Format("    {}\n", line); }

  void AddEncoding() {
    if (!survey_.encoding.empty()) return AddLine("encoding: " + YamlText(survey_.encoding));
    if (survey_.undecodable_records == 0) return;
    AddLine("# encoding: windows-1252  # or whichever the file has");
    draft_.notes.push_back(
        Format("the file has bytes that are not valid text in {}: set `encoding` in podium.yaml, "
               "and those rows load",
               Counted(survey_.undecodable_records, "record")));
  }

  void AddNoHeader() {
    AddLine("header: false");
    draft_.notes.emplace_back(
        "the first line looks like data, so the columns are numbered: rename them in podium.yaml");
  }

  void AddConvention(const Convention& convention) {
    Evidence all;
    std::string doubtful;
    for (const SurveyedColumn& column : survey_.columns) {
      const Evidence& own = column.verdict.*convention.evidence;
      all += own;
      if (own.unsettled > 0 && doubtful.empty()) doubtful = column.name;
    }
    const auto [first, second] = convention.forms;
    const bool is_first = all.only_first > 0;
    if (is_first != (all.only_second > 0)) {
      if (is_first && convention.first_is_usual && all.unsettled == 0) return;
      const std::string setting = Format("{}: {}", convention.key, is_first ? first : second);
      AddLine(convention.overrides_files
                  ? "# " + setting + "  # as this file shows; it would hold for all"
                  : setting);
    } else if (all.unsettled > 0) {
      AddLine(Format("# {}: {}  # or {}", convention.key, first, second));
      draft_.notes.push_back(
          Format("`{}` has {}: set `{}` in podium.yaml before the first run, or those rows go to "
                 "quarantine",
                 doubtful, convention.doubt, convention.key));
    }
  }

  void AddNulls() {
    std::set<std::string> words;
    for (const SurveyedColumn& column : survey_.columns) {
      for (const std::string& word : column.verdict.null_words) words.insert(YamlText(word));
    }
    if (words.empty()) return;
    const std::string list = Join(std::vector(words.begin(), words.end()), ", ");
    AddLine(Format("nulls: [{}]", list));
    draft_.notes.push_back(Format("`nulls` reads {} as null, in text columns too", list));
  }

  /// A name that says whose id it is outranks uniqueness: a foreign id may be unique by chance.
  [[nodiscard]] int KeyScore(const SurveyedColumn& column) const {
    if (!NamesId(column.name) || !(Is(column, Scalar::kLong) || Is(column, Scalar::kString)))
      return 0;
    const std::string stem = column.name.substr(0, column.name.rfind('_'));
    const bool is_own = (stem == column.name && HasWord(stem, "id uuid guid")) || stem == "event" ||
                        stem == "message" || stem == "row" || table_ == stem ||
                        table_ == stem + "s";
    return (is_own ? 3 : 1) + (column.unique && column.always_present ? 1 : 0);
  }

  void AddKey() {
    const SurveyedColumn* key = Best(survey_, [&](const auto& column) { return KeyScore(column); });
    if (key == nullptr) {
      AddLine("# key: _row_hash  # would drop exact duplicates");
      return;
    }
    std::string_view doubt;
    if (!survey_.read_all) doubt = "it is unique as far as the file was read";
    if (!key->unique) doubt = "it repeats in rows that differ";
    if (!key->always_present) doubt = "some rows lack it";
    if (doubt.empty()) {
      AddLine("key: " + YamlText(key->name));
      AddLine("order_by: _arrival  # a row that is sent again replaces the earlier one");
    } else {
      AddLine(Format("# key: {}  # {}; `_row_hash` drops only exact duplicates",
                     YamlText(key->name), doubt));
      AddLine(
          "# order_by: _arrival  # with a key, a row that is sent again replaces the earlier one");
    }
  }

  /// Null if no column can be `time`, which every row must have.
  const SurveyedColumn* AddTime() {
    const SurveyedColumn* time = Best(survey_, [](const SurveyedColumn& column) {
      const bool is_time = Is(column, Scalar::kTimestamp) || Is(column, Scalar::kDate);
      if (!is_time || !column.always_present || HasWord(column.name, "birth birthday born dob"))
        return 0;
      if (column.name == "timestamp" || HasWord(column.name, "event created")) return 3;
      return HasWord(column.name, "updated modified sent received") ? 1 : 2;
    });
    if (time != nullptr) AddLine("time: " + YamlText(time->name));
    return time;
  }

  void AddColumn(const SurveyedColumn& column) {
    const std::string type = column.verdict.type.ToString();
    const std::string quoted_type = type.contains(',') ? '"' + type + '"' : type;
    AddLine(Format("  {}: {}", YamlText(column.name),
                   column.path == column.name
                       ? type
                       : Format("{{type: {}, from: {}}}", quoted_type, YamlText(column.path))));
    if (column.verdict.misfits == 0) return;
    std::string example;
    AppendJsonString(example, column.verdict.example_misfit);
    draft_.notes.push_back(Format("`{}` is {}, which sends {} to quarantine, such as {}",
                                  column.name, type, Counted(column.verdict.misfits, "value"),
                                  example));
  }

  void AddModel(const SurveyedColumn* time) {
    std::vector<std::string> outputs;
    if (time != nullptr) outputs.push_back(sql::QuoteName(time->name) + "::DATE AS day");
    outputs.emplace_back("count(*) AS row_count");
    for (const SurveyedColumn& column : survey_.columns) {
      if (!Is(column, Scalar::kDecimal) || HasWord(column.name, "price balance")) continue;
      const std::string total = sql::QuoteName("sum_" + column.name);
      outputs.push_back(PODIUM_SQL("sum({name}) AS {total}", sql::QuoteName(column.name), total));
    }
    draft_.model_name = table_ + (time != nullptr ? "_by_day" : "_summary");
    draft_.model_sql =
        PODIUM_SQL("SELECT {outputs}\nFROM silver.{table}\n", Join(outputs, ",\n       "), table_);
    if (time != nullptr) draft_.model_sql += "GROUP BY 1\n";
  }

  /// The column whose name says most plainly that it holds ids of one of `kinds`. Null if there is
  /// none.
  [[nodiscard]] const SurveyedColumn* FindIdsOf(std::string_view kinds) const {
    return Best(survey_, [&](const SurveyedColumn& column) {
      const bool may_be_id = Is(column, Scalar::kLong) || Is(column, Scalar::kString);
      return may_be_id ? IdNameScore(column.name, kinds) : 0;
    });
  }

  /// For a file of interactions, in which the same people come back to items.
  void AddRanking(const SurveyedColumn* time) {
    const SurveyedColumn* user = FindIdsOf(
        "user customer person visitor member client shopper buyer reader viewer listener reviewer");
    const SurveyedColumn* item = FindIdsOf(
        "item product sku stock article movie film video song track artist book game content "
        "listing asin isbn");
    if (user == nullptr || item == nullptr || user == item || user->unique || item->unique) return;
    if (time == nullptr) {
      draft_.notes.push_back(Format(
          "to recommend `{}` to `{}` with `learn`, the table needs a `time` that every row has",
          item->name, user->name));
      return;
    }
    draft_.ranking = "home";
    draft_.yaml += Format(
        "\n# A recommender, which `podium run` trains. Delete it if you want none.\n"
        "ranking:\n  {}:\n",
        draft_.ranking);
    AddLine("learn:");
    AddLine(Format("  from: silver.{}", table_));
    AddLine("  user: " + YamlText(user->name));
    AddLine("  item: " + YamlText(item->name));
    AddLine(
        "  # weight: 1  # SQL over a row. Give 0 to those that should not count, such as returns.");
    draft_.notes.push_back(
        Format("the ranking `{}` will `learn` to recommend `{}` to `{}`, from every row",
               draft_.ranking, item->name, user->name));
  }

  void NoteGaps() {
    if (survey_.broken_records > 0) {
      draft_.notes.push_back(Format("{} could not be read, and will go to quarantine",
                                    Counted(survey_.broken_records, "record")));
    }
    if (!survey_.read_all) {
      draft_.notes.push_back(
          Format("the types come from the first {}", Counted(survey_.records, "record")));
    }
    if (survey_.has_more_columns) {
      draft_.notes.push_back(Format("fields with no name, or beyond {}, are not declared",
                                    Counted(kMaxColumns, "column")));
    }
  }

  const std::string& table_;
  const Survey& survey_;
  Draft draft_;
};

}  // namespace

Draft DraftProject(const std::string& table, const Survey& survey) {
  return Drafter(table, survey).Write();
}

}  // namespace podium::init
