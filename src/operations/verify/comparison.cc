// `CompareTables` of guarantees.h. Rows are matched exactly first. Those that are left over pair up
// if only their floating-point numbers differ, and by no more than the table's leeway.

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "io/sql/row_digest.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/temp_table.h"
#include "operations/verify/guarantees.h"
#include "operations/verify/leeway.h"
#include "stages/step/inputs.h"

namespace podium::operations {
namespace {

using sql::Kind;

constexpr int kDifferencesShown = 3;

bool HasFloats(const sql::Type& type) {
  return type.kind == Kind::kFloat || type.kind == Kind::kDouble ||
         std::ranges::any_of(type.children, HasFloats, &sql::Column::type);
}

/// SQL for the two parts of a value.
struct Parts {
  std::string rest;    ///< All but its finite floating-point numbers.
  std::string floats;  ///< Those, as a list of `{number, epsilon}`.
};

Parts PartsOf(const std::string& value, const sql::Type& type, int depth = 0);

/// `members` are each read as `prefix` and its name.
Parts PartsOfMembers(const std::string& prefix, const std::vector<sql::Column>& members,
                     int depth) {
  std::vector<std::string> rest;
  std::vector<std::string> floats;
  for (const auto& [name, type] : members) {
    const Parts parts = PartsOf(prefix + sql::QuoteName(name), type, depth);
    rest.push_back(Format("m{}: {}", rest.size(), parts.rest));
    if (HasFloats(type)) floats.push_back(parts.floats);
  }
  return {"{" + Join(rest, ", ") + "}", "flatten([" + Join(floats, ", ") + "])"};
}

Parts PartsOf(const std::string& value, const sql::Type& type, int depth) {
  if (!HasFloats(type)) return {value, ""};
  if (type.children.empty()) {
    const std::string epsilon =
        Format("{:e}", type.kind == Kind::kFloat ? std::numeric_limits<float>::epsilon() : 0.0F);
    return {
        PODIUM_SQL("if(isfinite({value}), 0, {value})", value),
        PODIUM_SQL("[{{number: if(isfinite({value}), {value}::DOUBLE, 0), epsilon: {epsilon}}}]",
                   value, epsilon)};
  }
  if (type.kind == Kind::kStruct) {
    const auto [rest, floats] = PartsOfMembers("(" + value + ").", type.children, depth);
    return {PODIUM_SQL("if({value} IS NULL, NULL, {rest})", value, rest), floats};
  }
  const std::string item = Format("_podium_item{}", depth);
  const bool is_map = type.kind == Kind::kMap;
  const std::string items = is_map ? "map_entries(" + value + ")" : value;
  const auto [rest, floats] = is_map ? PartsOfMembers("(" + item + ").", type.children, depth + 1)
                                     : PartsOf(item, type.children[0].type, depth + 1);
  return {
      PODIUM_SQL("list_transform({items}, lambda {item}: {rest})", items, item, rest),
      PODIUM_SQL("flatten(list_transform({items}, lambda {item}: {floats}))", items, item, floats)};
}

/// Numbers the rows that differ only in their floats. Rough values come first in the order, so that
/// the last digits of one number do not outweigh the next number.
sql::Relation Ranked(const sql::Relation& rows, const std::vector<sql::Column>& columns) {
  const auto [rest, floats] = PartsOfMembers("_podium_row.", columns, 0);
  return PODIUM_RELATION(R"(
      SELECT *, row_number() OVER (
          PARTITION BY rest
          ORDER BY list_transform(floats, lambda f: printf('%.4e', round(f.number, 9) + 0.0)::DOUBLE),
                   floats) AS place
      FROM (SELECT _podium_row AS whole, {rest} AS rest, {floats} AS floats
            FROM {rows} AS _podium_row))",
                         rest, floats, rows);
}

/// Has `ours`, `theirs`, whether the two are `alike`, and the `gap` between their floats.
std::string PairsSql(const sql::Relation& ours, const sql::Relation& theirs, const Leeway& leeway) {
  const std::string relative = Format("{:e}", leeway.relative);
  const std::string absolute = Format("{:e}", leeway.absolute);
  return PODIUM_SQL(R"(
      SELECT ours, theirs, list_max(list_transform(numbers, lambda n: abs(n[1].number - n[2].number))) AS gap,
             is_paired AND list_bool_and(list_transform(numbers, lambda n:
                 abs(n[1].number - n[2].number) <= {absolute} +
                     ({relative} + n[1].epsilon) * greatest(abs(n[1].number), abs(n[2].number)))) AS alike
      FROM (SELECT a.whole AS ours, b.whole AS theirs, list_zip(a.floats, b.floats) AS numbers,
                   a.place IS NOT NULL AND b.place IS NOT NULL AS is_paired
            FROM {ours} AS a FULL JOIN {theirs} AS b
              ON a.rest IS NOT DISTINCT FROM b.rest AND a.place = b.place))",
                    absolute, relative, ours, theirs);
}

