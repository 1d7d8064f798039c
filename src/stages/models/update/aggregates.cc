#include "stages/models/update/aggregates.h"

#include <cmath>

#include "base/text.h"
#include "io/sql/function.h"
#include "io/sql/sql_format.h"
#include "stages/models/plan/expression_reader.h"

namespace podium::models {
namespace {

/// A double from 2^-37 to 2^62 is exactly a whole number and a fraction of this many bits, and 2^37
/// such fractions add up within 128 bits.
constexpr int kFractionBits = 90;

/// A function of two whole numbers that gives a double.
class WideFunction : public sql::RowFunction {
 public:
  using Compute = long double (*)(Int128, Int128);

  explicit WideFunction(Compute compute)
      : RowFunction({{{sql::Kind::kHugeInt}, {sql::Kind::kHugeInt}}, {sql::Kind::kDouble}, true}),
        compute_(compute) {}

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override {
    for (size_t row = 0; row < arguments.rows(); ++row) {
      if (arguments[0].IsNull(row) || arguments[1].IsNull(row)) {
        result.SetNull(row);
      } else {
        result.SetReal(row, static_cast<double>(
                                compute_(arguments[0].Integer(row), arguments[1].Integer(row))));
      }
    }
  }

 private:
  Compute compute_;
};

/// Rounds as DuckDB's `avg` does.
long double Quotient(Int128 sum, Int128 count) {
  return static_cast<long double>(sum) / static_cast<long double>(count);
}

long double FromFixedPoint(Int128 whole, Int128 fraction) {
  constexpr Int128 kOne = Int128{1} << kFractionBits;
  whole += fraction / kOne;
  fraction %= kOne;
  // With one sign for both, no digits cancel.
  if (whole != 0 && fraction != 0 && (whole < 0) != (fraction < 0)) {
    const int sign = whole < 0 ? -1 : 1;
    whole -= sign;
    fraction += sign * kOne;
  }
  return static_cast<long double>(whole) +
         std::ldexp(static_cast<long double>(fraction), -kFractionBits);
}

Partial Additive(const std::string& name, const std::string& type, const std::string& of_rows,
                 const std::string& of_changes) {
  return {name, type, PODIUM_SQL("coalesce({of_rows}, 0)", of_rows),
          PODIUM_SQL("{of_changes} AS {name}, ", of_changes, name),
          PODIUM_SQL("(coalesce(_old.{name}, 0) + coalesce(_new.{name}, 0))", name)};
}

/// DuckDB aggregates this faster than it does with a FILTER.
std::string Where(const std::string& condition, const std::string& value) {
  return condition == "true"
             ? value
             : PODIUM_SQL("CASE WHEN {condition} THEN {value} END", condition, value);
}

Partial CountWhere(const std::string& name, const std::string& condition) {
  return Additive(name, "BIGINT", "count(" + Where(condition, "1") + ")",
                  "sum(" + Where(condition, "_weight") + ")");
}

class StateMaker {
 public:
  StateMaker(const Plan& plan, const Definition& aggregate)
      : aggregate_(aggregate),
        name_(NameOf(aggregate.column)),
        type_(plan.columns[aggregate.column].type),
        counts_(aggregate.filter ? NameOf(*aggregate.filter) : "true") {
    if (!aggregate.argument) return;
    value_ = NameOf(*aggregate.argument);
    value_type_ = plan.columns[*aggregate.argument].type;
    counts_ = (aggregate.filter ? counts_ + " AND " : "") + value_ + " IS NOT NULL";
  }

  [[nodiscard]] AggregateState Make() const {
    switch (aggregate_.merge) {
      case Merge::kCount:
        return {{Count()}, name_ + "_count"};
      case Merge::kSum:
      case Merge::kAverage:
        return value_type_ == "DOUBLE" ? OfDoubles() : OfExactNumbers();
      case Merge::kMin:
        return Extreme("min", "<=");
      case Merge::kMax:
        return Extreme("max", ">=");
      case Merge::kAny:
      case Merge::kAll:
        return OfBooleans();
      case Merge::kRecompute:
        break;
    }
    return {{Kept()}, name_ + "_value", "_new._hash IS NOT NULL"};
  }

 private:
  [[nodiscard]] Partial Count() const { return CountWhere(name_ + "_count", counts_); }

  /// DuckDB's own result for the group's rows.
  [[nodiscard]] Partial Kept() const {
    const std::string filter =
        aggregate_.filter ? " FILTER (WHERE " + NameOf(*aggregate_.filter) + ")" : "";
    return {name_ + "_value", type_, aggregate_.value.ToSql() + filter, "",
            "_old." + name_ + "_value"};
  }

  [[nodiscard]] Partial SumOf(const std::string& name, const std::string& term,
                              const std::string& type, const std::string& condition) const {
    const std::string weighted = PODIUM_SQL("({term})::{type} * _weight", term, type);
    return Additive(name_ + name, type, "sum(" + Where(condition, term) + ")",
                    "sum(" + Where(condition, weighted) + ")");
  }

  [[nodiscard]] std::string UnlessEmpty(const std::string& result) const {
    return PODIUM_SQL("CASE WHEN {name}_count > 0 THEN {result} END", name_, result);
  }

