#include "io/sql/clock.h"

#include <algorithm>
#include <array>

#include "io/sql/repeats/own_executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::sql {
namespace {

struct ClockFunction {
  std::string_view name;
  std::string_view parameters;
  std::string_view suffix;  ///< Turns the instant into the function's result.
};

constexpr auto kClockFunctions = std::to_array<ClockFunction>({
    {"now", "", ""},
    {"get_current_timestamp", "", ""},
    {"transaction_timestamp", "", ""},
    {"current_date", "", "::DATE"},
    {"today", "", "::DATE"},
    {"current_localtimestamp", "", "::TIMESTAMP"},
    {"current_localtime", "", "::TIMESTAMP::TIME"},
    {"get_current_time", "", "::TIMETZ"},
    {"ago", "span", " - span::INTERVAL"},
});

constexpr auto kClockKeywords = std::to_array<std::string_view>(
    {"current_date", "current_timestamp", "current_time", "localtimestamp", "localtime"});

}  // namespace

Result<void> SetClock(Engine& engine, Micros now) {
  PODIUM_CHECK(engine.catalog() == "memory");  // A worker's own clock would outlast it.
  OwnExecutor::Of(engine).plans.NoteClock(now);
  return PretendClock(engine, now);
}

Result<void> PretendClock(Engine& engine, Micros now) {
  // A macro hides the built-in function of its name, and the keywords resolve to those functions.
  std::string macros;
  for (const ClockFunction& function : kClockFunctions) {
    macros += PODIUM_SQL("CREATE OR REPLACE MACRO {name}({parameters}) AS {now}{suffix};",
                         QuoteName(function.name), function.parameters, InstantLiteral(now),
                         function.suffix);
  }
  macros += PODIUM_SQL(
      "CREATE OR REPLACE MACRO age(since) AS system.main.age({now}::DATE::TIMESTAMP, since),"
      " (later, earlier) AS system.main.age(later, earlier)",
      InstantLiteral(now));
  return engine.Execute(macros);
}

bool IsClockFunction(std::string_view name) {
  return std::ranges::contains(kClockFunctions, name, &ClockFunction::name);
}

bool IsClockKeyword(std::string_view name) { return std::ranges::contains(kClockKeywords, name); }

}  // namespace podium::sql
