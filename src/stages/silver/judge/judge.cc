// The query is built in layers, each selecting from the last. Between layers, columns go by names
// that no user can give: `_bronze3`, `_field0`. A user's SQL runs in a layer that adds the names
// which it may see. `_rule` and `_reason` hold the first failure so far.

#include "stages/silver/judge/judge.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/bronze/table.h"
#include "stages/silver/judge/row_rules.h"

namespace podium::silver {
namespace {

using sql::Kind;
using sql::QuoteName;
using sql::QuoteText;

std::string BronzeName(size_t number) { return Format("_bronze{}", number); }

/// A value as the text that the casts read.
std::string AsText(const std::string& value, const sql::Type& type,
                   const values::ColumnType& target) {
  const bool wants_json = target.scalar == values::Scalar::kJson || target.list_depth > 0;
  if (type.kind == Kind::kJson && !wants_json) return Format("({} ->> '$')", value);
  if (type.kind != Kind::kVarchar && (wants_json || !type.children.empty())) {
    return Format("to_json({})::VARCHAR", value);
  }
  return value + "::VARCHAR";
}

class JudgeWriter {
 public:
  JudgeWriter(sql::Engine& engine, const Plan& plan) : engine_(engine), plan_(plan) {
    if (plan.spec.identity) junk_ = std::make_shared<JunkIds>(plan.spec.identity->blocked);
  }

  Result<Judge> OfRecords(const std::string& rows) {
    PODIUM_TRY(Decode(rows));
    return Write();
  }

  Result<Judge> OfFields(const std::string& rows) {
    std::vector<std::string> outputs = {"_origin", "NULL::VARCHAR AS _rule",
                                        "NULL::VARCHAR AS _reason"};
    for (size_t i = 0; i < plan_.fields.size(); ++i) {
      if (i < plan_.spec.columns.size() && plan_.spec.columns[i].sql) continue;
      outputs.push_back(Format("{} AS _field{}", QuoteName(plan_.fields[i].name), i));
    }
    for (size_t i = 0; i < bronze::Columns().size(); ++i) {
      const sql::Column& column = bronze::Columns()[i];
      std::string value = "NULL::" + column.type.ToSql();
      if (i == bronze::kBatchId || i == bronze::kSequence) value = column.name;
      if (i == bronze::kReceivedAt) value = "_received_at";
      outputs.push_back(Format("{} AS {}", value, BronzeName(i)));
    }
    query_ = PODIUM_SQL("SELECT {outputs} FROM {rows}", Join(outputs, ", "), rows);
    return Write();
  }

 private:
  Result<Judge> Write() {
    for (size_t i = 0; i < plan_.spec.columns.size(); ++i) {
      if (plan_.spec.columns[i].sql) PODIUM_TRY(Compute(i));
    }
    ApplyRules();
    return Judge{std::move(query_), decoder_, junk_};
  }

  void Select(const std::string& outputs) {
    query_ = PODIUM_SQL("SELECT {outputs} FROM ({query})", outputs, query_);
  }

  [[nodiscard]] std::shared_ptr<JunkIds> JunkOf(const std::string& column) const {
    const auto& identity = plan_.spec.identity;
    return identity && (column == identity->user || column == identity->anonymous) ? junk_
                                                                                   : nullptr;
  }

  Result<void> Decode(const std::string& rows) {
    std::vector<values::FieldRequest> requests;
    std::vector<std::shared_ptr<JunkIds>> junk;
    std::vector<std::string> outputs = {"_origin", "_declared.rule AS _rule",
                                        "_declared.reason AS _reason"};
    for (size_t i = 0; i < plan_.spec.columns.size(); ++i) {
      const project::ColumnSpec& column = plan_.spec.columns[i];
      if (column.sql) continue;
      outputs.push_back(Format("_declared.field{} AS _field{}", requests.size(), i));
      requests.push_back({column.name, column.from, column.cast});
      junk.push_back(JunkOf(column.name));
    }
    decoder_ = std::make_shared<DecodeFunction>(requests, std::move(junk), plan_.source.read);
    std::string calls =
        PODIUM_TRY(engine_.Define(decoder_)) + "(_data, _dialect, _problem) AS _declared";

    // No one declared the added fields, so their failures reject no row.
    if (const size_t count = plan_.added_fields.size(); count > 0) {
      const std::string decode = PODIUM_TRY(engine_.Define(std::make_shared<DecodeFunction>(
          plan_.added_fields, std::vector<std::shared_ptr<JunkIds>>(count), plan_.source.read)));
      calls += PODIUM_SQL(", {decode}(_data, _dialect, _problem) AS _added", decode);
      for (size_t i = 0; i < count; ++i) {
        outputs.push_back(Format("_added.field{} AS _field{}", i, plan_.spec.columns.size() + i));
      }
    }
    for (size_t i = 0; i < bronze::Columns().size(); ++i) {
      outputs.push_back(Format("{} AS {}", bronze::Columns()[i].name, BronzeName(i)));
    }
    query_ = PODIUM_SQL("SELECT *, {kPosition} AS _origin, {calls} FROM {rows}", lake::kPosition,
                        calls, rows);
    Select(Join(outputs, ", "));
    return {};
  }

  /// Adds the names that users' SQL sees, and gives them.
  std::vector<std::string> Reveal(size_t field_count) {
    const std::vector<std::string> names = sql::NamesOf(VisibleColumns(plan_, field_count));
    std::string outputs = "*";
    for (size_t i = 0; i < names.size(); ++i) {
      const auto& bronze = bronze::Columns();
      const std::string hidden =
          i < field_count ? Format("_field{}", i)
                          : BronzeName(sql::FindColumn(bronze, names[i]) - bronze.data());
      outputs += Format(", {} AS {}", hidden, QuoteName(names[i]));
    }
    Select(outputs);
    return names;
  }