Result<sql::TempTable> RowsOnlyIn(sql::Engine& engine, const sql::Relation& rows,
                                  const sql::Relation& others,
                                  const std::vector<std::string>& columns) {
  const std::string names = sql::QuoteNames(columns);
  return sql::TempTable::Create(
      engine, "difference",
      PODIUM_SQL("SELECT {names} FROM {rows} EXCEPT ALL SELECT {names} FROM {others}", names, rows,
                 others));
}

Result<void> AddDifferences(sql::Engine& engine, const sql::Relation& rows, std::string_view label,
                            Finding& finding) {
  const int64_t count = PODIUM_TRY(engine.Integer(PODIUM_SQL("SELECT count(*) FROM {rows}", rows)));
  if (count == 0) return {};
  finding.status = Finding::Status::kBroken;
  finding.detail +=
      Format("{}{} {}", finding.detail.empty() ? "" : ", ", Counted(count, "row"), label);
  const std::vector<std::string> samples = PODIUM_TRY(step::JsonRows(
      engine,
      PODIUM_SQL("FROM {rows} ORDER BY ALL LIMIT {kDifferencesShown}", rows, kDifferencesShown)));
  for (const std::string& row : samples) finding.samples.push_back(Format("{}: {}", label, row));
  return {};
}

/// Judges the rows that only the lake has, and those that only a rebuild has.
Result<Finding> JudgeLeftovers(sql::Engine& engine, sql::Relation ours, sql::Relation theirs,
                               const std::vector<sql::Column>& columns, const Leeway& leeway) {
  std::optional<sql::TempTable> pairs;
  if (std::ranges::any_of(columns, HasFloats, &sql::Column::type)) {
    pairs = PODIUM_TRY(sql::TempTable::Create(
        engine, "pairs", PairsSql(Ranked(ours, columns), Ranked(theirs, columns), leeway)));
    const auto unlike = [&](const char* side) {
      return PODIUM_RELATION(
          "SELECT {side}.* FROM {pairs} WHERE {side} IS NOT NULL AND alike IS NOT TRUE", side,
          *pairs);
    };
    ours = unlike("ours");
    theirs = unlike("theirs");
  }
  Finding finding;
  PODIUM_TRY(AddDifferences(engine, ours, "only in the lake", finding));
  PODIUM_TRY(AddDifferences(engine, theirs, "only in a rebuild", finding));
  if (finding.status == Finding::Status::kHolds) {
    const sql::TextRows gap = PODIUM_TRY(
        engine.Texts(PODIUM_SQL("SELECT printf('%.1e', max(gap)) FROM {pairs}", *pairs)));
    finding.detail = Format(" but for rounding in {}, by up to {}", WithThousands(pairs->rows()),
                            gap[0][0].value_or(""));
  } else if (leeway.open_function == "round") {
    finding.detail += "; if `round` takes a sum of doubles, either may be right: sum decimals";
  } else if (!leeway.open_function.empty()) {
    finding.detail +=
        Format("; if `{}` meets tied rows, either may be right: give it an order without ties",
               leeway.open_function);
  }
  return finding;
}

}  // namespace

TestResult CompareTables(const step::Context& published, lake::Lake& rebuilt,
                         const project::Node& node, const Output& output) {
  const lake::TablePtr expected = PODIUM_TRY(rebuilt.Find(output.name));
  if (expected == nullptr) return std::nullopt;
  const lake::TablePtr actual = PODIUM_TRY(published.lake.Find(output.name));
  if (actual == nullptr) return Broken("the table is missing");
  std::vector<sql::Column> columns = actual->columns();
  if (columns != expected->columns()) return Broken("its columns are not those of a rebuild");
  std::erase_if(columns, [&](const sql::Column& column) {
    return std::ranges::contains(output.incidental_columns, column.name);
  });

  sql::Engine& engine = published.engine();
  const int64_t rows = PODIUM_TRY(actual->CountRows());
  const std::string equal = Counted(rows, "row") + ", equal to a rebuild";
  const std::vector<std::string> names = sql::NamesOf(columns);
  sql::Relation stored = PODIUM_TRY(actual->Scan());
  sql::Relation remade = PODIUM_TRY(expected->Scan());
  const sql::TempTable uneven = PODIUM_TRY(
      sql::TempTable::Create(engine, "uneven", sql::UnevenDigests(stored, remade, names)));
  if (uneven.rows() == 0) return Finding{.detail = equal};
  stored = sql::WithDigestIn(stored, names, uneven.name());
  remade = sql::WithDigestIn(remade, names, uneven.name());
  const sql::TempTable ours = PODIUM_TRY(RowsOnlyIn(engine, stored, remade, names));
  const sql::TempTable theirs = PODIUM_TRY(RowsOnlyIn(engine, remade, stored, names));
  if (ours.rows() == 0 && theirs.rows() == 0) return Finding{.detail = equal};
  const Leeway leeway = PODIUM_TRY(LeewayOf(published, node));
  Finding finding = PODIUM_TRY(JudgeLeftovers(engine, ours.name(), theirs.name(), columns, leeway));
  if (finding.status == Finding::Status::kHolds) finding.detail.insert(0, equal);
  return finding;
}

}  // namespace podium::operations
