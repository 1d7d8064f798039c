#include "stages/models/plan/bound_values.h"

#include "base/decimal.h"
#include "base/text.h"
#include "io/sql/sql_text.h"
#include "tables/lake/types/type_spelling.h"

namespace podium::models {
namespace {

using iceberg::Json;

/// As text, with `scale` digits after its point. One of 128 bits comes in two halves.
std::string ExactNumber(const Json& units, int scale) {
  const std::string text = units.Dump();
  const Int128 number = text.starts_with('{')   ? (Int128{units.Peek("upper").Long()} << 64) +
                                                      std::stoull(units.Peek("lower").Dump())
                        : text.starts_with('-') ? Int128{std::stoll(text)}
                                                : Int128{std::stoull(text)};
  return sql::QuoteText(FormatDecimal(number, scale));
}

Expression Untyped(const Json& type, const Json& value) {
  const std::string name = type.Peek("id").String();
  if (name == "VARCHAR" || name == "BLOB") return sql::QuoteText(value.String());
  // So is a number that JSON cannot hold.
  if (value.is_string()) return Expression::Unknown(kCannotFollow);
  if (name == "BOOLEAN") return value.Dump();
  if (name == "DOUBLE" || name == "FLOAT") return sql::QuoteText(value.Dump());
  if (name == "DECIMAL") return ExactNumber(value, type.Peek("type_info").Peek("scale").IntOr(0));
  if (name != "UHUGEINT" && (name.ends_with("INT") || name.ends_with("INTEGER"))) {
    return ExactNumber(value, 0);
  }
  if (name == "DATE") return Format("DATE '1970-01-01' + {}", value.Dump());
  if (name == "TIMESTAMP" || name == "TIMESTAMP WITH TIME ZONE") {
    return Format("make_timestamp({}::BIGINT)", value.Dump());
  }
  if (name == "INTERVAL") {
    return Format("to_months({}) + to_days({}) + to_microseconds({})",
                  value.Peek("months").IntOr(0), value.Peek("days").IntOr(0),
                  value.Peek("micros").LongOr(0));
  }
  if (name != "LIST" && name != "STRUCT") return Expression::Unknown(kCannotFollow);
  Expression items = Expression::List(value.Peek("children").Each(ReadConstant));
  return name == "LIST" ? Sql({"[", std::move(items), "]"}) : Sql({"row(", std::move(items), ")"});
}

}  // namespace

ColumnInfo ReadType(const Json& type) {
  if (!type.exists()) return {"BOOLEAN"};
  return {.type = lake::SpellType(type).declared,
          .has_unnamed_struct = type.Dump().contains(R"("first":"")")};
}

Json ResultType(const Json& expression) {
  // Comparisons and conjunctions state none.
  const bool is_constant = expression.Peek("expression_class").String() == "BOUND_CONSTANT";
  return is_constant ? expression.Peek("value").Peek("type") : expression.Peek("return_type");
}

Expression ReadConstant(const Json& value) {
  const Json type = value.Peek("type");
  if (type.Peek("id").String() == "NULL") return "NULL";
  const bool is_null = value.Peek("is_null").Bool();
  return Expression::Cast(is_null ? "NULL" : Untyped(type, value.Peek("value")),
                          ReadType(type).type);
}

}  // namespace podium::models