  Result<void> Compute(size_t number) {
    const project::ColumnSpec& column = plan_.spec.columns[number];
    const sql::Type& type = plan_.sql_types.at(column.name);
    // The struct tells a null result from a failure.
    const std::vector<std::string> names = Reveal(number);
    Select(Format("* EXCLUDE ({}), {} AS _tried", sql::QuoteNames(names),
                  TryWhere("_rule IS NULL",
                           Format("struct_pack(value := {})", sql::Enclose(column.sql->text)))));

    const bool needs_cast = type != plan_.fields[number].type || JunkOf(column.name) != nullptr ||
                            column.cast.type.scalar == values::Scalar::kJson;
    if (needs_cast) {
      const std::string cast = PODIUM_TRY(engine_.Define(
          std::make_shared<CastFunction>(column.cast, JunkOf(column.name), plan_.source.read)));
      Select(Format("*, {}({}, {}) AS _cast", cast, AsText("_tried.value", type, column.cast.type),
                    type.kind == Kind::kVarchar ? BronzeName(bronze::kDialect) : "NULL"));
    } else {
      Select("*, {value: _tried.value, problem: NULL::VARCHAR} AS _cast");
    }
    const auto first_failure = [](std::string_view so_far, const std::string& of_sql,
                                  const std::string& of_cast) {
      return PODIUM_SQL(
          "coalesce({so_far}, CASE WHEN _tried IS NULL THEN {of_sql} WHEN _cast.problem IS NOT "
          "NULL THEN {of_cast} "
          "END) AS {so_far}",
          so_far, of_sql, of_cast);
    };
    const std::string label = Format("`{}`: ", column.name);
    Select(Format(
        "* EXCLUDE (_tried, _cast, _rule, _reason), _cast.value AS _field{}, {}, {}", number,
        first_failure("_rule", QuoteText("sql:" + column.name), QuoteText("cast:" + column.name)),
        first_failure("_reason", QuoteText(label + FailsOnThisRow(*column.sql)),
                      QuoteText(label) + " || _cast.problem")));
    return {};
  }

  void ApplyRules() {
    const project::SilverSpec& spec = plan_.spec;
    const auto guarded = [](const std::optional<project::Sql>& predicate, std::string_view if_null,
                            std::string_view if_absent) {
      if (!predicate) return std::string(if_absent);
      return TryWhere("_rule IS NULL",
                      Format("coalesce({}, {})", sql::Enclose(predicate->text), if_null));
    };
    Reveal(spec.columns.size());
    Select("*, " + guarded(spec.deleted_when, "false", "false") + " AS _is_delete");
    // A delete may carry nothing but its key, so `where` drops it only when it is plainly false.
    Select("*, " + guarded(spec.where, "_is_delete IS TRUE", "true") + " AS _is_selected");

    std::string broken = "WHEN _rule IS NOT NULL THEN 0 WHEN NOT _is_selected THEN NULL";
    std::string rule = "WHEN 0 THEN _rule";
    std::string reason = "WHEN 0 THEN _reason";
    std::string tests = "*";
    int number = 0;
    for (const RowRule& each : RowRules(engine_, plan_)) {
      tests += Format(", {} AS _breaks{}", each.is_broken, ++number);
      broken += Format(" WHEN _breaks{0} THEN {0}", number);
      rule += Format(" WHEN {} THEN {}", number, QuoteText(each.name));
      reason += Format(" WHEN {} THEN {}", number, each.reason);
    }
    Select(tests);
    Select(PODIUM_SQL("*, CASE {broken} END AS _broken", broken));
    Finish(Format("rule: CASE _broken {} END, reason: CASE _broken {} END", rule, reason));
  }

  void Finish(const std::string& rule_and_reason) {
    std::vector<std::string> outputs;
    outputs.reserve(plan_.fields.size());
    for (size_t i = 0; i < plan_.fields.size(); ++i) {
      outputs.push_back(Format("_field{} AS {}", i, QuoteName(plan_.fields[i].name)));
    }
    std::string record;
    for (size_t i = 0; i < bronze::Columns().size(); ++i) {
      record += Format("{}: {}, ", bronze::Columns()[i].name, BronzeName(i));
    }
    // As a list, the quarantine row takes no room in the rows that have none.
    Select(Format(
        "{}, CASE WHEN _broken IS NOT NULL THEN {} WHEN NOT _is_selected THEN {} WHEN _is_delete "
        "THEN {} ELSE {} END::TINYINT AS _verdict, _batch_id, _sequence, {} AS _received_at, "
        "_origin, "
        "CASE WHEN _broken IS NOT NULL THEN [{{{}{}}}] END AS _rejected",
        Join(outputs, ", "), +kQuarantined, +kFiltered, +kDelete, +kKept,
        BronzeName(bronze::kReceivedAt), record, rule_and_reason));
  }

  sql::Engine& engine_;
  const Plan& plan_;
  std::shared_ptr<JunkIds> junk_;
  std::shared_ptr<DecodeFunction> decoder_;
  std::string query_;
};

}  // namespace

Result<Judge> MakeJudge(sql::Engine& engine, const Plan& plan, const std::string& rows) {
  return JudgeWriter(engine, plan).OfRecords(rows);
}

Result<Judge> MakeJudgeOfFields(sql::Engine& engine, const Plan& plan, const std::string& rows) {
  return JudgeWriter(engine, plan).OfFields(rows);
}

std::vector<sql::Column> QuarantineColumns() {
  std::vector<sql::Column> columns = bronze::Columns();
  columns.insert(columns.end(), {{"rule", {}}, {"reason", {}}});
  return columns;
}

}  // namespace podium::silver