  [[nodiscard]] AggregateState OfExactNumbers() const {
    const bool is_decimal = value_type_.starts_with("DECIMAL");
    const int scale = is_decimal ? std::stoi(value_type_.substr(value_type_.find(',') + 1)) : 0;
    const std::string wide = is_decimal ? Format("DECIMAL(38,{})", scale) : "HUGEINT";
    const std::vector partials = {Count(), SumOf("_sum", value_, wide, counts_)};
    if (aggregate_.merge == Merge::kSum) return {partials, UnlessEmpty(name_ + "_sum")};

    const std::string unit = "1" + std::string(scale, '0');
    const std::string sum =
        is_decimal ? PODIUM_SQL("replace({name}_sum::VARCHAR, '.', '')::HUGEINT", name_)
                   : name_ + "_sum";
    const std::string count = PODIUM_SQL("({name}_count::HUGEINT * {unit})", name_, unit);
    // DuckDB divides numbers of 16 bits as doubles.
    const bool is_narrow =
        value_type_ == "SMALLINT" ||
        (is_decimal && std::stoi(value_type_.substr(value_type_.find('(') + 1)) <= 4);
    return {partials,
            UnlessEmpty(is_narrow ? PODIUM_SQL("{sum} / {count}", sum, count)
                                  : PODIUM_SQL("podium_quotient({sum}, {count})", sum, count))};
  }

  /// Values outside the fixed point's range are added apart, in sorted order.
  [[nodiscard]] AggregateState OfDoubles() const {
    const std::string fits =
        PODIUM_SQL("({value} = 0 OR abs({value}) BETWEEN pow(2, -37) AND pow(2, 62))", value_);
    const std::string value = PODIUM_SQL("if({fits}, {value}, 0)", fits, value_);
    const Partial others = CountWhere(name_ + "_others", counts_ + " AND NOT " + fits);
    const std::string fraction = PODIUM_SQL(
        "(({value} - trunc({value})) * pow(2, {kFractionBits}))::HUGEINT", value, kFractionBits);
    Partial rest = Kept();
    rest.of_rows =
        PODIUM_SQL("list_sum(list_sort(list({value}) FILTER (WHERE {counts} AND NOT {fits})))",
                   value_, counts_, fits);
    std::string result = PODIUM_SQL(R"((podium_from_fixed_point({name}_whole, {name}_fraction)
        + if({name}_others > 0, {name}_value, 0)))",
                                    name_);
    if (aggregate_.merge == Merge::kAverage) result += " / " + name_ + "_count";
    return {{Count(), SumOf("_whole", "trunc(" + value + ")::BIGINT", "HUGEINT", counts_),
             SumOf("_fraction", fraction, "HUGEINT", counts_), others, rest},
            UnlessEmpty(result),
            PODIUM_SQL("_new._hash IS NOT NULL AND {merged} > 0", others.merged)};
  }

  /// It is stale when its value has gone, and none as good has come.
  [[nodiscard]] AggregateState Extreme(const std::string& function,
                                       const std::string& beats) const {
    Partial kept = Kept();
    kept.of_changes = PODIUM_SQL(R"(
        {function}({value}) FILTER (WHERE {counts} AND _weight > 0) AS {name}_added,
        {function}({value}) FILTER (WHERE {counts} AND _weight < 0) AS {name}_removed, )",
                                 function, value_, counts_, name_);
    const std::string is_beaten =
        PODIUM_SQL("(_new.{name}_added {beats} _old.{name}_value)", name_, beats);
    kept.merged = PODIUM_SQL(
        "if(_old.{name}_value IS NULL OR {is_beaten}, _new.{name}_added, _old.{name}_value)", name_,
        is_beaten);
    return {
        {kept},
        kept.name,
        PODIUM_SQL("(_new.{name}_removed {beats} _old.{name}_value) AND {is_beaten} IS NOT TRUE",
                   name_, beats, is_beaten)};
  }

  [[nodiscard]] AggregateState OfBooleans() const {
    const std::string test = aggregate_.merge == Merge::kAny ? " > 0" : " = " + name_ + "_count";
    return {{Count(), CountWhere(name_ + "_true", counts_ + " AND " + value_)},
            UnlessEmpty(name_ + "_true" + test)};
  }

  const Definition& aggregate_;
  std::string name_;
  std::string type_;
  std::string counts_;  ///< Whether a row has a value that counts.
  std::string value_;
  std::string value_type_;
};

}  // namespace

Partial RowCount() { return CountWhere("_rows", "true"); }

AggregateState StateOf(const Plan& plan, const Definition& aggregate) {
  return StateMaker(plan, aggregate).Make();
}

Result<void> DefinePlanFunctions(sql::Engine& engine) {
  const auto define = [&]() -> Result<bool> {
    PODIUM_TRY(engine.Define(std::make_shared<WideFunction>(Quotient), "podium_quotient"));
    PODIUM_TRY(
        engine.Define(std::make_shared<WideFunction>(FromFixedPoint), "podium_from_fixed_point"));
    PODIUM_TRY(engine.Configure(kDefineUtc));
    return true;
  };
  PODIUM_TRY(engine.Memo<const bool>("plan-functions", define));
  return {};
}

}  // namespace podium::models
